"""The auxiliaries that a study gives a target: those that its file names, and those that a ranking picks."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass

from typocombine.combine.ranking import Filters, rank
from typocombine.errors import some_of
from typocombine.experiments.design import Design
from typocombine.typology.names import auxiliaries_for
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


def ranked_choices(library: Library, design: Design, target: Source, train: Treebank) -> Iterator[Choice]:
    """They see only `train`, as a user with no more of the target would."""
    filters = Filters(same_language=design.same_language)
    for method, count in design.nearest.items():
        ranking = rank(library, target, design.candidates, training_data=train, method=method, filters=filters)
        yield from (Choice((source,), SINGLE) for source in ranking.best(count))
