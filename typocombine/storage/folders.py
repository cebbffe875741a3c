"""Folders of results. A manifest lists the files that typocombine wrote, and only those are ever replaced.

A kind of folder is known by its marker: the file that only a whole folder of that kind holds. A model's and
a run's manifest is part of that file, and any other folder's is a hidden file.
"""

import json
import logging
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path, PurePosixPath
from typing import Any

from typocombine.errors import DamagedError, InputError
from typocombine.storage.documents import digest_files, read_document, write_document
from typocombine.storage.files import naming_failures, scratch_beside
from typocombine.storage.guard import check_output, protect, release_output

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
MANIFEST = ".typocombine.json"
Listing = dict[str, str | None]
"""Files by their path within a folder, each with its digest where a later edit is worth keeping."""

_MODEL, _RUN, _STUDY = "model.json", "result.json", "results.csv"
_NEWEST_MARKER_VERSION = 999  # any version of a marker shows that the folder is ours
_CONTENTS = {
    _RUN: (_RUN, "report.html", "baseline.conllu", "pretrained.conllu", "combined.conllu", "gold.conllu", "model"),
    _STUDY: (_STUDY, "report.html", "table.tex", "correlations.csv", "picks.csv"),
    "parsed.conllu": ("parsed.conllu", "delexicalised", "relexicalised"),
    "origins.tsv": ("origins.tsv", "rules.npz", "pairs.npz"),
}
"""What each kind may hold, so that a file in the way is found before the work and not after it."""
_OPENINGS = {
    _STUDY: rb"target,(size,parser,fold,seed,auxiliary,kind,|auxiliary,kind,seed,)",
    "table.tex": rb"\\begin\{tabular\}\{[lr]+\}\n\\toprule\n\{\}",
    "report.html": rb"(?s).*<footer><p>Made by typocombine ",
    "origins.tsv": rb"treebank\trelease\tsplit\tsentences\twords\t",
    "parsed.conllu": rb"# sent_id = .*\n# source_treebank = ",
}
"""How our files begin. Folders from the first release have no manifest, and are recognised by these."""


def _document(path: Path, version: int = _NEWEST_MARKER_VERSION) -> dict[str, Any]:
    try:
        return read_document(path, version)
    except (OSError, DamagedError):
        return {}


def _looks_ours(path: Path) -> bool:
    if not path.is_file():
        return False
    if path.name == _RUN:
        return bool(_document(path))
    with path.open("rb") as file:
        return bool(re.match(_OPENINGS.get(path.name, b""), file.read(2**24)))


def _model_listing(folder: Path) -> Listing:
    files = _document(folder / _MODEL).get("files")
    # Of a model's files, only the card is ever edited.
    return {name: files[name] if name == "README.md" else None for name in [*files, _MODEL]} if files else {}


def _recognised_listing(folder: Path, marker: str) -> Listing:
    names = _CONTENTS.get(marker, ())
    if not names or not _looks_ours(folder / marker):
        return {}
    if marker == "parsed.conllu" and not _model_listing(folder / names[1]):  # `merge` writes such files too
        return {}
    listing: Listing = {name: None for name in names if _looks_ours(folder / name)}
    return listing | {f"{name}/{file}": None for name in names for file in _model_listing(folder / name)}


def _listing(folder: Path, marker: str) -> Listing:
    """Our files in a folder of this kind. It is empty for a folder of any other."""
    if marker == _MODEL:
        listing = _model_listing(folder)
    elif marker == _RUN and (files := _document(folder / _RUN).get("files")):
        listing = {**files, _RUN: None}
    elif manifest := _document(folder / MANIFEST, FORMAT_VERSION):
        listing = {**manifest["files"], MANIFEST: None} if manifest["marker"] == marker else {}
    else:
        listing = _recognised_listing(folder, marker)
    return {name: digest for name, digest in listing.items() if _lies_within(folder, name)}


def _lies_within(folder: Path, name: str) -> bool:
    """A listed name that leads elsewhere, by `..` or by a link, is not a file of this folder."""
    path = (folder / name).resolve()
    return path.is_file() and path == folder.resolve() / name and path.is_relative_to(folder.resolve())


def _refuse_strangers(folder: Path, names: Iterable[str], ours: Listing) -> None:
    own_folders = {str(parent) for name in ours for parent in PurePosixPath(name).parents}
    for name in names:
        if os.path.lexists(folder / name) and name not in ours and name not in own_folders:
            raise InputError(f"{folder} already holds {name}, which typocombine did not write; name another folder")


def protect_folder(folder: Path, marker: str) -> None:
    """Our files in this folder, a model's for example, are inputs of the running call."""
    protect(*(folder / name for name in _listing(folder, marker)))


def refuse_existing(folder: Path, marker: str, overwrite: bool) -> Listing:
    """Refuses a folder that `atomic_folder` would, and otherwise lists the files that it would replace."""
    if not folder.exists():
        return {}
    ours = _listing(folder, marker)
    # Only a study's few tables may be put among other files.
    if not folder.is_dir() or (not ours and marker != _STUDY and any(folder.iterdir())):
        cause = f"its {marker} is not typocombine's" if (folder / marker).exists() else "it holds something else"
        raise InputError(f"{folder} already exists, and {cause}; name a new or empty folder")
    _refuse_strangers(folder, _CONTENTS.get(marker, ()), ours)
    if ours and not overwrite:
        raise InputError(f"{folder} already exists; name another folder, or pass --overwrite")
    for name in ours:
        check_output(folder / name)
    return ours


def _files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _write_manifest(folder: Path, marker: str) -> None:
    if marker == _MODEL:
        return
    files = {name: digest_files([folder / name]) for name in _files_in(folder)}
    if marker == _RUN:
        del files[_RUN]
        version = json.loads((folder / _RUN).read_bytes())["format_version"]
        write_document(folder / _RUN, version, _document(folder / _RUN) | {"files": files})
    else:
        write_document(folder / MANIFEST, FORMAT_VERSION, {"marker": marker, "files": files})


def _keep_edited(path: Path) -> None:
    names = (path.with_stem(f"{path.stem}.edited{number if number > 1 else ''}") for number in count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    log.warning("%s had been edited since it was written, so it is kept as %s", path, kept.name)


def _swap(scratch: Path, folder: Path, marker: str, ours: Listing) -> None:
    """The folder itself stays, since it may be someone's working directory, and so do the user's files.

    The marker leaves first and returns last, so that a half-swapped folder is never taken for a whole one.
    """
    names = sorted(_files_in(scratch), key=lambda name: (name == marker, name != MANIFEST))
    _refuse_strangers(folder, (name for name in names if name != MANIFEST), ours)
    for name in sorted(ours, key=lambda name: (name != marker, name == MANIFEST)):
        release_output(folder / name)
        if ours[name] and digest_files([folder / name]) != ours[name]:
            _keep_edited(folder / name)
        (folder / name).unlink(missing_ok=True)
        for parent in PurePosixPath(name).parents[:-1]:
            with suppress(OSError):  # it goes once it is empty
                (folder / parent).rmdir()
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(scratch / name, folder / name)


@contextmanager
def atomic_folder(folder: Path, marker: str, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose files, once it is whole, take the place of all that we wrote to `folder`."""
    refuse_existing(folder, marker, overwrite)
    real = folder.resolve()
    # A folder that is in use may be the only one that can be written to.
    scratch = scratch_beside(real / marker if marker == _STUDY and real.is_dir() else real)
    try:
        with naming_failures(folder):
            scratch.mkdir()
            yield scratch
            _write_manifest(scratch, marker)
            if real.exists():
                _swap(scratch, folder, marker, refuse_existing(folder, marker, overwrite))
            else:
                scratch.rename(real)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
