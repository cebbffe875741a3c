"""The learned ranker: a ridge regression from evidence about a pair to the gain in LAS."""

from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from typocombine.arrays import Array, factorize
from typocombine.storage import read_document, write_document
from typocombine.typology.methods import METHODS, Describable
from typocombine.typology.metrics import distances_to_target
from typocombine.typology.vectors import Options, Vectors

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "ranker.json"
_SYNTAX = [f"{method}/root-cosine" for method in ("marsagram-linear", "head-dependent", "verb-object", "pos-trigrams")]
_SPELLING = "spelling/root-cosine"
_RIDGE = 0.1


def circumstances(subjects: Describable, words: Array) -> pl.DataFrame:
    """What is known of each pair beside its distances. `words` is what each candidate lends."""
    own, others = set(subjects.metadata[0].genres), [set(metadata.genres) for metadata in subjects.metadata[1:]]
    return pl.DataFrame(
        {
            "genre_overlap": [len(own & genres) / (len(own | genres) or 1) for genres in others],
            "auxiliary_words": words,
            "target_words": np.full(len(words), subjects.profiles.size()[0]),
        }
    )


def evidence(subjects: Describable, words: Array, known: dict[str, Vectors]) -> pl.DataFrame:
    """All that the ranker reads, for row 0 against each other row. A study's results have these columns."""
    found = {}
    for column in (*_SYNTAX, _SPELLING):
        method, metric = column.split("/")
        found[column] = distances_to_target(known.get(method) or METHODS[method].vectors(subjects, Options()), metric)
    return circumstances(subjects, words).with_columns(**found).fill_nan(1.0)


def _terms(pairs: pl.DataFrame) -> pl.DataFrame:
    """Each is higher where a candidate should help more."""
    return pairs.select(
        *((1 - pl.col(name).sqrt()).alias(f"nearness in {name}") for name in _SYNTAX),
        # Only close spelling means shared words. A shared script alone brings as many false friends.
        ((1 - pl.col(_SPELLING)) ** 6).alias("shared spelling"),
        pl.col("genre_overlap").alias("shared genres"),
        pl.col("auxiliary_words").clip(1_000, 10_000).log(2).alias("doublings of size"),  # as far as the studies go
    )


def _log_size(pairs: pl.DataFrame) -> Array:
    return np.asarray(np.log(pairs["target_words"].to_numpy().clip(500, 200_000) / 2_000))


@dataclass(frozen=True)
class Ranker:
    """gain = (intercept + weights · terms + drift · s) · exp(-shrinkage · s), where s = ln(target words / 2000)."""

    weights: dict[str, float]
    intercept: float
    drift: float
    shrinkage: float
    errors: tuple[float, float] = (0, 0)
    """The 2.5th and 97.5th percentiles of the error in the first factor, on languages left out of the fit."""

    @classmethod
    def fit(cls, pairs: pl.DataFrame, gains: Array) -> Self:
        """Weights come from differences among one target's candidates, which is what a ranking is about."""
        from scipy.optimize import nnls

        terms, size = _terms(pairs), _log_size(pairs)
        group, _ = factorize(pairs.select(pl.format("{} {}", "target", "target_words")).to_series())

        def centred(values: Array) -> Array:
            return np.asarray(values - (np.bincount(group, values) / np.bincount(group))[group])

        design = np.column_stack([centred(column.to_numpy()) for column in terms])
        spread = np.sqrt(np.bincount(group, centred(gains) ** 2) / np.bincount(group))[group]
        shrinkage = max(-np.polyfit(size, np.log(spread + 0.01), 1)[0], 0) if np.ptp(size) > 1 else 0.0
        scaled, scales = gains * np.exp(shrinkage * size), design.std(axis=0) + 1e-9
        design /= scales
        # No weight may be negative: with so few targets, a reversed sign would be chance.
        penalty = np.sqrt(_RIDGE * len(gains)) * np.eye(len(scales))
        weights = nnls(np.vstack([design, penalty]), np.pad(centred(scaled), (0, len(scales))))[0] / scales
        rest = scaled - terms.to_numpy() @ weights
        drift, intercept = np.polyfit(size, rest, 1) if np.ptp(size) > 1 else (0, rest.mean())
        return cls(
            dict(zip(terms.columns, weights.tolist(), strict=True)), float(intercept), float(drift), float(shrinkage)
        )

    def scale(self, pairs: pl.DataFrame) -> Array:
        return np.exp(-self.shrinkage * _log_size(pairs))

    def predict(self, pairs: pl.DataFrame) -> pl.DataFrame:
        terms, scale = _terms(pairs), self.scale(pairs)
        linear = (
            self.intercept
            + terms.to_numpy() @ [self.weights[term] for term in terms.columns]
            + self.drift * _log_size(pairs)
        )
        low, high = ((linear + error) * scale for error in self.errors)
        return pl.DataFrame({"predicted_gain": linear * scale, "predicted_low": low, "predicted_high": high})

    def save(self, path: Path) -> None:
        write_document(path, FORMAT_VERSION, asdict(self))


@cache
def shipped() -> Ranker:
    return Ranker(**read_document(SHIPPED, FORMAT_VERSION))
