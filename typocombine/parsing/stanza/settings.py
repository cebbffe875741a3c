"""What each effort asks of Stanza."""

from dataclasses import dataclass, replace

from typocombine.errors import InputError
from typocombine.parsing.protocol import Recipe


@dataclass(frozen=True)
class Settings:
    steps: int
    batch_words: int
    width: int | None
    """Of the recurrent and biaffine layers. None leaves every setting to Stanza."""
    layers: int
    words_per_second: float
    word_cutoff: int | None = 2
    """A word seen fewer times in the target is unknown. None leaves it to Stanza."""
    encoder: str | None = None
    stops_itself: bool = False
    """Once dev stalls. `steps` then serves only the estimate of the time."""


_EFFORTS = {
    "quick": Settings(steps=300, batch_words=500, width=64, layers=1, words_per_second=2500),
    "standard": Settings(steps=1500, batch_words=500, width=128, layers=2, words_per_second=1000),
    "best": Settings(
        steps=6000, batch_words=5000, width=None, layers=3, words_per_second=150, word_cutoff=None, stops_itself=True
    ),
}
_ENCODER_WORDS_PER_SECOND = 300


def settings_for(recipe: Recipe, target_words: int) -> Settings:
    if recipe.reads != "words":
        raise InputError("only the compact parser can read tags from its input")
    settings = replace(_EFFORTS[recipe.effort], encoder=recipe.encoder)
    if recipe.passes is None:
        return settings
    return replace(settings, steps=max(2, recipe.passes * target_words // settings.batch_words), stops_itself=False)


def seconds_for(recipe: Recipe, target_words: int, expansion: float) -> float:
    settings = settings_for(recipe, target_words)
    per_word = 1 / settings.words_per_second + bool(recipe.encoder) / _ENCODER_WORDS_PER_SECOND
    return 30 + settings.steps * settings.batch_words * expansion * per_word
