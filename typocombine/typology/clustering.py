"""Trees over treebanks: linkage, cluster support, Newick, and how far two trees agree."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from typocombine.arrays import Array
from typocombine.errors import InputError, unknown_name
from typocombine.typology.metrics import METRICS, distance_matrix, points, squared_distances
from typocombine.typology.vectors import Vectors

LINKAGES = ("average", "ward", "complete")
_TIE = 1e-9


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
    own: Sequence[bool] = ()
    """Whether each leaf is the user's own file."""

    @property
    def heights(self) -> Array:
        """Of the leaves, then of each merge."""
        return np.concatenate([np.zeros(len(self.labels)), self.merges[:, 2]])

    @property
    def order(self) -> list[int]:
        return [int(leaf) for leaf in hierarchy.leaves_list(self.merges)]

    @cached_property
    def children(self) -> dict[int, list[int]]:
        """Of each inner node, bottom up. Merges at one height are one unresolved node, since their order is chance."""
        found: dict[int, list[int]] = {}
        heights = self.heights
        for node, pair in enumerate(self.merges[:, :2].astype(int).tolist(), len(self.labels)):
            tied = [child in found and heights[node] - heights[child] < _TIE for child in pair]
            found[node] = [n for child, t in zip(pair, tied, strict=True) for n in (found.pop(child) if t else [child])]
        return found

    def facing(self, other: Sequence[int]) -> list[int]:
        """The leaves, with each node's children sorted to follow another order: the barycentre heuristic."""
        position, under = {leaf: at for at, leaf in enumerate(other)}, {leaf: [leaf] for leaf in other}
        for node, children in self.children.items():
            parts = sorted(
                (under.pop(child) for child in children),
                key=lambda leaves: sum(map(position.__getitem__, leaves)) / len(leaves),
            )
            under[node] = [leaf for part in parts for leaf in part]
        return under.popitem()[1]

    def newick(self) -> str:
        """Names are always quoted, and support is given in percent."""
        nodes = ["'" + " ".join(label.replace("'", "''").split()) + "'" for label in self.labels]
        heights = self.heights
        for merge, children in enumerate(self.merges[:, :2].astype(int)):
            branches = ",".join(f"{nodes[child]}:{self.merges[merge, 2] - heights[child]:.6f}" for child in children)
            nodes.append(f"({branches})" + ("" if self.support is None else f"{self.support[merge] * 100:.0f}"))
        return nodes[-1] + ";\n"


def clearest(tree: Tree) -> list[tuple[int, list[int]]]:
    """Each merge but the root, with its leaves: first those whose long stem parts many leaves from the rest."""
    leaves, heights, under, position = len(tree.labels), tree.heights, clusters(tree.merges), np.argsort(tree.order)
    stems = {
        child - leaves: heights[node] - heights[child]
        for node, children in tree.children.items()
        for child in children
        if child >= leaves
    }
    # The two sides of the root are one division, which the smaller side explains.
    *_, sides = tree.children.values()
    if len(sides) == 2 and min(sides) >= leaves:
        del stems[max((side - leaves for side in sides), key=lambda merge: len(under[merge]))]
    ranked = sorted(stems, key=lambda merge: -stems[merge] * min(len(under[merge]), leaves - len(under[merge])))
    return [(merge, sorted(under[merge], key=position.__getitem__)) for merge in ranked]


def _correlation(first: Array, second: Array) -> float | None:
    return float(np.corrcoef(first, second)[0, 1]) if min(np.ptp(first), np.ptp(second)) > _TIE else None


def agreement(first: Tree, second: Tree) -> float | None:
    """The correlation of the heights at which two trees join each pair of leaves. None if one is flat."""
    return _correlation(hierarchy.cophenet(first.merges), hierarchy.cophenet(second.merges))


def cophenetic_correlation(merges: Array, distances: Array) -> float | None:
    """How faithfully a tree's heights follow the distances that it stands for. None if it is flat."""
    return _correlation(hierarchy.cophenet(merges), squareform(distances, checks=False))


def _crossings(left: Sequence[int], right: Sequence[int]) -> int:
    ends = np.argsort(right)[list(left)]
    return int(np.triu(ends[:, None] > ends).sum())


def untangled(left: Tree, right: Tree) -> tuple[list[int], list[int]]:
    """Orders of two trees' leaves with few crossings: from several starts, each follows the other in turn."""
    rng, leaves, tried = np.random.default_rng(0), len(left.labels), []
    for start in (left.order, right.order, *(rng.permutation(leaves).tolist() for _ in range(600 // leaves))):
        order = left.facing(start)
        for _ in range(3):
            tried.append((order, right.facing(order)))
            order = left.facing(tried[-1][1])
    return min(tried, key=lambda orders: _crossings(*orders))


def plane(vectors: Vectors, metric: str) -> tuple[Array, Array]:
    """Classical scaling: two coordinates for each row, and the share of the variance that each axis keeps."""
    squared = squared_distances(points(vectors, metric)) if METRICS[metric].points else distance_matrix(vectors, metric)
    centring = np.eye(len(squared)) - 1 / len(squared)
    variances, axes = np.linalg.eigh(-0.5 * centring @ squared @ centring)
    variances, axes = np.maximum(variances[::-1], 0), axes[:, ::-1][:, :2]
    axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])  # the sign of an axis is arbitrary
    return axes * np.sqrt(variances[:2]), variances[:2] / (variances.sum() or 1)
