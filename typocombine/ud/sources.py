"""Finding treebanks on disk: which files belong together, and which split each one is."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from typocombine.errors import InputError, some_of
from typocombine.ud.catalogue import SPLITS, UNKNOWN, Metadata, find_treebank, metadata_for
from typocombine.ud.lines import STANDARD_STREAM, plain_name

_SPLIT_FILE = re.compile(r"(?:(?P<prefix>.*?)(?P<ud>-ud)?[-_.])?(?P<split>train|dev|test)(?P<part>-[\w-]+)?", re.I)
_BYTES_PER_WORD = 70
_DEPTH = 3


@dataclass(frozen=True, eq=False)
class Source:
    metadata: Metadata
    files: dict[str, tuple[Path, ...]]
    """The files of each split. A file of the user's own counts as `train`."""
    local: bool = True
    """False for a treebank of the catalogue, whose files are downloaded on first need."""

    @property
    def name(self) -> str:
        return self.metadata.name

    @property
    def main_split(self) -> str:
        """What a treebank is profiled from and lends to others: never test, unless there is nothing else."""
        return next(split for split in SPLITS if split in self.files)

    @property
    def path(self) -> Path:
        """The first file of the main split."""
        return self.files[self.main_split][0]

    def named(self, name: str) -> "Source":
        return replace(self, metadata=replace(self.metadata, name=name))

    @property
    def local_paths(self) -> list[Path]:
        """The files of every split, unless they are downloads, which can be had again."""
        return [path for paths in self.files.values() for path in paths] if self.local else []

    @cached_property
    def identity(self) -> tuple[Path, ...]:
        """The same for two sources that read the same files, by whatever name."""
        return tuple(path.resolve() if self.local else path for path in self.files[self.main_split])

    @property
    def size_rank(self) -> tuple[bool, bool, int]:
        """Orders a language's treebanks: one with text and a train file first, then the largest."""
        split = self.main_split
        words = self.metadata.words.get(split, 0)
        if self.local and not words:
            words = sum(path.stat().st_size for path in self.files[split]) // _BYTES_PER_WORD
        return self.metadata.has_text, split == "train", words


def require_licence(sources: Iterable[Source], wanted: str | None) -> None:
    """Treebanks that were asked for by name are refused, where a ranking would pass them over."""
    if refused := [f"{s.name} ({s.metadata.licence})" for s in sources if not s.metadata.is_licensed(wanted)]:
        raise InputError(f"--licence {wanted} rules out {some_of(refused)}")


def is_conllu(path: Path) -> bool:
    return plain_name(path).suffix.lower() in (".conllu", ".conllup") and not path.name.startswith(".")


def _prefix_and_split(path: Path) -> tuple[str, str | None, bool]:
    """`de_hdt-ud-train-a-1.conllu` -> `de_hdt`, `train`, and True for being a part."""
    stem = plain_name(path).stem
    match = _SPLIT_FILE.fullmatch(stem)
    if not match or (match["part"] and not match["ud"]):
        return stem, None, False
    return match["prefix"] or "", match["split"].lower(), bool(match["part"])


def by_split(paths: Iterable[Path]) -> dict[str, tuple[Path, ...]]:
    whole: dict[str, list[Path]] = defaultdict(list)
    parts: dict[str, list[Path]] = defaultdict(list)
    for path in {plain_name(path): path for path in sorted(paths, reverse=True)}.values():
        _, split, is_part = _prefix_and_split(path)
        (parts if is_part else whole)[split or "train"].append(path)
    return {split: tuple(sorted(found)) for split in SPLITS if (found := whole[split] or parts[split])}


def _with_readme(metadata: Metadata, folder: Path) -> Metadata:
    """A treebank that the catalogue does not know states its own licence and genres."""
    readme = next(folder.glob("README*"), None) if metadata.licence == UNKNOWN else None
    text = readme.read_text(encoding="utf-8", errors="replace") if readme and readme.is_file() else ""
    stated = dict(re.findall(r"^(License|Genre|Includes text): *(.*\S)", text, re.M))
    if not stated:
        return metadata
    return replace(
        metadata,
        licence=stated.get("License", UNKNOWN),
        genres=tuple(stated.get("Genre", "").split()),
        has_text=stated.get("Includes text") != "no",
    )


def _groups(folder: Path) -> dict[tuple[str, bool], list[Path]]:
    groups = defaultdict(list)
    for path in sorted(folder.iterdir()):
        if is_conllu(path) and path.is_file():
            prefix, split, _ = _prefix_and_split(path)
            groups[prefix, split is not None].append(path)
    return groups


def in_folder(folder: Path) -> list[Source]:
    """The treebanks whose files lie directly in a folder."""
    groups, folder_name = _groups(folder), folder.resolve().name
    is_ud = folder_name.startswith("UD_")
    if is_ud:  # stray files beside the splits are not part of the treebank
        splits = {key: paths for key, paths in groups.items() if key[1]}
        groups = splits or {("", False): [path for paths in groups.values() for path in paths]}
    sources = []
    for (prefix, _), paths in groups.items():
        known = find_treebank(prefix)
        name = known.name if known else prefix or folder_name
        if is_ud and len(groups) == 1:
            name = re.sub(r"-(r2\.\d+|master|dev)$", "", folder_name)  # as GitHub names its archives
        if paths:
            sources.append(Source(_with_readme(metadata_for(name, prefix), folder), by_split(paths)))
    return sources


def under(folder: Path, skip: tuple[Path, ...] = (), depth: int = _DEPTH) -> Iterator[Source]:
    yield from in_folder(folder)
    if depth and not folder.name.startswith("UD_"):
        for child in sorted(folder.iterdir()):
            if child.is_dir() and child not in skip and not re.match(r"\.|__MACOSX|not-to-release", child.name):
                yield from under(child, skip, depth - 1)


def from_path(path: Path) -> Source:
    """A treebank's folder, or one file. A train file brings the dev and test files that lie beside it."""
    if path == STANDARD_STREAM:
        return Source(Metadata("stdin"), {"train": (path,)})
    if path.is_dir():
        found = in_folder(path)
        if len(found) != 1:
            names = ", ".join(source.name for source in found[:5]) or "no .conllu files"
            raise InputError(f"{path} is not the folder of one treebank: it holds {names}")
        return found[0]
    prefix, split, _ = _prefix_and_split(path)
    beside = by_split(_groups(path.parent)[prefix, True]) if split == "train" else {}
    metadata = replace(metadata_for(prefix, prefix), name=plain_name(path).stem, words={})
    return Source(metadata, {**beside, "train": (path,)})
