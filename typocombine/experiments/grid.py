"""From a study's design to its trials."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, product
from pathlib import Path

import polars as pl

from typocombine import progress
from typocombine.combine.corpora import AuxiliaryReader, Target
from typocombine.combine.overlap import HeldOut
from typocombine.errors import InputError, some_of
from typocombine.experiments.design import MOST_RUNS, Design
from typocombine.experiments.encoder_choice import with_chosen_encoder
from typocombine.experiments.transfer import TRANSFER_SOURCES, nearest_sources, specify_transfer
from typocombine.experiments.trial import Trial
from typocombine.parsing.backends import backend
from typocombine.parsing.config import RANDOM, TrainingConfig
from typocombine.parsing.specification import BUDGET, Specification, specify
from typocombine.typology.names import auxiliaries_for, expand, with_distinct_names
from typocombine.typology.profiler import STABLE_WORDS
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import folds, load_splits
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
    updates: int = 0
    batch_words: int = 0
    """A mix is compared with the baseline that has as many updates of this size."""


@dataclass(frozen=True, eq=False)
class Grid:
    trials: dict[Cell, Trial]
    sources: dict[str, Source]
    training_data: dict[tuple[str, str], Treebank]
    """What each target is profiled from, at each size."""


def _choices(library: Library, design: Design, target: Source) -> list[list[Source]]:
    """A name gives single auxiliaries, however many it stands for. A list gives one set."""
    choices, kin = [], []
    for entry in design.auxiliaries:
        found = auxiliaries_for(library, [entry] if isinstance(entry, str) else entry, target)
        found = [source for source in found if source.identity != target.identity]
        kin += [s for s in found if s.metadata.same_language(target.metadata) and not design.same_language]
        found = [source for source in found if source not in kin]
        choices += [[source] for source in found] if isinstance(entry, str) else [found] * bool(found)
    if kin:
        message = "%s: left out %s, of its own language; same_language = true allows them"
        log.warning(message, target.name, some_of([source.name for source in kin]))
    return list({tuple(source.identity for source in choice): choice for choice in choices}.values())


def _cut(treebank: Treebank, size: int | str, unit: str) -> Treebank:
    return treebank if isinstance(size, str) else treebank.sample(_SAMPLE_SEED, **{unit: size})


def _lexicon(design: Design, target: Target, train: Treebank) -> pl.DataFrame | None:
    if design.lexicon != OTHER_SENTENCES:
        return read_lexicon(Path(design.lexicon), target.train) if design.lexicon else None
    # Not the training sentences themselves: a tagger would learn to trust the lexicon blindly.
    if not len(others := HeldOut(train).remove_from(target.train, is_target=True)):
        raise InputError(f'lexicon = "{OTHER_SENTENCES}" needs target_sizes that leave some sentences over')
    return lexicon_of(others.words.select("form", tag="upos"))


def _equal_words(auxiliaries: Iterable[Treebank]) -> int:
    """A tiny treebank gives what it has, and does not cut the others down to its size."""
    sizes = [treebank.size for treebank in auxiliaries]
    return min([_EQUAL_WORDS, *([size for size in sizes if size >= STABLE_WORDS] or sizes)])


class _Planner:
    def __init__(self, library: Library, design: Design, device: str) -> None:
        self.library, self.design, self.grid = library, design, Grid({}, {}, {})
        budgets = design.auxiliary_words
        whole = "all" in budgets or any(isinstance(n, int) and n > _EQUAL_WORDS for n in budgets)
        self.reader = AuxiliaryReader(library, None if whole else _POOL_WORDS)
        self.config = TrainingConfig(
            effort=design.effort,
            passes=design.passes,
            init=design.init,
            encoder=design.encoder,
            device=device,
            feature_cache=library.workspace.resolve() / "features",
        )

    def add_target(self, source: Source, choices: list[list[Source]]) -> None:
        design, sources = self.design, {member.name: member for choice in choices for member in choice}
        whole = load_splits(self.library, source, for_scoring=True, needs="tags" if design.tagger_only else "trees")
        self.grid.sources.update(sources | {source.name: source})
        for fold, splits in enumerate(folds(whole, design.folds) if design.folds else [whole], 1):
            for part in (splits.train, splits.dev, splits.test):
                part.require_text().require_tags()
                if not design.tagger_only:
                    part.require_trees()
            target = Target.of(source, splits)
            corpora = self.reader.gather(target, list(sources.values()))
            if removed := sum(corpus.removed for corpus in (target.corpus, *corpora)):
                log.info("%s: removed %d copies or translations of its dev and test sentences", source.name, removed)
            auxiliaries = {name: corpus.treebank for name, corpus in zip(sources, corpora, strict=True)}
            config = with_chosen_encoder(self.config, target, None)
            names = [[member.name for member in choice] for choice in choices]
            for cell, spec in chain(
                self._mixes(target, config, fold, names, auxiliaries),
                self._transfers(target, config, fold, auxiliaries),
            ):
                label = f"{source.name} ({cell.size}) + {cell.auxiliary}, seed {cell.seed}".replace("UD_", "")
                budget = {name: getattr(spec.settings, name) for name in BUDGET}
                self.grid.trials[replace(cell, **budget)] = Trial(spec, target.test, label)

    def _mixes(
        self,
        whole: Target,
        config: TrainingConfig,
        fold: int,
        choices: list[list[str]],
        auxiliaries: dict[str, Treebank],
    ) -> Iterator[tuple[Cell, Specification]]:
        """Each mix, after a baseline of its length. Mixes of one length repeat the same baseline."""
        design, equal = self.design, _equal_words(auxiliaries.values())
        mixes = [("+".join(names), "single" if len(names) == 1 else "set", names) for names in choices]
        if design.merge_everything and sum(len(names) == 1 for names in choices) > 2:
            mixes.append((EVERYTHING, EVERYTHING, list(auxiliaries)))
        budgeted = cache(lambda name, budget: _cut(auxiliaries[name], equal if budget == "equal" else budget, "words"))
        for size in design.target_sizes:
            train = _cut(whole.train, size, design.size_unit)
            self.grid.training_data.setdefault((whole.source.name, str(size)), train)
            lexicon = _lexicon(design, whole, train)
            target = whole.with_train(train.without("head", "deprel") if design.tagger_only else train)
            for parser, seed in product(design.parsers, design.seeds):
                alone, own = (
                    Cell(whole.source.name, str(size), parser, fold, seed),
                    replace(config, parser=parser, seed=seed),
                )
                if backend(parser).default_init == RANDOM and len(design.parsers) > 1:
                    own = replace(own, init=None)  # `init` is meant for the parser that can take it
                if not mixes:
                    yield alone, specify(target, [], own, lexicon=lexicon)
                for (name, kind, names), strategy, budget in product(mixes, design.strategies, design.auxiliary_words):
                    parts = [budgeted(member, budget) for member in names]
                    spec = specify(target, parts, replace(own, strategy=strategy), lexicon=lexicon)
                    yield alone, specify(target, [], own, as_long_as=spec, lexicon=lexicon)
                    yield replace(alone, auxiliary=name, kind=kind, strategy=strategy, budget=str(budget)), spec

    def _transfers(
        self, target: Target, config: TrainingConfig, fold: int, auxiliaries: dict[str, Treebank]
    ) -> Iterator[tuple[Cell, Specification]]:
        if not self.design.zero_trees:
            return
        if not auxiliaries:
            raise InputError("zero_trees needs auxiliaries to transfer from")
        nearest = nearest_sources(self.library, target, [self.grid.sources[n] for n in auxiliaries], TRANSFER_SOURCES)
        sources = [self.reader.gather(target, [source])[0].treebank for source in nearest]
        for seed in self.design.seeds:
            for route, spec in zip(ROUTES, specify_transfer(target, sources, replace(config, seed=seed)), strict=True):
                yield Cell(target.source.name, "0", "compact", fold, seed, route, "zero-trees"), spec


def plan(library: Library, design: Design, device: str = "auto") -> Grid:
    """Every name is resolved before any file is read, and every file is read before anything trains."""
    targets, _ = expand(library, design.targets, for_profiles=False)
    choices = [_choices(library, design, target) for target in targets]
    members = with_distinct_names([s for found in choices for choice in found for s in choice], beside=targets)
    named = {source.identity: source for source in members}
    mixes = sum(1 + len(found) * len(design.strategies) * len(design.auxiliary_words) for found in choices)
    if (
        runs := mixes * len(design.target_sizes) * len(design.parsers) * len(design.seeds) * (design.folds or 1)
    ) > MOST_RUNS:
        raise InputError(f"the study has {runs:,} runs; the limit is {MOST_RUNS:,}")
    planner = _Planner(library, design, device)
    for target, found in progress.track(
        zip(targets, choices, strict=True), "Reading the study's treebanks", len(targets)
    ):
        planner.add_target(target, [[named[source.identity] for source in choice] for choice in found])
    return planner.grid
