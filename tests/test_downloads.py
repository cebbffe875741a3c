"""Downloads, against a real HTTP server on loopback."""

import gzip
import shutil
import socket
import subprocess
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from helpers import sample, saved, start, wait_for

import typocombine as tc
from typocombine.ud import download
from typocombine.ud.catalogue import released_files
from typocombine.ud.library import SAMPLE

NAME = "abq_atb-ud-test.conllu"
CONTENT = sample("Irish").read_bytes()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.asked.append(self.path)
        fault, body = server.faults.pop(0) if server.faults else None, server.content(self.path)
        if isinstance(fault, tuple):
            self.send_response(fault[0])
            self.send_header("Location" if fault[0] == 302 else "Retry-After", fault[1])
            self.end_headers()
            return
        if isinstance(fault, int):
            self.send_error(fault)
            return
        body = {"html": b"<!DOCTYPE html><p>Log in", "changed": body + b"\n"}.get(fault, body)
        self.send_response(200)
        if fault == "gzip" and "gzip" in self.headers["Accept-Encoding"]:
            body = gzip.compress(body)
            self.send_header("Content-Encoding", "gzip")
            server.asked.append("gzip")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault in ("cut", "stall") else body)
        if fault == "stall":
            self.wfile.flush()
            server.released.wait(30)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.faults, server.content, server.released = [], [], lambda _: CONTENT, threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("TYPOCOMBINE_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(download, "FIRST_PAUSE_SECONDS", 0.01)
        monkeypatch.setattr(download, "TIMEOUT_SECONDS", 1)
        sha1 = subprocess.run(["git", "hash-object", "--stdin"], input=CONTENT, capture_output=True, check=True)
        monkeypatch.setitem(released_files(), "UD_Abaza-ATB", {NAME: sha1.stdout.decode().strip()})
        yield server
        server.released.set()
        server.shutdown()


def files():
    return [path for path in Path("treebanks").rglob("*") if path.is_file()]


@pytest.mark.parametrize("fault", ["cut", "stall", "html", "changed", 429, 503])
def test_a_passing_fault_is_retried(mirror, cli, fault):
    mirror.faults = [fault]
    cli("treebanks", "fetch", "abaza")
    assert mirror.asked == [f"/UD_Abaza-ATB/r2.16/{NAME}"] * 2
    assert [path.read_bytes() for path in files()] == [CONTENT]


@pytest.mark.parametrize(
    ("fault", "status", "message", "requests"),
    [
        ("cut", 1, "cut", 4),
        ("html", 1, "web page", 4),
        ("changed", 1, "checksum", 4),
        (429, 1, "429", 4),
        (403, 1, "403", 1),
        ((429, "7200"), 1, "Try again in 2.0 h, at 2", 1),
        (404, 2, "404", 1),
    ],
)
def test_a_lasting_fault_is_named_and_leaves_no_file(mirror, cli, fault, status, message, requests):
    mirror.faults = [fault] * 9
    assert message in cli("treebanks", "fetch", "abaza", status=status).err
    assert (len(mirror.asked), files()) == (requests, [])


@pytest.mark.parametrize("status", [429, 403])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(mirror, monkeypatch, status, as_date):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    mirror.faults = [(status, formatdate(time.time() + 20, usegmt=True) if as_date else "20")]
    tc.fetch("abaza")
    assert pauses == [pytest.approx(20, abs=5 * as_date)] and len(mirror.asked) == 2


def test_redirects_gzip_and_proxies(mirror, monkeypatch):
    own = f"http://127.0.0.1:{mirror.server_port}"  # both the proxy and the server behind it
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", own)
    mirror.faults = [(302, "/moved"), "gzip"]
    tc.fetch("abaza")
    assert mirror.asked == [f"{own}/UD_Abaza-ATB/r2.16/{NAME}", f"{own}/moved", "gzip"]
    assert [path.read_bytes() for path in files()] == [CONTENT]


@pytest.mark.parametrize(
    ("member", "content"),
    [
        ("UD_Maltese-MUDT-r2.18/README.md", CONTENT),
        ("UD_Maltese-MUDT-r2.18/mt_mudt-ud-train.conllu", b""),
        ("UD_Maltese-MUDT-r2.15/mt_mudt-ud-train.conllu", CONTENT),
        ("UD_Maltese-MUDT-r2.18/ga_idt-ud-train.conllu", CONTENT),
        ("UD_Irish-New-r2.18/ga_new-ud-train.conllu", CONTENT),
    ],
    ids=["no data", "empty file", "another release", "other files", "another treebank"],
)
def test_a_wrong_or_empty_archive_is_refused_and_not_kept(mirror, cli, member, content):
    saved(f"source/{member}", content)
    packed = Path(shutil.make_archive("packed", "gztar", "source")).read_bytes()
    mirror.content = lambda _: packed
    assert "holds" in cli("treebanks", "fetch", "maltese", "--release", "2.18", status=1).err
    assert files() == []


def test_a_file_is_fetched_once_and_again_if_damaged(mirror):
    for _ in range(2):
        tc.fetch("abaza")
    assert len(mirror.asked) == 1
    files()[0].write_bytes(CONTENT[:100])
    tc.fetch("abaza")
    assert files()[0].read_bytes() == CONTENT


def test_without_a_server_it_says_how_to_work_locally(cli, monkeypatch):
    with socket.socket() as unanswered:  # ours, and not listening
        unanswered.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TYPOCOMBINE_MIRROR", f"http://127.0.0.1:{unanswered.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        message = cli("run", "maltese", status=1).err
    assert "cannot be reached" in message and "--treebanks" in message


def test_another_release_comes_as_an_archive(mirror, cli):
    shutil.copytree(SAMPLE / "UD_Maltese-Sample", "source/UD_Maltese-MUDT-r2.18")
    packed = Path(shutil.make_archive("packed", "gztar", "source")).read_bytes()
    mirror.content, mirror.faults = lambda _: packed, ["html"]
    fetched = cli("treebanks", "fetch", "maltese", "--release", "2.18", "--json").json
    assert mirror.asked[-1] == "/UD_Maltese-MUDT/archive/refs/tags/r2.18.tar.gz"
    assert [(row["split"], len(tc.read(row["file"]))) for row in fetched] == [("train", 36), ("dev", 12), ("test", 12)]


def test_a_killed_download_leaves_nothing_that_passes_for_whole(mirror):
    mirror.faults = ["stall"]
    with start("treebanks", "fetch", "abaza") as process:
        wait_for(lambda: mirror.asked and files())
        process.kill()
    assert not list(Path("treebanks").rglob("*.conllu"))
    tc.fetch("abaza")
    assert next(Path("treebanks").rglob(NAME)).read_bytes() == CONTENT


def test_run_downloads_only_what_it_trains_on(mirror, ud):
    mirror.content = lambda path: (ud / path.split("/")[1] / path.split("/")[3]).read_bytes()
    result = tc.run("maltese", among="ko_pud,fr_sequoia,ja_pud", top=1, effort="quick", passes=1, seeds=1)
    names = sorted(path.rpartition("/")[2] for path in mirror.asked)
    assert names == [
        "fr_sequoia-ud-train.conllu",
        *(f"mt_mudt-ud-{split}.conllu" for split in ("dev", "test", "train")),
    ]
    assert result.content["auxiliaries"] == ["UD_French-Sequoia"]
