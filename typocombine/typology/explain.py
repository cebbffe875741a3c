"""The patterns behind a distance, a cluster or an axis of the map."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.typology.examples import Examples
from typocombine.typology.metrics import METRICS, divergence_terms, points
from typocombine.typology.patterns import Pattern
from typocombine.typology.vectors import Vectors
from typocombine.typology.wording import in_words

_COMMON_PATTERNS = 60
_WEIGHTY_PATTERNS = 2_000  # the rest are too slight to explain anything, and there can be a million


def _contributions(pair: Vectors, metric: str) -> Array:
    """Each column's share of the distance between two rows (of its square, if Euclidean)."""
    if METRICS[metric].points is None:
        shares, logs = divergence_terms(pair)
        terms = np.maximum((shares[0] - shares[1]) * (logs[0] - logs[1]), 0)
    else:
        terms = np.subtract(*points(pair, metric).toarray()) ** 2
    return np.asarray(terms / (terms.sum() or 1))


def differences(pair: Vectors, metric: str, top: int, examples: list[Examples | None]) -> pl.DataFrame:
    """The patterns that add most to the distance between two rows, `a` and `b`."""
    contributions, values = _contributions(pair, metric), pair.rates.toarray()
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
        text = examples[row]
        shown = [text.of(feature) if text else None for feature in features]
        counts = [None] * len(columns) if pair.counts is None else pair.counts[[row]].toarray()[0, columns]
        table[f"count_{side}"] = pl.Series(counts, dtype=pl.Int64)
        table[f"share_{side}"] = pl.Series([share(feature, row) for feature in features], dtype=pl.Float64)
        table[f"value_{side}"] = pl.Series(values[row, columns])
        table[f"example_{side}"] = pl.Series([one and one.text for one in shown], dtype=pl.String)
        table[f"sent_id_{side}"] = pl.Series([one and one.sent_id for one in shown], dtype=pl.String)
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


@dataclass(frozen=True, eq=False)
class Traits:
    """Finds the patterns that mark some rows out, in the space where the metric measures."""

    vectors: Vectors
    metric: str

    @cached_property
    def _dense(self) -> tuple[Array, Array, Array]:
        """The weightiest columns, and each row's coordinates and rates in them."""
        places = points(self.vectors, self.metric if METRICS[self.metric].points else "root-cosine")
        columns = np.argsort(-np.bincount(places.indices, places.data**2), kind="stable")[:_WEIGHTY_PATTERNS]
        return columns, places[:, columns].toarray(), self.vectors.rates[:, columns].toarray()

    def _strongest(self, strength: Array, top: int) -> Iterator[tuple[int, dict[str, object]]]:
        for column in np.argsort(-strength, kind="stable")[:top].tolist():
            if strength[column] > 1e-9:
                feature = self.vectors.feature(int(self._dense[0][column]))
                yield column, {"pattern": str(feature), "meaning": in_words(feature)}

    def of_cluster(self, members: Sequence[int], top: int) -> list[dict[str, object]]:
        """Where the members lie far from the other rows and close to each other, with the mean rates of both."""
        _, places, rates = self._dense
        inside = np.isin(np.arange(len(places)), members)
        strength = np.abs(places[inside].mean(axis=0) - places[~inside].mean(axis=0)) - places[inside].std(axis=0)
        return [
            named | {"inside": rates[inside, column].mean(), "outside": rates[~inside, column].mean()}
            for column, named in self._strongest(strength, top)
        ]

    def of_direction(self, coordinates: Array, top: int) -> list[dict[str, object]]:
        """The patterns that grow most with some centred coordinates: their principal-component loadings."""
        places = self._dense[1]
        return [
            named | {"correlation": np.corrcoef(coordinates, places[:, column])[0, 1]}
            for column, named in self._strongest(coordinates @ places, top)
        ]

    def dividing(self, members: Sequence[int]) -> object:
        """In words, the pattern in which some rows differ most among themselves."""
        return next((named["meaning"] for _, named in self._strongest(self._dense[1][members].var(axis=0), 1)), None)
