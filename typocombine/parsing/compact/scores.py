"""What trained networks say of sentences, a batch at a time, averaged over the networks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from typocombine.arrays import Array
from typocombine.parsing.compact.features import spellings, to_bags
from typocombine.parsing.compact.heads import ARC, FREE_HEAD, LabelScores, TreeScorer, TreeScores, marginals
from typocombine.parsing.compact.representation import Batch
from typocombine.ud.treebank import Treebank

if TYPE_CHECKING:
    from typocombine.parsing.compact.parser import CompactParser

_BATCH_WORDS = 1500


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
    """Of equally long sentences. Heads count from 0 within a sentence, and a root is its own head."""

    rows: Array
    """[sentence, word]: rows of the treebank's words."""
    _tags: list[dict[str, LabelScores]]
    _trees: list[tuple[TreeScorer, TreeScores]]

    def _by_sentence(self, members: list[Tensor]) -> Tensor:
        length = self.rows.shape[1]
        return _mean(members).view(length, -1, members[0].shape[-1]).transpose(0, 1)

    def tag_logits(self, column: str) -> Array:
        """[sentence, word, label]"""
        return self._by_sentence([tags[column].own for tags in self._tags]).cpu().numpy()

    def arcs(self, possible: Array | None = None) -> Array:
        """[sentence, word, head] probabilities, given that only the `possible` arcs occur."""
        factors = _mean([scores.factors for _, scores in self._trees])
        crosses = _mean([scores.crosses for _, scores in self._trees]).sigmoid()
        if possible is not None:
            factors = factors.clone()
            factors[[ARC, FREE_HEAD]] -= 1e4 * torch.as_tensor(~possible, device=factors.device)
        projective = marginals(factors, np.full(len(self.rows), self.rows.shape[1]))[ARC]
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
    """[sentence, word] rows. Only sentences of one length share a batch, so that no padding sways a parse."""
    for length in np.unique(treebank.lengths).tolist():
        alike = np.flatnonzero(treebank.lengths == length)
        for batch in np.array_split(alike, min(len(alike), len(alike) * length // _BATCH_WORDS + 1)):
            yield treebank.offsets[batch, None] + np.arange(length)


class Scorer:
    """The networks see the words and whatever UPOS tags they have. `encoded` is [word, the encoder's width]."""

    def __init__(self, parser: "CompactParser", treebank: Treebank, encoded: Array | None) -> None:
        bags = to_bags(spellings(treebank, parser.reads), parser.vocabulary, parser.lexicon)
        weights = np.repeat(np.maximum(bags.sizes, 1).astype(np.float32) ** -0.5, bags.sizes)
        self._networks, self._type_of, self._tags, self._encoded = parser.networks, bags.type_of, treebank.tags, encoded
        self._types = [network.representation.embed(bags.rows, bags.sizes, weights) for network in parser.networks]

    def _tensor(self, array: Array) -> Tensor:
        return torch.as_tensor(array, device=self._networks[0].device)

    def scores(self, rows: Array) -> Scores:
        grid, all_tags, all_trees = np.ascontiguousarray(rows.T), [], []
        type_of, given_tags = self._tensor(self._type_of[grid]), self._tensor(self._tags[grid])
        present, sources = self._tensor(np.ones(grid.shape, np.float32)), type_of.new_zeros(len(rows))
        encoded = None if self._encoded is None else self._tensor(self._encoded[grid])
        for network, types in zip(self._networks, self._types, strict=True):
            tags, trees = network.forward(Batch(types[type_of], given_tags, present, sources, encoded))
            all_tags.append(tags)
            all_trees += [(network.trees, trees)] if network.trees and trees else []
        return Scores(rows, all_tags, all_trees)
