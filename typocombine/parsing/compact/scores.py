"""What trained networks say of sentences, a batch at a time, averaged over the networks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from typocombine.arrays import Array, padded
from typocombine.parsing.compact.features import spellings, to_bags
from typocombine.parsing.compact.heads import ARC, FREE_HEAD, LabelScores, TreeScorer, TreeScores, marginals
from typocombine.parsing.compact.representation import Batch
from typocombine.ud.treebank import Treebank

if TYPE_CHECKING:
    from typocombine.parsing.compact.parser import CompactParser

_BATCH_WORDS = 3000
"""With the padding. More would spill out of the processor's cache."""


def _mean(tensors: list[Tensor]) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.stack(tensors).mean(dim=0)


def one_hot(labels: Array, size: int) -> Array:
    """-1 stands for the last place."""
    return np.asarray(labels[..., None] % size == np.arange(size))


def chance_of(chances: Array, chosen: Array) -> Array:
    """From [..., label] probabilities, those of the [...] chosen labels."""
    return np.take_along_axis(chances, chosen[..., None], axis=-1)[..., 0]


@dataclass(frozen=True, eq=False)
class Scores:
    """Of sentences that are padded to one length. Heads count from 0 within a sentence, and a root is its own head."""

    rows: Array
    """[sentence, word]: rows of the treebank's words. Padding repeats a sentence's last one."""
    present: Array
    """[sentence, word]: false of padding, whose scores mean nothing."""
    _tags: list[dict[str, LabelScores]]
    _trees: list[tuple[TreeScorer, TreeScores]]

    @cached_property
    def lengths(self) -> Array:
        return np.asarray(self.present.sum(axis=1))

    def store(self, column: Array, values: Array) -> None:
        """Put [sentence, word] values in their rows of one of the treebank's columns."""
        column[self.rows[self.present]] = values[self.present]

    def _by_sentence(self, members: list[Tensor]) -> Tensor:
        length = self.rows.shape[1]
        return _mean(members).view(length, -1, members[0].shape[-1]).transpose(0, 1)

    def tag_logits(self, column: str) -> Array:
        """[sentence, word, label]"""
        return self._by_sentence([tags[column].own for tags in self._tags]).contiguous().cpu().numpy()

    def arcs(self, possible: Array | None = None) -> Array:
        """[sentence, word, head] probabilities, given that only the `possible` arcs occur."""
        factors = _mean([scores.factors for _, scores in self._trees])
        crosses = _mean([scores.crosses for _, scores in self._trees]).sigmoid()
        if possible is not None:
            factors = factors.clone()
            factors[[ARC, FREE_HEAD]] -= 1e4 * torch.as_tensor(~possible, device=factors.device)
        projective = marginals(factors, self.lengths)[ARC]
        # A sentence that is too long for the chart has its free heads alone.
        crosses = crosses.maximum((projective[:, :1].sum(dim=-1, keepdim=True) == 0).float())
        return projective.lerp_(factors[FREE_HEAD].softmax(dim=-1), crosses).cpu().numpy()

    def relations(self, heads: Array, sentences: Array | None = None) -> Array:
        """[sentence, word, relation] probabilities under these heads, of all of the batch or of some `sentences`."""
        members = []
        for scorer, scores in self._trees:
            if sentences is not None:
                scores = replace(scores, as_dependent=scores.as_dependent[sentences], as_head=scores.as_head[sentences])
            members.append(scorer.relations(scores, torch.as_tensor(heads, device=scores.as_head.device)).own)
        return self._by_sentence(members).softmax(dim=-1).cpu().numpy()


def batches(treebank: Treebank) -> Iterator[Array]:
    """Sentences of like length. The longest sets a batch's shape, so shapes recur, and oneDNN's kernels with them."""
    left = np.argsort(-treebank.lengths, kind="stable")
    while len(left):
        batch, left = np.split(left, [max(_BATCH_WORDS // treebank.lengths[left[0]], 1)])
        yield batch


class Scorer:
    """The networks see the words and whatever UPOS tags they have. `encoded` is [word, the encoder's width]."""

    def __init__(self, parser: "CompactParser", treebank: Treebank, encoded: Array | None) -> None:
        bags = to_bags(spellings(treebank, parser.reads), parser.vocabulary, parser.lexicon)
        weights = np.repeat(np.maximum(bags.sizes, 1).astype(np.float32) ** -0.5, bags.sizes)
        self._networks, self._type_of, self._treebank, self._encoded = parser.networks, bags.type_of, treebank, encoded
        self._types = [network.representation.embed(bags.rows, bags.sizes, weights) for network in parser.networks]

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._networks[0].device)

    def scores(self, sentences: Array) -> Scores:
        treebank, all_tags, all_trees = self._treebank, [], []
        grid, is_word = padded(treebank.offsets[sentences], treebank.lengths[sentences])
        type_of, given_tags = self._tensor(self._type_of[grid]), self._tensor(treebank.tags[grid])
        present, sources = self._tensor(is_word.astype(np.float32)), type_of.new_zeros(len(sentences))
        encoded = None if self._encoded is None else self._tensor(self._encoded[grid])
        for network, types in zip(self._networks, self._types, strict=True):
            tags, trees = network.forward(Batch(types[type_of], given_tags, present, sources, encoded))
            all_tags.append(tags)
            all_trees += [(network.trees, trees)] if network.trees and trees else []
        return Scores(grid.T, is_word.T, all_tags, all_trees)
