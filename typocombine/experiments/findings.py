"""What the systems of a run scored, which of them is kept, and the verdict."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.evaluation.intervals import Estimate, gain, gain_by_length, mean_score
from typocombine.evaluation.scores import HEADLINE, Scores
from typocombine.experiments.trial import Outcome
from typocombine.ud.treebank import Treebank, concat

BASELINE, PRETRAINED, COMBINED = "baseline", "pretrained", "combined"
_RAW_METRICS = ("Words", "Sentences", *HEADLINE)


def pooled(folds: Sequence[Outcome], order: Array) -> Outcome:
    """One seed's folds as one outcome, with the test sentences in `order`. The curve is the first fold's."""

    def joined(parts: Sequence[Scores]) -> Scores:
        return Scores(np.concatenate([scores.counts for scores in parts])[order])

    raw = [fold.from_raw_text for fold in folds if fold.from_raw_text]
    return replace(
        folds[0],
        dev=Scores(np.sum([fold.dev.counts for fold in folds], axis=0)),
        test=joined([fold.test for fold in folds]),
        seconds=sum(fold.seconds for fold in folds),
        predictions=concat([fold.predictions for fold in folds if fold.predictions]).take(order),
        from_raw_text=joined(raw) if len(raw) == len(folds) else None,
    )


def judgement(test: Estimate, dev: float | None) -> str:
    """`help`, `harm`, `nothing`, or `unclear` where dev contradicts a gain on test."""
    if test.low > 0:
        return "help" if dev is None or dev > 0 else "unclear"
    return "harm" if test.high < 0 else "nothing"


@dataclass(frozen=True, eq=False)
class Findings:
    outcomes: dict[str, list[Outcome]]
    """Of each system, seed by seed. Each system adds one thing to the one before it."""
    gold: Treebank
    """The sentences that were judged on."""
    folds: int
    updates: int

    def _scores(self, system: str, split: str = "test") -> list[Scores]:
        return [getattr(outcome, split) for outcome in self.outcomes[system]]

    def _gain(self, before: str, after: str, metric: str = "LAS", split: str = "test") -> Estimate:
        return gain(self._scores(before, split), self._scores(after, split), metric, self.folds)

    @property
    def seeds(self) -> list[int]:
        return [outcome.signature["recipe"]["seed"] for outcome in self.outcomes[BASELINE]]

    @property
    def has_dev(self) -> bool:
        return bool(len(self.outcomes[BASELINE][0].dev.counts))

    @property
    def without_auxiliaries(self) -> str:
        """The system that differs from the combined one in the auxiliaries alone."""
        return list(self.outcomes)[-2]

    @property
    def steps(self) -> dict[str, tuple[str, str]]:
        """The systems between which each gain is measured. `gain` is that of all steps together."""
        pretraining = {"pretraining_gain": (BASELINE, PRETRAINED)} if PRETRAINED in self.outcomes else {}
        return pretraining | {"auxiliary_gain": (self.without_auxiliaries, COMBINED), "gain": (BASELINE, COMBINED)}

    @cached_property
    def winner(self) -> str:
        """The best on dev or, with no dev data, in cross-validation. A tie goes to the simpler system."""
        split = "dev" if self.has_dev else "test"
        return max(self.outcomes, key=lambda system: sum(scores["LAS"] for scores in self._scores(system, split)))

    @cached_property
    def table(self) -> pl.DataFrame:
        """Test scores: means over the seeds, with their spread between seeds and their 95% intervals."""

        def columns(name: str, found: Estimate) -> dict[str, Any]:
            return {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}

        rows = []
        for metric in HEADLINE:
            row: dict[str, Any] = {"metric": metric}
            for system in self.outcomes:
                seeds = self._scores(system)
                row |= columns(system, mean_score(seeds, metric, self.folds))
                row[f"{system}_sd"] = float(np.std([s[metric] for s in seeds], ddof=1)) if len(seeds) > 1 else None
            for name, systems in self.steps.items():
                row |= columns(name, self._gain(*systems, metric))
            rows.append(row)
        return pl.DataFrame(rows)

    @cached_property
    def by_step(self) -> pl.DataFrame:
        """A row for each system, with what it adds in LAS to the row above."""
        added = {after: self._gain(before, after) for name, (before, after) in self.steps.items() if name != "gain"}
        return pl.DataFrame(
            {"system": system, **dict(self.table.select("metric", system).iter_rows())}
            | {"LAS_sd": self.table.filter(metric="LAS")[f"{system}_sd"].item()}
            | ({"gain_in_LAS": step.value, "low": step.low, "high": step.high} if (step := added.get(system)) else {})
            for system in self.outcomes
        )

    @cached_property
    def from_raw_text(self) -> pl.DataFrame:
        return pl.DataFrame(
            {"system": system, **{metric: float(np.mean([s[metric] for s in seeds])) for metric in _RAW_METRICS}}
            for system in self.outcomes
            if all(seeds := self._scores(system, "from_raw_text"))
        )

    @cached_property
    def by_length(self) -> pl.DataFrame:
        return gain_by_length(self._scores(BASELINE), self._scores(COMBINED), "LAS", self.folds)

    @property
    def judged_on(self) -> str:
        kind = f"sentences by {self.folds}-fold cross-validation" if self.folds > 1 else "test sentences"
        return f"{len(self.gold):,} {kind} ({self.gold.size:,} words)"

    @property
    def basis(self) -> str:
        return f"Judged on {self.judged_on}, with {'one seed' if len(self.seeds) == 1 else f'{len(self.seeds)} seeds'}"

    def _judged(self, step: str) -> tuple[str, str]:
        """A step's judgement, and its figures in words."""
        test = self._gain(*self.steps[step])
        dev = self._gain(*self.steps[step], split="dev").value if self.has_dev else None
        figures = f"{test.value:+.2f} LAS (95% interval {test.low:+.2f} to {test.high:+.2f})"
        return judgement(test, dev), figures + ("" if dev is None else f", {dev:+.2f} on dev")

    @property
    def verdict(self) -> str:
        found, figures = self._judged("auxiliary_gain")
        further = " further" * (PRETRAINED in self.outcomes)
        sentences = [
            {
                "help": f"The auxiliaries help: this set adds {figures}.",
                "unclear": f"It is unclear whether this set of auxiliaries helps, as dev and test disagree: {figures}.",
                "harm": f"This set of auxiliaries does harm: {figures}.",
                "nothing": f"This set of auxiliaries adds nothing{further} beyond noise: {figures}.",
            }[found]
        ]
        if PRETRAINED in self.outcomes:
            found, figures = self._judged("pretraining_gain")
            is_model = self.outcomes[PRETRAINED][0].signature["start"]["name"] == "model"
            start = "Starting from the given model" if is_model else "Pretraining on other UD treebanks"
            sentences.append(
                f"{start} gives {figures}{'' if found in ('help', 'harm') else ', which is within noise'}."
            )
        basis, trained = "on dev" if self.has_dev else "there", ", trained on all sentences" * (self.folds > 1)
        return " ".join([*sentences, f"{self.basis}. The saved model is {self.winner}, the best {basis}{trained}."])

    def as_dict(self) -> dict[str, Any]:
        def described(outcome: Outcome) -> dict[str, Any]:
            return {
                "dev": outcome.dev.as_dict() if self.has_dev else None,
                "test": outcome.test.as_dict(),
                "from_raw_text": outcome.from_raw_text and outcome.from_raw_text.as_dict(),
                "seconds": outcome.seconds,
                "curve": [asdict(point) for point in outcome.curve],
                "signature": outcome.signature,
            }

        return {
            "verdict": self.verdict,
            "judged_on": {"sentences": len(self.gold), "words": self.gold.size, "folds": self.folds},
            "saved": {"system": self.winner, "seed": self.seeds[0]},
            "scores": self.table.to_dicts(),
            "from_raw_text": self.from_raw_text.to_dicts(),
            "dev_gain": asdict(self._gain(BASELINE, COMBINED, split="dev")) if self.has_dev else None,
            "gain_by_length": self.by_length.to_dicts(),
            "runs": {system: [described(outcome) for outcome in seeds] for system, seeds in self.outcomes.items()},
        }
