"""Downloading UD's files from GitHub, or from a mirror with the same paths."""

import hashlib
import os
import tempfile
import time
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from ssl import SSLError
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import urlopen

from typocombine import progress
from typocombine.errors import InputError, TypocombineError
from typocombine.storage import atomic_file
from typocombine.ud import limits
from typocombine.ud.archives import unpack

MIRROR_SETTING = "TYPOCOMBINE_MIRROR"
FILES = "https://raw.githubusercontent.com/UniversalDependencies"
ARCHIVES = "https://github.com/UniversalDependencies"
ATTEMPTS = 4
TIMEOUT_SECONDS = 8.0
FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 30
_LOCAL_COPY = "To work from a local copy, pass --treebanks with a folder or an archive of a UD release"


class _BadContentError(Exception):
    """The server answered with something other than the file."""


def git_blob_sha1(path: Path) -> str:
    with path.open("rb") as file:
        header = b"blob %d\0" % path.stat().st_size
        return hashlib.file_digest(file, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()


def _receive(url: str, path: Path) -> None:
    label = f"Downloading {url.rpartition('/')[2]}"
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as file:
        expected = int(response.headers.get("Content-Length") or 0)
        while chunk := response.read(2**18):
            if not file.tell() and chunk.lstrip().startswith(b"<"):
                raise _BadContentError("the server sent a web page in place of the file")
            file.write(chunk)
            if file.tell() > limits.UNPACKED_BYTES:
                raise InputError(f"{url} is larger than the limit of {limits.UNPACKED_BYTES >> 30} GiB")
            progress.report(label, file.tell() / (expected or file.tell() + 2**22))
        if file.tell() < expected:
            raise _BadContentError("the connection was cut")
    progress.report(label, 1)


def _fetch(home: str, parts: list[str], path: Path, verify: Callable[[Path], None]) -> None:
    url = "/".join([(os.environ.get(MIRROR_SETTING) or home).rstrip("/"), *(quote(part, "") for part in parts)])
    if not url.startswith(("http://", "https://")):
        raise InputError(f"{MIRROR_SETTING} must begin with http:// or https://")
    for attempt in range(ATTEMPTS):
        pause = FIRST_PAUSE_SECONDS * 2**attempt
        try:
            with atomic_file(path) as scratch:
                _receive(url, scratch)
                verify(scratch)
            return
        except HTTPError as error:
            cause = f"the server answered {error.code} {error.reason}"
            if error.code == 404:
                raise InputError(f"{url} does not exist (404): check the treebank and the release") from None
            if error.code < 500 and error.code not in (408, 429):
                break
            asked = error.headers.get("Retry-After", "")
            pause = min(int(asked), _LONGEST_PAUSE_SECONDS) if asked.isdecimal() else pause
        except URLError as error:
            cause = f"the server cannot be reached; is there a network? ({error.reason})"
            if not isinstance(error.reason, ConnectionResetError):
                break
        except (HTTPException, ConnectionError, TimeoutError, SSLError, _BadContentError) as error:
            cause = str(error) or type(error).__name__
        if attempt + 1 < ATTEMPTS:
            time.sleep(pause)
    raise TypocombineError(f"cannot download {url}: {cause}. {_LOCAL_COPY}")


def fetch_file(treebank: str, tag: str, path: Path, sha1: str) -> None:
    def verify(received: Path) -> None:
        if git_blob_sha1(received) != sha1:
            raise _BadContentError("the file does not match the release's checksum")

    _fetch(FILES, [treebank, tag, path.name], path, verify)


def fetch_archive(treebank: str, tag: str, folder: Path) -> None:
    """One whole treebank of a release whose checksums are not known. It must at least unpack."""

    def verify(received: Path) -> None:
        try:
            unpack(received, folder)
        except InputError:
            raise _BadContentError("the file is not a whole archive") from None

    with tempfile.TemporaryDirectory() as scratch:
        _fetch(ARCHIVES, [treebank, "archive", "refs", "tags", f"{tag}.tar.gz"], Path(scratch, "archive"), verify)
