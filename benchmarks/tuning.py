"""What each choice in the mixing and in the settings is worth, on the dev files of the five targets."""

from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from statistics import mean
from unittest.mock import patch

from accuracy import TARGETS
from timing import heading, row
from training import SEEDS, recommended
from typocombine.experiments.pool import cores

import typocombine as tc
from typocombine.combine.corpora import gather
from typocombine.combine.mixing import STRATEGIES, Mix, Strategy
from typocombine.parsing.compact.labels import Labels
from typocombine.parsing.compact.settings import EFFORT_SETTINGS
from typocombine.parsing.model import Model
from typocombine.parsing.protocol import Lesson, Recipe
from typocombine.ud.splits import load_splits

BALANCED = STRATEGIES["balanced"]


@dataclass(frozen=True)
class Variant:
    auxiliaries: int = 8
    strategy: Strategy = BALANCED
    tied: bool = True
    seed: int = 1
    factors: dict[str, float] = field(default_factory=dict)
    """By which settings are multiplied."""


MIXES = {
    "Alone": Variant(0),
    "The defaults": Variant(),
    "One auxiliary": Variant(1),
    "Three auxiliaries": Variant(3),
    "Ratio 1": Variant(strategy=replace(BALANCED, ratio=1)),
    "Ratio 4": Variant(strategy=replace(BALANCED, ratio=4)),
    "No source embedding": Variant(strategy=replace(BALANCED, marks_sources=False)),
    "Separate output layers": Variant(tied=False),
    "No target-only stage": Variant(strategy=replace(BALANCED, final_share=0)),
    "`concatenate`, one auxiliary": Variant(1, STRATEGIES["concatenate"]),
}
SETTINGS = {
    "Dropout": ("input_dropout", "layer_dropout", "output_dropout"),
    "Word and feature dropout": ("word_dropout", "feature_dropout", "rare_count"),
    "Adam's rate": ("adam_rate",),
    "The matrices' rate": ("matrix_rate",),
    "The embeddings' rate": ("embedding_rate",),
    "Weight decay": ("matrix_decay",),
    "The tree's weight in the loss": ("tree_weight",),
}
_STEP = 1.5
_tied_parts = Labels.parts.func


def _separate_parts(labels: Labels) -> object:
    parts = _tied_parts(labels)
    parts[: len(labels.shared)] = 0
    return parts


def _dev_las(library: tc.Library, variant: Variant, target: str, names: list[str]) -> float:
    source = library.resolve(target)
    splits, chosen = load_splits(library, source, for_scoring=True), map(library.resolve, names[: variant.auxiliaries])
    own, *borrowed = (corpus.treebank for corpus in gather(library, source, splits, list(chosen)))
    recipe, tuned = Recipe(effort="quick", seed=variant.seed), EFFORT_SETTINGS["quick"]
    lesson = Lesson(Mix(own, tuple(borrowed), variant.strategy), recipe, splits.dev, draws_curve=False)
    varied = replace(tuned, **{name: getattr(tuned, name) * factor for name, factor in variant.factors.items()})
    with (
        patch.dict(EFFORT_SETTINGS, {"quick": varied}),
        nullcontext() if variant.tied else patch.object(Labels, "parts", property(_separate_parts)),
    ):
        return tc.score(splits.dev, Model.train(lesson)[0].annotate(splits.dev))["LAS"]


def _compare(variants: dict[str, Variant], treebanks: Path, scratch: Path) -> None:
    library = tc.Library(treebanks, workspace=scratch)
    sets = [recommended(target, treebanks, scratch).split(",") for target in TARGETS]
    heading("Dev LAS at `quick`", *(target.partition("-")[0] for target in TARGETS), "Mean")
    with ProcessPoolExecutor(cores(), get_context("spawn")) as pool:
        for name, variant in variants.items():
            scores = list(pool.map(partial(_dev_las, library, variant), TARGETS, sets))
            row(name, *scores, mean(scores))


def mixing(treebanks: Path, scratch: Path) -> None:
    _compare(MIXES, treebanks, scratch)


def settings(treebanks: Path, scratch: Path) -> None:
    variants = {f"The defaults, seed {seed}": Variant(0, seed=seed) for seed in SEEDS}
    for name, fields in SETTINGS.items():
        for way, factor in (("lower", 1 / _STEP), ("higher", _STEP)):
            variants[f"{name}, {way}"] = Variant(0, factors=dict.fromkeys(fields, factor))
    _compare(variants, treebanks, scratch)
