"""What each choice in the mixing and in the settings is worth, on the dev files of the five targets."""

from collections.abc import Callable
from dataclasses import asdict, replace
from pathlib import Path
from statistics import mean

from systems import LANGUAGES, SEEDS, TARGETS, Bench, mean_of
from timing import heading, row

from typocombine.combine.corpora import Target
from typocombine.combine.mixing import SPARING, STRATEGIES, Strategy
from typocombine.parsing.compact.settings import Dropout
from typocombine.parsing.specification import Specification, specify

MIXES = {
    "The defaults": (8, SPARING),
    "One auxiliary": (1, SPARING),
    "Three auxiliaries": (3, SPARING),
    "The proportions of `standard`": (8, STRATEGIES["balanced"]),
    "No source embedding": (8, replace(SPARING, marks_sources=False)),
    "No target-only stage": (8, replace(SPARING, final_share=0)),
}
"""All train for equally long."""
SETTINGS = ("dropout", "word_dropout", "adam_rate", "matrix_rate", "embedding_rate", "matrix_decay", "tree_weight")
_STEP = 1.5


def _row(bench: Bench, name: str, variant: Callable[[Target], Specification]) -> None:
    scores = [mean_of(bench.outcomes(target, [variant(target)]), "dev") for target in map(bench.target, TARGETS)]
    row(name, *scores, mean(scores))


def mixing(treebanks: Path, scratch: Path) -> None:
    bench = Bench(treebanks, scratch)
    config = replace(bench.config, effort="quick")

    def mixed_by(target: Target, count: int, strategy: Strategy) -> Specification:
        spec = specify(target, bench.recommended(target, size=count)[0], config)
        return replace(spec, mix=replace(spec.mix, strategy=strategy))

    heading("Dev LAS at `quick`", *LANGUAGES, "Mean")
    _row(bench, "Alone", lambda target: specify(target, [], config, as_long_as=specify(target, [target.train], config)))
    for name, (count, mixed) in MIXES.items():
        _row(bench, name, lambda t, n=count, s=mixed: mixed_by(t, n, s))


def settings(treebanks: Path, scratch: Path) -> None:
    bench = Bench(treebanks, scratch)

    def scaled(target: Target, name: str, factor: float) -> Specification:
        (spec,) = bench.specified(target, seeds=[1], effort="quick")
        value = getattr(spec.settings, name)
        value = Dropout(*(factor * rate for rate in asdict(value).values())) if name == "dropout" else factor * value
        return replace(spec, settings=replace(spec.settings, **{name: value}))

    heading("Dev LAS at `quick`", *LANGUAGES, "Mean")
    for seed in SEEDS:
        _row(bench, f"The defaults, seed {seed}", lambda t, s=seed: bench.specified(t, seeds=[s], effort="quick")[0])
    for name in SETTINGS:
        for way, factor in (("lower", 1 / _STEP), ("higher", _STEP)):
            _row(bench, f"{name}, {way}", lambda target, n=name, f=factor: scaled(target, n, f))
