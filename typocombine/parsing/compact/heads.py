"""The heads: scores for tags, arcs, siblings and relations, from words [position, sentence, width] in context."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from typocombine.arrays import Array
from typocombine.parsing.compact.labels import Labels
from typocombine.parsing.compact.layers import Linear, linear, variational_dropout, zeroed
from typocombine.parsing.compact.trees import projective_marginals

_DISTANCE_STEPS = (1, 2, 3, 4, 5, 7, 10, 15, 22, 35)
_DISTANCES = 2 * len(_DISTANCE_STEPS) + 1
# Arcs and siblings of the projective tree, and the true head for the few arcs that cross.
ARC, SIBLING, FREE_HEAD = range(3)
_FACTORS = 3
CHART_RANGE = 30
"""Scores further below the best of their row count as this far, so that no product of them underflows."""


@lru_cache(maxsize=128)
def _distance_buckets(length: int, device: torch.device) -> Tensor:
    """[dependent, head]: the signed distance, coarser as it grows."""
    signed = np.arange(length) - np.arange(length)[:, None]
    buckets = np.sign(signed) * np.searchsorted(_DISTANCE_STEPS, np.abs(signed), side="right")
    with torch.inference_mode(False):  # training reuses what parsing has cached
        return torch.as_tensor(buckets + len(_DISTANCE_STEPS), device=device)


@dataclass(frozen=True)
class LabelScores:
    own: Tensor
    """[word, label of the target]"""
    parts: Tensor
    """[word, part]; the universal labels come first."""


class Classifier(nn.Module):
    """Scores each label as the sum of its parts, so that labels share what they have in common."""

    parts: Tensor

    def __init__(self, width: int, labels: Labels) -> None:
        super().__init__()
        self.register_buffer("parts", torch.from_numpy(labels.parts), persistent=False)
        self.linear = Linear(width, len(labels.parts))
        self.bias = nn.Parameter(torch.zeros(len(labels.names)))
        self.plain = labels.column == "xpos"  # each label is its own only part

    def forward(self, words: Tensor) -> LabelScores:
        parts = self.linear(words.flatten(0, 1))
        return LabelScores(parts + self.bias if self.plain else linear(parts, self.parts.T, self.bias), parts)


@dataclass(frozen=True)
class TreeScores:
    factors: Tensor
    """[factor, sentence, word, other word]; the diagonal is being the root, or having no sibling."""
    crosses: Tensor
    """[sentence, word, 1]: the log odds that the word's arc is not projective."""
    as_dependent: Tensor
    as_head: Tensor


class TreeScorer(nn.Module):
    """Biaffine attention (Dozat and Manning 2017) with a term for distance, for each kind of factor."""

    def __init__(self, width: int, size: int, relations: Labels) -> None:
        super().__init__()
        self.roles = Linear(width, 4 * size)
        self.bilinear = zeroed(Linear(size, _FACTORS * size))
        self.distance = zeroed(Linear(size, _FACTORS * _DISTANCES))
        self.crosses = nn.Linear(size, 1)
        nn.init.constant_(self.crosses.bias, -3)
        self.arc_length = nn.Parameter(torch.zeros(_DISTANCES, size))
        self.relation = Classifier(2 * size, relations)

    def forward(self, words: Tensor, present: Tensor, dropout: float) -> TreeScores:
        length, sentences, _ = words.shape
        roles = variational_dropout(functional.leaky_relu(self.roles(words), 0.1), dropout).transpose(0, 1).contiguous()
        dependent, head, as_dependent, as_head = roles.chunk(4, dim=-1)
        shape = (sentences, length, _FACTORS, length)
        scores = (self.bilinear(dependent).view(sentences, length * _FACTORS, -1) @ head.mT).view(shape)
        buckets = _distance_buckets(length, words.device)[None, :, None].expand(shape)
        scores = scores + self.distance(dependent).view(*shape[:3], -1).gather(3, buckets)
        factors = scores.permute(2, 0, 1, 3) + ((present.T - 1) * 1e4)[:, None]
        return TreeScores(factors, self.crosses(dependent), as_dependent, as_head)

    def relations(self, scores: TreeScores, heads: Tensor) -> LabelScores:
        """Scored at the given [sentence, word] heads only."""
        buckets = _distance_buckets(heads.shape[1], heads.device).gather(1, heads.T).T
        head = scores.as_head.gather(1, heads[..., None].expand_as(scores.as_head))
        head = head + functional.embedding(buckets, self.arc_length)
        pair = torch.cat([functional.relu(scores.as_dependent + head), scores.as_dependent * head], dim=-1)
        return self.relation.forward(pair.transpose(0, 1))


def marginals(factors: Tensor, lengths: Array) -> Tensor:
    """The probability of each arc and sibling pair, under the distribution over projective trees."""
    scores = factors[:FREE_HEAD]
    # Every word has one factor of each kind, so shifting its row changes no probability.
    weights = (scores - scores.amax(dim=-1, keepdim=True)).clamp_(min=-CHART_RANGE).exp_().contiguous()
    return torch.from_numpy(projective_marginals(weights.cpu().numpy(), lengths)).to(factors.device)
