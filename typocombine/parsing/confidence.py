"""The chance that a word's head and relation are both right, calibrated on trees that the parser did not learn from."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from typocombine.arrays import Array, codes
from typocombine.ud.inventory import RELATIONS
from typocombine.ud.treebank import Treebank, universal

_UNCALIBRATED = np.array([1.0, 0.0, 0.0, *[0.0] * len(RELATIONS)])
"""Weights that leave the parser's own probability as it is."""
_PRIOR_STRENGTHS = np.array([1.0, 1.0, 0.1, *[5.0] * len(RELATIONS)])
"""They hold a fit to a few sentences near those weights."""
_NEWTON_STEPS = 12
_EDGE = 1e-4


def _logit(chance: Array) -> Array:
    chance = np.clip(chance.astype(np.float64), _EDGE, 1 - _EDGE)
    return np.asarray(np.log(chance / (1 - chance)))


def _sigmoid(odds: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-odds)))


def _universal_relations(treebank: Treebank) -> pl.Series:
    return treebank.words.select(universal(pl.col("deprel"))).to_series()


@dataclass(frozen=True, eq=False)
class Evidence:
    parsed: Treebank
    chances: Array
    """The parser's own probability that each word has this head and this relation."""

    @property
    def _features(self) -> Array:
        """[word, feature]: the log odds of the word and of its sentence's mean, a constant, and the relation."""
        parsed = self.parsed
        in_sentence = (np.bincount(parsed.sentence_of, self.chances) / parsed.lengths)[parsed.sentence_of]
        relations = codes(_universal_relations(parsed), list(RELATIONS))[:, None] == np.arange(len(RELATIONS))
        return np.column_stack([_logit(self.chances), _logit(in_sentence), np.ones(parsed.size), relations])

    def calibrated(self, weights: tuple[float, ...]) -> Array:
        return _sigmoid(self._features @ np.array(weights))

    def fit(self, gold: Treebank) -> tuple[float, ...]:
        """Platt scaling with several features: logistic regression, by Newton's method. Subtypes do not count."""
        same_relation = (_universal_relations(self.parsed) == _universal_relations(gold)).to_numpy()
        features, is_right = self._features, (self.parsed.heads == gold.heads) & same_relation
        # From zero, where the curvature is greatest, Newton's steps fall short and so cannot overshoot.
        weights = np.zeros(len(_UNCALIBRATED))
        for _ in range(_NEWTON_STEPS):
            chances = _sigmoid(features @ weights)
            gradient = features.T @ (chances - is_right) + _PRIOR_STRENGTHS * (weights - _UNCALIBRATED)
            hessian = (features.T * chances * (1 - chances)) @ features + np.diag(_PRIOR_STRENGTHS)
            weights -= np.linalg.solve(hessian, gradient)
        return tuple(weights.round(4).tolist())


def without_confidence(treebank: Treebank, words: Array) -> Treebank:
    """An earlier parse's figures say nothing of these words' new arcs, nor of their sentences."""
    stale = pl.Series(words) & treebank.words["misc"].str.contains("Confidence=", literal=True)
    if not stale.any():
        return treebank
    cleared = pl.col("misc").str.replace(r"(^|\|)Confidence=[^|]*", "").str.strip_prefix("|").replace("", "_")
    comments = treebank.sentences["comments"]
    others = comments.list.filter(~pl.element().str.contains(r"^#\s*confidence\s*="))
    kept = others.zip_with(pl.Series(treebank.any_word(words)), comments)
    return treebank.with_columns(misc=pl.when(stale).then(cleared).otherwise("misc")).with_comments(kept)


def with_confidence(treebank: Treebank, confidence: Array, words: Array) -> Treebank:
    """`Confidence` in the MISC of some `words`, and its mean for each of their sentences, with the others as 1."""
    every = np.ones(treebank.size)
    every[words] = confidence

    def written(values: Array) -> pl.Series:
        return pl.Series([f"{hundredths / 100:.2f}" for hundredths in range(101)]).gather(
            np.rint(100 * values).astype(int)
        )

    attribute, misc = "Confidence=" + written(every), pl.col("misc")
    joined = pl.when(misc == "_").then(attribute).otherwise(misc + "|" + attribute)
    means = np.bincount(treebank.sentence_of, every) / treebank.lengths
    comments = treebank.sentences["comments"]
    extended = comments.list.concat("# confidence = " + written(means))
    marked = treebank.with_columns(misc=pl.when(pl.Series(words)).then(joined).otherwise(misc))
    return marked.with_comments(extended.zip_with(pl.Series(treebank.any_word(words)), comments))
