"""The specification of a training: all that decides its result, resolved, and the one function that builds it."""

import hashlib
import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

import polars as pl

from typocombine.combine.corpora import Target
from typocombine.combine.mixing import SPARING, STRATEGIES, Mix, Strategy
from typocombine.errors import InputError
from typocombine.parsing.backends import backend
from typocombine.parsing.config import RANDOM, TrainingConfig
from typocombine.parsing.encoders.encoder import Encoder, find_encoder
from typocombine.parsing.model import StoredModel
from typocombine.parsing.start import Start, start_for
from typocombine.progress import duration
from typocombine.storage import digest_value
from typocombine.ud.treebank import Treebank
from typocombine.version import __version__

log = logging.getLogger(__name__)
BUDGET = ("updates", "batch_words")
"""The settings in which two systems must agree to be compared."""
_ENCODED_WORDS, _LEAST_ENCODED_WORDS = 60_000, 10_000
"""Of all auxiliaries together, and of each: encoding a word costs as much as ten updates on it."""
_PACKAGE = Path(__file__).parents[1]
_CODE_THAT_LEARNS = (
    "arrays.py",
    "combine/mixing.py",
    "evaluation/alignment.py",
    "evaluation/scores.py",
    "experiments/trial.py",
    "parsing/**/*.py",
    "ud/inventory.py",
    "ud/tokens.py",
    "ud/treebank.py",
)


@cache
def code_digest() -> str:
    """Of the source that trains and scores. Any edit to it makes stored runs stale, so nobody need remember to."""
    paths = sorted((p for pattern in _CODE_THAT_LEARNS for p in _PACKAGE.glob(pattern)), key=Path.as_posix)
    return hashlib.sha256("".join(path.read_text(encoding="utf-8") for path in paths).encode()).hexdigest()[:24]


@cache
def _library_versions(*names: str) -> dict[str, str]:
    found = {}
    for name in names:
        with suppress(PackageNotFoundError):  # a cluster's client trains nothing, and needs none of them
            found[name] = version(name)
    return found


@dataclass(frozen=True, eq=False)
class Teacher:
    """A model that annotates one treebank of the mix before the training begins."""

    model: "Specification | StoredModel"
    part: int
    """That treebank's place: 0 for the target, 1 for the first auxiliary."""
    first_sentence: int = 0
    """The sentences before it keep their gold annotation."""


@dataclass(frozen=True, eq=False)
class Specification:
    """It holds its data, so it can be executed anywhere."""

    config: TrainingConfig
    mix: Mix
    dev: Treebank
    """May be empty."""
    settings: Any
    """The parser's own dataclass, with the network and the number of updates."""
    start: Start | None
    encoder: Encoder | None
    own_text: Treebank
    """Text in the target's language, on which the encoder's vectors are standardised."""
    lexicon: pl.DataFrame | None
    teacher: Teacher | None
    self_mixing: Strategy | None
    """How a baseline's own sentences stand in for auxiliaries, in a parser that learns tags and trees jointly."""

    @cached_property
    def signature(self) -> dict[str, Any]:
        """The specification as JSON, with hashes in place of data, weights and code."""
        mix, lexicon, teacher, config = self.mix, self.lexicon, self.teacher, self.config
        strategy = mix.strategy if mix.auxiliaries else self.self_mixing
        return {
            "version": __version__,
            "code": code_digest(),
            "libraries": _library_versions("numpy", "torch", "transformers", *backend(config.parser).modules),
            "train": mix.target.digest,
            "dev": self.dev.digest,
            "auxiliaries": [auxiliary.digest for auxiliary in mix.auxiliaries],
            "strategy": strategy and asdict(strategy) | {"shares": list(strategy.shares)},
            "lexicon": None if lexicon is None else digest_value(lexicon.to_dict(as_series=False)),
            "recipe": {key: getattr(config, key) for key in ("parser", "effort", "seed", "reads", "device")},
            "settings": asdict(self.settings),
            "start": self.start and self.start.signature,
            "encoder": self.encoder and self.encoder.signature | {"own_text": self.own_text.digest},
            "teacher": teacher
            and {"part": teacher.part, "first_sentence": teacher.first_sentence, **teacher.model.signature},
        }

    @property
    def seconds(self) -> float:
        """A rough cost on one core."""
        teacher = self.teacher and self.teacher.model
        return float(self.settings.seconds) + (teacher.seconds if isinstance(teacher, Specification) else 0)


def specify(
    target: Target,
    auxiliaries: Sequence[Treebank],
    config: TrainingConfig,
    *,
    as_long_as: Specification | None = None,
    strategy: Strategy | None = None,
    shares: Sequence[float] = (),
    lexicon: pl.DataFrame | None = None,
    teacher: Teacher | None = None,
    own_text: Treebank | None = None,
) -> Specification:
    """A baseline is trained `as_long_as` the system that it is compared with: for as many updates of the same size.

    Where that system reads auxiliaries, the baseline reads its own sentences as if they were, for universal labels
    alone. More passes over XPOS and FEATS would cost a small target some LAS, which any auxiliary would seem to add.
    """
    parser, strategy, encoder = backend(config.parser), strategy or STRATEGIES[config.strategy], None
    if config.encoder and not parser.runs_encoder_itself:
        if "words" not in config.reads:
            raise InputError("an encoder reads words, and --reads tags hides them")
        encoder = find_encoder(config.encoder, config.feature_cache)
        if strategy.ratio is not None and teacher is None:
            words = max(_ENCODED_WORDS // max(len(auxiliaries), 1), _LEAST_ENCODED_WORDS)
            auxiliaries = [one if one.size <= words else one.sample(0, words=words) for one in auxiliaries]
    mix, config = (
        Mix(target.train, tuple(auxiliaries), strategy),
        replace(config, init=config.init or parser.default_init),
    )
    settings = parser.settings(config, mix.target.size, mix.expansion)
    if (start := start_for(str(config.init), settings, target)) is None:
        config = replace(config, init=RANDOM)
        settings = parser.settings(config, mix.target.size, mix.expansion)
    if auxiliaries and start and config.effort == "quick" and strategy == STRATEGIES["balanced"]:
        mix = replace(mix, strategy=SPARING)  # for as many updates
    if len(set(shares)) > 1 and strategy.ratio is not None:
        mix = replace(mix, strategy=replace(mix.strategy, shares=tuple(shares)))
    self_mixing = None
    if as_long_as:
        settings, compared = replace(settings, **{n: getattr(as_long_as.settings, n) for n in BUDGET}), as_long_as.mix
        if compared.auxiliaries:
            mirrored = STRATEGIES["balanced"] if compared.strategy.ratio is None else compared.strategy
            self_mixing = replace(mirrored, marks_sources=False, shares=())
    return Specification(
        config, mix, target.dev, settings, start, encoder, own_text or mix.target, lexicon, teacher, self_mixing
    )


def wall_seconds(specifications: Sequence[Specification], workers: int) -> float:
    """A rough estimate of the time that these trainings take, side by side."""
    seconds = [spec.seconds for spec in specifications]
    return max([sum(seconds) / workers, *seconds])


def announce(specifications: Sequence[Specification], workers: int) -> None:
    if specifications:
        log.info("training will take roughly %s on a CPU", duration(wall_seconds(specifications, workers)))
