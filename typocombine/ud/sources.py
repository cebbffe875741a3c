"""Finding treebanks on disk: which files belong together, and which split each one is."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from typocombine.errors import InputError, some_of
from typocombine.ud.catalogue import SPLITS, UNKNOWN, Metadata, find_treebank, metadata_for
from typocombine.ud.lines import STANDARD_STREAM, plain_name

_SPLIT_FILE = re.compile(r"(?:(?P<prefix>.*?)(?P<ud>-ud)?[-_.])?(?P<split>train|dev|test)(?P<part>-[\w-]+)?", re.I)
_BYTES_PER_WORD = 70
_NO_TREEBANKS = re.compile(r"\.|__MACOSX|not-to-release")
DEPTH = 3
_USABLE_WORDS = 2_000


@dataclass(frozen=True, eq=False)
class Source:
    metadata: Metadata
    files: dict[str, tuple[Path, ...]]
    """The files of each split. A file of the user's own counts as `train`."""
    local: bool = True
    """False for a treebank of the catalogue, whose files are downloaded on first need."""
    ignored: tuple[Path, ...] = ()
    """Files in its folder that look like treebanks, and are not read."""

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
        return [*(path for paths in self.files.values() for path in paths), *self.ignored] if self.local else []

    @cached_property
    def identity(self) -> tuple[Path, ...]:
        """The same for two sources that read the same files, by whatever name."""
        return tuple(path.resolve() if self.local else path for path in self.files[self.main_split])

    @property
    def preference(self) -> tuple[int, ...]:
        """Orders a language's treebanks: modern and standard ones with text first, then general, then large."""
        split, metadata = self.main_split, self.metadata
        words = metadata.words.get(split, 0)
        if self.local and not words:
            words = sum(path.stat().st_size for path in self.files[split]) // _BYTES_PER_WORD
        kind = metadata.has_text, metadata.is_standard, words >= _USABLE_WORDS, metadata.is_general
        # Where a copy of UD lacks train files, the choice is still the one that the whole release gives.
        return *kind, split == "train", metadata.words.get("train", words), words


def git_blob_sha1(path: Path) -> str:
    with path.open("rb") as file:
        header = b"blob %d\0" % path.stat().st_size
        return hashlib.file_digest(file, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()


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


def released_under(folder: Path) -> dict[str, tuple[Path, ...]]:
    """The splits in one treebank's unpacked archive."""
    return by_split(filter(is_conllu, folder.glob("*/*-ud-*")))


def with_readme(metadata: Metadata, folder: Path) -> Metadata:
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


def _source(name: str, prefix: str, folder: Path, paths: list[Path], beside: Iterable[Path] = ()) -> Source:
    files = by_split([path for path in paths if path.stat().st_size] or paths)  # a batch may not be begun yet
    used = {path for split in files.values() for path in split}
    ignored = tuple(sorted({*paths, *beside} - used))
    return Source(with_readme(metadata_for(name, prefix), folder), files, ignored=ignored)


def _known_treebanks(groups: Iterable[tuple[str, bool]]) -> set[str]:
    return {known.name for prefix, _ in groups if (known := find_treebank(prefix))}


def _whole_folder(folder: Path, groups: dict[tuple[str, bool], list[Path]]) -> Source:
    """One treebank, in which a file that names no split is a batch of training data.

    Only beside the files of one of UD's own treebanks is it a stray, such as a parser's output.
    """
    released = {key: paths for key, paths in groups.items() if key[1] and find_treebank(key[0])}
    kept = released or groups
    prefixes = [prefix for prefix, is_split in kept if is_split] or [prefix for prefix, _ in kept]
    prefix = prefixes[0] if len(prefixes) == 1 else ""
    folder_name = folder.resolve().name
    name = re.sub(r"-(r2\.\d+|master|dev)$", "", folder_name)  # as GitHub names its archives
    if not name.startswith("UD_"):
        known = find_treebank(prefix)
        name = known.name if known else (prefix if len(kept) == 1 else "") or folder_name
    beside = (path for path in folder.glob("*.conll*") if not path.name.startswith("."))
    return _source(name, prefix, folder, [path for paths in kept.values() for path in paths], beside)


def in_folder(folder: Path) -> list[Source]:
    """The treebanks whose files lie directly in a folder: one if it is named like UD's, else one for each name."""
    groups = _groups(folder)
    if groups and folder.resolve().name.startswith("UD_") and len(_known_treebanks(groups)) < 2:
        return [_whole_folder(folder, groups)]
    names = {prefix: known.name if (known := find_treebank(prefix)) else prefix for prefix, _ in groups}
    return [_source(names[key[0]] or folder.resolve().name, key[0], folder, paths) for key, paths in groups.items()]


def _walk(folder: Path, skip: tuple[Path, ...], depth: int) -> Iterator[Source]:
    found = in_folder(folder)
    yield from found
    if depth and not (found and folder.name.startswith("UD_")):
        for child in sorted(folder.iterdir()):
            if child.is_dir() and child not in skip and not _NO_TREEBANKS.match(child.name):
                yield from _walk(child, skip, depth - 1)


def under(folder: Path, skip: tuple[Path, ...] = (), depth: int = DEPTH) -> dict[str, Source]:
    """Every treebank in and below a folder. Those that share a name are called by their paths within it."""
    found = list({source.identity: source for source in _walk(folder, skip, depth)}.values())

    def qualified(source: Source) -> str:
        place = source.path.parent.relative_to(folder)
        return (place if place.name == source.name else place / source.name).as_posix()

    for rename in (qualified, lambda source: source.path.relative_to(folder).as_posix()):
        taken = Counter(source.name for source in found)
        found = [source.named(rename(source)) if taken[source.name] > 1 else source for source in found]
    return {source.name: source for source in found}


def from_path(path: Path) -> Source:
    """A treebank's folder, a folder of batches, or one file. A train file brings the dev and test files beside it."""
    if path == STANDARD_STREAM:
        return Source(Metadata("stdin"), {"train": (path,)})
    if path.is_dir():
        groups = _groups(path)
        if not groups or len(known := _known_treebanks(groups)) > 1:
            holds = some_of(sorted(known)) if groups else "no .conllu files"
            raise InputError(f"{path} is not the folder of one treebank: it holds {holds}")
        source = _whole_folder(path, groups)
        deeper = (file for file in sorted(path.glob("*/*.conll*")) if not _NO_TREEBANKS.match(file.parent.name))
        return replace(source, ignored=(*source.ignored, *deeper))
    prefix, split, _ = _prefix_and_split(path)
    beside = by_split(_groups(path.parent)[prefix, True]) if split == "train" else {}
    metadata = replace(metadata_for(prefix, prefix), name=plain_name(path).stem, words={})
    return Source(metadata, {**beside, "train": (path,)})
