"""The training mix: which sentences a parser sees in each pass."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from typocombine.arrays import Array, offsets, owners
from typocombine.errors import choose
from typocombine.ud.treebank import Treebank, concat

_MOST_REPEATS = 5  # of the auxiliaries within one pass
_DRAWN_WORDS = 300_000


@dataclass(frozen=True)
class Strategy:
    ratio: float | None
    """Auxiliary words per target word in a pass. None takes every sentence once."""
    final_share: float
    """The share of the passes, at the end, that see the target alone."""
    marks_sources: bool
    """Whether the parser is told which treebank a sentence is from."""
    least_words: int = 0
    """Auxiliary words in a pass, however small the target, if there are as many."""

    @property
    def most_words(self) -> int | None:
        """Of one auxiliary. A training that draws from it would hardly reach more, and they cost memory."""
        return None if self.ratio is None else _DRAWN_WORDS


STRATEGIES = {
    "balanced": Strategy(ratio=2.0, final_share=0.5, marks_sources=True, least_words=10_000),
    "concatenate": Strategy(ratio=None, final_share=0.0, marks_sources=False),
}
RELEXICALISING = Strategy(ratio=3.0, final_share=0.0, marks_sources=False, least_words=10_000)
"""For a target whose trees are a parser's guesses. Set apart from the gold ones, they would only be copied."""


def strategy_for(name: str, effort: str) -> Strategy:
    """Above the quick effort, the network is large enough to profit from more auxiliary words."""
    strategy = choose("strategy", name, STRATEGIES)
    return strategy if effort == "quick" or strategy.ratio is None else replace(strategy, ratio=1.5 * strategy.ratio)


@dataclass(frozen=True, eq=False)
class Mix:
    target: Treebank
    auxiliaries: tuple[Treebank, ...] = ()
    strategy: Strategy = STRATEGIES["balanced"]

    @cached_property
    def treebank(self) -> Treebank:
        """The target's sentences, then each auxiliary's."""
        return concat([self.target, *self.auxiliaries])

    @cached_property
    def sources(self) -> Array:
        """Each sentence's treebank: 0 for the target."""
        return owners(np.array([len(treebank) for treebank in (self.target, *self.auxiliaries)]))

    @property
    def _auxiliary_words(self) -> float:
        """In a pass that holds any."""
        available, strategy = sum(auxiliary.size for auxiliary in self.auxiliaries), self.strategy
        if strategy.ratio is None:
            return available
        wanted = max(strategy.ratio * self.target.size, min(strategy.least_words, available))
        return min(wanted, _MOST_REPEATS * available)

    @property
    def expansion(self) -> float:
        """The words that training reads for each of the target's."""
        mixed = self._auxiliary_words * (1 - self.strategy.final_share) if self.auxiliaries else 0
        return 1 + mixed / self.target.size

    def schedule(self, passes: int, rng: np.random.Generator) -> list[Array]:
        """The sentences of each pass, which always hold all of the target."""
        target = np.arange(len(self.target))
        if not self.auxiliaries:
            return [target] * passes
        if self.strategy.ratio is None:
            return [np.arange(len(self.sources))] * passes
        # Equal shares, so that a large treebank does not drown out a closer one.
        share = self._auxiliary_words / len(self.auxiliaries)
        draws = [self._draws(source + 1, share, rng) for source in range(len(self.auxiliaries))]
        mixed = passes - int(passes * self.strategy.final_share)
        return [np.concatenate([target, *map(next, draws)]) for _ in range(mixed)] + [target] * (passes - mixed)

    def _draws(self, source: int, words: float, rng: np.random.Generator) -> Iterator[Array]:
        """Fresh sentences of about `words` words each time; none returns before all have had a turn."""
        sentences = np.flatnonzero(self.sources == source)
        waiting = sentences[:0]
        while True:
            while self.treebank.lengths[waiting].sum() < words:
                waiting = np.concatenate([waiting, rng.permutation(sentences)])
            count = int(np.searchsorted(offsets(self.treebank.lengths[waiting]), words))
            yield waiting[:count]
            waiting = waiting[count:]
