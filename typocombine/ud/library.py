"""The Library: from a name that a user types to a treebank's sentences, wherever they lie."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from functools import cached_property
from pathlib import Path

import polars as pl

from typocombine.errors import InputError, unknown_name
from typocombine.storage import digest_files, digest_value, protect
from typocombine.ud import limits, notes, reader, sources
from typocombine.ud.archives import is_unpacked, unpack
from typocombine.ud.catalogue import RELEASE, catalogue, metadata_for, name_key, released_files
from typocombine.ud.finished import Needs, finished
from typocombine.ud.lines import STANDARD_STREAM, shown
from typocombine.ud.schemes import as_v2
from typocombine.ud.sources import Source
from typocombine.ud.tagsets import map_tags, read_tag_map
from typocombine.ud.treebank import Treebank

WORKSPACE_SETTING = "TYPOCOMBINE_WORKSPACE"
_LOOK_AHEAD_WORDS = 1_000_000  # held back from a stream, in search of its first finished tree
_READING_VERSION = 2  # raised when the same file comes to be read differently, to outdate cached profiles
SAMPLE = Path(__file__).parent / "data" / "sample"


class Library:
    """Where treebanks come from, and how they are read.

    With `treebanks`, a folder or an archive, only those are used and nothing is downloaded. Without it,
    all of UD is on offer, beside whatever lies in the workspace's `treebanks/` folder.
    """

    def __init__(
        self,
        treebanks: str | Path | None = None,
        *,
        workspace: str | Path | None = None,
        release: str = RELEASE,
        skip_invalid: bool = False,
        tag_map: str | Path | None = None,
    ) -> None:
        if not re.fullmatch(r"[rv]?2\.\d+", release):
            raise InputError(f"{release!r} is not a UD release; write it like {RELEASE}")
        self.root = None if treebanks is None else Path(treebanks).expanduser()
        self.workspace = Path(workspace or os.environ.get(WORKSPACE_SETTING) or ".")
        self.release = release.lstrip("rv")
        self.skip_invalid = skip_invalid
        self.tag_map_file = Path(tag_map) if tag_map else None
        self.tag_map = read_tag_map(Path(tag_map)) if tag_map else {}
        self._downloads = self.workspace / "treebanks" / "downloads"
        self._unpacked = self.workspace / "treebanks" / "unpacked"

    def rooted_at(self, treebanks: str | Path) -> "Library":
        """Reads as this one does, from another folder."""
        return Library(treebanks, workspace=self.workspace, skip_invalid=self.skip_invalid, tag_map=self.tag_map_file)

    @classmethod
    def sample(cls) -> "Library":
        """The small model-labelled treebanks that ship in the package."""
        return cls(SAMPLE)

    @cached_property
    def sources(self) -> dict[str, Source]:
        if self.root is not None:
            found = {source.name: source for source in sources.under(self._folder(self.root))}
            if not found:
                raise InputError(f"{self.root} holds no treebanks: no .conllu files were found in it")
            return found
        own = self.workspace / "treebanks"
        local = sources.under(own, skip=(self._downloads, self._unpacked)) if own.is_dir() else ()
        return {name: self._remote(name) for name in catalogue()} | {source.name: source for source in local}

    def _folder(self, root: Path) -> Path:
        if not root.exists():
            raise InputError(f"{root} does not exist; --treebanks takes a folder or an archive of treebanks")
        if root.is_dir():
            return root
        folder = self._unpacked / digest_files([root])
        if not is_unpacked(folder):
            unpack(root, folder)
        return folder

    def _remote(self, name: str) -> Source:
        folder = self._downloads / self.release / name
        files = sources.by_split(folder / file for file in released_files().get(name, ["train.conllu"]))
        return Source(metadata_for(name), files, local=False)

    def resolve(self, name: str | Path, prefer: Container[str] = ()) -> Source:
        """A treebank by its name, its path, or its language. Of a language's treebanks, the largest."""
        source = self._find(name, prefer)
        protect(*source.local_paths)
        return source

    def _find(self, name: str | Path, prefer: Container[str]) -> Source:
        path, key = Path(name).expanduser(), name_key(str(name))
        looks_like_path = isinstance(name, Path) or os.sep in name or sources.is_conllu(path)
        if not looks_like_path:
            every = self.sources.values()
            matches = [s for s in every if key in map(name_key, s.metadata.treebank_names)]
            if matches := matches or [s for s in every if key in map(name_key, s.metadata.language_names)]:
                return max(matches, key=lambda s: (name_key(s.name) == key, s.name in prefer, s.size_rank))
        if path == STANDARD_STREAM or (str(name) and os.path.exists(path)):  # noqa: PTH110 (never raises)
            return sources.from_path(path)
        if looks_like_path:
            raise InputError(f"cannot read {path}: no such file or folder")
        if self.root is None and self.release != RELEASE and re.fullmatch(r"UD_\w+-\w+", str(name)):
            return self._remote(str(name))
        for metadata in catalogue().values():
            if key in map(name_key, metadata.treebank_names + metadata.language_names):
                raise InputError(f"{name} is in UD, but not among the treebanks in {self.root}")
        valid = (known for s in self.sources.values() for known in (s.name[3:], s.name, s.metadata.language) if known)
        raise unknown_name("language or treebank", str(name), valid)

    def at_hand(self, source: Source) -> bool:
        """Whether its sentences can be read, more than once, without a download."""
        return all(path.is_file() for path in source.files[source.main_split])

    def fetch(self, source: Source, *splits: str) -> Source:
        """The source with the files of these splits on disk."""
        if source.local:
            return source
        from typocombine.ud import download  # urllib is slow to import

        if self.release != RELEASE:
            folder = self._downloads / self.release / source.name
            if not is_unpacked(folder):
                download.fetch_archive(source.name, f"r{self.release}", folder)
            if not (found := sources.by_split(filter(sources.is_conllu, folder.glob("*/*-ud-*")))):
                raise InputError(f"{source.name} has no files in UD {self.release}")
            return Source(source.metadata, found)
        for path in (path for split in splits for path in source.files.get(split, ())):
            sha1 = released_files()[source.name][path.name]
            if not path.is_file() or download.git_blob_sha1(path) != sha1:
                download.fetch_file(source.name, source.metadata.tag, path, sha1)
        return source

    def stream(
        self, path: Path, lines: Iterable[pl.Series] | None = None, *, words_only: bool = False, verbatim: bool = False
    ) -> Iterator[Treebank]:
        """All of a file's sentences, finished or not, with their own labels but for the tag map."""
        blocks = reader.stream(path, lines, skip_invalid=self.skip_invalid, words_only=words_only, verbatim=verbatim)
        return map_tags(blocks, self.tag_map) if self.tag_map else blocks

    def in_v2(self, path: Path) -> Iterator[Treebank]:
        """All of a file's sentences, with UD v2's labels in place of those of v1."""
        renamed: dict[str, str] = {}
        skipped = 0
        for block in self.stream(path):
            block, found = as_v2(block)
            renamed |= found
            if self.skip_invalid and (is_sound := ~block.any_word(block.has_foreign_tag)).any():
                block, skipped = block.filter(is_sound), skipped + int((~is_sound).sum())
            yield block
        notes.renamed(shown(path), renamed, "since UD v2 renamed these labels of v1")
        notes.skipped(shown(path), skipped)

    def blocks(
        self, source: Source, split: str | None = None, *, needs: Needs = "trees", look_ahead: int = _LOOK_AHEAD_WORDS
    ) -> Iterator[Treebank]:
        """The finished sentences of one split, the main one unless another is named, a few megabytes at a time."""
        split = split or source.main_split
        paths = self.fetch(source, split).files[split]
        name = shown(paths[0]) if len(paths) == 1 else source.name
        return finished((block for path in paths for block in self.in_v2(path)), name, needs, look_ahead)

    def read(self, source: Source, split: str | None = None, *, needs: Needs = "trees") -> Treebank:
        return reader.collect(self.blocks(source, split, needs=needs, look_ahead=limits.WORDS_IN_MEMORY))

    def fingerprint(self, source: Source) -> str | None:
        """A hash of all that decides what `blocks` yields without a note. A pipe, read only once, has none."""
        if not self.at_hand(source):
            return None
        return digest_value([digest_files(source.files[source.main_split]), self.tag_map, _READING_VERSION])
