"""Delexicalised transfer (Zeman and Resnik 2008), then relexicalisation (McDonald, Petrov and Hall 2011)."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from typocombine.combine.corpora import Target
from typocombine.combine.mixing import RELEXICALISING
from typocombine.combine.ranking import Filters, rank
from typocombine.parsing.config import TrainingConfig
from typocombine.parsing.specification import Specification, Teacher, specify
from typocombine.ud.library import Library
from typocombine.ud.schemes import without_subtypes
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank, concat

TRANSFER_SOURCES = 8
_WORDS_PER_SOURCE = 15_000


def without_trees(target: Target) -> Target:
    return target.with_train(target.train.without("head", "deprel", "deps"))


def nearest_sources(
    library: Library, target: Target, among: Sequence[str | Path | Source], top: int, licence: str | None = None
) -> list[Source]:
    """By the sequences of tags or, for text that has none, by spelling."""
    text, method = without_trees(target).train, "pos-trigrams"
    if not text.has("upos"):
        text, method = text.with_columns(upos=pl.lit("X")), "spelling"
    return rank(library, target.source, among, training_data=text, method=method, filters=Filters(licence)).best(top)


def specify_transfer(
    target: Target, sources: Sequence[Treebank], config: TrainingConfig
) -> tuple[Specification, Specification]:
    """A parser that learns from the sources alone, and one that learns from its trees for the target as well.

    What the languages share is their tags, or an encoder's vectors, or both. The sources become one treebank with
    only what is universal, and none is large enough to drown the rest.
    """
    words = max(_WORDS_PER_SOURCE, 4 * _WORDS_PER_SOURCE // len(sources))
    pooled = concat([source.sample(0, words=words) for source in sources]).without("lemma", "xpos", "feats", "deps")
    pooled, target = without_subtypes(pooled), without_trees(target)
    second = replace(config, reads="words+tags" if target.train.has("upos") else "words")
    first = second if config.encoder else replace(config, reads="tags")
    teacher = specify(target.with_train(pooled), [], first, own_text=target.train)
    return teacher, specify(target, [pooled], second, strategy=RELEXICALISING, teacher=Teacher(teacher, 0))
