"""Unpacking the treebanks of a `.tgz`, `.tar.xz` or `.zip`."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from typocombine import progress
from typocombine.errors import InputError
from typocombine.storage import atomic_folder
from typocombine.ud import limits
from typocombine.ud.sources import is_conllu

_MARKER = "UNPACKED"


def _files(archive: IO[bytes]) -> Iterator[tuple[str, int, IO[bytes]]]:
    """The name, size and content of each plain file. Links and devices are never followed or made."""
    is_zip = zipfile.is_zipfile(archive)
    archive.seek(0)
    if is_zip:
        with zipfile.ZipFile(archive) as zipped:
            for info in zipped.infolist():
                if not info.is_dir():
                    yield info.filename, info.file_size, zipped.open(info)
        return
    with tarfile.open(fileobj=archive) as tarred:
        for member in tarred:
            if member.isfile() and (content := tarred.extractfile(member)):
                yield member.name, member.size, content


def is_unpacked(folder: Path) -> bool:
    return (folder / _MARKER).is_file()


def unpack(archive: Path, folder: Path) -> None:
    """Copy the archive's CoNLL-U files and READMEs to `folder/TREEBANK/FILE`, and nowhere else."""
    unpacked, label = 0, f"Unpacking {archive.name}"
    try:
        with archive.open("rb") as packed, atomic_folder(folder, _MARKER) as scratch:
            for name, size, content in _files(packed):
                unpacked += size
                if unpacked > limits.UNPACKED_BYTES:
                    raise InputError(f"{archive} unpacks to more than the limit of {limits.UNPACKED_BYTES >> 30} GiB")
                parts = PurePosixPath(name.replace("\\", "/").replace(":", "_")).parts
                kept = Path(*[part for part in parts if part.strip("./")][-2:])
                if "not-to-release" not in parts and (is_conllu(kept) or kept.name.startswith("README")):
                    (scratch / kept).parent.mkdir(exist_ok=True)
                    with (scratch / kept).open("wb") as file:
                        shutil.copyfileobj(content, file)
                progress.report(label, min(packed.tell() / archive.stat().st_size, 0.99))
            (scratch / _MARKER).write_text(archive.name, encoding="utf-8")
    except (tarfile.TarError, zipfile.BadZipFile, EOFError, lzma.LZMAError, zlib.error, RuntimeError):
        raise InputError(f"{archive} is not a whole .tgz, .tar.xz or .zip archive") from None
    except InputError:
        if not is_unpacked(folder):  # otherwise another process has just done the same work
            raise
    progress.report(label, 1)
