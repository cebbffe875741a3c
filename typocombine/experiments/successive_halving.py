"""Measuring candidates by successive halving (Jamieson and Talwalkar 2016): each round drops the worse half."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from typocombine.combine.corpora import AuxiliaryReader, Corpus, Target, announce_removed
from typocombine.evaluation.intervals import gain
from typocombine.evaluation.scores import Scores
from typocombine.experiments.encoder_choice import with_chosen_encoder
from typocombine.experiments.store import Store
from typocombine.experiments.trial import Trial
from typocombine.parsing.compact.settings import settings_for
from typocombine.parsing.config import TrainingConfig
from typocombine.parsing.specification import specify
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import load_splits

_AUXILIARY_WORDS = 50_000
_TARGET_WORDS = 30_000
_FIRST_SHARE_OF_PASSES = 0.4


def _rounds(
    target: Target, candidates: Sequence[Corpus], config: TrainingConfig, store: Store, workers: int | None
) -> pl.DataFrame:
    """Each candidate's gain in dev LAS over the rounds that it ran. A round has a new seed and more passes."""
    target, running = target.with_train(target.train.sample(0, words=_TARGET_WORDS)), list(candidates)
    full, rounds = settings_for(config, target.train.size, 1).passes, max((len(running) - 1).bit_length(), 1)
    scores: dict[Corpus | None, list[Scores]] = {corpus: [] for corpus in (None, *running)}
    rows: dict[Corpus, dict[str, Any]] = {}
    for number in range(1, rounds + 1):
        share = _FIRST_SHARE_OF_PASSES ** ((rounds - number) / max(rounds - 1, 1))
        short = replace(config, seed=number, passes=max(round(full * share), 2))
        mixed = {corpus: specify(target, [corpus.treebank], short) for corpus in running}
        trials = {
            corpus: Trial(spec, target.test.take([]), f"Round {number}: {corpus.metadata.name if corpus else 'alone'}")
            for corpus, spec in [*mixed.items(), (None, specify(target, [], short, as_long_as=mixed[running[0]]))]
        }
        for error in store.complete(store.pending(trials.values()), workers=workers).values():
            raise error
        for corpus, trial in trials.items():
            scores[corpus] += [outcome.dev] if (outcome := store.get(trial.key)) else []
        for corpus in running:
            found = gain(scores[None], scores[corpus], "LAS")
            rows[corpus] = {
                "treebank": corpus.metadata.name,
                "rounds": number,
                "measured_gain": found.value,
                "measured_low": found.low,
                "measured_high": found.high,
            }
        running = sorted(running, key=lambda corpus: -rows[corpus]["measured_gain"])[: (len(running) + 1) // 2]
    return pl.DataFrame(list(rows.values())).sort("rounds", "measured_gain", descending=True)


def verify(
    library: Library,
    source: Source,
    candidates: Sequence[Source],
    config: TrainingConfig,
    licence: str | None,
    workers: int | None,
) -> pl.DataFrame:
    """Only dev is used: no model here is scored on the target's test data."""
    target = Target.of(source, load_splits(library, source, for_scoring=True))
    target.require_trainable(needs_trees=True)
    target.dev.require_trees()
    corpora = AuxiliaryReader(library, _AUXILIARY_WORDS).gather(target, candidates)
    announce_removed([target.corpus, *corpora])
    return _rounds(target, corpora, with_chosen_encoder(config, target, licence), Store(library.workspace), workers)
