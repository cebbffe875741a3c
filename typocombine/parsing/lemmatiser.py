"""Lemmas from a word and its predicted tags, by the edits that training words with the same ending took."""

import json
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from typocombine.ud.treebank import Treebank

_FILE = "lemmas.json"
_LONGEST_ENDING = 7
_EDIT = ["lowered", "cut_start", "add_start", "cut_end", "add_end"]


def _edit(form: str, lemma: str) -> tuple[bool, str, str, str, str]:
    """Whether to lower the word's case, then what to swap at its start and at its end."""
    lowered = lemma == lemma.lower()
    form = form.lower() if lowered else form
    if form.startswith(lemma):
        return lowered, "", "", form[len(lemma) :], ""
    at, into, size = SequenceMatcher(None, form, lemma, autojunk=False).find_longest_match()
    return lowered, form[:at], lemma[:into], form[at + size :], lemma[into + size :]


def _contexts(words: pl.DataFrame) -> pl.DataFrame:
    """Each word's `row` with the keys that it is looked up by. A lower `level` is more specific."""
    lower, upos = pl.col("form").str.to_lowercase(), pl.col("upos")
    tags = pl.concat_str("upos", "xpos", "feats", separator="\t")
    keys = [(word, tagged) for word in (pl.col("form"), lower) for tagged in (tags, upos)]
    keys += [(lower.str.tail(n), tagged) for n in range(_LONGEST_ENDING, -1, -1) for tagged in (tags, upos)]
    return pl.concat(
        words.select("row", level=pl.lit(level), key=pl.concat_str(*key, separator="\t").hash())
        for level, key in enumerate(keys)
    )


@dataclass(frozen=True, eq=False)
class Lemmatiser:
    examples: pl.DataFrame
    """The training data's distinct `form`, `upos`, `xpos`, `feats` and `lemma`, with their count and edit."""

    @classmethod
    def train(cls, treebank: Treebank) -> Self:
        columns = ["form", "upos", "xpos", "feats", "lemma"]
        examples = treebank.words.filter(pl.col("lemma") != "_").group_by(columns).len("count").sort(columns)
        edits = [_edit(form[:200], lemma[:200]) for form, lemma in examples.select("form", "lemma").iter_rows()]
        return cls(examples.hstack(pl.DataFrame(edits, schema=_EDIT, orient="row")))

    @cached_property
    def _rules(self) -> pl.DataFrame:
        """Each key's likeliest edit. A known word votes by its count, and an ending by its distinct words."""
        examples = self.examples.with_row_index("row").with_columns(edit=pl.col("row").min().over(_EDIT))
        votes = _contexts(examples).join(examples.select("row", "count", "edit"), on="row")
        votes = votes.group_by("level", "key", "edit").agg(
            votes=pl.when(pl.col("level") < 4).then("count").otherwise(1).sum()
        )
        best = votes.sort("votes", "edit").unique(["level", "key"], keep="last")
        return best.join(examples.select(*_EDIT, edit="row"), on="edit").drop("votes", "edit")

    def annotate(self, tagged: Treebank) -> Treebank:
        columns = ["form", "upos", "xpos", "feats"]
        types = tagged.words.select(columns).unique().with_row_index("row")
        edits = _contexts(types).join(self._rules, on=["level", "key"]).join(types.select("row", "form"), on="row")
        word = pl.when("lowered").then(pl.col("form").str.to_lowercase()).otherwise("form")
        stem = word.str.strip_prefix(pl.col("cut_start")).str.strip_suffix(pl.col("cut_end"))
        cut = pl.col("cut_start").str.len_bytes() + pl.col("cut_end").str.len_bytes()
        lemma = (pl.col("add_start") + stem + pl.col("add_end")).str.strip_chars()
        fitting = edits.filter(stem.str.len_bytes() + cut == word.str.len_bytes(), lemma != "")
        best = fitting.sort("level").unique("row", keep="first").select("row", lemma=lemma)
        lemmas = tagged.words.select(columns).join(
            types.join(best, on="row"), on=columns, how="left", maintain_order="left"
        )
        return tagged.with_columns(lemma=lemmas["lemma"].fill_null(lemmas["form"]))

    def save(self, folder: Path) -> None:
        (folder / _FILE).write_text(
            json.dumps(self.examples.to_dict(as_series=False), ensure_ascii=False), encoding="utf-8"
        )

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(pl.DataFrame(json.loads((folder / _FILE).read_text(encoding="utf-8"))))
