"""The table of parsers. A row can be asked about settings and cost without importing torch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from typocombine.errors import choose, require_extra
from typocombine.memory import import_heavy
from typocombine.parsing.compact import settings as compact
from typocombine.parsing.config import PRETRAINED, RANDOM, TrainingConfig
from typocombine.parsing.protocol import Parser
from typocombine.parsing.stanza import settings as stanza


@dataclass(frozen=True)
class Backend:
    parser_class: str
    fit_function: str
    """Takes a Specification and its Monitor, and returns the parser."""
    extra: str
    modules: tuple[str, ...]
    settings: Callable[[TrainingConfig, int, float], Any]
    """From a config, the target's words and the mix's expansion to a dataclass of all the settings.

    It has `updates`, `batch_words`, and a rough cost on one core in `seconds`. What cannot be done is refused.
    """
    default_init: str
    runs_encoder_itself: bool = False
    """Otherwise it is given the encoder's vectors."""

    def require(self) -> None:
        require_extra(self.extra, *self.modules)

    def load_class(self) -> type[Parser]:
        self.require()
        found: type[Parser] = import_heavy(self.parser_class)
        return found

    def load_fit(self) -> Callable[..., Parser]:
        self.require()
        found: Callable[..., Parser] = import_heavy(self.fit_function)
        return found


BACKENDS = {
    "compact": Backend(
        "typocombine.parsing.compact.parser:CompactParser",
        "typocombine.parsing.compact.fitting:fit",
        "train",
        ("torch", "safetensors", "numba"),
        compact.settings_for,
        PRETRAINED,
    ),
    "stanza": Backend(
        "typocombine.parsing.stanza.parser:StanzaParser",
        "typocombine.parsing.stanza.fitting:fit",
        "stanza",
        ("stanza", "safetensors", "numba"),
        stanza.settings_for,
        RANDOM,
        runs_encoder_itself=True,
    ),
}


def backend(name: str) -> Backend:
    return choose("parser", name, BACKENDS)
