"""From a study's design to its trials."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product
from pathlib import Path

import polars as pl

from typocombine import progress
from typocombine.combine.corpora import cleared, read_auxiliary
from typocombine.combine.mixing import Mix, strategy_for
from typocombine.combine.overlap import HeldOut
from typocombine.combine.transfer import nearest_by_tags, transfer_mix
from typocombine.errors import InputError
from typocombine.experiments.design import MOST_RUNS, Design
from typocombine.experiments.trial import Trial
from typocombine.parsing.protocol import Lesson, Recipe
from typocombine.typology.names import expand
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import Splits, folds, load_splits
from typocombine.ud.tagsets import lexicon_of, read_lexicon
from typocombine.ud.treebank import Treebank

log = logging.getLogger(__name__)
BASELINE, EVERYTHING = "none", "everything"
ROUTES = ("delexicalised", "relexicalised")
OTHER_SENTENCES = "other-sentences"
_EQUAL_WORDS = 10_000
_POOL_WORDS = 100_000  # that small budgets are drawn from, so that large treebanks need not stay in memory
_SAMPLE_SEED = 0


@dataclass(frozen=True)
class Cell:
    """A trial's place in the grid."""

    target: str
    size: str
    parser: str
    fold: int
    seed: int
    auxiliary: str = BASELINE
    kind: str = "baseline"
    """Or `single`, `set`, `everything`, `zero-trees`."""
    strategy: str = ""
    budget: str = ""


@dataclass(frozen=True, eq=False)
class Grid:
    trials: dict[Cell, Trial]
    sources: dict[str, Source]
    training_data: dict[tuple[str, str], Treebank]
    """What each target is profiled from, at each size."""


def _choices(library: Library, design: Design) -> list[list[Source]]:
    """A name gives single auxiliaries, however many it stands for. A list gives one set."""
    choices = []
    for entry in design.auxiliaries:
        sources, named = expand(library, [entry] if isinstance(entry, str) else entry, for_profiles=False)
        sources = [
            source for source, by_name in zip(sources, named, strict=True) if by_name or source.metadata.has_text
        ]
        choices += [[source] for source in sources] if isinstance(entry, str) else [sources]
    return choices


def _cut(treebank: Treebank, size: int | str, unit: str) -> Treebank:
    return treebank if isinstance(size, str) else treebank.sample(_SAMPLE_SEED, **{unit: size})


def _lexicon(design: Design, splits: Splits, train: Treebank) -> pl.DataFrame | None:
    if design.lexicon != OTHER_SENTENCES:
        return read_lexicon(Path(design.lexicon)) if design.lexicon else None
    # Not the training sentences themselves: a tagger would learn to trust the lexicon blindly.
    if not len(others := HeldOut(train).remove_from(splits.train)):
        raise InputError(f'lexicon = "{OTHER_SENTENCES}" needs target_sizes that leave some sentences over')
    return lexicon_of(others.words.select("form", tag="upos"))


class _Planner:
    def __init__(self, library: Library, design: Design) -> None:
        self.library, self.design, self.choices = library, design, _choices(library, design)
        whole = "all" in design.auxiliary_words or any(
            isinstance(n, int) and n > _EQUAL_WORDS for n in design.auxiliary_words
        )
        self.read = cache(lambda source: read_auxiliary(library, source, None if whole else _POOL_WORDS))
        self.grid = Grid({}, {source.name: source for choice in self.choices for source in choice}, {})

    def add_target(self, target: Source) -> None:
        design, whole = self.design, load_splits(self.library, target, for_scoring=True)
        self.grid.sources[target.name] = target

        def usable(source: Source) -> bool:
            return source.identity != target.identity and (
                design.same_language or not source.metadata.same_language(target.metadata)
            )

        choices = [names for choice in self.choices if (names := [s.name for s in choice if usable(s)])]
        for fold, splits in enumerate(folds(whole, design.folds) if design.folds else [whole], 1):
            for part in (splits.train, splits.dev, splits.test):
                part.require_text().require_tags()
                if not design.tagger_only:
                    part.require_trees()
            held_out = HeldOut(splits.held_out)
            names = list(dict.fromkeys(name for choice in choices for name in choice))
            found = [cleared(self.grid.sources[n].metadata, self.read(self.grid.sources[n]), held_out) for n in names]
            own = cleared(target.metadata, splits.train, held_out)
            if removed := sum(corpus.removed for corpus in (own, *found)):
                log.info("%s: removed %d copies or translations of its dev and test sentences", target.name, removed)
            auxiliaries = {corpus.metadata.name: corpus.treebank for corpus in found}
            for cell, trial in self._trials(
                target.name, fold, replace(splits, train=own.treebank), choices, auxiliaries
            ):
                self.grid.trials[cell] = trial

    def _trials(
        self, target: str, fold: int, splits: Splits, choices: list[list[str]], auxiliaries: dict[str, Treebank]
    ) -> Iterator[tuple[Cell, Trial]]:
        design = self.design
        mixes = [("+".join(names), "single" if len(names) == 1 else "set", names) for names in choices]
        if design.merge_everything and sum(len(names) == 1 for names in choices) > 2:
            mixes.append((EVERYTHING, EVERYTHING, list(auxiliaries)))
        equal = min([_EQUAL_WORDS, *(treebank.size for treebank in auxiliaries.values())])
        budgeted = cache(lambda name, budget: _cut(auxiliaries[name], equal if budget == "equal" else budget, "words"))

        def trial(cell: Cell, mix: Mix, reads: str = "words", lexicon: pl.DataFrame | None = None) -> Trial:
            encoder = design.encoder if cell.parser == "stanza" else None
            recipe = Recipe(cell.parser, design.effort, cell.seed, design.passes, encoder, reads)
            label = f"{target} ({cell.size}) + {cell.auxiliary}, seed {cell.seed}".replace("UD_", "")
            return Trial(Lesson(mix, recipe, splits.dev, lexicon, draws_curve=False, label=label), splits.test)

        for size in design.target_sizes:
            train = _cut(splits.train, size, design.size_unit)
            self.grid.training_data.setdefault((target, str(size)), train)
            lexicon = _lexicon(design, splits, train)
            train = train.without("head", "deprel") if design.tagger_only else train
            for parser, seed in product(design.parsers, design.seeds):
                alone = Cell(target, str(size), parser, fold, seed)
                yield alone, trial(alone, Mix(train), lexicon=lexicon)
                for (name, kind, names), strategy, budget in product(mixes, design.strategies, design.auxiliary_words):
                    cell = replace(alone, auxiliary=name, kind=kind, strategy=strategy, budget=str(budget))
                    mix = Mix(
                        train,
                        tuple(budgeted(member, budget) for member in names),
                        strategy_for(strategy, design.effort),
                    )
                    yield cell, trial(cell, mix, lexicon=lexicon)

        if design.zero_trees:
            tagged = splits.train.without("head", "deprel", "deps")
            sources = transfer_mix([auxiliaries[name] for name in nearest_by_tags(tagged, auxiliaries)])
            for seed, route in product(design.seeds, ROUTES):
                cell = Cell(target, "0", "compact", fold, seed, route, "zero-trees")
                yield (
                    cell,
                    replace(trial(cell, sources, "tags"), self_training=tagged if route == ROUTES[1] else None),
                )


def plan(library: Library, design: Design) -> Grid:
    """Every name is resolved before any file is read, and every file is read before anything trains."""
    targets, _ = expand(library, design.targets, for_profiles=False)
    planner = _Planner(library, design)
    if design.zero_trees and not planner.choices:
        raise InputError("zero_trees needs auxiliaries to transfer from")
    mixes = 1 + len(planner.choices) * len(design.strategies) * len(design.auxiliary_words)
    runs = (
        len(targets) * len(design.target_sizes) * len(design.parsers) * len(design.seeds) * (design.folds or 1) * mixes
    )
    if runs > MOST_RUNS:
        raise InputError(f"the study has {runs:,} runs; the limit is {MOST_RUNS:,}")
    for target in progress.track(targets, "Reading the study's treebanks", len(targets)):
        planner.add_target(target)
    return planner.grid
