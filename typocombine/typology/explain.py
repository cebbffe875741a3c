"""Why two treebanks are near or far: the patterns behind a distance, in plain words."""

from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl
from scipy import sparse

from typocombine.arrays import Array
from typocombine.typology.metrics import METRICS, divergence_terms, points
from typocombine.typology.patterns import Pattern
from typocombine.typology.rules import HEAD
from typocombine.typology.vectors import Vectors
from typocombine.ud.inventory import RELATIONS, UPOS
from typocombine.ud.tokens import texts
from typocombine.ud.treebank import Treebank

# Pairs in which the relation adds nothing to the tag.
_PLAIN = {
    "ADJ-amod",
    "ADP-case",
    "ADV-advmod",
    "AUX-aux",
    "CCONJ-cc",
    "DET-det",
    "NUM-nummod",
    "PUNCT-punct",
    "SCONJ-mark",
}
_EXAMPLE_WORDS = 7
_COMMON_PATTERNS = 60


def _member(symbol: str) -> str:
    tag, _, relation = symbol.partition("-")
    base, _, subtype = relation.partition(":")
    role = "" if f"{tag}-{base}" in _PLAIN else f" as {RELATIONS.get(base, base)}"
    return UPOS[tag] + role + (f" ({subtype})" if subtype else "")


def in_words(feature: Pattern | str) -> str:
    """`NOUN_precede_*_ADJ-amod` -> `adjective after noun`."""
    if isinstance(feature, str):
        parts = feature.split("_")
        if all(part in UPOS or part == "#" for part in parts):
            return ", then ".join(UPOS.get(part, "sentence edge") for part in parts)
        return feature.removeprefix("S_").removeprefix("F_").replace("_", " ").lower()
    head = UPOS[feature.head]
    if feature.first == HEAD:
        return f"{_member(feature.second)} after {head}"
    first = _member(feature.first)
    if feature.second == HEAD or feature.kind in ("precedes", "follows"):
        return f"{first} {'after' if feature.kind == 'follows' else 'before'} {head}"
    if feature.kind == "unicity":
        return f"{first} at most once, under {head}"
    link = {"precede": "before", "require": "always with", "exclude": "never with"}[feature.kind]
    return f"{first} {link} {_member(feature.second)}, under {head}"


def _contributions(pair: Vectors, metric: str) -> Array:
    """Each column's share of the distance between two rows (of its square, if Euclidean)."""
    if METRICS[metric].points is None:
        shares, logs = divergence_terms(pair)
        terms = np.maximum((shares[0] - shares[1]) * (logs[0] - logs[1]), 0)
    else:
        terms = np.subtract(*points(pair, metric).toarray()) ** 2
    return np.asarray(terms / (terms.sum() or 1))


@dataclass(frozen=True)
class Examples:
    """A treebank's sentences, with a vector for each."""

    treebank: Treebank
    vectors: Vectors

    def of(self, features: list[Pattern | str]) -> list[str | None]:
        """For each pattern a sentence that shows it, as near as possible to an easily read length."""
        by_column = sparse.csc_array(self.vectors.values)
        columns = {self.vectors.feature(int(c)): c for c in np.flatnonzero(np.diff(by_column.indptr))}
        sentences, awkwardness = texts(self.treebank), np.abs(self.treebank.lengths - _EXAMPLE_WORDS)
        showing = [by_column[:, [columns[f]]].indices if f in columns else None for f in features]
        return [None if rows is None else sentences[int(rows[awkwardness[rows].argmin()])] for rows in showing]


def differences(pair: Vectors, metric: str, top: int, examples: list[Examples | None]) -> pl.DataFrame:
    """The patterns that add most to the distance between two rows, `a` and `b`."""
    contributions, values = _contributions(pair, metric), pair.values.toarray()
    column_of = {pair.feature(int(column)): column for column in np.flatnonzero(values.any(axis=0))}
    ranked = np.argsort(-contributions, kind="stable")[:top]
    features = [pair.feature(int(column)) for column in ranked if contributions[column] > 0]

    def share(feature: Pattern | str, row: int) -> float | None:
        """Of the times that these members meet, how often they stand in this order."""
        if isinstance(feature, str) or feature.opposite is None:
            return None
        this, other = (values[row, column_of[f]] if f in column_of else 0 for f in (feature, feature.opposite))
        return float(100 * this / (this + other)) if this + other else None

    columns = [column_of[feature] for feature in features]
    table = {
        "pattern": pl.Series([str(feature) for feature in features], dtype=pl.String),
        "meaning": pl.Series([in_words(feature) for feature in features], dtype=pl.String),
        "contribution": pl.Series(100 * contributions[columns]),
    }
    for row, side in enumerate("ab"):
        shown = examples[row]
        table[f"share_{side}"] = pl.Series([share(feature, row) for feature in features], dtype=pl.Float64)
        table[f"value_{side}"] = pl.Series(values[row, columns])
        table[f"example_{side}"] = pl.Series(shown.of(features) if shown else [None] * len(features), dtype=pl.String)
    return pl.DataFrame(table)


def shared_traits(vectors: Vectors, rows: list[int], traits: int = 2) -> list[list[str]]:
    """For each of `rows`, the patterns that it and row 0 both show more than the others do."""
    target = vectors.values[[0]]
    common = target.indices[np.argsort(-target.data, kind="stable")[:_COMMON_PATTERNS]]
    values = vectors.values[:, common].toarray()
    above = (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9)
    found = []
    for strength in np.minimum(above[rows], above[0]):
        ranked = (column for column in np.argsort(-strength, kind="stable")[:20] if strength[column] > 0)
        phrases = (in_words(vectors.feature(int(common[column]))) for column in ranked)
        found.append(list(islice((p for p in phrases if "punctuation" not in p and "bucket" not in p), traits)))
    return found
