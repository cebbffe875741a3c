"""Single files: read as UTF-8, and written whole or not at all."""

import errno
import gzip
import lzma
import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path

from typocombine.errors import InputError
from typocombine.storage.guard import check_output, protect, release_output


def scratch_beside(path: Path) -> Path:
    """A hidden name that no reader looks for, on the same file system so that renaming is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex[:12]}.partial")


@contextmanager
def naming_failures(path: Path) -> Iterator[None]:
    """A failed write names no file, or the scratch one. The user knows it as `path`."""
    try:
        yield
    except OSError as error:
        if isinstance(error, ConnectionError) or (error.filename and ".partial" not in str(error.filename)):
            raise
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


@contextmanager
def atomic_file(path: Path, inputs: Collection[Path] = (), *, durable: bool = True) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` once it is whole. `inputs` come from `inputs_so_far`.

    A cache that detects its own damage need not wait for the disk, as a `durable` file does.
    """
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    check_output(path, inputs)
    with naming_failures(path):
        if path.exists() and not path.is_file():  # a pipe or a device, which a rename would destroy
            yield path
            return
        if path.exists() and not os.access(path, os.W_OK):  # a rename would not respect this
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        real = path.resolve()
        scratch = scratch_beside(real)
        try:
            yield scratch
            if durable:
                with scratch.open("r+b") as written:
                    os.fsync(written.fileno())
            if real.exists():
                shutil.copymode(real, scratch)
            release_output(real)
            scratch.replace(real)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def open_output(path: Path, inputs: Collection[Path] = ()) -> Iterator[BufferedIOBase]:
    """An atomic file to write bytes to, which are compressed if its name ends in `.gz` or `.xz`."""
    with atomic_file(path, inputs) as scratch, scratch.open("wb") as file:
        match path.suffix.lower():
            case ".gz":  # no name and no time in the header, so that equal content gives equal bytes
                with gzip.GzipFile("", "wb", 6, file, mtime=0) as gzipped:
                    yield gzipped
            case ".xz":
                with lzma.LZMAFile(file, "wb") as packed:
                    yield packed
            case _:
                yield file


def write_text(path: Path, text: str, inputs: Collection[Path] = ()) -> None:
    with open_output(path, inputs) as file:
        file.write(text.encode(errors="backslashreplace"))


def read_text(path: Path) -> str:
    protect(path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the file is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
