"""The learned ranker: a score for each candidate, and from a set's mean score its gain in LAS."""

import logging
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.combine.evidence import TERMS
from typocombine.errors import InputError
from typocombine.storage import protect, read_document, write_document

log = logging.getLogger(__name__)
FORMAT_VERSION = 2
SHIPPED = Path(__file__).parent / "ranker.json"
USUAL_WORDS = 2_000
"""About 100 sentences: the size of target around which a ranker is fitted."""
FORECAST = ("predicted_gain", "predicted_low", "predicted_high")
ALL_LANGUAGES = ""


def log_size(target_words: Array | int) -> Array:
    return np.asarray(np.log(np.clip(target_words, 500, 200_000) / USUAL_WORDS))


def entropy(shares: Array) -> float:
    """0 for one auxiliary, and ln n for n in equal shares."""
    return float(-(shares * np.log(shares)).sum())


@dataclass(frozen=True)
class Situation:
    """What is known of a target, and how it is to be trained. A ranker has a fit for each."""

    trees: bool = True
    language: bool = True
    """Whether lang2vec knows it."""
    encoder: bool = False

    @property
    def name(self) -> str:
        return "+".join(["text", *(key for key, holds in asdict(self).items() if holds)])

    @property
    def terms(self) -> list[str]:
        return [name for name, term in TERMS.items() if term.needs in self.name.split("+")]


@dataclass(frozen=True)
class Calibration:
    """gain = (intercept + slope · score + variety · entropy + drift · s) · exp(-shrinkage · s), with s = log_size."""

    intercept: float
    slope: float
    variety: float
    drift: float
    shrinkage: float
    errors: tuple[float, float]
    """What a 95% interval adds to the gain at s = 0."""
    error_shrinkage: float
    noise: float = 0
    """Half of the interval of a measured gain, which stays however large the target."""

    def forecast(self, scores: Array, entropies: Array | float, target_words: Array | int) -> pl.DataFrame:
        size = log_size(target_words)
        linear = self.intercept + self.slope * scores + self.variety * entropies + self.drift * size
        gains, spread = linear * np.exp(-self.shrinkage * size), np.exp(-self.error_shrinkage * size)
        below, above = (np.hypot(error * spread, self.noise) for error in self.errors)
        return pl.DataFrame(dict(zip(FORECAST, (gains, gains - below, gains + above), strict=True)))


@dataclass(frozen=True)
class Fit:
    weights: dict[str, float]
    """Of the terms that have any."""
    calibrations: dict[str, Calibration]
    """For each effort that was studied."""

    def scores(self, terms: pl.DataFrame) -> Array:
        return np.asarray(terms.select(*self.weights).to_numpy() @ list(self.weights.values()))

    def calibration(self, effort: str) -> Calibration:
        """An effort that was not studied is most like `standard`, whose network `best` has too."""
        return next(
            self.calibrations[name] for name in (effort, "standard", *self.calibrations) if name in self.calibrations
        )

    @classmethod
    def of(cls, stored: dict[str, Any]) -> Self:
        weights = {name: float(weight) for name, weight in stored["weights"].items() if weight}
        if not weights or not set(weights) <= set(TERMS) or not stored["calibrations"]:
            raise KeyError("weights")
        calibrations = {e: Calibration(**c | {"errors": tuple(c["errors"])}) for e, c in stored["calibrations"].items()}
        return cls(weights, calibrations)


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """It is one fit, to single auxiliaries at one effort."""
    calibration = {key: stored[key] for key in ("intercept", "drift", "shrinkage", "errors")}
    calibration |= {"slope": 1.0, "variety": 0.0, "error_shrinkage": stored["shrinkage"]}
    return {
        Situation(language=False).name: {
            ALL_LANGUAGES: {"weights": stored["weights"], "calibrations": {"quick": calibration}}
        }
    }


@dataclass(frozen=True)
class Ranker:
    fits: dict[str, dict[str, Fit]]
    """By situation, and then by the language that the fit left out. No target is ranked by a fit that has seen it."""

    def fit_for(self, language: str, situation: Situation) -> Fit:
        """A ranker that lacks the situation does without the language, and then ignores the encoder."""
        for encoder, known in product((situation.encoder, not situation.encoder), (situation.language, False)):
            if fits := self.fits.get(replace(situation, language=known, encoder=encoder).name):
                if encoder != situation.encoder:
                    log.info("this ranker was fitted only to trainings with%s an encoder", "" if encoder else "out")
                return fits.get(language, fits[ALL_LANGUAGES])
        raise InputError(f"this ranker needs the target's {'language' if situation.trees else 'trees'}; try --method")

    def save(self, path: Path) -> None:
        write_document(path, FORMAT_VERSION, asdict(self), indent=None)

    @classmethod
    def load(cls, path: Path) -> Self:
        stored = read_document(path, FORMAT_VERSION)
        try:
            fits = stored["fits"] if "fits" in stored else _from_format_1(stored)
            return cls({name: {left_out: Fit.of(f) for left_out, f in found.items()} for name, found in fits.items()})
        except (KeyError, TypeError):
            raise InputError(f"{path} is not a ranker; `typocombine fit-ranker -o` writes one") from None


@cache
def _shipped() -> Ranker:
    return Ranker.load(SHIPPED)


def ranker_at(path: str | Path | None) -> Ranker:
    """None is the one that typocombine comes with."""
    if path is None:
        return _shipped()
    if not (file := Path(path).expanduser()).is_file():
        raise InputError(f"there is no ranker {path}; `typocombine fit-ranker -o` writes one")
    protect(file)
    return Ranker.load(file)
