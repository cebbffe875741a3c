"""How far each head-dependent pattern tells languages apart, and not merely one language's treebanks."""

import csv
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from typocombine.arrays import Array, factorize
from typocombine.typology.metrics import points
from typocombine.typology.vectors import Vectors

SHIPPED = Path(__file__).parent / "reliability.tsv"
_VARIANCE_FLOOR = 1e-5  # draws the weight of a rare pattern towards 1


def fit_weights(vectors: Vectors, languages: Sequence[str]) -> Array:
    """For each column, the variance between languages over that within them: the F ratio, on root-cosine's points."""
    places, (language_of, distinct) = points(vectors, "root-cosine").toarray(), factorize(pl.Series(languages))
    groups = [places[language_of == language] for language in range(len(distinct))]
    within = np.mean([group.var(axis=0, ddof=1) for group in groups if len(group) > 1], axis=0)
    means = np.array([group.mean(axis=0) for group in groups])
    # The highest mean is winsorised, or one treebank's habit of annotation would pass for a trait of languages.
    between = np.minimum(means, np.sort(means, axis=0)[-2]).var(axis=0)
    weights = (between + _VARIANCE_FLOOR) / (within + _VARIANCE_FLOOR)
    # `dep` names no construction, so whatever its use tells apart is annotation.
    is_unspecified = np.array(["_dep_" in str(vectors.feature(column)) for column in range(len(weights))])
    return np.asarray(np.where(is_unspecified, np.minimum(weights, 1), weights))


@cache
def shipped_weights() -> dict[str, float]:
    """By pattern. One that is not listed has the weight 1. The benchmark `typology` fits them."""
    with SHIPPED.open(encoding="utf-8", newline="") as file:
        return {pattern: float(weight) for pattern, weight in csv.reader(file, delimiter="\t")}
