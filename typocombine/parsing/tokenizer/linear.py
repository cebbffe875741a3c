"""Logistic regression over hashed features."""

from collections.abc import Sequence

import numpy as np

from typocombine.arrays import Array, scramble
from typocombine.parsing.compiled import compiled

_BITS = 18
TABLE_SIZE = 2**_BITS
_EPOCHS = 8


def slots(templates: Sequence[Sequence[Array]], table: int = 0) -> Array:
    """[example, template]: each template's values, taken together, pick one weight. Tables lie end to end."""
    columns = []
    for number, values in enumerate(templates):
        key = np.full(len(values[0]), number + 1, dtype=np.uint64)
        for value in values:
            key = key * np.uint64(0x100000001B3) + value.astype(np.uint64, copy=False)
        columns.append((scramble(key) >> np.uint64(64 - _BITS)).astype(np.int32) + table * TABLE_SIZE)
    return np.stack(columns, axis=1)


@compiled
def _epoch(features: Array, truth: Array, order: Array, weights: Array, squares: Array) -> None:
    for example in order:
        total = 0.0
        for slot in features[example]:
            total += weights[slot]
        error = 1 / (1 + np.exp(-total)) - truth[example]
        for slot in features[example]:
            squares[slot] += error * error
            weights[slot] -= 0.4 * error / np.sqrt(squares[slot])


def fit(features: Array, truth: Array, tables: int = 1) -> Array:
    """By AdaGrad, in an order that never changes."""
    weights, squares, rng = np.zeros(tables * TABLE_SIZE), np.full(tables * TABLE_SIZE, 0.5), np.random.default_rng(0)
    for _ in range(_EPOCHS):
        _epoch(features, truth.astype(np.float64), rng.permutation(len(truth)), weights, squares)
    return weights.astype(np.float32)


def log_odds(weights: Array, features: Array) -> Array:
    return np.asarray(weights[features].sum(axis=1))
