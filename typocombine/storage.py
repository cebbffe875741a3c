"""Writing that is all or nothing, and JSON documents that carry a format version."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from typocombine.errors import DamagedError, InputError


def _beside(path: Path) -> Path:
    """A hidden name that no reader looks for, on the same file system so that renaming is atomic."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path.with_name(f".{uuid.uuid4().hex[:12]}.partial")


@contextmanager
def atomic_file(path: Path) -> Iterator[Path]:
    """Yield a scratch file that becomes `path` once it is whole."""
    if path.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if path.exists() and not path.is_file():  # a pipe or a device, which a rename would destroy
        yield path
        return
    path = path.resolve()
    scratch = _beside(path)
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def refuse_existing(path: Path, marker: str, overwrite: bool) -> None:
    """Only a folder that holds `marker`, and so is of the same kind, is ever replaced."""
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not (path / marker).is_file():
        raise InputError(f"{path} already exists and holds something else; name a new or empty folder")
    if not overwrite:
        raise InputError(f"{path} already exists; name another folder, or pass --overwrite")


@contextmanager
def atomic_folder(path: Path, marker: str, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder that becomes `path` once it is whole."""
    refuse_existing(path, marker, overwrite)
    path = path.resolve()
    scratch, replaced = _beside(path), _beside(path)
    scratch.mkdir()
    try:
        yield scratch
        refuse_existing(path, marker, overwrite)
        if not path.exists():
            scratch.rename(path)
            return
        # The folder itself stays, since it may be someone's working directory, and so do files that the
        # user added. Its marker leaves first and returns last, so a half-swapped folder is never whole.
        replaced.mkdir()
        names = sorted((entry.name for entry in scratch.iterdir()), key=lambda name: name == marker)
        for name in reversed(names):
            if (path / name).exists():
                (path / name).rename(replaced / name)
        for name in names:
            (scratch / name).rename(path / name)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        shutil.rmtree(replaced, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    with atomic_file(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="\n")


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: the file is not UTF-8; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None


def write_document(path: Path, version: int, content: dict[str, Any], *, indent: int | None = 1) -> None:
    """JSON with its format version, and a checksum by which damage is told from content."""
    document = {"format_version": version, **content, "checksum": digest_value(content)}
    write_text(path, json.dumps(document, ensure_ascii=False, indent=indent, allow_nan=False) + "\n")


def read_document(path: Path, version: int) -> dict[str, Any]:
    """A document of this format version or an earlier one."""
    try:
        content: dict[str, Any] = json.loads(path.read_bytes())
        found, checksum = content.pop("format_version"), content.pop("checksum")
    except (ValueError, KeyError, TypeError, AttributeError):
        raise DamagedError(f"{path} is damaged: it is not a whole document of typocombine's") from None
    if found not in range(1, version + 1):
        raise InputError(f"{path} has format version {found}, and this typocombine reads {version}; upgrade it")
    if checksum != digest_value(content):
        raise DamagedError(f"{path} is damaged: it has changed since it was saved")
    return content


def digest_files(paths: Iterable[Path]) -> str:
    total = hashlib.sha256()
    for path in paths:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:24]


def digest_value(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:24]
