"""The network: residual BiLSTMs, then scores for tags, arcs, siblings and relations.

Tensors of words are laid out [position, sentence, ...], as the LSTMs want them.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from typocombine.arrays import Array
from typocombine.parsing.compact.labels import Labels
from typocombine.parsing.compact.settings import Shape
from typocombine.parsing.compact.trees import projective_marginals
from typocombine.ud.inventory import TAGS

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


def _dropout(words: Tensor, rate: float) -> Tensor:
    """One mask for a whole sentence."""
    return words * ((torch.rand_like(words[0]) > rate) / (1 - rate)) if rate else words


def _zeroed(layer: nn.Linear) -> nn.Linear:
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


@dataclass(frozen=True)
class LabelScores:
    own: Tensor
    """[word, label of the target]"""
    parts: Tensor


class Classifier(nn.Module):
    parts: Tensor

    def __init__(self, width: int, labels: Labels) -> None:
        super().__init__()
        self.register_buffer("parts", torch.from_numpy(labels.parts), persistent=False)
        self.linear = nn.Linear(width, len(labels.parts))
        self.bias = nn.Parameter(torch.zeros(len(labels.names)))
        self.plain = labels.column == "xpos"  # each label is its own only part

    def forward(self, words: Tensor) -> LabelScores:
        parts = self.linear(words.flatten(0, 1))
        return LabelScores(parts + self.bias if self.plain else torch.addmm(self.bias, parts, self.parts), parts)


@dataclass(frozen=True)
class TreeScores:
    factors: Tensor
    """[factor, sentence, word, other word]; the diagonal is being the root, or having no sibling."""
    crosses: Tensor
    """[sentence, word, 1]: the log odds that the word's arc is not projective."""
    as_dependent: Tensor
    as_head: Tensor


class TreeScorer(nn.Module):
    def __init__(self, width: int, size: int, relations: Labels) -> None:
        super().__init__()
        self.roles = nn.Linear(width, 4 * size)
        self.bilinear = _zeroed(nn.Linear(size, _FACTORS * size))
        self.distance = _zeroed(nn.Linear(size, _FACTORS * _DISTANCES))
        self.crosses = nn.Linear(size, 1)
        nn.init.constant_(self.crosses.bias, -3)
        self.arc_length = nn.Parameter(torch.zeros(_DISTANCES, size))
        self.relation = Classifier(2 * size, relations)

    def forward(self, words: Tensor, present: Tensor, dropout: float) -> TreeScores:
        length, sentences, _ = words.shape
        roles = _dropout(functional.leaky_relu(self.roles(words), 0.1), dropout).transpose(0, 1).contiguous()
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


class Network(nn.Module):
    features: Tensor

    def __init__(self, shape: Shape, labels: dict[str, Labels], features: int, sources: int, reads_tags: bool) -> None:
        super().__init__()
        width = 2 * shape.hidden
        # A buffer, not a parameter: training updates only the rows that a batch touches.
        self.register_buffer("features", torch.empty(features, shape.embedding))
        self.sources = nn.Parameter(torch.zeros(sources, shape.embedding))
        self.given_tags = nn.Embedding(len(TAGS), shape.embedding) if reads_tags else None
        inputs = [shape.embedding] + [width] * (shape.layers - 1) * ("deprel" in labels)
        self.lstms = nn.ModuleList(nn.LSTM(size, shape.hidden, bidirectional=True) for size in inputs)
        tags = {column: found for column, found in labels.items() if column != "deprel"}
        self.taggers = nn.ModuleDict({c: Classifier(width + shape.embedding, found) for c, found in tags.items()})
        self.trees = TreeScorer(width, shape.scorer, labels["deprel"]) if "deprel" in labels else None
        tag_count = sum(len(found.names) for found in tags.values())
        self.tag_feedback = nn.Linear(tag_count, width, bias=False) if tags and self.trees else None

    def forward(
        self,
        words: Tensor,
        upos: Tensor,
        present: Tensor,
        sources: Tensor,
        dropouts: tuple[float, float, float] = (0, 0, 0),
    ) -> tuple[dict[str, LabelScores], TreeScores | None]:
        """`present` is 0 where a sentence is padded. The dropouts are for input, layers and output."""
        padding = present[..., None]
        if self.given_tags is not None:
            words = words + self.given_tags(upos)
        words = _dropout(words + self.sources[sources], dropouts[0]) * padding
        first, *later = self.lstms
        state = first(words)[0]
        seen = _dropout(state, dropouts[1])
        tagged = torch.cat([seen, words], dim=-1)
        tags = {column: tagger(tagged) for column, tagger in self.taggers.items()}
        if self.trees is None:
            return tags, None
        if self.tag_feedback is not None:
            beliefs = torch.cat([scores.own.detach().softmax(dim=-1) for scores in tags.values()], dim=-1)
            feedback = self.tag_feedback(beliefs).view_as(state)
            state, seen = state + feedback, seen + feedback
        for lstm in later:
            state = state + lstm(seen * padding)[0]
            seen = _dropout(state, dropouts[2] if lstm is later[-1] else dropouts[1])
        return tags, self.trees(seen, present, dropouts[2])

    def large_matrices(self) -> list[Tensor]:
        return [p for name, p in self.named_parameters() if ".weight_" in name or name == "trees.roles.weight"]
