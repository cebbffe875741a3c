"""Trainings for the benchmarks, through the product's own pipeline and its store, so that a rerun resumes."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import mean

from timing import spread

import typocombine as tc
from typocombine.combine.corpora import AuxiliaryReader, Target
from typocombine.combine.mixing import STRATEGIES
from typocombine.combine.ranking import Purpose, rank
from typocombine.evaluation.intervals import gain
from typocombine.experiments.store import Store
from typocombine.experiments.trial import Outcome, Trial
from typocombine.parsing.config import TrainingConfig
from typocombine.parsing.specification import Specification, specify
from typocombine.ud.splits import load_splits
from typocombine.ud.treebank import Treebank

TARGETS = ("Maltese-MUDT", "Hungarian-Szeged", "Irish-IDT", "Lithuanian-ALKSNIS", "Afrikaans-AfriBooms")
LANGUAGES = [name.partition("-")[0] for name in TARGETS]
SEEDS = (1, 2, 3)
Auxiliaries = tuple[list[Treebank], list[float]]
"""With their shares."""


class Bench:
    def __init__(self, treebanks: Path, scratch: Path) -> None:
        self.library = tc.Library(treebanks, workspace=scratch)
        self.config = TrainingConfig(feature_cache=scratch / "features")
        self._whole = cache(self._read)

    def _read(self, name: str) -> Target:
        source = self.library.resolve(name)
        return Target.of(source, load_splits(self.library, source, for_scoring=True))

    def target(self, name: str, sentences: int | None = None) -> Target:
        """Samples of different sizes are nested, and keep the whole of dev and test."""
        whole = self._whole(name)
        return whole.with_train(whole.train.sample(0, sentences=sentences))

    def recommended(self, target: Target, *, has_encoder: bool = False, size: int | None = None) -> Auxiliaries:
        """The proposed set, for the training data that the target has here."""
        purpose = Purpose(has_encoder=has_encoder)
        proposal = rank(self.library, target.source, training_data=target.train, purpose=purpose).proposal(size)
        reader = AuxiliaryReader(self.library, STRATEGIES["balanced"].most_words)
        return [corpus.treebank for corpus in reader.gather(target, proposal.sources)], proposal.shares

    def specified(
        self,
        target: Target,
        auxiliaries: Sequence[Treebank] = (),
        shares: Sequence[float] = (),
        seeds: Sequence[int] = SEEDS,
        **options: object,
    ) -> list[Specification]:
        return [
            specify(target, auxiliaries, replace(self.config, seed=seed, **options), shares=shares) for seed in seeds
        ]

    def baselines(self, target: Target, specs: Sequence[Specification], **options: object) -> list[Specification]:
        return [specify(target, [], replace(spec.config, **options), as_long_as=spec) for spec in specs]

    def outcomes(self, target: Target, specs: Sequence[Specification]) -> list[Outcome]:
        store, trials = Store(self.library.workspace), [Trial(spec, target.test, "Training") for spec in specs]
        for error in store.complete(store.pending(trials)).values():
            raise error
        return [store.get(trial.key) for trial in trials]


def score_of(outcomes: Sequence[Outcome], metric: str = "LAS", split: str = "test") -> str:
    return spread([getattr(outcome, split)[metric] for outcome in outcomes])


def mean_of(outcomes: Sequence[Outcome], split: str = "test") -> float:
    return mean(getattr(outcome, split)["LAS"] for outcome in outcomes)


def gain_of(before: Sequence[Outcome], after: Sequence[Outcome]) -> str:
    found = gain([outcome.test for outcome in before], [outcome.test for outcome in after], "LAS")
    return f"{found.value:+.2f} ({found.low:+.2f} to {found.high:+.2f})"
