"""The labels that a parser can predict: the target's own, each scored as a sum of parts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from typocombine.arrays import Array, codes
from typocombine.parsing.protocol import TAG_COLUMNS
from typocombine.ud.inventory import RELATIONS, TAGS
from typocombine.ud.treebank import Treebank, universal

_MOST_LABELS = 1024
_UNIVERSAL = {"upos": TAGS, "deprel": list(RELATIONS)}


@dataclass(frozen=True, eq=False)
class Labels:
    column: str
    names: list[str]

    @property
    def shared(self) -> list[str]:
        """The first parts: universal labels, which are all that auxiliaries teach."""
        return _UNIVERSAL.get(self.column, [])

    @cached_property
    def parts(self) -> Array:
        """[part, label]. A bundle's parts are its features; `nmod:poss` has `nmod` and one of its own."""
        position = {part: index for index, part in enumerate(self.shared)}
        pairs = []
        for label, name in enumerate(self.names):
            parts = name.split("|") if self.column == "feats" else [f"own {name}"]
            parts += [name.partition(":")[0]] if self.shared else []
            pairs += [(position.setdefault(part, len(position)), label) for part in parts]
        matrix = np.zeros((len(position), len(self.names)), dtype=np.float32)
        matrix[tuple(zip(*pairs, strict=True))] = 1
        return matrix

    def own_codes(self, treebank: Treebank) -> Array:
        return codes(treebank.words[self.column], self.names)

    def shared_codes(self, treebank: Treebank) -> Array:
        return codes(treebank.words.select(universal(pl.col(self.column))).to_series(), self.shared)


def labels_of(target: Treebank, reads_tags: bool) -> dict[str, list[str]]:
    """For each column that the target fills, its commonest values."""
    columns = [] if reads_tags else [column for column in TAG_COLUMNS if target.has(column)]
    columns += ["deprel"] * target.has("head")
    return {column: target.commonest(column)[:_MOST_LABELS] for column in columns}
