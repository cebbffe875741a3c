"""The compact parser's settings at each effort, chosen on dev files. docs/results.md names them."""

from dataclasses import dataclass, replace
from math import ceil

from typocombine.parsing.config import RANDOM, TrainingConfig


@dataclass(frozen=True)
class Shape:
    """The sizes that a saved network must be rebuilt with."""

    embedding: int
    hidden: int
    layers: int
    scorer: int


@dataclass(frozen=True)
class Dropout:
    input: float = 0
    layer: float = 0
    output: float = 0
    encoder: float = 0


@dataclass(frozen=True)
class Settings:
    shape: Shape
    dropout: Dropout
    passes: int
    updates: int = 0
    """Of each network. `settings_for` derives them from the passes."""
    members: int = 1
    """Networks that are trained apart, and whose scores are averaged."""
    batch_words: int = 400
    word_dropout: float = 0.05
    feature_dropout: float = 0.1
    rare_count: float = 5
    """A feature seen this often is dropped half of the time, as practice for unknown words."""
    tagged_share: float = 0.05
    """Of the sentences, those that come with some or all of their UPOS, as practice for input that has them."""
    delexicalised_share: float = 0
    """Those that come with their UPOS and no words."""
    adam_rate: float = 0.01
    matrix_rate: float = 0.006
    matrix_decay: float = 0.004
    embedding_rate: float = 0.7
    embedding_damping: float = 2e-5
    tree_weight: float = 0.7

    @property
    def seconds(self) -> float:
        per_word = 2.2e-5 + 0.9e-9 * self.shape.layers * self.shape.hidden**2
        return 1 + self.members * self.updates * self.batch_words * per_word


SHAPES = {
    "small": Shape(embedding=64, hidden=64, layers=2, scorer=40),
    "large": Shape(embedding=112, hidden=128, layers=3, scorer=64),
}
"""Each has its pretrained networks."""
_QUICK = Settings(SHAPES["small"], Dropout(0.3, 0.15, 0.1, 0.15), passes=9)
_STANDARD = Settings(
    SHAPES["large"],
    Dropout(0.4, 0.33, 0.3, 0.3),
    passes=22,
    batch_words=600,
    word_dropout=0.1,
    adam_rate=0.005,
    matrix_rate=0.003,
    matrix_decay=0.002,
)
FROM_RANDOM = {"quick": _QUICK, "standard": _STANDARD, "best": replace(_STANDARD, passes=32, members=5)}
# Weights that know something already need less dropout and fewer passes, and must neither move nor decay as fast.
_FINE_STANDARD = replace(
    _STANDARD, dropout=Dropout(0.32, 0.26, 0.24, 0.3), passes=18, matrix_rate=0.001, matrix_decay=0.0002
)
FINE_TUNING = {
    "quick": replace(
        _QUICK,
        dropout=Dropout(0.19, 0.1, 0.06, 0.15),
        passes=6,
        batch_words=600,
        adam_rate=0.007,
        matrix_rate=0.002,
        matrix_decay=0.0004,
    ),
    "standard": _FINE_STANDARD,
    "best": replace(_FINE_STANDARD, members=5),
}
_TUNED_WORDS = 23_000
_FEWEST_UPDATES, _SMALLEST_BATCH = 150, 100


def settings_for(config: TrainingConfig, target_words: int, expansion: float) -> Settings:
    """A small target gets more passes in smaller batches, and a large one fewer passes."""
    settings, scale = (
        (FROM_RANDOM if config.init == RANDOM else FINE_TUNING)[config.effort],
        _TUNED_WORDS / target_words,
    )
    passes = config.passes or max(2, round(settings.passes * min(scale ** (0.4 if scale > 1 else 0.6), 5)))
    words = passes * target_words * expansion
    # No batch is larger than the target, or the target alone would see fewer words in each update than a mix.
    batch_words = min(settings.batch_words, max(_SMALLEST_BATCH, int(words) // _FEWEST_UPDATES), target_words)
    return replace(settings, passes=passes, batch_words=batch_words, updates=ceil(words / batch_words))
