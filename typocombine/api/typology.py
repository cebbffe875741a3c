"""Vectors, distances, trees and explanations, as tables."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import polars as pl

from typocombine.api.inputs import Name, Names
from typocombine.api.view import REPLICATES, TypologyOptions, some_of, view_of
from typocombine.errors import InputError
from typocombine.typology.counting import count
from typocombine.typology.explain import Examples, differences
from typocombine.typology.methods import DEFAULT_METHOD, METHODS
from typocombine.typology.metrics import distance_matrix
from typocombine.typology.selection import Subjects

if TYPE_CHECKING:
    from typocombine.typology.clustering import Tree

log = logging.getLogger(__name__)


def features(sources: Names = (), **options: Unpack[TypologyOptions]) -> pl.DataFrame:
    """Columns `treebank`, `pattern`, `count` and `value`."""
    return view_of(sources, options).vectors.table()


def distances(sources: Names = (), **options: Unpack[TypologyOptions]) -> pl.DataFrame:
    """A square matrix, with the names in its first column and in its header."""
    view = view_of(sources, options)
    names, observed = list(view.vectors.names), view.vectors.observed
    if observed is not None and (observed < 1).any():
        shares = sorted(zip(observed.tolist(), names, strict=True))
        log.warning(
            "lang2vec guessed what it did not observe. Least observed: %s",
            some_of([f"{name} {share:.0%}" for share, name in shares]),
        )
    matrix = pl.DataFrame(distance_matrix(view.vectors, view.metric), schema=names, orient="row")
    return matrix.insert_column(0, pl.Series("treebank" if "treebank" not in names else "", names))


def cluster(
    sources: Names = (), *, linkage: str | None = None, replicates: int = REPLICATES, **options: Unpack[TypologyOptions]
) -> "Tree":
    """The tree behind a dendrogram: its `labels`, SciPy's linkage matrix `merges`, `support`, and `newick()`."""
    return view_of(sources, options).tree(linkage, replicates)


@dataclass(frozen=True, eq=False)
class Contrast:
    a: str
    b: str
    distance: float
    table: pl.DataFrame
    """The patterns that add most to the distance. `share` is how often, in percent, the members stand so."""
    observed: list[float] | None = None

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def compare(a: Name, b: Name, *, top: int = 10, **options: Unpack[TypologyOptions]) -> Contrast:
    """What sets two treebanks apart, with example sentences where their text is at hand."""
    view = view_of([a, b], options)
    if len(view.vectors.names) != 2:
        raise InputError(f"compare takes two different treebanks or languages, and these are {len(view.vectors.names)}")

    def examples(row: int) -> Examples | None:
        text = view.selection.text(row) if view.counts_text and view.selection.metadata[row].has_text else None
        if text is None or view.method == "spelling":
            return None
        text = text.sample(0, words=100_000)
        # A sentence shows a constraint only by chance, so only order patterns get examples.
        method = METHODS[DEFAULT_METHOD if view.method == "marsagram-all" else view.method]
        return Examples(
            text, method.vectors(Subjects([], count(text, "", by_sentence=True)), replace(view.options, min_count=1))
        )

    distance, observed = distance_matrix(view.vectors, view.metric)[0, 1], view.vectors.observed
    table = differences(view.vectors, view.metric, top, [examples(0), examples(1)])
    return Contrast(
        view.vectors.names[0],
        view.vectors.names[1],
        float(distance),
        table,
        None if observed is None else observed.tolist(),
    )
