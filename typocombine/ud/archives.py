"""Unpacking the treebanks of a `.tgz`, `.tar.xz` or `.zip`, and the model of a `.zip`."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from gzip import BadGzipFile
from pathlib import Path, PurePosixPath
from typing import IO

from typocombine import progress
from typocombine.errors import InputError
from typocombine.storage import atomic_folder, protect
from typocombine.ud import limits
from typocombine.ud.sources import is_conllu

_MARKER = "UNPACKED"
_TAR_ENDINGS = (".tgz", ".tar.gz", ".tar.xz", ".tar")
_DAMAGE = (tarfile.TarError, zipfile.BadZipFile, BadGzipFile, EOFError, lzma.LZMAError, zlib.error, RuntimeError)
Member = tuple[str, int, IO[bytes]]
"""A plain file's name, size and content. Links and devices are never followed or made."""


def _in_tar(archive: IO[bytes]) -> Iterator[Member]:
    with tarfile.open(fileobj=archive) as tarred:
        for member in tarred:
            if member.isfile() and (content := tarred.extractfile(member)):
                yield member.name, member.size, content


def _in_zip(archive: IO[bytes]) -> Iterator[Member]:
    """UD's download site wraps a release's .tgz in a zip, beside its tools, whose test files are no treebanks."""
    with zipfile.ZipFile(archive) as zipped:
        files = [info for info in zipped.infolist() if not info.is_dir() and "__MACOSX" not in info.filename]
        tars = [info for info in files if info.filename.lower().endswith(_TAR_ENDINGS)]
        wrapped = [info for info in tars if "ud-treebanks" in info.filename] or tars
        for info in files:
            if info in wrapped:
                yield from _in_tar(zipped.open(info))
            else:
                yield info.filename, info.file_size, zipped.open(info)


def _members(archive: IO[bytes]) -> Iterator[Member]:
    is_zip = zipfile.is_zipfile(archive)
    archive.seek(0)
    return _in_zip(archive) if is_zip else _in_tar(archive)


def _place(name: str) -> Path | None:
    """Where a member goes, which is never outside the folder. None unless it is CoNLL-U or a README."""
    parts = [part for part in PurePosixPath(name.replace("\\", "/").replace(":", "_")).parts if part.strip("./")]
    kept = Path(*parts[-limits.FOLDER_DEPTH :])
    return kept if "not-to-release" not in parts and (is_conllu(kept) or kept.name.startswith("README")) else None


def is_unpacked(folder: Path) -> bool:
    return (folder / _MARKER).is_file()


def unpack(archive: Path, folder: Path, verify: Callable[[Path], None] = lambda _: None) -> None:
    """Copy the archive's treebanks to `folder`. Nothing is kept if it has none, or if `verify` refuses them."""
    unpacked, has_treebanks, label = 0, False, f"Unpacking {archive.name}"
    try:
        with archive.open("rb") as packed, atomic_folder(folder, _MARKER) as scratch:
            for number, (name, size, content) in enumerate(_members(packed)):
                unpacked += size
                if unpacked > limits.UNPACKED_BYTES:
                    raise InputError(f"{archive} unpacks to more than the limit of {limits.UNPACKED_BYTES >> 30} GiB")
                if number == limits.ARCHIVE_FILES:
                    raise InputError(f"{archive} holds more than the limit of {limits.ARCHIVE_FILES:,} files")
                if kept := _place(name):
                    has_treebanks |= is_conllu(kept) and size > 0
                    (scratch / kept).parent.mkdir(parents=True, exist_ok=True)
                    with (scratch / kept).open("wb") as file:
                        shutil.copyfileobj(content, file)
                progress.report(label, min(packed.tell() / archive.stat().st_size, 0.99))
            if not has_treebanks:
                raise InputError(f"{archive} holds no treebanks: no .conllu files were found in it")
            verify(scratch)
            (scratch / _MARKER).write_text(archive.name, encoding="utf-8")
    except _DAMAGE:
        raise InputError(f"{archive} is not a whole .tgz, .tar.xz or .zip archive") from None
    except (InputError, OSError):
        if not is_unpacked(folder):  # otherwise another process has just done the same work
            raise
    progress.report(label, 1)


def unzip_beside(marker: str, archive: Path, folder: Path) -> None:
    """Copy the zip's one file named `marker`, and the files that lie beside it, to `folder` and nowhere else."""
    protect(archive)
    try:
        with zipfile.ZipFile(archive) as zipped:
            files = {
                PurePosixPath(i.filename.replace("\\", "/").replace(":", "_")): i
                for i in zipped.infolist()
                if not i.is_dir()
            }
            if len(found := [path.parent for path in files if path.name == marker]) != 1:
                raise InputError(f"{archive} must hold one {marker}, and holds {len(found)}")
            wanted = {path.name: info for path, info in files.items() if path.parent == found[0] and path.name != ".."}
            if sum(info.file_size for info in wanted.values()) > limits.UNPACKED_BYTES:
                raise InputError(f"{archive} unpacks to more than the limit of {limits.UNPACKED_BYTES >> 30} GiB")
            for name, info in wanted.items():
                with zipped.open(info) as content, (folder / name).open("wb") as file:
                    shutil.copyfileobj(content, file)
    except _DAMAGE:
        raise InputError(f"{archive} is not a whole .zip archive") from None
