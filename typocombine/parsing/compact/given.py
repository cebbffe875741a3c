"""The annotation that an input already has, as the decoder needs it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from typocombine.arrays import Array, codes
from typocombine.parsing.constraints import external_tag
from typocombine.ud.inventory import TAGS
from typocombine.ud.treebank import Treebank, universal

if TYPE_CHECKING:
    from typocombine.parsing.compact.parser import CompactParser

from typocombine.errors import InputError
from typocombine.parsing.compact.scores import one_hot


@dataclass(frozen=True, eq=False)
class Given:
    """What the input says of each word's arc and tag. A label that the parser lacks is -1, and binds nothing else."""

    parser: "CompactParser"
    treebank: Treebank

    @cached_property
    def has_relation(self) -> Array:
        return (self.treebank.words["deprel"] != "_").to_numpy()

    @cached_property
    def relations(self) -> Array:
        names, given = self.parser.names["deprel"], self.treebank.words["deprel"]
        exact = codes(given, names)
        return np.where(exact >= 0, exact, codes(pl.select(universal(pl.lit(given))).to_series(), names))

    @cached_property
    def has_tag(self) -> Array:
        return (self.treebank.words["upos"] != "_").to_numpy()

    @cached_property
    def tags(self) -> Array:
        return codes(
            self.treebank.words.select(external_tag(pl.col("feats")).fill_null(pl.col("upos"))).to_series(), TAGS
        )

    @cached_property
    def is_root(self) -> Array:
        named = self.treebank.words["deprel"].is_in(["root", *self.parser.root_relations]).to_numpy()
        return np.asarray((self.treebank.heads == 0) | ((self.treebank.heads < 0) & named))

    def possible_arcs(self, rows: Array) -> Array | None:
        """[sentence, word, head], or None where the input says nothing."""
        heads, has_relation, is_root = self.treebank.heads[rows], self.has_relation[rows], self.is_root[rows]
        if (heads < 0).all() and not has_relation.any():
            return None
        for first in rows[~(is_root | ((heads < 0) & ~has_relation)).any(axis=1), 0].tolist():
            raise InputError(
                f"{self.treebank.place(first)}: every word has a head or a relation, so none can be the root"
            )
        to_root = np.eye(rows.shape[1], dtype=bool)
        possible = np.where(
            heads[..., None] > 0, one_hot(heads - 1, rows.shape[1]), ~(to_root & has_relation[..., None])
        )
        return np.where(is_root[..., None], to_root, possible)
