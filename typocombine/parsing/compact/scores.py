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


def _batches(treebank: Treebank) -> Iterator[Array]:
    """Only sentences of one length share a batch, so that no padding sways a parse."""
    for length in np.unique(treebank.lengths).tolist():
        alike = np.flatnonzero(treebank.lengths == length)
        for batch in np.array_split(alike, min(len(alike), len(alike) * length // _BATCH_WORDS + 1)):
            yield treebank.offsets[batch, None] + np.arange(length)


def scores_of(parser: "CompactParser", treebank: Treebank, encoded: Array | None) -> Iterator[Scores]:
    """The networks see the words and whatever UPOS tags they have. `encoded` is [word, the encoder's width]."""
    networks = parser.networks
    bags = to_bags(spellings(treebank, parser.reads), parser.vocabulary, parser.lexicon)
    weights = np.repeat(np.maximum(bags.sizes, 1).astype(np.float32) ** -0.5, bags.sizes)
    types = [network.representation.embed(bags.rows, bags.sizes, weights) for network in networks]

    def tensor(array: Array) -> Tensor:
        return torch.as_tensor(array, device=networks[0].device)

    for rows in _batches(treebank):
        grid = np.ascontiguousarray(rows.T)
        type_of, vectors = tensor(bags.type_of[grid]), None if encoded is None else tensor(encoded[grid])
        rest = tensor(treebank.tags[grid]), tensor(np.ones(grid.shape, np.float32)), type_of.new_zeros(len(rows))
        outputs = [net.forward(Batch(t[type_of], *rest, vectors)) for net, t in zip(networks, types, strict=True)]
        trees = [(net.trees, found) for net, (_, found) in zip(networks, outputs, strict=True) if net.trees and found]
        yield Scores(rows, [tags for tags, _ in outputs], trees)
