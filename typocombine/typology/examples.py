"""Sentences that show a pattern, with its words marked."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from typocombine.arrays import Array, codes
from typocombine.typology.patterns import Pattern
from typocombine.typology.rules import HEAD
from typocombine.typology.vectors import Options
from typocombine.ud.inventory import TAGS
from typocombine.ud.schemes import base_of
from typocombine.ud.tokens import tokens
from typocombine.ud.treebank import Treebank

_EASY_LENGTH = 7


@dataclass(frozen=True)
class Example:
    text: str
    """With the pattern's words in square brackets."""
    sent_id: str | None


@dataclass(frozen=True)
class Examples:
    treebank: Treebank
    options: Options

    @cached_property
    def _sent_ids(self) -> pl.Series:
        return self.treebank.metadata("sent_id")

    def _members(self, symbol: str, head: str) -> tuple[Array, Array]:
        """The words that are this member of a rule under this tag, and the heads of those rules."""
        tags, above = self.treebank.tags, self.treebank.head_rows
        if symbol == HEAD:
            words = np.flatnonzero(tags == TAGS.index(head))
            return words, words
        (tag, _, relation), (label_of, labels) = symbol.partition("-"), self.treebank.relations
        bears = np.array([relation == (label if self.options.subtypes else base_of(label)) for label in labels])
        words = np.flatnonzero(bears[label_of] & (tags == TAGS.index(tag)) & (above >= 0))
        words = words[tags[above[words]] == TAGS.index(head)]
        return words, above[words]

    def _pairs(self, pattern: Pattern) -> Array:
        first, second = {"precedes": (pattern.first, HEAD), "follows": (HEAD, pattern.first)}.get(
            pattern.kind, (pattern.first, pattern.second)
        )
        (left, left_heads), (right, right_heads) = (self._members(one, pattern.head) for one in (first, second))
        last = np.full(self.treebank.size, -1)
        np.maximum.at(last, right_heads, right)
        pairs = np.column_stack([left, last[left_heads]])
        return np.asarray(pairs[pairs[:, 0] < pairs[:, 1]])

    def _trigrams(self, trigram: str) -> Array:
        treebank, wanted = self.treebank, codes(pl.Series(trigram.split("_")), TAGS)  # -1 for a sentence's edge
        words = np.flatnonzero((treebank.tags != TAGS.index("PUNCT")) | self.options.punctuation)
        windows = np.column_stack([np.roll(words, 1), words, np.roll(words, -1)])
        inside = treebank.sentence_of[windows] == treebank.sentence_of[words, None]
        inside[:1, 0] = inside[-1:, 2] = False
        matches = (np.where(inside, treebank.tags[windows], -1) == wanted).all(axis=1)
        return np.asarray(windows[matches][:, wanted >= 0])

    def _marked(self, sentence: int, words: Array) -> str:
        """A multiword token is spelled out only where one of its words is marked."""
        one, marked = self.treebank.take([sentence]), set((words - self.treebank.offsets[sentence]).tolist())
        forms, text = one.words["form"].to_list(), ""
        for form, misc, first, size in tokens(one).select("form", "misc", "first", "words").rows():
            if marked.intersection(span := range(first, first + size)):
                form = " ".join(f"[{forms[word]}]" if word in marked else forms[word] for word in span)
            text += form + " " * ("SpaceAfter=No" not in misc.split("|"))
        return text.rstrip()

    def of(self, feature: Pattern | str) -> Example | None:
        """From a sentence of an easily read length. A constraint has no example: it is about every sentence."""
        if isinstance(feature, Pattern) and feature.opposite is None:
            return None
        found = self._trigrams(feature) if isinstance(feature, str) else self._pairs(feature)
        if not len(found):
            return None
        sentences = self.treebank.sentence_of[found[:, 0]]
        best = int(np.abs(self.treebank.lengths[sentences] - _EASY_LENGTH).argmin())
        sentence = int(sentences[best])
        return Example(self._marked(sentence, found[best]), self._sent_ids[sentence])
