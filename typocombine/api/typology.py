"""Vectors, distances and trees, as tables."""

import logging
from typing import TYPE_CHECKING, Unpack

import polars as pl

from typocombine.api.inputs import Names
from typocombine.api.selecting import refuse_unknown
from typocombine.api.view import REPLICATES, TypologyOptions, view_of
from typocombine.errors import some_of
from typocombine.typology.methods import DEFAULT_METHOD

if TYPE_CHECKING:
    from typocombine.typology.clustering import Tree

log = logging.getLogger(__name__)


def features(sources: Names = (), **options: Unpack[TypologyOptions]) -> pl.DataFrame:
    """Columns `treebank`, `pattern`, `count` and `value`. The default method is marsagram-linear."""
    refuse_unknown(options, TypologyOptions)
    options.setdefault("method", DEFAULT_METHOD)
    return view_of(sources, options).vectors.table()


def distances(sources: Names = (), **options: Unpack[TypologyOptions]) -> pl.DataFrame:
    """A square matrix, with the names in its first column and in its header."""
    refuse_unknown(options, TypologyOptions)
    view = view_of(sources, options)
    names, observed = list(view.vectors.names), view.vectors.observed
    if observed is not None and (observed < 1).any():
        shares = sorted(zip(observed.tolist(), names, strict=True))
        log.warning(
            "lang2vec guessed what it did not observe. Least observed: %s",
            some_of([f"{name} {share:.0%}" for share, name in shares]),
        )
    matrix = pl.DataFrame(view.distances, schema=names, orient="row")
    return matrix.insert_column(0, pl.Series("treebank" if "treebank" not in names else "", names))


def cluster(
    sources: Names = (), *, linkage: str | None = None, replicates: int = REPLICATES, **options: Unpack[TypologyOptions]
) -> "Tree":
    """The tree behind a dendrogram: its `labels`, SciPy's linkage matrix `merges`, `support`, and `newick()`."""
    refuse_unknown(options, TypologyOptions)
    return view_of(sources, options).tree(linkage, replicates)
