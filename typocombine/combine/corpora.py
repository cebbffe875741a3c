"""A target and its auxiliaries: read, checked, and cleared of the target's held-out sentences."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import polars as pl

from typocombine.combine.overlap import HeldOut
from typocombine.errors import InputError
from typocombine.ud.catalogue import Metadata
from typocombine.ud.library import Library
from typocombine.ud.reader import collect_sample
from typocombine.ud.schemes import note_absent_labels, require_one_scheme
from typocombine.ud.sources import Source
from typocombine.ud.splits import Splits
from typocombine.ud.treebank import Treebank, concat

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Corpus:
    metadata: Metadata
    treebank: Treebank
    removed: int = 0
    """Copies and translations of the target's dev and test sentences that were taken out."""


def _cleared(metadata: Metadata, treebank: Treebank, held_out: HeldOut, *, is_target: bool = False) -> Corpus:
    kept = held_out.remove_from(treebank, is_target=is_target)
    if not len(kept):
        raise InputError(f"every sentence of {metadata.name} is a copy or translation of the target's dev or test data")
    return Corpus(metadata, kept, len(treebank) - len(kept))


@dataclass(frozen=True, eq=False)
class Target:
    """What is learned, and what must stay unseen while it is."""

    source: Source
    corpus: Corpus
    dev: Treebank
    test: Treebank
    held_out: HeldOut
    whole: Treebank
    """Every sentence of every split, none of which a pretrained start may have seen."""

    @classmethod
    def of(cls, source: Source, splits: Splits) -> Self:
        splits.train.require_text()
        held_out, whole = HeldOut(splits.held_out, splits.train), concat([splits.train, splits.held_out])
        corpus = _cleared(source.metadata, splits.train, held_out, is_target=True)
        return cls(source, corpus, splits.dev, splits.test, held_out, whole)

    @property
    def train(self) -> Treebank:
        return self.corpus.treebank

    def require_trainable(self, *, needs_trees: bool) -> None:
        """A tagger alone can do with the user's own tags, in XPOS."""
        train = self.train
        if needs_trees or train.has("head") or not train.has("xpos"):
            train.require_tags()
        if needs_trees or train.has("head"):
            train.require_trees()

    def with_train(self, train: Treebank) -> Self:
        return replace(self, corpus=replace(self.corpus, treebank=train))

    def cleared(self, metadata: Metadata, treebank: Treebank) -> Corpus:
        """Another treebank, without what would give the target's dev or test sentences away."""
        return _cleared(metadata, treebank, self.held_out)


@dataclass(frozen=True, eq=False)
class AuxiliaryReader:
    """Reads each auxiliary once, however many targets or folds it serves."""

    library: Library
    most_words: int | None
    """A larger treebank is sampled."""

    @cached_property
    def _read(self) -> dict[object, Treebank]:
        return {}

    def read(self, source: Source) -> Treebank:
        if not source.metadata.has_text:  # known before any download
            raise InputError(
                f"{source.name} has no text (its words are `_`): it can be profiled, but a parser cannot read it"
            )
        if source.identity not in self._read:
            library, most = self.library, self.most_words
            treebank = library.read(source) if most is None else collect_sample(library.blocks(source), most)
            self._read[source.identity] = treebank.require_text().require_trees().require_tags()
        return self._read[source.identity]

    def gather(self, target: Target, sources: Sequence[Source]) -> list[Corpus]:
        for source in sources:
            if source.identity == target.source.identity:
                raise InputError(f"{source.name} is the target, and cannot also be an auxiliary")
        require_one_scheme({target.source.name: target.train} | {source.name: self.read(source) for source in sources})
        for source in sources:
            note_absent_labels(target.train, self.read(source), source.name)
        return [target.cleared(source.metadata, self.read(source)) for source in sources]


def announce_removed(corpora: Sequence[Corpus]) -> None:
    for corpus in corpora:
        if corpus.removed:
            message = "%s: sentences removed as copies or translations of the target's dev or test data: %d"
            log.warning(message, corpus.metadata.name, corpus.removed)


def summary(corpora: Sequence[Corpus]) -> pl.DataFrame:
    rows = [(c.metadata.name, len(c.treebank), c.treebank.size, c.removed, c.metadata.licence) for c in corpora]
    return pl.DataFrame(rows, ["treebank", "sentences", "words", "removed", "licence"], orient="row")
