"""What the learned ranker knows of a target and a candidate. All of it comes from profiles and metadata."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.typology.methods import METHODS, Describable
from typocombine.typology.metrics import resampled_distances
from typocombine.typology.selection import Subjects
from typocombine.typology.vectors import Options, Vectors


@dataclass(frozen=True)
class Term:
    """A number that is higher where a candidate should help more."""

    column: str
    """Of a study's results, from which it follows."""
    value: Callable[[pl.Expr], pl.Expr]
    needs: str = "text"
    """Of the target: its `text`, its `trees`, or a `language` that lang2vec knows."""


LANG2VEC = "lang2vec-syntax/cosine"
_SYNTAX = [f"{method}/root-cosine" for method in ("marsagram-linear", "head-dependent", "verb-object", "pos-trigrams")]
TERMS = {
    **{f"nearness in {name}": Term(name, lambda d: 1 - d.fill_null(1).sqrt(), "trees") for name in _SYNTAX},
    # A language that lang2vec lacks is taken to be as near as the others are on average.
    f"nearness in {LANG2VEC}": Term(LANG2VEC, lambda d: 1 - d.fill_null(d.mean()), "language"),
    # Only close spelling means shared words. A shared script alone brings as many false friends.
    "shared spelling": Term("spelling/root-cosine", lambda d: (1 - d) ** 6),
    "shared genres": Term("genre_overlap", lambda overlap: overlap),
    "doublings of size": Term("auxiliary_words", lambda words: words.clip(1_000, 10_000).log(2)),  # as studies go
}


def terms_of(pairs: pl.DataFrame, names: Iterable[str]) -> pl.DataFrame:
    """A row that stands for a set of auxiliaries has its terms already: the mean of its members', by their shares."""

    def column(name: str) -> pl.Expr:
        return (pl.col(name) if name in pairs else pl.repeat(None, pl.len())).cast(pl.Float64)

    return pairs.select(pl.coalesce(column(n), TERMS[n].value(column(TERMS[n].column)), 0.0).alias(n) for n in names)


def genre_overlap(subjects: Describable) -> list[float]:
    """Of row 0 with each other row, as Jaccard's index."""
    own, *others = (set(metadata.genres) for metadata in subjects.metadata)
    return [len(own & genres) / (len(own | genres) or 1) for genres in others]


def _distances(subjects: Describable, column: str, known: dict[str, Vectors], replicates: int) -> Array:
    """[replicate, candidate]; NaN where the method does not cover both languages."""
    (name, metric), metadata = column.split("/"), subjects.metadata
    method, found = METHODS[name], np.full((1 + replicates, len(metadata) - 1), np.nan)
    covered = np.array([method.needs != "language" or bool(method.covers(one)) for one in metadata])
    if covered[0] and covered[1:].any():
        described = Subjects(list(compress(metadata, covered)), subjects.profiles)
        if name not in known:
            known[name] = method.vectors(described, Options())
        found[:, covered[1:]] = resampled_distances(known[name], metric, replicates)
    return found


def evidence(
    subjects: Describable, words: Array, names: Iterable[str], known: dict[str, Vectors], replicates: int = 0
) -> pl.DataFrame:
    """The terms of row 0 against each other row, and then the same for each resampling of row 0's counts.

    `words` is what each candidate lends. `known` holds the methods' vectors, and gains those that it lacks.
    """
    names = list(names)
    given = {"genre_overlap": np.array(genre_overlap(subjects)), "auxiliary_words": words}
    columns = {name: np.tile(values, 1 + replicates) for name, values in given.items()}
    for column in {TERMS[name].column for name in names} - set(given):
        columns[column] = _distances(subjects, column, known, replicates).ravel()
    return terms_of(pl.DataFrame(columns).fill_nan(None), names)
