"""The training mix: which sentences a parser sees in each epoch."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat

import numpy as np

from typocombine.arrays import Array, offsets, owners
from typocombine.ud.treebank import Treebank, concat

MOST_REPEATS = 5  # of any one auxiliary within an epoch
_LARGEST_RATIO = 5  # to which `least_words` can raise a small target's ratio
_DRAWN_WORDS = 300_000


@dataclass(frozen=True)
class Strategy:
    ratio: float | None
    """Auxiliary words for each target word in a mixed epoch. None takes every sentence once."""
    final_share: float
    """The share of the passes, at the end, that see the target alone."""
    marks_sources: bool
    """Whether the parser is told which treebank a sentence is from."""
    least_words: int = 0
    """Auxiliary words in a mixed epoch of a small target."""
    size_exponent: float = 0
    """An auxiliary's share grows with this power of its size. At 0, no large one drowns out a closer one."""
    shares: tuple[float, ...] = ()
    """Each auxiliary's part of the auxiliary words, where they are not to follow from the sizes."""

    @property
    def most_words(self) -> int | None:
        """Of one auxiliary. A training that draws from it would hardly reach more, and they cost memory."""
        return None if self.ratio is None else _DRAWN_WORDS


STRATEGIES = {
    "balanced": Strategy(ratio=2.0, final_share=0.5, marks_sources=True, least_words=10_000),
    "concatenate": Strategy(ratio=None, final_share=0.0, marks_sources=False),
}
SPARING = Strategy(ratio=1.0, final_share=0.4, marks_sources=True)
"""`balanced`, in a short training from weights that know other languages: it needs half of its time for the target."""
RELEXICALISING = Strategy(ratio=3.0, final_share=0.0, marks_sources=False, least_words=10_000)
"""For a target whose trees are a parser's guesses. Set apart from the gold ones, they would only be copied."""


@dataclass(frozen=True, eq=False)
class Stage:
    share: float
    """Of the training's updates."""
    epochs: Iterator[Array]
    """The sentences of each epoch, without end."""


@dataclass(frozen=True, eq=False)
class Mix:
    target: Treebank
    auxiliaries: tuple[Treebank, ...] = ()
    strategy: Strategy = STRATEGIES["balanced"]

    @property
    def parts(self) -> tuple[Treebank, ...]:
        return self.target, *self.auxiliaries

    @cached_property
    def treebank(self) -> Treebank:
        """The target's sentences, then each auxiliary's."""
        return concat(self.parts)

    @cached_property
    def sources(self) -> Array:
        """Each sentence's treebank: 0 for the target."""
        return owners(np.array([len(treebank) for treebank in self.parts]))

    @property
    def _auxiliary_words(self) -> float:
        """Auxiliary words wanted in each mixed epoch."""
        strategy, own = self.strategy, self.target.size
        if strategy.ratio is None or not self.auxiliaries:
            return sum(auxiliary.size for auxiliary in self.auxiliaries)
        return max(strategy.ratio * own, min(strategy.least_words, _LARGEST_RATIO * own))

    @property
    def expansion(self) -> float:
        """How many times longer than on the target alone the training is.

        With a ratio, it does not depend on which auxiliaries there are, so one baseline is fair to all of them.
        """
        return round(1 + self._auxiliary_words * (1 - self.strategy.final_share) / self.target.size, 1)

    @cached_property
    def words_per_epoch(self) -> Array:
        """Of each auxiliary, by water-filling: what a small one cannot give within its cap goes to the others."""
        sizes = np.array([auxiliary.size for auxiliary in self.auxiliaries], dtype=float)
        if self.strategy.ratio is None:
            return sizes
        weights = np.array(self.strategy.shares) if self.strategy.shares else sizes**self.strategy.size_exponent
        words, left = np.zeros(len(sizes)), self._auxiliary_words
        order = np.argsort(sizes / weights, kind="stable")
        for position, source in enumerate(order):
            words[source] = min(left * weights[source] / weights[order[position:]].sum(), MOST_REPEATS * sizes[source])
            left -= words[source]
        return words

    def stages(self, rng: np.random.Generator) -> list[Stage]:
        """Mixed epochs, then the target alone. Every epoch holds all of the target."""
        target = np.arange(len(self.target))
        if not self.auxiliaries:
            return [Stage(1, repeat(target))]
        draws = [self._draws(source, words, rng) for source, words in enumerate(self.words_per_epoch, 1)]
        mixed = (np.concatenate([target, *drawn]) for drawn in zip(*draws, strict=True))
        final = self.strategy.final_share / self.expansion
        return [Stage(1 - final, mixed), Stage(final, repeat(target))]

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
