"""What each effort asks of Stanza."""

from dataclasses import dataclass, replace

from typocombine.errors import InputError
from typocombine.parsing.config import RANDOM, TrainingConfig

_ENCODER_WORDS_PER_SECOND = 300


@dataclass(frozen=True)
class Settings:
    updates: int
    batch_words: int
    width: int | None
    """Of the recurrent and biaffine layers. None leaves every setting to Stanza."""
    layers: int
    words_per_second: float
    word_cutoff: int | None = 2
    """A word seen fewer times in the target is unknown. None leaves it to Stanza."""
    encoder: str | None = None
    stops_itself: bool = False
    """Once dev stalls. `updates` then serves only the estimate of the time."""

    @property
    def seconds(self) -> float:
        per_word = 1 / self.words_per_second + bool(self.encoder) / _ENCODER_WORDS_PER_SECOND
        return 30 + self.updates * self.batch_words * per_word


_EFFORTS = {
    "quick": Settings(updates=300, batch_words=500, width=64, layers=1, words_per_second=2500),
    "standard": Settings(updates=1500, batch_words=500, width=128, layers=2, words_per_second=1000),
    "best": Settings(
        updates=6000, batch_words=5000, width=None, layers=3, words_per_second=150, word_cutoff=None, stops_itself=True
    ),
}


def settings_for(config: TrainingConfig, target_words: int, expansion: float) -> Settings:
    if config.reads != "words":
        raise InputError("only the compact parser can read tags from its input")
    if config.init != RANDOM:
        raise InputError("--init goes with the compact parser; Stanza always starts from random weights")
    settings = replace(_EFFORTS[config.effort], encoder=config.encoder)
    if config.passes is not None:
        updates = max(2, config.passes * target_words // settings.batch_words)
        settings = replace(settings, updates=updates, stops_itself=False)
    return replace(settings, updates=round(settings.updates * expansion))
