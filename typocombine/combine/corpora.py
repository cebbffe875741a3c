"""A target and its auxiliaries, read, checked and cleared of held-out sentences."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from typocombine.combine.mixing import STRATEGIES, Strategy
from typocombine.combine.overlap import HeldOut
from typocombine.errors import InputError
from typocombine.ud.catalogue import Metadata
from typocombine.ud.library import Library
from typocombine.ud.reader import collect_sample
from typocombine.ud.sources import Source
from typocombine.ud.splits import Splits
from typocombine.ud.treebank import Treebank

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Corpus:
    metadata: Metadata
    treebank: Treebank
    removed: int
    """Copies and translations of the target's dev and test sentences that were taken out."""


def read_auxiliary(library: Library, source: Source, most_words: int | None) -> Treebank:
    if not source.metadata.has_text:  # known before any download
        raise InputError(
            f"{source.name} has no text (its words are `_`): it can be profiled, but a parser cannot read it"
        )
    treebank = library.read(source) if most_words is None else collect_sample(library.blocks(source), most_words)
    return treebank.require_text().require_trees().require_tags()


def cleared(metadata: Metadata, treebank: Treebank, held_out: HeldOut) -> Corpus:
    kept = held_out.remove_from(treebank)
    if not len(kept):
        raise InputError(f"every sentence of {metadata.name} is a copy or translation of the target's dev or test data")
    return Corpus(metadata, kept, len(treebank) - len(kept))


def gather(
    library: Library,
    target: Source,
    splits: Splits,
    auxiliaries: Sequence[Source],
    strategy: Strategy = STRATEGIES["balanced"],
) -> list[Corpus]:
    """The target's training data, then each auxiliary's."""
    for source in auxiliaries:
        if source.identity == target.identity:
            raise InputError(f"{source.name} is the target, and cannot also be an auxiliary")
    held_out = HeldOut(splits.held_out)
    corpora = [cleared(target.metadata, splits.train.require_text(), held_out)]
    corpora += [
        cleared(source.metadata, read_auxiliary(library, source, strategy.most_words), held_out)
        for source in auxiliaries
    ]
    for corpus in corpora:
        if corpus.removed:
            message = "%s: sentences removed as copies or translations of the target's dev or test data: %d"
            log.warning(message, corpus.metadata.name, corpus.removed)
    return corpora


def summary(corpora: Sequence[Corpus]) -> pl.DataFrame:
    rows = [(i.metadata.name, len(i.treebank), i.treebank.size, i.removed, i.metadata.licence) for i in corpora]
    return pl.DataFrame(rows, ["treebank", "sentences", "words", "removed", "licence"], orient="row")
