"""Delexicalised transfer: which treebanks should teach a parser that sees only tags."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from typocombine.combine.mixing import Mix
from typocombine.typology.counting import count
from typocombine.typology.methods import METHODS
from typocombine.typology.metrics import distances_to_target
from typocombine.typology.profiles import stack
from typocombine.typology.selection import Subjects
from typocombine.typology.vectors import Options
from typocombine.ud.treebank import Treebank, concat, universal

TRANSFER_METHOD = "pos-trigrams"
TRANSFER_SOURCES = 8
_WORDS_PER_SOURCE = 15_000


def nearest_by_tags(tagged: Treebank, candidates: dict[str, Treebank]) -> list[str]:
    method = METHODS[TRANSFER_METHOD]
    profiles = stack([count(tagged, tagged.name), *(count(treebank, name) for name, treebank in candidates.items())])
    distances = distances_to_target(method.vectors(Subjects([], profiles), Options()), method.metric)
    return [profiles.names[row + 1] for row in np.argsort(distances, kind="stable")[:TRANSFER_SOURCES]]


def transfer_mix(sources: Sequence[Treebank]) -> Mix:
    """The sources as one treebank, with only what is universal, and none large enough to drown the rest."""
    words = max(_WORDS_PER_SOURCE, 4 * _WORDS_PER_SOURCE // len(sources))
    pooled = concat([source.sample(0, words=words) for source in sources]).without("lemma", "xpos", "feats", "deps")
    return Mix(pooled.with_columns(deprel=universal(pl.col("deprel"))))
