"""A target and the candidates for it: where their profiles come from, and which are the target over again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.errors import InputError
from typocombine.typology.counting import count
from typocombine.typology.methods import METHODS
from typocombine.typology.metrics import distances_to_target
from typocombine.typology.profiler import in_atlas, profile_all, profile_target
from typocombine.typology.profiles import Profiles, stack
from typocombine.typology.selection import thinned
from typocombine.typology.vectors import Options
from typocombine.ud.catalogue import Metadata
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank

_COPIED_SHARE = 0.9
_SAME_SPELLING = 0.35  # two samples of one text lie well within this distance, and most other languages beyond it
_TRAINING_SHARE = 0.5  # the least of a treebank that is ever left to train on
_REMEMBERED = WeakKeyDictionary[Library, tuple[dict[object, int], list[Profiles]]]()


def lacks_profile(source: Source) -> bool:
    return not source.local and not in_atlas(source)


def stand_ins(library: Library, source: Source) -> list[Source]:
    """The treebanks from which one that lacks a profile is estimated: its language's, and standard ones if any."""
    kin = [s for s in library.sources.values() if s.metadata.same_language(source.metadata) and in_atlas(s)]
    readable = [other for other in kin if other.metadata.has_text]
    return [other for other in readable if other.metadata.is_standard] or readable


def _estimate(library: Library, source: Source, others: Sequence[Source], pairs_only: bool) -> Profiles:
    """The sum of the others' profiles, multiplied up to the treebank's own size."""
    parts = profile_all(library, others, pairs_only=pairs_only)
    times = max(round(source.metadata.words.get(source.main_split, 0) / parts.size().sum()), 1)
    return parts.weighted(np.full((1, len(parts)), times), [source.name])


def _profiles(library: Library, sources: Sequence[Source], pairs_only: bool) -> Profiles:
    """Targets, folds and methods rank much the same candidates, and loading hundreds of profiles takes a while.

    So a library remembers those that were counted from text, by their files' times of change.
    """
    if any(not source.local for source in sources):
        return profile_all(library, sources, pairs_only=pairs_only)
    keys = [(source, *(path.stat().st_mtime_ns for path in source.local_paths if path.exists())) for source in sources]
    rows, known = _REMEMBERED.get(library, ({}, []))
    if missing := {key: source for key, source in zip(keys, sources, strict=True) if key not in rows}:
        known = [stack([*known, profile_all(library, list(missing.values()))]).deduplicated()]
        rows = {key: row for row, key in enumerate([*rows, *missing])}
        _REMEMBERED[library] = rows, known
    return known[0].take([rows[key] for key in keys])


def _sentences(treebank: Treebank) -> pl.Series:
    return treebank.by_sentence(treebank.words["form"]).list.join(" ")


@dataclass(frozen=True, eq=False)
class CandidatePool:
    """The target is row 0."""

    library: Library
    target: Source | Metadata
    """Only metadata, for a language that has no treebank."""
    training_data: Treebank | None
    """The target's, where the caller has read and split it already."""
    candidates: Sequence[Source]
    sentences: int | None
    pairs_only: bool
    estimates: dict[Source, list[Source]]
    """The treebanks that are not counted, each with its stand-ins."""

    @cached_property
    def metadata(self) -> list[Metadata]:
        return [one.metadata if isinstance(one, Source) else one for one in (self.target, *self.candidates)]

    def is_estimated(self, row: int) -> bool:
        """Whether a candidate's distance is only an estimate: it has stand-ins, or is one of the target's."""
        source, target = self.candidates[row - 1], self.target
        if isinstance(target, Source) and self.training_data is None and source in self.estimates.get(target, ()):
            return True
        return source in self.estimates

    def keeping(self, kept: Array) -> "CandidatePool":
        """The pool of some of the candidates, with what has been counted for it."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept).tolist()
        pool = replace(self, candidates=[self.candidates[row] for row in rows])
        vars(pool)["candidate_profiles"] = self.candidate_profiles.take(rows)
        if "target_profile" in vars(self):
            vars(pool)["target_profile"] = self.target_profile
        return pool

    @cached_property
    def candidate_profiles(self) -> Profiles:
        counted = [source for source in self.candidates if source not in self.estimates]
        estimated = [source for source in self.candidates if source in self.estimates]
        parts = [_profiles(self.library, counted, self.pairs_only)] if counted else []
        parts += [_estimate(self.library, source, self.estimates[source], self.pairs_only) for source in estimated]
        row_of = {source: row for row, source in enumerate([*counted, *estimated])}
        return stack(parts).take([row_of[source] for source in self.candidates]) if estimated else parts[0]

    @cached_property
    def target_profile(self) -> Profiles:
        if isinstance(self.target, Metadata):
            raise InputError(f"only lang2vec's methods can describe {self.target.name}, which has no treebank here")
        if self.training_data is not None:
            return count(self.training_data, self.target.name)
        if self.target in self.estimates:
            return _estimate(self.library, self.target, self.estimates[self.target], self.pairs_only)
        return profile_target(self.library, self.target, pairs_only=self.pairs_only)

    @property
    def target_words(self) -> int:
        """What the target would train on. The atlas counts most large treebanks from a small split."""
        target, counted = self.target, int(self.target_profile.size()[0])
        is_download = isinstance(target, Source) and not target.local and self.training_data is None
        return self.metadata[0].words.get("train", 0) * is_download or counted

    @cached_property
    def profiles(self) -> Profiles:
        profiles = stack([self.target_profile, self.candidate_profiles])
        return profiles if self.sentences is None else thinned(profiles, self.sentences, seed=1)

    @cached_property
    def lent_words(self) -> Array:
        """What each candidate would lend: its files here, or else its main split in the release."""
        counted = zip(self.candidates, self.candidate_profiles.size().tolist(), strict=True)
        return np.array([words if s.local else s.metadata.words.get(s.main_split) or words for s, words in counted])

    def copies(self) -> Array:
        """Whether each candidate adds next to nothing to the target, being a copy of it or of a part of it."""
        found = np.zeros(len(self.candidates), dtype=bool)
        target = self.target
        if isinstance(target, Metadata) or not (target.local or any(source.local for source in self.candidates)):
            return found  # UD holds no treebank twice
        own, others = self.target_profile, self.candidate_profiles
        spelling = METHODS["spelling"]
        is_near = distances_to_target(spelling.vectors(self, Options()), spelling.metric) < _SAME_SPELLING
        for row in np.flatnonzero(is_near & (_TRAINING_SHARE * others.size() <= own.size())).tolist():
            source = self.candidates[row]
            if self._own_sentences is not None and self.library.at_hand(source):
                repeated = _sentences(self.library.read(source)).is_in(self._own_sentences)
                found[row] = repeated.sum() >= _COPIED_SHARE * len(repeated)
            elif target not in self.estimates and source not in self.estimates:
                # Without the text: no other treebank of about its size has every tag trigram of the target as often.
                found[row] = (others.tally("trigrams")[[row]] - own.tally("trigrams")).min() >= 0
        return found

    @cached_property
    def _own_sentences(self) -> pl.Series | None:
        target = self.target
        if isinstance(target, Metadata) or not self.library.at_hand(target):
            return None
        if self.training_data is not None and (self.training_data.words["upos"] == "X").all():
            return _sentences(self.training_data).implode()  # its file may be raw text
        paths = (path for paths in target.files.values() for path in paths if path.is_file())
        blocks = (block for path in paths for block in self.library.stream(path))
        return pl.concat(_sentences(block) for block in blocks).implode()
