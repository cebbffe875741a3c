"""Distances between vectors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from typocombine.arrays import Array
from typocombine.errors import InputError
from typocombine.typology.profiles import TRIGRAMS
from typocombine.typology.vectors import Vectors

_DENSE_SHARE = 0.1


def _with_data(matrix: sparse.csr_array, data: Array) -> sparse.csr_array:
    return sparse.csr_array((data, matrix.indices, matrix.indptr), matrix.shape)


def _squared_norms(points: sparse.csr_array) -> Array:
    return np.asarray(_with_data(points, points.data**2) @ np.ones(points.shape[1]))


def _unit(values: sparse.csr_array) -> sparse.csr_array:
    return _with_data(values, values.data * np.repeat(_squared_norms(values) ** -0.5, np.diff(values.indptr)))


@dataclass(frozen=True)
class Metric:
    points: Callable[[sparse.csr_array], sparse.csr_array] | None
    """Maps vectors to points whose Euclidean distances order pairs as the metric does. None if none do."""
    from_squared: Callable[[Array], Array] = lambda squared: squared / 2
    """The metric, from the squared distance of those points."""
    takes_zero: bool = False


METRICS = {
    "cosine": Metric(_unit),
    "euclidean": Metric(lambda values: values, np.sqrt, takes_zero=True),
    "root-cosine": Metric(lambda values: _unit(_with_data(values, np.sqrt(values.data)))),
    "klcpos3": Metric(None),
}


def is_defined(vectors: Vectors, metric: str) -> Array:
    return np.asarray((np.diff(vectors.values.indptr) > 0) | METRICS[metric].takes_zero)


def require_defined(vectors: Vectors, metric: str, rows: Sequence[int] | None = None) -> None:
    defined = is_defined(vectors, metric)
    for row in (row for row in rows or range(len(defined)) if not defined[row]):
        raise InputError(f"{vectors.names[row]} has none of this method's patterns, so it has no {metric} distance")


def points(vectors: Vectors, metric: str) -> sparse.csr_array:
    to_points = METRICS[metric].points
    if to_points is None:
        raise InputError(f"this needs Euclidean distances, which {metric} does not give; use the cosine metric")
    require_defined(vectors, metric)
    return to_points(vectors.values)


def _gram(positions: sparse.csr_array) -> Array:
    """All inner products. The few columns that most rows fill hold most of the work, and BLAS does it far faster."""
    is_dense = np.bincount(positions.indices, minlength=positions.shape[1]) > positions.shape[0] * _DENSE_SHARE
    dense, rest = positions[:, np.flatnonzero(is_dense)].toarray(), positions[:, np.flatnonzero(~is_dense)]
    return np.asarray(dense @ dense.T + (rest @ rest.T).toarray())


def squared_distances(positions: sparse.csr_array, rows: slice = slice(None)) -> Array:
    """From the first few `rows`, or from all, to every row."""
    norms = _squared_norms(positions)
    others = positions[rows]
    products = (positions @ others.toarray().T).T if rows.stop else _gram(positions)
    squared = norms[rows, None] + norms - 2 * products
    return np.where(squared < 1e-13 * (norms[rows, None] + norms), 0, squared)  # below rounding error


def divergence_terms(vectors: Vectors) -> tuple[Array, Array]:
    """KLcpos3(a, b) is the sum over trigrams of shares[a] * (logs[a] - logs[b]).

    As in Rosa and Žabokrtský (2015), a trigram that the source never shows counts as seen once.
    """
    if vectors.counts is None or vectors.counts.shape[1] != TRIGRAMS:
        raise InputError("the klcpos3 metric goes with the pos-trigrams method only")
    require_defined(vectors, "klcpos3")
    counts = vectors.counts.toarray()
    totals = counts.sum(axis=1, keepdims=True)
    return counts / totals, np.log(np.maximum(counts, 1) / totals)


def _distances_from(vectors: Vectors, metric: str, rows: slice) -> Array:
    """From each of `rows`, as the target, to every vector, as the source."""
    if METRICS[metric].points is not None:
        return METRICS[metric].from_squared(squared_distances(points(vectors, metric), rows))
    shares, logs = divergence_terms(vectors)
    return np.asarray((shares[rows] * logs[rows]).sum(axis=1, keepdims=True) - shares[rows] @ logs.T)


def distance_matrix(vectors: Vectors, metric: str) -> Array:
    """Symmetric: a divergence is averaged over its two directions."""
    matrix = _distances_from(vectors, metric, slice(None))
    matrix = np.maximum((matrix + matrix.T) / 2, 0)
    np.fill_diagonal(matrix, 0)
    return np.asarray(matrix)


def _distances_from_first(vectors: Vectors, metric: str, count: int) -> Array:
    """[one of the first `count` rows, one of the others]; NaN where there is none."""
    defined, distances = is_defined(vectors, metric), np.full((count, len(vectors.names)), np.nan)
    if targets := int(defined[:count].sum()):
        found = _distances_from(vectors.take(np.flatnonzero(defined).tolist()), metric, slice(targets))
        distances[np.ix_(defined[:count], defined)] = found
    return distances[:, count:]


def distances_to_target(vectors: Vectors, metric: str) -> Array:
    """From row 0 to each of the others; NaN where there is none."""
    return np.asarray(_distances_from_first(vectors, metric, 1)[0])


def resampled_distances(vectors: Vectors, metric: str, replicates: int) -> Array:
    """[1 + replicate, other row]: those distances, and then the same after each Poisson bootstrap of row 0's counts."""
    if vectors.counts is None or not replicates:
        return np.tile(distances_to_target(vectors, metric), (1 + replicates, 1))
    seen = vectors.counts[[0] * replicates]
    drawn = _with_data(seen, np.random.default_rng(0).poisson(seen.data))
    values = _with_data(seen, vectors.values[[0] * replicates].data * drawn.data / np.maximum(seen.data, 1))
    values = sparse.csr_array(values.multiply(values > 0))

    def with_replicates(matrix: sparse.csr_array, rows: sparse.csr_array) -> sparse.csr_array:
        return sparse.vstack([matrix[:1], rows, matrix[1:]], format="csr")

    enlarged = replace(
        vectors,
        names=vectors.names[:1] * replicates + vectors.names,
        values=with_replicates(vectors.values, values),
        counts=with_replicates(vectors.counts, drawn),
        words=None,
    )
    return _distances_from_first(enlarged, metric, 1 + replicates)
