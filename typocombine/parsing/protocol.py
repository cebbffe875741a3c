"""What every trained parser offers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self, runtime_checkable

import polars as pl

from typocombine.arrays import Array
from typocombine.parsing.confidence import Evidence
from typocombine.ud.treebank import Treebank

TAG_COLUMNS = ("upos", "xpos", "feats")


@dataclass(frozen=True)
class CurvePoint:
    """A point of a training curve."""

    share: float
    """Of the training that is done."""
    loss: float
    dev_score: float | None
    """LAS on dev sentences, or UPOS accuracy where there are no trees."""


class Parser(Protocol):
    @classmethod
    def load(cls, folder: Path, device: str = "auto") -> Self: ...

    def save(self, folder: Path) -> None: ...

    def annotate(self, words: Treebank) -> Treebank:
        """Fill in the columns that the target has, with the target's own labels. Each tree has one root."""
        ...


@runtime_checkable
class ProbabilisticParser(Parser, Protocol):
    """A parser that can also work around given annotation, and say how sure it is."""

    def complete(self, given: Treebank) -> Evidence:
        """Fill in only the blank cells, in agreement with the others."""
        ...

    def confidence(self, evidence: Evidence) -> Array:
        """For each word, the chance that its head and its relation are both right."""
        ...

    def doubts(self, gold: Treebank) -> pl.DataFrame:
        """For each word's `row` and each `column`: the `doubt` about its value, and a `suggestion` in its place."""
        ...
