"""The compact parser's settings at each effort, chosen on dev files. docs/results.md names them."""

from dataclasses import dataclass, replace

from typocombine.errors import InputError
from typocombine.parsing.protocol import Recipe


@dataclass(frozen=True)
class Shape:
    """The sizes that a saved network must be rebuilt with."""

    embedding: int
    hidden: int
    layers: int
    scorer: int


@dataclass(frozen=True)
class Settings:
    shape: Shape
    passes: int
    members: int = 1
    """Networks that are trained apart, and whose scores are averaged."""
    batch_words: int = 400
    input_dropout: float = 0.3
    layer_dropout: float = 0.15
    output_dropout: float = 0.1
    word_dropout: float = 0.05
    feature_dropout: float = 0.1
    rare_count: float = 5
    """A feature seen this often is dropped half of the time, as practice for unknown words."""
    adam_rate: float = 0.01
    matrix_rate: float = 0.006
    matrix_decay: float = 0.004
    embedding_rate: float = 0.7
    embedding_damping: float = 2e-5
    tree_weight: float = 0.7
    revision: int = 1
    """Raised when the code learns differently, so that stored runs are not taken for new ones."""


_STANDARD = Settings(
    Shape(embedding=80, hidden=80, layers=3, scorer=48),
    passes=22,
    input_dropout=0.35,
    layer_dropout=0.25,
    output_dropout=0.2,
    word_dropout=0.08,
    adam_rate=0.005,
    matrix_rate=0.003,
    matrix_decay=0.002,
)
EFFORT_SETTINGS = {
    "quick": Settings(Shape(embedding=64, hidden=64, layers=2, scorer=40), passes=9),
    "standard": _STANDARD,
    "best": replace(
        _STANDARD,
        shape=Shape(embedding=112, hidden=128, layers=3, scorer=64),
        passes=32,
        members=4,
        input_dropout=0.4,
        layer_dropout=0.33,
        output_dropout=0.3,
        word_dropout=0.1,
    ),
}
_TUNED_WORDS = 23_000
_FEWEST_STEPS = 60


def settings_for(recipe: Recipe, target_words: int) -> Settings:
    """A small target gets more passes in smaller batches, and a large one fewer passes."""
    if recipe.encoder:
        raise InputError("--encoder goes with --parser stanza; the compact parser uses no pretrained model")
    settings, scale = EFFORT_SETTINGS[recipe.effort], _TUNED_WORDS / target_words
    passes = recipe.passes or max(2, round(settings.passes * min(scale ** (0.4 if scale > 1 else 0.6), 5)))
    batch_words = min(settings.batch_words, max(40, passes * target_words // _FEWEST_STEPS))
    return replace(settings, passes=passes, batch_words=batch_words)


def seconds_for(recipe: Recipe, target_words: int, expansion: float) -> float:
    settings = settings_for(recipe, target_words)
    per_word = 2.8e-5 + 2.6e-9 * settings.shape.layers * settings.shape.hidden**2
    return 1 + settings.members * settings.passes * target_words * expansion * per_word
