"""JSON documents that carry a format version and a checksum."""

import hashlib
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from typocombine.errors import DamagedError, InputError
from typocombine.storage.files import write_text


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
