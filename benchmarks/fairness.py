"""Whether the verdict can be trusted: a placebo, and how often help is found where there is none or some."""

from itertools import combinations
from pathlib import Path
from statistics import mean

from systems import LANGUAGES, TARGETS, Bench, mean_of
from timing import heading, row

from typocombine.evaluation.intervals import gain
from typocombine.experiments.findings import judgement
from typocombine.experiments.run import SEEDS
from typocombine.experiments.trial import Outcome

_REPEATS = range(1, 7)
_SENTENCES, _MORE_SENTENCES = 100, 135


def placebo(treebanks: Path, scratch: Path) -> None:
    """The auxiliary is a copy of the target's training data, which has nothing to teach."""
    bench = Bench(treebanks, scratch)
    heading("Gain of a placebo at `quick`, in test LAS", *LANGUAGES, "Mean")
    for sentences in (_SENTENCES, None):
        gains = []
        for target in (bench.target(name, sentences) for name in TARGETS):
            specs = bench.specified(target, [target.train], effort="quick")
            alone, mixed = (bench.outcomes(target, found) for found in (bench.baselines(target, specs), specs))
            gains.append(mean_of(mixed) - mean_of(alone))
        row(f"{sentences or 'All'} sentences", *(f"{value:+.2f}" for value in (*gains, mean(gains))))


def _called_help(before: list[Outcome], after: list[Outcome], seeds: int) -> tuple[int, int]:
    """Over every way to give the two systems different seeds: how often the verdict is help, and of how many."""
    sets, found = list(combinations(range(len(before)), seeds)), []
    for ours, theirs in ((a, b) for a in sets for b in sets if not set(a) & set(b)):
        test, dev = (
            gain([getattr(before[n], split) for n in ours], [getattr(after[n], split) for n in theirs], "LAS")
            for split in ("test", "dev")
        )
        found.append(judgement(test, dev.value) == "help")
    return sum(found), len(found)


def verdicts(treebanks: Path, scratch: Path) -> None:
    """A gain of nothing is the same training with other seeds. A real one comes from a third more sentences."""
    bench = Bench(treebanks, scratch)
    heading("Target", "True gain in LAS", "Called help: one seed", f"{SEEDS} seeds, the default")
    for name in TARGETS[:1]:
        fewer, more = (
            bench.outcomes(target, bench.baselines(target, bench.specified(target, [target.train], seeds=_REPEATS)))
            for target in (bench.target(name, _SENTENCES), bench.target(name, _MORE_SENTENCES))
        )
        for pairs in ([(fewer, fewer), (more, more)], [(fewer, more)]):
            rates = [zip(*(_called_help(*pair, seeds) for pair in pairs), strict=True) for seeds in (1, SEEDS)]
            true_gain = mean_of(pairs[0][1]) - mean_of(pairs[0][0])
            row(name, f"{true_gain:+.2f}", *("{} of {}".format(*map(sum, rate)) for rate in rates))
