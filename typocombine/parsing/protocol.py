"""What every parser offers, and what it is asked for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

import polars as pl

from typocombine.combine.mixing import Mix
from typocombine.errors import InputError, unknown_name
from typocombine.ud.treebank import Treebank

EFFORTS = ("quick", "standard", "best")
INPUTS = ("words", "tags", "words+tags")
TAG_COLUMNS = ("upos", "xpos", "feats")


@dataclass(frozen=True)
class Recipe:
    """All that decides a training, apart from its data."""

    parser: str = "compact"
    effort: str = "standard"
    seed: int = 1
    passes: int | None = None
    """Passes over the target, in place of the number that the effort and the target's size give."""
    encoder: str | None = None
    """A Hugging Face encoder, for Stanza."""
    reads: str = "words"
    """What the parser is given: `words`, the input's UPOS `tags` alone (delexicalised), or `words+tags`."""

    def __post_init__(self) -> None:
        if self.effort not in EFFORTS:
            raise unknown_name("effort", self.effort, EFFORTS)
        if self.reads not in INPUTS:
            raise unknown_name("input", self.reads, INPUTS)
        if not 0 <= self.seed < 2**31:
            raise InputError(f"a seed lies between 0 and {2**31 - 1}")
        if self.passes is not None and self.passes < 1:
            raise InputError("passes must be at least 1")


@dataclass(frozen=True)
class Checkpoint:
    """A point on a training curve."""

    share: float
    """Of the training that is done."""
    loss: float
    dev_score: float | None
    """LAS on dev sentences, or UPOS accuracy where there are no trees."""


@dataclass(frozen=True, eq=False)
class Lesson:
    """What a parser is given to learn from."""

    mix: Mix
    recipe: Recipe
    dev: Treebank
    """May be empty."""
    lexicon: pl.DataFrame | None = None
    draws_curve: bool = True
    label: str = "Training"
    """Under which its progress is reported."""


class Parser(Protocol):
    @classmethod
    def train(cls, lesson: Lesson) -> tuple[Self, list[Checkpoint]]: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...

    def save(self, folder: Path) -> None: ...

    def annotate(self, words: Treebank) -> Treebank:
        """Fill in the columns that the target has, with the target's own labels. Each tree has one root."""
        ...
