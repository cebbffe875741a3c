"""The auxiliaries that a study gives a target: those that its file names, and those that a ranking picks."""

import logging
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

import numpy as np

from typocombine.combine.ranking import LEARNED, RANKERS, Filters, Purpose, Ranking, rank
from typocombine.errors import some_of
from typocombine.experiments.design import Design
from typocombine.typology.names import auxiliaries_for
from typocombine.typology.vectors import Options
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank

log = logging.getLogger(__name__)
SINGLE, SET, EVERYTHING, PROPOSED, RANDOM_SET = "single", "set", "everything", "proposed", "random"


@dataclass(frozen=True)
class Choice:
    sources: tuple[Source, ...]
    kind: str
    shares: tuple[float, ...] = ()
    """Empty for equal ones."""
    forecast: dict[str, float] = field(default_factory=dict, compare=False)

    @property
    def name(self) -> str:
        return EVERYTHING if self.kind == EVERYTHING else "+".join(source.name for source in self.sources)


def named_choices(library: Library, design: Design, target: Source) -> list[Choice]:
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
    distinct = {tuple(source.identity for source in choice): choice for choice in choices}.values()
    return [Choice(tuple(sources), SINGLE if len(sources) == 1 else SET) for sources in distinct]


def ranked_choices(
    library: Library, design: Design, target: Source, train: Treebank, *, has_encoder: bool
) -> Iterator[Choice]:
    """They see only `train`, as a user with no more of the target would."""

    @cache
    def ranking(method: str) -> Ranking:
        return rank(
            library,
            target,
            design.candidates,
            training_data=train,
            method=method,
            options=Options(punctuation=RANKERS[method].punctuation),
            filters=Filters(same_language=design.same_language),
            purpose=Purpose(design.effort, has_encoder, design.ranker if method == LEARNED else None),
        )

    for method, count in design.nearest.items():
        yield from (Choice((source,), SINGLE) for source in ranking(method).best(count))
    if not design.proposed and not design.random_sets:
        return
    proposal = ranking(LEARNED).proposal()
    if design.proposed:
        yield Choice(tuple(proposal.sources), PROPOSED, tuple(proposal.shares), proposal.forecast)
    pool = sorted(ranking(LEARNED).best(ranking(LEARNED).table.height), key=lambda source: source.name)
    for draw in range(design.random_sets):
        order = np.random.default_rng([zlib.crc32(target.name.encode()), draw]).permutation(len(pool))
        yield Choice(tuple(pool[row] for row in order[: len(proposal.sources)]), RANDOM_SET)
