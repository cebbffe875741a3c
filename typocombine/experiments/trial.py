"""A trial: one training, scored on dev and test. It holds all of its data, so it can run anywhere."""

import time
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from typocombine.combine.mixing import RELEXICALISING, Mix
from typocombine.evaluation.scores import Scores, score
from typocombine.parsing.backends import lesson_signature
from typocombine.parsing.model import Model
from typocombine.parsing.protocol import Checkpoint, Lesson
from typocombine.storage import digest_value
from typocombine.ud.treebank import Treebank, concat


def signature_key(signature: dict[str, Any]) -> str:
    """A run's name in the store. A release that trains alike keeps its runs: settings carry a revision."""
    return digest_value({key: value for key, value in signature.items() if key != "version"})


@dataclass(frozen=True, eq=False)
class Trial:
    lesson: Lesson
    test: Treebank
    self_training: Treebank | None = None
    """Text for the trained parser to annotate. A second parser learns from that, and is the one scored."""
    keep_in: Path | None = None
    """A folder for the model. The outcome then holds the test predictions too."""

    @cached_property
    def signature(self) -> dict[str, Any]:
        signature = lesson_signature(self.lesson) | {"dev": self.lesson.dev.digest, "test": self.test.digest}
        if self.self_training:
            signature |= {"self_training": self.self_training.digest, "student": asdict(RELEXICALISING)}
        return signature

    @property
    def key(self) -> str:
        return signature_key(self.signature)

    @property
    def lessons(self) -> list[Lesson]:
        return [self.lesson, *([student_lesson(self.lesson, self.self_training)] if self.self_training else [])]


@dataclass(frozen=True, eq=False)
class Outcome:
    signature: dict[str, Any]
    dev: Scores
    test: Scores
    curve: list[Checkpoint]
    seconds: float
    """Of wall time, to train."""
    predictions: Treebank | None = None


def student_lesson(teacher: Lesson, parsed: Treebank) -> Lesson:
    """Relexicalisation: the student reads words as well as the tags that its teacher read."""
    sources = (teacher.mix.target, *teacher.mix.auxiliaries)
    return replace(
        teacher, mix=Mix(parsed, sources, RELEXICALISING), recipe=replace(teacher.recipe, reads="words+tags")
    )


def perform(trial: Trial) -> Outcome:
    # A copy of the mix, so that what training caches on it does not pile up over a study.
    start, lesson = time.perf_counter(), replace(trial.lesson, mix=replace(trial.lesson.mix))
    model, curve = Model.train(lesson, with_tokenizer=trial.keep_in is not None)
    if trial.self_training:
        model, curve = Model.train(student_lesson(lesson, model.annotate(trial.self_training)))
    seconds = time.perf_counter() - start
    parsed, dev_sentences = model.annotate(concat([lesson.dev, trial.test])), len(lesson.dev)
    dev, test = parsed.take(range(dev_sentences)), parsed.take(range(dev_sentences, len(parsed)))
    if trial.keep_in:
        model.save(trial.keep_in)
    # Computed anew, since a cluster's worker may hold another version with other settings.
    signature = replace(trial).signature
    return Outcome(
        signature, score(lesson.dev, dev), score(trial.test, test), curve, seconds, test if trial.keep_in else None
    )
