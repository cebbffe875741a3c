"""Trees over treebanks: linkage, cluster support, Newick, and how far two trees agree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from typocombine.arrays import Array
from typocombine.errors import InputError, unknown_name
from typocombine.typology.metrics import METRICS, distance_matrix, points, squared_distances
from typocombine.typology.vectors import Vectors

LINKAGES = ("ward", "average", "complete")


def link(vectors: Vectors, metric: str, linkage: str) -> Array:
    """SciPy's linkage matrix. Ward is valid on Euclidean distances only, so it gets those of the points."""
    if linkage not in LINKAGES:
        raise unknown_name("linkage", linkage, LINKAGES)
    if len(vectors.names) < 2:
        raise InputError("a tree needs at least two treebanks; name others beside this one, or a set such as reference")
    if linkage == "ward" and not METRICS[metric].points:
        raise InputError(f"Ward linkage needs Euclidean distances, and {metric} is none; use average or complete")
    ward = linkage == "ward"
    matrix = np.sqrt(squared_distances(points(vectors, metric))) if ward else distance_matrix(vectors, metric)
    return np.asarray(hierarchy.linkage(squareform(matrix, checks=False), linkage))


def clusters(merges: Array) -> list[frozenset[int]]:
    """The leaves under each merge."""
    found = [frozenset([leaf]) for leaf in range(len(merges) + 1)]
    for left, right in merges[:, :2].astype(int):
        found.append(found[left] | found[right])
    return found[len(merges) + 1 :]


def support(merges: Array, resampled: Iterable[Array]) -> Array:
    """The share of the resampled trees that hold each of this tree's clusters."""
    own = clusters(merges)
    held = [[cluster in other for cluster in own] for other in map(set, map(clusters, resampled))]
    return np.asarray(np.mean(held, axis=0))


@dataclass(frozen=True, eq=False)
class Tree:
    labels: Sequence[str]
    families: Sequence[str]
    merges: Array
    support: Array | None = None

    @property
    def heights(self) -> Array:
        """Of the leaves, then of each merge."""
        return np.concatenate([np.zeros(len(self.labels)), self.merges[:, 2]])

    @property
    def order(self) -> list[int]:
        return [int(leaf) for leaf in hierarchy.leaves_list(self.merges)]

    def newick(self) -> str:
        """Names are always quoted, and support is given in percent."""
        nodes = ["'" + " ".join(label.replace("'", "''").split()) + "'" for label in self.labels]
        heights = self.heights
        for merge, children in enumerate(self.merges[:, :2].astype(int)):
            branches = ",".join(f"{nodes[child]}:{self.merges[merge, 2] - heights[child]:.6f}" for child in children)
            nodes.append(f"({branches})" + ("" if self.support is None else f"{self.support[merge] * 100:.0f}"))
        return nodes[-1] + ";\n"


def agreement(first: Tree, second: Tree) -> float | None:
    """The correlation of the heights at which two trees join each pair of leaves. None if one is flat."""
    joins = [hierarchy.cophenet(tree.merges) for tree in (first, second)]
    return float(np.corrcoef(joins)[0, 1]) if all(np.ptp(heights) > 1e-12 for heights in joins) else None


def plane(distances: Array) -> tuple[Array, float]:
    """Classical scaling: two coordinates for each row, and the share of the variance that they keep."""
    centring = np.eye(len(distances)) - 1 / len(distances)
    variances, axes = np.linalg.eigh(-0.5 * centring @ distances**2 @ centring)
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1][:, :2]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])  # the sign of an axis is arbitrary
    return axes * np.sqrt(variances[:2]), float(variances[:2].sum() / (variances.sum() or 1))
