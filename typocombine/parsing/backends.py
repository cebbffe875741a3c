"""The table of parsers. A row can be asked about settings and cost without importing torch."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pkgutil import resolve_name
from typing import Any

from typocombine.errors import choose, require_extra
from typocombine.parsing.compact import settings as compact
from typocombine.parsing.protocol import Lesson, Parser, Recipe
from typocombine.parsing.stanza import settings as stanza
from typocombine.progress import duration
from typocombine.storage import digest_value
from typocombine.version import __version__

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Backend:
    parser_class: str
    extra: str
    modules: tuple[str, ...]
    settings: Callable[[Recipe, int], Any]
    """A dataclass of all the settings, for a recipe and the target's words. It refuses what it cannot do."""
    seconds: Callable[[Recipe, int, float], float]
    """A rough cost on one core, given also how many words a pass holds for each of the target's."""

    def require(self) -> None:
        require_extra(self.extra, *self.modules)

    def load_class(self) -> type[Parser]:
        self.require()
        found: type[Parser] = resolve_name(self.parser_class)
        return found


BACKENDS = {
    "compact": Backend(
        "typocombine.parsing.compact.parser:CompactParser",
        "train",
        ("torch", "safetensors", "numba"),
        compact.settings_for,
        compact.seconds_for,
    ),
    "stanza": Backend(
        "typocombine.parsing.stanza.parser:StanzaParser",
        "stanza",
        ("stanza", "safetensors", "numba"),
        stanza.settings_for,
        stanza.seconds_for,
    ),
}


def backend(name: str) -> Backend:
    return choose("parser", name, BACKENDS)


def lesson_signature(lesson: Lesson) -> dict[str, Any]:
    """All that decides what is learned: the data's hashes, the mixing, the settings, the seed, the version."""
    mix, recipe, lexicon = lesson.mix, lesson.recipe, lesson.lexicon
    return {
        "version": __version__,
        "train": mix.target.digest,
        "auxiliaries": [auxiliary.digest for auxiliary in mix.auxiliaries],
        "strategy": asdict(mix.strategy) if mix.auxiliaries else None,
        "lexicon": None if lexicon is None else digest_value(lexicon.to_dict(as_series=False)),
        "recipe": asdict(recipe),
        "settings": asdict(backend(recipe.parser).settings(recipe, mix.target.size)),
    }


def wall_seconds(lessons: Sequence[Lesson], workers: int) -> float:
    """A rough estimate of the time that these trainings take, side by side."""
    seconds = [
        backend(one.recipe.parser).seconds(one.recipe, one.mix.target.size, one.mix.expansion) for one in lessons
    ]
    return max([sum(seconds) / workers, *seconds])


def announce(lessons: Sequence[Lesson], workers: int) -> None:
    if lessons:
        log.info("training will take roughly %s on a CPU", duration(wall_seconds(lessons, workers)))
