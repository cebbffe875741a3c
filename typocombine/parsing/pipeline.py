"""The one training pipeline: from a specification to a model."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from typocombine.combine.mixing import Mix
from typocombine.errors import InputError
from typocombine.parsing.backends import backend
from typocombine.parsing.fingerprints import word_fingerprints
from typocombine.parsing.lemmatiser import Lemmatiser
from typocombine.parsing.model import Model, tokenizer_class
from typocombine.parsing.monitor import Monitor
from typocombine.parsing.specification import Specification
from typocombine.ud.treebank import ANNOTATION, Treebank, concat
from typocombine.workers import cores


@dataclass(frozen=True, eq=False)
class Trained:
    model: Model
    teacher: Model | None = None
    pseudo_labelled: Treebank | None = None
    """What the teacher annotated."""


def encode_ahead(specifications: Iterable[Specification], threads: int | None = None) -> None:
    """Fill the encoder's cache on every core, so that trainings side by side do not each encode the same text."""
    texts = {(s.encoder, s.config.device, text): None for s in specifications for text in (*s.mix.parts, s.dev)}
    for encoder, device, text in texts:
        if encoder and len(text):
            encoder.encode(text, device, threads or cores())


def execute(
    spec: Specification, monitor: Monitor, *, with_tokenizer: bool = True, calibrates: bool | None = None
) -> Trained:
    """A model that is only scored or consulted needs no tokenizer and, by default, then no calibrated confidence."""
    calibrates = with_tokenizer if calibrates is None else calibrates
    fit, signature = backend(spec.config.parser).load_fit(), spec.signature
    parts, teacher, pseudo_labelled = list(spec.mix.parts), None, None
    if spec.teacher:
        if isinstance(spec.teacher.model, Specification):
            teacher = execute(spec.teacher.model, Monitor("Training the teacher"), with_tokenizer=False).model
        else:
            teacher = Model.load(spec.teacher.model.folder, spec.config.device)
        part, first = parts[spec.teacher.part], spec.teacher.first_sentence
        pseudo_labelled = teacher.annotate(part.take(range(first, len(part))))
        gold = part.take(range(first))
        if lacking := [c for c in ("upos", "head") if gold.has(c) and not pseudo_labelled.has(c)]:
            raise InputError(f"the teacher does not predict {lacking[0].upper()}, which the target has")
        unwanted = [column for column in ANNOTATION if first and not gold.has(column)]
        parts[spec.teacher.part] = concat([gold, pseudo_labelled.without(*unwanted)])
    target, from_words = parts[0], spec.config.reads == "words"
    lemmatiser = Lemmatiser.train(target) if from_words and target.has("lemma") else None
    tokenizer = tokenizer_class().train(target) if from_words and with_tokenizer else None
    # Last, so that the others' working memory is free again before the networks take theirs. The mix is a new
    # one, so that what training caches on it does not pile up over a study.
    parser = fit(replace(spec, mix=Mix(target, tuple(parts[1:]), spec.mix.strategy)), monitor, calibrates=calibrates)
    inherited = [spec.start.model.seen] if spec.start and spec.start.model else []
    seen = np.unique(np.concatenate([*map(word_fingerprints, parts), *inherited]))
    model = Model(signature, parser, lemmatiser, tokenizer, target.words["form"].unique().sort(), seen)
    return Trained(model, teacher, pseudo_labelled)
