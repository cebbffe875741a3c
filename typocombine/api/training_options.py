"""The keyword arguments of every verb that trains."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict

from typocombine.api.inputs import Name
from typocombine.combine.mixing import STRATEGIES
from typocombine.errors import InputError
from typocombine.parsing.backends import backend
from typocombine.parsing.config import TrainingConfig
from typocombine.ud.library import Library


class TrainingOptions(TypedDict, total=False):
    """docs/parsers.md explains them, and TrainingConfig has their defaults."""

    parser: str
    effort: str
    passes: int | None
    strategy: str
    init: Name | None
    encoder: Name | None
    device: str


def config_of(library: Library, options: TrainingOptions, *, seed: int = 1, reads: str = "words") -> TrainingConfig:
    """Refuses at once a parser that is not installed, and a device that is not there."""
    given: dict[str, Any] = {key: str(value) if isinstance(value, Path) else value for key, value in options.items()}
    config = TrainingConfig(**given, seed=seed, reads=reads, feature_cache=library.workspace.resolve() / "features")
    backend(config.parser).require()
    if config.device not in ("auto", "cpu"):
        from typocombine.parsing.runtime import device_for

        device_for(config.device)
    return config


def checked_shares(shares: Sequence[float], auxiliaries: int, config: TrainingConfig) -> list[float]:
    """As parts of 1."""
    if len(shares) and len(shares) != auxiliaries:
        raise InputError(f"give one share for each auxiliary of --with: {auxiliaries} here, and not {len(shares)}")
    if not all(0 < share < math.inf for share in shares):
        raise InputError("each share must be a number above 0")
    if len(shares) and STRATEGIES[config.strategy].ratio is None:
        raise InputError(f"the strategy {config.strategy} takes every sentence once, so it has no shares")
    return [round(share / sum(shares), 6) or 1e-6 for share in shares]
