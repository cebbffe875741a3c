"""Choosing each word's tags, so that they agree with the given ones, with the lexicon and with each other."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from typocombine.arrays import Array, codes
from typocombine.parsing.compact.scores import Scores
from typocombine.parsing.constraints import external_tag
from typocombine.parsing.protocol import TAG_COLUMNS
from typocombine.ud.inventory import TAGS
from typocombine.ud.treebank import Treebank

if TYPE_CHECKING:
    from typocombine.parsing.compact.parser import CompactParser

_PENALTY = np.float32(1e3)  # on a logit: such a label is chosen only if every other one has it too


def softmax(logits: Array) -> Array:
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def upos_of_labels(target: Treebank, names: dict[str, list[str]]) -> dict[str, list[list[str]]]:
    """For each label of XPOS and of FEATS, the UPOS tags that the target uses it with."""
    found = {}
    for column in sorted(names.keys() & {"xpos", "feats"} if "upos" in names else ()):
        tags = dict(target.words.group_by(column).agg(pl.col("upos").unique().sort()).iter_rows())
        found[column] = [tags[name] for name in names[column]]
    return found


@dataclass(frozen=True, eq=False)
class Tagger:
    """Tags one treebank, a batch at a time. Labels are positions among the parser's names."""

    parser: "CompactParser"
    treebank: Treebank

    @cached_property
    def columns(self) -> list[str]:
        return [column for column in TAG_COLUMNS if column in self.parser.names and "tags" not in self.parser.reads]

    @cached_property
    def _given(self) -> dict[str, Array]:
        """Each word's label, or -1, in the columns that the input fills anywhere."""
        words, names = self.treebank.words, self.parser.names
        filled = (column for column in self.columns if self.treebank.has(column))
        return {column: codes(words[column].replace("_", None), names[column]) for column in filled}

    @cached_property
    def _listed(self) -> dict[str, tuple[Array, Array]]:
        """Each word's row in a table of the labels that the lexicon denies it. The last row denies none."""
        if self.parser.lexicon is None:
            return {}
        forms, found = self.treebank.words["form"].str.to_lowercase(), {}
        listed = self.parser.lexicon.filter(pl.col("form").is_in(forms.implode()))
        pairs, rows = listed.with_row_index("row").explode("tags"), codes(forms, listed["form"].to_list())
        for column in self.columns:
            table = np.zeros((listed.height + 1, len(self.parser.names[column]) + 1), dtype=bool)
            table[pairs["row"].to_numpy(), codes(pairs["tags"], self.parser.names[column])] = True
            found[column] = rows, ~table[:, :-1] & table[:, :-1].any(axis=1, keepdims=True)
        return found

    @cached_property
    def _clashes(self) -> dict[str, Array]:
        """[UPOS, label] for XPOS and FEATS: pairs that the target never has. A last row and column clash with none."""
        tags = self.parser.names.get("upos", [])
        return {
            column: np.pad([[tag not in seen for seen in labels] for tag in tags], (0, 1))
            for column, labels in self.parser.upos_of.items()
            if column in self.columns
        }

    @cached_property
    def external_tags(self) -> Array:
        """For each label of FEATS, its ExtPos as a position in TAGS, or -1."""
        feats = pl.Series(self.parser.names["feats"] if "feats" in self.columns else [], dtype=pl.String)
        return codes(pl.select(external_tag(pl.lit(feats))).to_series(), TAGS)

    def logits(self, scores: Scores) -> dict[str, Array]:
        """[sentence, word, label] for each column, with what cannot be right far below the rest."""
        found = {column: scores.tag_logits(column) for column in self.columns}
        for column, (rows, denied) in self._listed.items():
            found[column] = found[column] - _PENALTY * denied[rows[scores.rows]]
        for column, labels in self._given.items():
            given = labels[scores.rows]
            found[column] = found[column] + 4 * _PENALTY * (given[..., None] == np.arange(found[column].shape[-1]))
            if column in self._clashes:
                found["upos"] = found["upos"] - _PENALTY * self._clashes[column].T[given, :-1]
        return found

    def choose(self, logits: dict[str, Array]) -> dict[str, Array]:
        """The best UPOS, and the best XPOS and FEATS that go with it."""
        chosen = {column: found.argmax(axis=-1) for column, found in logits.items()}
        for column, clashes in self._clashes.items():
            odd = clashes[chosen["upos"], chosen[column]]
            chosen[column][odd] = (logits[column][odd] - _PENALTY * clashes[chosen["upos"][odd], :-1]).argmax(axis=-1)
        return chosen
