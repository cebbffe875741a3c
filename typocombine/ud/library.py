"""The Library: from a name that a user types to a treebank's sentences, wherever they lie."""

import os
import re
import shutil
from collections.abc import Container, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import polars as pl

from typocombine.errors import InputError, some_of
from typocombine.storage import digest_files, digest_value, protect
from typocombine.ud import limits, notes, reader, sources
from typocombine.ud.archives import is_unpacked, unpack
from typocombine.ud.catalogue import (
    RELEASE,
    Metadata,
    catalogue,
    in_release,
    metadata_for,
    nearest_listed,
    released_files,
)
from typocombine.ud.finished import Needs, finished
from typocombine.ud.lines import shown
from typocombine.ud.resolver import Resolver
from typocombine.ud.schemes import V1_REASON, as_v2
from typocombine.ud.sources import Source
from typocombine.ud.tagsets import map_tags, read_tag_map
from typocombine.ud.treebank import Treebank

WORKSPACE_SETTING = "TYPOCOMBINE_WORKSPACE"
_LOOK_AHEAD_WORDS = 1_000_000  # held back from a stream, in search of its first finished tree
_READING_VERSION = 2  # raised when the same file comes to be read differently, to outdate the caches
SAMPLE = Path(__file__).parent / "data" / "sample"


class Library:
    """Where treebanks come from, and how they are read.

    With `treebanks`, a folder or an archive, only those are used and nothing is downloaded. Without it,
    all of a UD `release` is on offer, beside whatever lies in the workspace's `treebanks/` folder.
    """

    def __init__(
        self,
        treebanks: str | Path | None = None,
        *,
        workspace: str | Path | None = None,
        release: str | None = None,
        skip_invalid: bool = False,
        tag_map: str | Path | None = None,
    ) -> None:
        if release is not None and not re.fullmatch(r"[rv]?2\.(0|[1-9][0-9]{0,2})", release):
            raise InputError(f"{release!r} is not a UD release; write it like {RELEASE}")
        self.root = None if treebanks is None else Path(treebanks).expanduser()
        self.workspace = Path(workspace or os.environ.get(WORKSPACE_SETTING) or ".")
        self.release, self._is_release_chosen = (release or RELEASE).lstrip("rv"), release is not None
        self.skip_invalid = skip_invalid
        self.tag_map_file = Path(tag_map) if tag_map else None
        self.tag_map = read_tag_map(Path(tag_map)) if tag_map else {}
        self._downloads = self.workspace / "treebanks" / "downloads"
        self._unpacked = self.workspace / "treebanks" / "unpacked"

    def __getstate__(self) -> dict[str, object]:
        """A worker is sent its settings, and not the hundreds of sources that it may have found."""
        return {name: value for name, value in vars(self).items() if name not in ("sources", "resolver")}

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
            depth = sources.DEPTH if self.root.is_dir() else limits.FOLDER_DEPTH
            if not (found := sources.under(self._folder(self.root), (self._unpacked,), depth)):
                raise InputError(f"{self.root} holds no treebanks: no .conllu files were found in it")
            return found
        own = self.workspace / "treebanks"
        local = sources.under(own, skip=(self._downloads, self._unpacked)) if own.is_dir() else {}
        offered = in_release(self.release) if self._is_release_chosen else catalogue()
        return {name: self._remote(metadata) for name, metadata in offered.items()} | local

    def _folder(self, root: Path) -> Path:
        if not root.exists():
            raise InputError(f"{root} does not exist; --treebanks takes a folder or an archive of treebanks")
        if root.is_dir():
            return root
        folder = self._unpacked / f"{digest_files([root])}.v{_READING_VERSION}"
        if not is_unpacked(folder):
            unpack(root, folder)
        return folder

    def _remote(self, metadata: Metadata) -> Source:
        folder = self._downloads / self.release / metadata.name
        names = released_files().get(metadata.catalogue_name, ["train.conllu"])
        return Source(metadata, sources.by_split(folder / name for name in names), local=False)

    @cached_property
    def resolver(self) -> Resolver:
        return Resolver(list(self.sources.values()), self.release, self.root)

    def resolve(self, name: str | Path, prefer: Container[str] = ()) -> Source:
        """A treebank by its name, its path, or its language. Of a language's, one in `prefer` comes first."""
        try:
            source = self.resolver.resolve(name, prefer)
        except InputError:
            is_unlisted = self.root is None and nearest_listed(self.release) != self.release
            if not (is_unlisted and re.fullmatch(r"UD_\w+(-\w+)?|[A-Z]\w+-\w+", str(name))):
                raise
            source = self._remote(metadata_for(f"UD_{str(name).removeprefix('UD_')}"))
        protect(*source.local_paths)
        return source

    def _unpacked_release(self, source: Source) -> Source | None:
        """A treebank of a release other than RELEASE comes as one archive, and only that tells its files."""
        folder = source.path.parent
        if not (files := is_unpacked(folder) and sources.released_under(folder)):
            return None
        return Source(sources.with_readme(source.metadata, next(iter(files.values()))[0].parent), files)

    def at_hand(self, source: Source) -> bool:
        """Whether its sentences can be read, more than once, without a download."""
        if not source.local and self.release != RELEASE:
            return self._unpacked_release(source) is not None
        return all(path.is_file() for path in source.files[source.main_split])

    def fetch(self, source: Source, *splits: str) -> Source:
        """The source with the files of these splits on disk."""
        if source.local:
            return source
        if self.release != RELEASE:
            while not (unpacked := self._unpacked_release(source)):
                from typocombine.ud.download import fetch_archive  # the HTTP client is slow to import

                if is_unpacked(folder := source.path.parent):  # but it has lost its files
                    shutil.rmtree(folder)
                fetch_archive(replace(source.metadata, name=folder.name), f"r{self.release}", folder)
            return unpacked
        for path in (path for split in splits for path in source.files.get(split, ())):
            sha1 = released_files()[path.parent.name][path.name]
            if not path.is_file() or sources.git_blob_sha1(path) != sha1:
                from typocombine.ud.download import fetch_file

                fetch_file(path.parent.name, source.metadata.tag, path, sha1)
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
        notes.renamed(shown(path), renamed, V1_REASON)
        notes.skipped(shown(path), skipped)

    def blocks(
        self, source: Source, split: str | None = None, *, needs: Needs = "trees", look_ahead: int = _LOOK_AHEAD_WORDS
    ) -> Iterator[Treebank]:
        """The finished sentences of one split, the main one unless another is named, a few megabytes at a time."""
        source = self.fetch(source, split or source.main_split)
        paths = source.files[split or source.main_split]
        if source.ignored:
            notes.give(f"{source.name}: ignored {some_of([str(path) for path in source.ignored])}")
        if len(paths) > 1 and not source.metadata.official_names:
            notes.give(f"{source.name}: reading {len(paths):,} files as one: {some_of([p.name for p in paths])}")
        name = shown(paths[0]) if len(paths) == 1 else source.name
        return finished((block for path in paths for block in self.in_v2(path)), name, needs, look_ahead)

    def read(self, source: Source, split: str | None = None, *, needs: Needs = "trees") -> Treebank:
        return reader.collect(self.blocks(source, split, needs=needs, look_ahead=limits.WORDS_IN_MEMORY))

    def fingerprint(self, source: Source) -> str | None:
        """A hash of all that decides what `blocks` yields without a note. None for what may not be cached."""
        if not self.at_hand(source) or source.ignored:
            return None
        source = self.fetch(source)
        return digest_value([digest_files(source.files[source.main_split]), self.tag_map, _READING_VERSION])
