"""Downloading UD's files from GitHub, or from a mirror with the same paths."""

import logging
import os
import re
import ssl
import tempfile
import time
from collections.abc import Callable
from datetime import UTC
from email.utils import parsedate_to_datetime
from functools import cache
from pathlib import Path
from urllib.parse import quote

import certifi
import httpx
import tenacity

from typocombine import progress
from typocombine.errors import InputError, TypocombineError
from typocombine.storage import atomic_file
from typocombine.ud import limits
from typocombine.ud.archives import unpack
from typocombine.ud.catalogue import Metadata, find_treebank, name_key
from typocombine.ud.sources import git_blob_sha1, released_under

log = logging.getLogger(__name__)
MIRROR_SETTING = "TYPOCOMBINE_MIRROR"
FILES = "https://raw.githubusercontent.com/UniversalDependencies"
ARCHIVES = "https://github.com/UniversalDependencies"
ATTEMPTS = 4
TIMEOUT_SECONDS = 8.0
FIRST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30
_LOCAL_COPY = "To work from a local copy, pass --treebanks with a folder or an archive of a UD release"


class _AttemptError(Exception):
    """One attempt failed. `retry_after` is the pause in seconds that the server asked for."""

    def __init__(self, cause: str, *, may_pass: bool = True, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.may_pass, self.retry_after = may_pass, retry_after


@cache
def _certificates() -> ssl.SSLContext:
    """The system's, which hold an institution's own, and certifi's, for a Python that cannot see the system's."""
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


def _retry_after(response: httpx.Response) -> float | None:
    """The header gives seconds, or a date."""
    asked = response.headers.get("Retry-After", "").strip()
    try:
        if asked.isdecimal():
            return min(float(asked), 10**8)
        date = parsedate_to_datetime(asked)
        return max(date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None


def _require_success(response: httpx.Response, url: str) -> None:
    if response.status_code == httpx.codes.NOT_FOUND:
        raise InputError(f"{url} does not exist (404): check the treebank and the release")
    if not response.is_success:
        pause = _retry_after(response)
        may_pass = response.is_server_error or response.status_code in (408, 429) or pause is not None
        cause = f"the server answered {response.status_code} {response.reason_phrase}"
        raise _AttemptError(cause, may_pass=may_pass and (pause or 0) <= LONGEST_PAUSE_SECONDS, retry_after=pause)


def _receive(url: str, shown: str, path: Path) -> None:
    label = f"Downloading {shown.rpartition('/')[2]}"
    request = httpx.stream("GET", url, follow_redirects=True, timeout=TIMEOUT_SECONDS, verify=_certificates())
    try:
        with request as response, path.open("wb") as file:
            _require_success(response, shown)
            expected = int(response.headers.get("Content-Length") or 0)
            for chunk in response.iter_bytes():
                if not file.tell() and chunk.lstrip().startswith(b"<"):
                    raise _AttemptError("the server sent a web page in place of the file")
                file.write(chunk)
                if file.tell() > limits.UNPACKED_BYTES:
                    raise InputError(f"{shown} is larger than the limit of {limits.UNPACKED_BYTES >> 30} GiB")
                received = response.num_bytes_downloaded
                progress.report(label, received / (expected or received + 2**22))
    except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
        raise _AttemptError(f"the server cannot be reached; is there a network? ({error})", may_pass=False) from None
    except httpx.HTTPError as error:
        raise _AttemptError(f"the connection was cut ({str(error) or type(error).__name__})") from None
    except (httpx.InvalidURL, ValueError, ImportError) as error:  # the last is how httpx refuses a SOCKS proxy
        raise InputError(f"cannot download {shown}: check {MIRROR_SETTING} and any proxy setting ({error})") from None
    progress.report(label, 1)


def _pause(state: tenacity.RetryCallState) -> float:
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, _AttemptError) and error.retry_after:
        log.info("%s; trying again in %s, as it asks", error, progress.duration(error.retry_after))
        return error.retry_after
    return tenacity.wait_exponential(FIRST_PAUSE_SECONDS)(state)


def _fetch(home: str, parts: list[str], path: Path, verify: Callable[[Path], None]) -> None:
    url = "/".join([(os.environ.get(MIRROR_SETTING) or home).rstrip("/"), *(quote(part, "") for part in parts)])
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{MIRROR_SETTING} must begin with http:// or https://")
    shown = re.sub(r"//[^/]*@", "//", url, count=1)  # without a mirror's password
    attempts = tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, _AttemptError) and error.may_pass),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=_pause,
        reraise=True,
    )
    try:
        for attempt in attempts:
            with attempt, atomic_file(path) as scratch:
                _receive(url, shown, scratch)
                verify(scratch)
    except _AttemptError as error:
        when = ""
        if pause := error.retry_after:
            clock = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(time.time() + pause))
            when = f". Try again in {progress.duration(pause)}, at {clock}"
        raise TypocombineError(f"cannot download {shown}: {error}{when}. {_LOCAL_COPY}") from None


def fetch_file(treebank: str, tag: str, path: Path, sha1: str) -> None:
    def verify(received: Path) -> None:
        if git_blob_sha1(received) != sha1:
            raise _AttemptError("the file does not match the release's checksum")

    _fetch(FILES, [treebank, tag, path.name], path, verify)


def _require_treebank(folder: Path, wanted: Metadata, tag: str) -> None:
    """GitHub names an archive's folder after the repository, as it is called today, and the tag."""
    paths = [path for paths in released_under(folder).values() for path in paths]
    if not paths or not all(path.stat().st_size for path in paths):
        raise _AttemptError(f"the archive holds no data of {wanted.name}", may_pass=False)
    names = set(map(name_key, wanted.treebank_names))
    for path in paths:
        repository, *found_tags = re.split(r"-(r2\.\d+)$", path.parent.name)
        code = path.name.partition("-ud-")[0]
        is_another = name_key(code) not in names and (find_treebank(code) or name_key(repository) not in names)
        if is_another or found_tags[:1] not in ([], [tag]):
            found = path.relative_to(folder).as_posix()
            raise _AttemptError(f"the archive holds {found}, and not {wanted.name} at {tag}", may_pass=False)


def fetch_archive(treebank: Metadata, tag: str, folder: Path) -> None:
    """One whole treebank of a release whose checksums are not known."""

    def verify(received: Path) -> None:
        try:
            unpack(received, folder, lambda unpacked: _require_treebank(unpacked, treebank, tag))
        except InputError as error:
            raise _AttemptError(str(error).replace(str(received), "the file")) from None

    with tempfile.TemporaryDirectory() as scratch:
        parts = [treebank.name, "archive", "refs", "tags", f"{tag}.tar.gz"]
        _fetch(ARCHIVES, parts, Path(scratch, "archive"), verify)
