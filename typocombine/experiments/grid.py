"""From a study's design to its trials."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, product
from pathlib import Path

import polars as pl

from typocombine import progress
from typocombine.combine.corpora import AuxiliaryReader, Corpus, Target
from typocombine.combine.overlap import HeldOut
from typocombine.errors import InputError
from typocombine.experiments.choices import EVERYTHING, SET, SINGLE, Choice, named_choices, ranked_choices
from typocombine.experiments.design import MOST_RUNS, Design
from typocombine.experiments.encoder_choice import with_chosen_encoder
from typocombine.experiments.transfer import TRANSFER_SOURCES, nearest_sources, specify_transfer
from typocombine.experiments.trial import Trial
from typocombine.parsing.backends import backend
from typocombine.parsing.config import RANDOM, TrainingConfig
from typocombine.parsing.specification import BUDGET, Specification, specify
from typocombine.typology.names import expand, with_distinct_names
from typocombine.typology.profiler import STABLE_WORDS
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import folds, load_splits
from typocombine.ud.tagsets import lexicon_of, read_lexicon
from typocombine.ud.treebank import Treebank

log = logging.getLogger(__name__)
BASELINE = "none"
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
    """Or that of a Choice, or `zero-trees`."""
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
    choices: dict[tuple[str, str, str, str], Choice]
    """By the target, size, auxiliary and kind of their cells."""
    lent_words: dict[str, int]
    """What each auxiliary gives a mix, under the last of the study's budgets."""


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
        self.library, self.design, self.grid = library, design, Grid({}, {}, {}, {}, {})
        budgets = design.auxiliary_words
        whole = "all" in budgets or any(isinstance(n, int) and n > _EQUAL_WORDS for n in budgets)
        self.reader = AuxiliaryReader(library, None if whole else _POOL_WORDS)
        self.cut = cache(_cut)  # so that targets share an auxiliary's sample, and its hash is taken once
        self.config = TrainingConfig(
            effort=design.effort,
            passes=design.passes,
            init=design.init,
            encoder=design.encoder,
            device=device,
            feature_cache=library.workspace.resolve() / "features",
        )

    def with_known_names(self, choices: Iterable[Choice]) -> list[Choice]:
        """Each once, and with one name for each treebank throughout the study."""
        choices, known = list(choices), self.grid.sources
        members = with_distinct_names([s for choice in choices for s in choice.sources], beside=list(known.values()))
        known.update({source.name: source for source in members})
        named = {source.identity: source for source in members}
        return list(dict.fromkeys(replace(c, sources=tuple(named[s.identity] for s in c.sources)) for c in choices))

    def add_target(self, source: Source, choices: list[Choice]) -> None:
        design = self.design
        whole = load_splits(self.library, source, for_scoring=True, needs="tags" if design.tagger_only else "trees")
        for fold, splits in enumerate(folds(whole, design.folds) if design.folds else [whole], 1):
            for part in (splits.train, splits.dev, splits.test):
                part.require_text().require_tags()
                if not design.tagger_only:
                    part.require_trees()
            target, corpora = Target.of(source, splits), dict[Source, Corpus]()
            self._gather(target, choices, corpora)
            config, named = with_chosen_encoder(self.config, target, None), list(corpora)
            for cell, spec in chain(
                *(self._mixes(target, size, config, fold, choices, corpora) for size in design.target_sizes),
                self._transfers(target, config, fold, named),
            ):
                label = f"{source.name} ({cell.size}) + {cell.auxiliary}, seed {cell.seed}".replace("UD_", "")
                budget = {name: getattr(spec.settings, name) for name in BUDGET}
                self.grid.trials[replace(cell, **budget)] = Trial(spec, target.test, label)
            if removed := sum(corpus.removed for corpus in (target.corpus, *corpora.values())):
                log.info("%s: removed %d copies or translations of its dev and test sentences", source.name, removed)

    def _gather(self, target: Target, choices: list[Choice], corpora: dict[Source, Corpus]) -> None:
        """Add to `corpora` the choices' treebanks that it lacks, cleared of the target's held-out sentences."""
        new = list(dict.fromkeys(source for choice in choices for source in choice.sources if source not in corpora))
        corpora.update(zip(new, self.reader.gather(target, new), strict=True))

    def _mixes(
        self,
        whole: Target,
        size: int | str,
        config: TrainingConfig,
        fold: int,
        named: list[Choice],
        corpora: dict[Source, Corpus],
    ) -> Iterator[tuple[Cell, Specification]]:
        """Each mix, after a baseline of its length. Mixes of one length repeat the same baseline."""
        design, train = self.design, _cut(whole.train, size, self.design.size_unit)
        self.grid.training_data.setdefault((whole.source.name, str(size)), train)
        ranked = ranked_choices(self.library, design, whole.source, train, has_encoder=bool(config.encoder))
        choices = self.with_known_names([*named, *ranked])
        self._gather(whole, choices, corpora)
        members = tuple(dict.fromkeys(s for c in choices if c.kind in (SINGLE, SET) for s in c.sources))
        if design.merge_everything and sum(choice.kind == SINGLE for choice in choices) > 2:
            choices.append(Choice(members, EVERYTHING))
        self.grid.choices.update({(whole.source.name, str(size), c.name, c.kind): c for c in choices})
        equal, lexicon = _equal_words(corpora[source].treebank for source in members), _lexicon(design, whole, train)
        target = whole.with_train(train.without("head", "deprel") if design.tagger_only else train)
        for parser, seed in product(design.parsers, design.seeds):
            alone, own = (
                Cell(whole.source.name, str(size), parser, fold, seed),
                replace(config, parser=parser, seed=seed),
            )
            if backend(parser).default_init == RANDOM and len(design.parsers) > 1:
                own = replace(own, init=None)  # `init` is meant for the parser that can take it
            if not choices:
                yield alone, specify(target, [], own, lexicon=lexicon)
            for choice, strategy, budget in product(choices, design.strategies, design.auxiliary_words):
                words = equal if budget == "equal" else budget
                parts = [self.cut(corpora[source].treebank, words, "words") for source in choice.sources]
                self.grid.lent_words.update({s.name: part.size for s, part in zip(choice.sources, parts, strict=True)})
                spec = specify(target, parts, replace(own, strategy=strategy), shares=choice.shares, lexicon=lexicon)
                yield alone, specify(target, [], own, as_long_as=spec, lexicon=lexicon)
                yield (
                    replace(alone, auxiliary=choice.name, kind=choice.kind, strategy=strategy, budget=str(budget)),
                    spec,
                )

    def _transfers(
        self, target: Target, config: TrainingConfig, fold: int, auxiliaries: list[Source]
    ) -> Iterator[tuple[Cell, Specification]]:
        if not self.design.zero_trees:
            return
        if not auxiliaries:
            raise InputError("zero_trees needs auxiliaries to transfer from")
        nearest = nearest_sources(self.library, target, auxiliaries, TRANSFER_SOURCES)
        sources = [self.reader.gather(target, [source])[0].treebank for source in nearest]
        for seed in self.design.seeds:
            for route, spec in zip(ROUTES, specify_transfer(target, sources, replace(config, seed=seed)), strict=True):
                yield Cell(target.source.name, "0", "compact", fold, seed, route, "zero-trees"), spec


def plan(library: Library, design: Design, device: str = "auto") -> Grid:
    """Every name is resolved before any file is read, and every file is read before anything trains."""
    targets, _ = expand(library, design.targets, for_profiles=False)
    planner = _Planner(library, design, device)
    planner.grid.sources.update({target.name: target for target in targets})
    choices = [named_choices(library, design, target) for target in targets]
    planner.with_known_names(chain(*choices))  # all at once, so that of two with one name neither keeps it
    ranked = sum(design.nearest.values()) + design.proposed + design.random_sets
    mixes = sum(1 + (len(found) + ranked) * len(design.strategies) * len(design.auxiliary_words) for found in choices)
    if (
        runs := mixes * len(design.target_sizes) * len(design.parsers) * len(design.seeds) * (design.folds or 1)
    ) > MOST_RUNS:
        raise InputError(f"the study has {runs:,} runs; the limit is {MOST_RUNS:,}")
    for target, found in progress.track(
        zip(targets, choices, strict=True), "Reading the study's treebanks", len(targets)
    ):
        planner.add_target(target, planner.with_known_names(found))
    return planner.grid
