"""Racing candidates with short real trainings, dropping the worse half after each round."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from typocombine.combine.corpora import Corpus
from typocombine.combine.mixing import Mix
from typocombine.evaluation.intervals import gain
from typocombine.evaluation.scores import Scores
from typocombine.experiments.store import Store
from typocombine.experiments.trial import Trial
from typocombine.parsing.compact.settings import settings_for
from typocombine.parsing.protocol import Lesson, Recipe
from typocombine.ud.treebank import Treebank

_TARGET_WORDS = 30_000
_AUXILIARY_WORDS = 50_000
_FIRST_SHARE_OF_PASSES = 0.4


def race(corpora: Sequence[Corpus], dev: Treebank, store: Store, workers: int | None) -> pl.DataFrame:
    """Each candidate's gain in dev LAS over the rounds that it ran. A round has a new seed and more passes."""
    target = corpora[0].treebank.sample(0, words=_TARGET_WORDS)
    running = {i.metadata.name: i.treebank.sample(0, words=_AUXILIARY_WORDS) for i in corpora[1:]}
    full, rounds = settings_for(Recipe(effort="quick"), target.size).passes, max((len(running) - 1).bit_length(), 1)
    scores: dict[str | None, list[Scores]] = {name: [] for name in (None, *running)}
    rows: dict[str, dict[str, Any]] = {}
    for number in range(1, rounds + 1):
        share = _FIRST_SHARE_OF_PASSES ** ((rounds - number) / max(rounds - 1, 1))
        recipe = Recipe(effort="quick", seed=number, passes=max(round(full * share), 2))
        mixes = {name: Mix(target, (auxiliary,)) for name, auxiliary in running.items()} | {None: Mix(target)}
        # Dev stands in for test as well: a race never sees the test data.
        trials = {
            name: Trial(
                Lesson(mix, recipe, dev, draws_curve=False, label=f"Round {number}: {name or 'alone'}"), dev.take([0])
            )
            for name, mix in mixes.items()
        }
        for error in store.complete(store.pending(trials.values()), workers=workers).values():
            raise error
        for name, trial in trials.items():
            scores[name] += [outcome.dev] if (outcome := store.get(trial.key)) else []
        for name in running:
            found = gain(scores[None], scores[name], "LAS")
            rows[name] = {
                "treebank": name,
                "rounds": number,
                "measured_gain": found.value,
                "measured_low": found.low,
                "measured_high": found.high,
            }
        standing = sorted(running, key=lambda name: -rows[name]["measured_gain"])
        running = {name: running[name] for name in standing[: (len(running) + 1) // 2]}
    return pl.DataFrame(list(rows.values())).sort("rounds", "measured_gain", descending=True)
