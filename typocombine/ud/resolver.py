"""The one way from a name that a user types to a treebank."""

import logging
import os
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path

from typocombine.errors import InputError, NoTreebankError, some_of, unknown_name
from typocombine.ud import languages
from typocombine.ud.catalogue import Metadata, name_key, nearest_listed, of_every_release, releases_of
from typocombine.ud.lines import STANDARD_STREAM
from typocombine.ud.sources import Source, from_path, is_conllu

log = logging.getLogger(__name__)


def _with_name(name: str, treebanks: Sequence[Metadata]) -> list[int]:
    key = name_key(name)
    own = [row for row, one in enumerate(treebanks) if name_key(one.name) == key]
    return own or [row for row, one in enumerate(treebanks) if key in map(name_key, one.treebank_names)]


def _in_language(name: str, treebanks: Sequence[Metadata]) -> list[int]:
    if found := languages.named_in_ud(name, treebanks):
        return found
    language = languages.iso_language(name)
    return languages.named_in_iso(language, treebanks, list(of_every_release().values())) if language else []


@dataclass(frozen=True)
class Resolver:
    sources: Sequence[Source]
    release: str
    root: Path | None
    """The folder or archive that holds the sources, unless they are a release's."""

    @property
    def _metadata(self) -> list[Metadata]:
        return [source.metadata for source in self.sources]

    def in_language(self, name: str) -> list[Source]:
        return [self.sources[row] for row in _in_language(name, self._metadata)]

    def resolve(self, name: str | Path, prefer: Container[str] = ()) -> Source:
        """A treebank's name comes first, then UD's name for a language, then a path, then ISO 639."""
        path, text = Path(name).expanduser(), str(name)
        exists = path == STANDARD_STREAM or bool(text and os.path.exists(path))  # noqa: PTH110 (never raises)
        looks_like_path = isinstance(name, Path) or os.sep in text or "/" in text or is_conllu(path)
        if looks_like_path and exists:
            return from_path(path)
        if named := [self.sources[row] for row in _with_name(text, self._metadata) if not isinstance(name, Path)]:
            if len(named := [source for source in named if source.name == text] or named) > 1:
                raise InputError(f"{name} may be any of {some_of([s.name for s in named])}; name one of them")
            return named[0]
        if looks_like_path:
            raise InputError(f"cannot read {path}: no such file or folder")
        if exists and not languages.named_in_ud(text, self._metadata):
            return from_path(path)
        if found := self.in_language(text):
            return self._representative(text, found, prefer)
        raise self._not_found(text)

    def _representative(self, language: str, treebanks: list[Source], prefer: Container[str]) -> Source:
        best = max(treebanks, key=lambda source: source.preference)
        chosen = max(treebanks, key=lambda source: (source.name in prefer, source.preference))
        note = f"{language} stands for {chosen.name}"
        if chosen is not best:
            note += f", since {best.name} is not in the atlas"
        if others := [source.name for source in treebanks if source not in (chosen, best)]:
            note += f" (there {'are' if others[1:] else 'is'} also {some_of(others)})"
        log.info("%s", note)
        return chosen

    def _not_found(self, name: str) -> InputError:
        if twins := [s.name for s in self.sources if name_key(s.name.rpartition("/")[2]) == name_key(name)]:
            return InputError(f"{name} may be any of {some_of(twins)}; name one of them")
        known = list(of_every_release().values())
        treebanks, in_language = _with_name(name, known), _in_language(name, known)
        if self.root is not None and (treebanks or in_language):
            return InputError(f"{name} is in UD, but not among the treebanks in {self.root}")
        elsewhere = some_of([f"{known[r].name} is in {releases_of(known[r].name)}" for r in treebanks or in_language])
        listed = nearest_listed(self.release)
        advice = f"; {elsewhere} (see --release)" if elsewhere else ""
        if listed != self.release:
            advice += f"; the treebanks of {self.release} are not listed here, so give a full name: UD_Language-Name"
        if treebanks:
            return InputError(f"{name} is not in UD {listed}{advice}")
        if (language := languages.iso_language(name)) or in_language:
            places = f"{self.root}, or in UD {listed}" if self.root else f"UD {listed}"
            called = languages.english_name(language) if language else name
            return NoTreebankError(f"{called} has no treebank in {places}{advice}")
        valid = (one for s in self.sources for one in (s.name.removeprefix("UD_"), s.name, s.metadata.language) if one)
        return unknown_name("language or treebank", name, valid)
