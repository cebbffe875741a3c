"""The main job: train with and without other treebanks, each system for as many updates as the others."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.combine.corpora import Corpus, Target, announce_removed, summary
from typocombine.errors import InputError, TypocombineError
from typocombine.experiments.findings import BASELINE, COMBINED, PRETRAINED, Findings, pooled
from typocombine.experiments.trial import Outcome, Trial, perform
from typocombine.parsing.config import RANDOM, TrainingConfig
from typocombine.parsing.pipeline import encode_ahead
from typocombine.parsing.specification import Specification, announce, specify
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import Splits, read_splits, with_held_out
from typocombine.workers import cores, on_cores

SEEDS = 2
"""With these, a gain of 2 LAS is mostly found. Cross-validation trains several times for one seed, and needs one."""
CROSS_VALIDATED_WORDS = 10_000
"""A tenth of a smaller target is too few sentences to judge on."""
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Fold:
    """A target with its held-out sentences, and the auxiliaries that were chosen and cleared without them."""

    target: Target
    auxiliaries: Sequence[Corpus]
    shares: Sequence[float] = ()


def _fold_of(sentences: int) -> Array:
    return np.random.default_rng(0).permutation(sentences) % _FOLDS


def splits_to_judge(library: Library, source: Source) -> tuple[Splits, list[Splits]]:
    """What the saved model is trained on and, for a small target with no test file of its own, the folds."""
    splits = read_splits(library, source)
    if len(splits.test) or splits.train.size >= CROSS_VALIDATED_WORDS:
        splits = with_held_out(splits)
    for part in filter(len, (splits.train, splits.dev, splits.test)):
        part.require_text().require_trees().require_tags()
    if len(splits.test):
        return splits, []
    if len(splits.train) < 2:
        raise InputError(
            f"{source.name} has too few sentences ({len(splits.train)}) to train on some and judge on others"
        )
    return splits, cross_validation_splits(splits)


def cross_validation_splits(whole: Splits) -> list[Splits]:
    """Each training sentence is a test sentence once."""
    fold_of = _fold_of(len(whole.train))
    return [
        Splits(whole.train.filter(fold_of != fold), whole.dev, whole.train.filter(fold_of == fold))
        for fold in np.unique(fold_of)
    ]


def data_table(final: Fold, folds: Sequence[Fold]) -> pl.DataFrame:
    """The saved model's treebanks, each with the sentences that were removed from it, over all folds if any."""
    removed = Counter[str]()
    for fold in folds or [final]:
        removed.update({corpus.metadata.name: corpus.removed for corpus in (fold.target.corpus, *fold.auxiliaries)})
    corpora = [replace(c, removed=removed[c.metadata.name]) for c in (final.target.corpus, *final.auxiliaries)]
    announce_removed(corpora)
    return summary(corpora)


def _systems(fold: Fold, config: TrainingConfig, lexicon: pl.DataFrame | None) -> dict[str, Specification]:
    """Each adds one thing to the one before."""
    parts = [corpus.treebank for corpus in fold.auxiliaries]
    combined = specify(fold.target, parts, config, shares=fold.shares, lexicon=lexicon)
    starts = {BASELINE: RANDOM} | ({PRETRAINED: config.init} if combined.start else {})
    alone = {
        system: specify(fold.target, [], replace(config, init=init), as_long_as=combined, lexicon=lexicon)
        for system, init in starts.items()
    }
    return alone | {COMBINED: combined}


def _performed(trials: Sequence[Trial], workers: int | None) -> dict[Trial, Outcome]:
    outcomes = {}
    for trial, result in on_cores(perform, trials, min(workers or cores(), len(trials))):
        if isinstance(result, TypocombineError):
            raise result
        outcomes[trial] = result
    return outcomes


def compare_systems(
    final: Fold,
    folds: Sequence[Fold],
    config: TrainingConfig,
    seeds: int | None,
    lexicon: pl.DataFrame | None,
    models: Path,
    workers: int | None,
) -> Findings:
    """Judge on `folds` if there are any, and else on the test data of `final`.

    `models` gets a folder named after the winning system, with the model that its first seed learns from `final`.
    """
    judged, numbers = folds or [final], range(1, (seeds or (1 if folds else SEEDS)) + 1)
    trials = {
        (system, seed, number): Trial(
            spec,
            fold.target.test,
            f"Training {system}, seed {seed}" + f", fold {number}" * bool(folds),
            detailed=True,
            keep_in=models / system if seed == 1 and not folds else None,
        )
        for number, fold in enumerate(judged, 1)
        for seed in numbers
        for system, spec in _systems(fold, replace(config, seed=seed), lexicon).items()
    }
    announce([trial.specification for trial in trials.values()], workers or cores())
    encode_ahead((trial.specification for trial in trials.values()), workers)
    done = _performed(list(trials.values()), workers)
    gold = final.target.train if folds else final.target.test
    # Where each sentence of `gold` stands among the folds' test sentences, laid end to end.
    order = np.argsort(np.argsort(_fold_of(len(gold)), kind="stable")) if folds else np.arange(len(gold))
    outcomes = {
        system: [pooled([done[trials[system, seed, n + 1]] for n in range(len(judged))], order) for seed in numbers]
        for system in dict.fromkeys(system for system, _, _ in trials)
    }
    findings = Findings(outcomes, gold, len(judged), next(iter(trials.values())).specification.settings.updates)
    if folds:
        spec = _systems(final, config, lexicon)[findings.winner]
        _performed([Trial(spec, final.target.test, "Training on all sentences", True, models / findings.winner)], 1)
    return findings
