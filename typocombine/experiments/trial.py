"""A trial: one training, scored on dev and test. It holds all of its data, so it can run anywhere."""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from typocombine.errors import InputError, TypocombineError
from typocombine.evaluation.scores import METRICS, Scores, score
from typocombine.parsing.model import Model
from typocombine.parsing.monitor import Monitor
from typocombine.parsing.pipeline import execute
from typocombine.parsing.protocol import CurvePoint
from typocombine.parsing.specification import Specification, code_digest
from typocombine.storage import digest_value
from typocombine.ud.tokens import texts
from typocombine.ud.treebank import Treebank, concat


@dataclass(frozen=True, eq=False)
class Trial:
    specification: Specification
    test: Treebank
    label: str
    """Under which its progress is reported."""
    detailed: bool = False
    """Whether the outcome has dev scores on its curve, the test predictions, and scores from raw text."""
    keep_in: Path | None = None
    """A folder for the model."""

    def __post_init__(self) -> None:
        if (start := self.specification.start) and start.model:
            start.require_unseen(concat([self.specification.dev, self.test]))

    @cached_property
    def signature(self) -> dict[str, Any]:
        return self.specification.signature | {"test": self.test.digest}

    @cached_property
    def key(self) -> str:
        """Its name in the store. A release whose training code is unchanged keeps its runs."""
        return digest_value({key: value for key, value in self.signature.items() if key != "version"})


@dataclass(frozen=True, eq=False)
class Outcome:
    signature: dict[str, Any]
    dev: Scores
    test: Scores
    curve: list[CurvePoint]
    seconds: float
    """Of wall time, to train."""
    predictions: Treebank | None = None
    from_raw_text: Scores | None = None


def _from_raw_text(model: Model, test: Treebank) -> Scores | None:
    """The sentences run together on one line, so that layout gives none of them away."""
    with suppress(InputError):  # a tokenizer that has seen little may find no sentence end within the limit
        blocks = model.require_tokenizer().sentences([" ".join(texts(test))], test.name)
        return score(test, concat([model.annotate(block.treebank) for block in blocks]))
    return None


def perform(trial: Trial) -> Outcome:
    spec, monitor, start = trial.specification, Monitor(trial.label, draws_curve=trial.detailed), time.perf_counter()
    if trial.signature["code"] != code_digest():
        raise TypocombineError("the worker has another typocombine than the process that planned the run")
    model = execute(spec, monitor, with_tokenizer=trial.detailed, calibrates=bool(trial.keep_in)).model
    seconds = time.perf_counter() - start
    if trial.keep_in:
        model.save(trial.keep_in)
    both = concat([spec.dev, trial.test])
    parsed = model.annotate(both) if len(both) else both
    dev, test = parsed.take(range(len(spec.dev))), parsed.take(range(len(spec.dev), len(parsed)))
    scores = _scores(spec.dev, dev), _scores(trial.test, test)
    details = (test, _from_raw_text(model, trial.test)) if trial.detailed and len(test) else (None, None)
    return Outcome(trial.signature, *scores, monitor.curve, seconds, *details)


def _scores(gold: Treebank, system: Treebank) -> Scores:
    return score(gold, system) if len(gold) else Scores(np.zeros((0, len(METRICS), 3), dtype=int))
