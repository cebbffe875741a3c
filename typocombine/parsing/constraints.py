"""UD's rules for a valid tree, as far as one treebank's own trees keep them.

The rules are those of UD's guidelines that its validator checks at level 3. Each is weighed alone against the
treebank, so a scheme that heads phrases otherwise, or a language with two objects, loses only the rules that it breaks.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from typocombine.arrays import Array, codes
from typocombine.ud.inventory import RELATIONS, TAGS
from typocombine.ud.treebank import Treebank, universal

_TOLERANCE = 0.04
"""A rule is kept if at most this share of the words that it is about break it. Those are taken for slips."""
_TOLERANCE_OF_SECOND_ARGUMENTS = 0.1
"""Older treebanks have that many second subjects or objects, and forbidding them still costs no accuracy."""


def _all_but(everything: Iterable[str], exceptions: str) -> list[str]:
    return [name for name in everything if name not in exceptions.split()]


_UNFIT_TAGS = {
    "advmod": _all_but(TAGS, "ADJ ADV CCONJ DET PART SYM"),
    "aux": _all_but(TAGS, "AUX"),
    "case": ["ADJ", "AUX", "DET", "NUM", "PRON", "PROPN"],
    "cc": ["ADJ", "AUX", "DET", "INTJ", "NOUN", "NUM", "PRON", "PROPN", "VERB"],
    "cop": _all_but(TAGS, "AUX DET PRON SYM"),
    "det": _all_but(TAGS, "DET PRON"),
    "expl": _all_but(TAGS, "DET PART PRON"),
    "fixed": ["PROPN"],
    "goeswith": _all_but(TAGS, "X"),
    "mark": ["ADJ", "AUX", "DET", "INTJ", "NOUN", "NUM", "PRON", "PROPN"],
    "nummod": _all_but(TAGS, "NOUN NUM SYM"),
    "punct": _all_but(TAGS, "PUNCT"),
}
_UNDER_ANY = "conj goeswith punct reparandum"
_UNFIT_DEPENDENTS = {
    **dict.fromkeys(("aux", "cop"), _all_but(RELATIONS, f"{_UNDER_ANY} cc fixed")),
    **dict.fromkeys(("case", "clf", "mark"), _all_but(RELATIONS, f"{_UNDER_ANY} advmod cc fixed obl")),
    "cc": _all_but(RELATIONS, f"{_UNDER_ANY} fixed"),
    "det": _all_but(RELATIONS, f"{_UNDER_ANY} advmod case cc clf compound det discourse fixed flat obl parataxis"),
    "fixed": _all_but(RELATIONS, _UNDER_ANY),
    "goeswith": list(RELATIONS),
    "punct": _all_but(RELATIONS, "punct"),
}
_HEAD_FIRST = ("appos", "conj", "fixed", "flat", "goeswith")
_ONLY_ONE = {"subject": ("nsubj", "csubj"), "object": ("obj",)}
_NOMINAL_TAGS = ("NOUN", "PRON", "PROPN")
_NOMINAL_RELATIONS = ("dislocated", "expl", "iobj", "nmod", "nsubj", "obj", "obl", "vocative")


def external_tag(feats: pl.Expr) -> pl.Expr:
    """The tag that a fixed expression has as a whole, or null. It is this tag that must fit the relation."""
    return feats.str.extract(r"ExtPos=([A-Z]+)")


def _role(relation: pl.Expr) -> pl.Expr:
    """Which of `_ONLY_ONE` a relation is, or null. An outer subject belongs to another clause."""
    roles = {member: role for role, members in _ONLY_ONE.items() for member in members}
    return pl.when(~relation.str.ends_with(":outer")).then(universal(relation).replace_strict(roles, default=None))


def _crosses(treebank: Treebank, words: Array) -> Array:
    """Whether the arcs of these words cross others: some word beneath the arc is linked to a word outside it."""
    rows, heads = np.arange(treebank.size), treebank.head_rows
    lowest, highest = np.minimum(rows, heads), np.maximum(rows, heads)
    np.minimum.at(lowest, heads[heads >= 0], rows[heads >= 0])
    np.maximum.at(highest, heads[heads >= 0], rows[heads >= 0])
    left, right = np.minimum(words, heads[words]), np.maximum(words, heads[words])
    beneath = np.stack([left + 1, right], axis=1).ravel()
    reach = np.minimum.reduceat(lowest, beneath)[::2], np.maximum.reduceat(highest, beneath)[::2]
    return np.asarray((right - left > 1) & ((reach[0] < left) | (reach[1] > right)))


class Tables(NamedTuple):
    """Constraints as arrays over TAGS and a parser's relations. The last place of each axis is any other label."""

    unfit_tag: Array
    """[relation, tag]"""
    unfit_dependent: Array
    """[tag of the head, relation of the head, relation of the dependent]"""
    head_first: Array
    role: Array
    """[relation]: a head has at most one dependent with each role above 0."""
    projective: Array


@dataclass(frozen=True)
class Constraints:
    """Relations are universal ones. The default constrains nothing."""

    unfit_tags: dict[str, list[str]] = field(default_factory=dict)
    """For each relation, the tags that it may not have."""
    unfit_dependents: dict[str, list[str]] = field(default_factory=dict)
    """For each relation of a function word, the relations that may not depend on it."""
    head_first: list[str] = field(default_factory=list)
    only_one: list[str] = field(default_factory=list)
    projective_punctuation: bool = False
    no_obliques_on_nominals: bool = False

    @classmethod
    def kept_by(cls, treebank: Treebank) -> Self:
        heads, relation = treebank.head_rows, pl.col("relation")
        words = treebank.words.select(
            "upos", relation=universal(pl.col("deprel")), role=_role(pl.col("deprel")), head=heads,
            tag=external_tag(pl.col("feats")).fill_null(pl.col("upos")), follows=heads < np.arange(treebank.size),
        )  # fmt: skip
        words = words.with_columns(head_relation=relation.gather("head"), head_tag=pl.col("upos").gather("head"))
        words = words.filter(pl.col("head") >= 0)

        def counted(*columns: str) -> dict[tuple[object, ...], int]:
            return {tuple(key): count for *key, count in words.group_by(columns).len().iter_rows()}

        totals, tags, below = counted("relation"), counted("relation", "tag"), counted("head_relation", "relation")
        sides = counted("relation", "follows")

        def keeps(name: str, breaches: int) -> bool:
            return breaches <= _TOLERANCE * totals.get((name,), 0)

        def keeps_one(role: str) -> bool:
            owners = words.filter(pl.col("role") == role)["head"]
            return len(owners) - owners.n_unique() <= _TOLERANCE_OF_SECOND_ARGUMENTS * len(owners)

        unfit_tags = {name: [*_UNFIT_TAGS.get(name, ()), "PUNCT"] for name in _all_but(RELATIONS, "punct root")}
        unfit_tags["punct"] = _UNFIT_TAGS["punct"]
        marks = np.flatnonzero(heads >= 0)[(words["relation"] == "punct").to_numpy()]
        on_nominal = pl.col("head_tag").is_in(_NOMINAL_TAGS) & pl.col("head_relation").is_in(_NOMINAL_RELATIONS)
        return cls(
            {r: sorted({t for t in unfit if keeps(r, tags.get((r, t), 0))}) for r, unfit in unfit_tags.items()},
            {r: [d for d in unfit if keeps(r, below.get((r, d), 0))] for r, unfit in _UNFIT_DEPENDENTS.items()},
            [name for name in _HEAD_FIRST if keeps(name, sides.get((name, False), 0))],
            list(filter(keeps_one, _ONLY_ONE)),
            keeps("punct", int(_crosses(treebank, marks).sum())),
            keeps("obl", words.filter(relation == "obl", on_nominal).height),
        )

    def tables(self, relations: list[str]) -> Tables:
        names = pl.DataFrame({"name": [*relations, ""]})
        bare, roles = names.select(universal(pl.col("name")), role=_role(pl.col("name")))
        plain, tags = bare.to_list(), [*TAGS, ""]
        unfit_tag = np.array([[tag in self.unfit_tags.get(name, ()) for tag in tags] for name in plain])
        below = np.array([[other in self.unfit_dependents.get(name, ()) for other in plain] for name in plain])
        is_nominal = np.outer(np.isin(tags, _NOMINAL_TAGS), np.isin(plain, _NOMINAL_RELATIONS))
        return Tables(
            unfit_tag,
            below | (is_nominal[..., None] & np.isin(plain, ["obl"]) & self.no_obliques_on_nominals),
            np.isin(plain, self.head_first),
            codes(roles, self.only_one) + 1,
            np.isin(plain, ["punct"]) & self.projective_punctuation,
        )
