"""What every trained parser offers."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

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
