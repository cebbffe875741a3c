"""The main job: train with and without auxiliaries, and say whether they helped."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from typocombine.combine.corpora import Corpus
from typocombine.combine.mixing import Mix, Strategy
from typocombine.errors import TypocombineError
from typocombine.evaluation.intervals import Estimate, gain, gain_by_length, mean_score
from typocombine.evaluation.scores import HEADLINE, Scores
from typocombine.experiments.pool import cores, on_cores
from typocombine.experiments.trial import Outcome, Trial, perform
from typocombine.parsing.backends import announce
from typocombine.parsing.protocol import Lesson, Recipe
from typocombine.ud.splits import Splits

SYSTEMS = ("baseline", "combined")


@dataclass(frozen=True, eq=False)
class Experiment:
    """The outcomes of each system, seed by seed."""

    corpora: Sequence[Corpus]
    splits: Splits
    outcomes: dict[str, list[Outcome]]

    def _scores(self, split: str) -> list[list[Scores]]:
        return [[getattr(outcome, split) for outcome in self.outcomes[system]] for system in SYSTEMS]

    @property
    def seeds(self) -> list[int]:
        return [outcome.signature["recipe"]["seed"] for outcome in self.outcomes["baseline"]]

    @cached_property
    def dev_gain(self) -> Estimate:
        baseline, combined = self._scores("dev")
        return gain(baseline, combined, "LAS")

    @property
    def winner(self) -> str:
        """Chosen on dev."""
        return "combined" if self.dev_gain.value > 0 else "baseline"

    @cached_property
    def table(self) -> pl.DataFrame:
        """Test scores: means over the seeds, with their spread between seeds and their 95% intervals."""
        (baseline, combined), rows = self._scores("test"), []
        for metric in HEADLINE:
            row: dict[str, Any] = {"metric": metric}
            for system, seeds in zip(SYSTEMS, (baseline, combined), strict=True):
                mean, spread = mean_score(seeds, metric), [scores[metric] for scores in seeds]
                row |= {system: mean.value, f"{system}_low": mean.low, f"{system}_high": mean.high}
                row[f"{system}_sd"] = float(np.std(spread, ddof=1)) if len(seeds) > 1 else None
            found = gain(baseline, combined, metric)
            rows.append(row | {"gain": found.value, "gain_low": found.low, "gain_high": found.high})
        return pl.DataFrame(rows)

    @cached_property
    def by_length(self) -> pl.DataFrame:
        baseline, combined = self._scores("test")
        return gain_by_length(baseline, combined, "LAS")

    @property
    def verdict(self) -> str:
        row = self.table.row(HEADLINE.index("LAS"), named=True)
        test, dev = Estimate(row["gain"], row["gain_low"], row["gain_high"]), self.dev_gain
        figures = (
            f"{test.value:+.2f} LAS on test (95% interval {test.low:+.2f} to {test.high:+.2f}), {dev.value:+.2f} on dev"
        )
        if test.low > 0 and dev.value > 0:
            finding = f"The auxiliaries help: {figures}."
        elif test.low > 0:
            finding = f"It is unclear whether the auxiliaries help, since dev and test disagree: {figures}."
        elif test.high < 0:
            finding = f"No auxiliary helps here; together they do harm: {figures}."
        else:
            finding = f"No auxiliary helps beyond noise: {figures}."
        kept = "with the auxiliaries" if self.winner == "combined" else "without them"
        return f"{finding} The saved model is the one {kept}, which did at least as well on dev."

    def as_dict(self) -> dict[str, Any]:
        def described(outcome: Outcome) -> dict[str, Any]:
            scores = {"dev": outcome.dev.as_dict(), "test": outcome.test.as_dict()}
            return {
                **scores,
                "seconds": outcome.seconds,
                "curve": [asdict(p) for p in outcome.curve],
                "signature": outcome.signature,
            }

        return {
            "verdict": self.verdict,
            "saved": {"system": self.winner, "seed": self.seeds[0]},
            "scores": self.table.to_dicts(),
            "dev_gain": asdict(self.dev_gain),
            "gain_by_length": self.by_length.to_dicts(),
            "runs": {system: [described(outcome) for outcome in self.outcomes[system]] for system in SYSTEMS},
        }


def experiment(
    corpora: Sequence[Corpus],
    splits: Splits,
    recipes: Sequence[Recipe],
    strategy: Strategy,
    lexicon: pl.DataFrame | None,
    models: Path,
    workers: int | None,
) -> Experiment:
    """The first recipe's models go to `models/baseline` and `models/combined`. It is the first, not the best."""
    target, *auxiliaries = (corpus.treebank for corpus in corpora)
    mixes = {"combined": Mix(target, tuple(auxiliaries), strategy), "baseline": Mix(target)}  # the longer first
    trials = {
        (system, recipe): Trial(
            Lesson(mix, recipe, splits.dev, lexicon, label=f"Training {system}, seed {recipe.seed}"),
            splits.test,
            keep_in=models / system if recipe == recipes[0] else None,
        )
        for system, mix in mixes.items()
        for recipe in recipes
    }
    outcomes, workers = {}, min(workers or cores(), len(trials))
    announce([trial.lesson for trial in trials.values()], workers)
    for trial, result in on_cores(perform, trials.values(), workers):
        if isinstance(result, TypocombineError):
            raise result
        outcomes[trial] = result
    by_system = {system: [outcomes[trials[system, recipe]] for recipe in recipes] for system in SYSTEMS}
    return Experiment(corpora, replace(splits, train=target), by_system)
