"""The losses: cross-entropy for labels, and a tree CRF for arcs."""

import torch
from torch import Tensor
from torch.nn import functional

from typocombine.arrays import Array
from typocombine.parsing.compact.heads import ARC, CHART_RANGE, FREE_HEAD, TreeScores, marginals
from typocombine.parsing.compact.trees import MAX_CHART_WORDS

IGNORED = -1
_FREE_HEAD_WEIGHT = 0.3  # for words whose arc is projective, and so is learned by the tree as well
_WHOLE = 0.999
_WIDEST_GAP = 0.75 * CHART_RANGE


def label_loss(logits: Tensor, gold: Array) -> Tensor:
    wanted = torch.as_tensor(gold, device=logits.device)
    return functional.cross_entropy(logits, wanted, ignore_index=IGNORED, reduction="sum")


def tree_loss(scores: TreeScores, gold: Tensor, present: Tensor, lengths: Array, weight: float) -> Tensor:
    """Has the gradient of the trees' negative log-likelihood, and the value of the crossing loss only.

    That gradient is each factor's marginal probability minus its gold indicator. `gold` is
    [factor, sentence, word, 1], and `present` [word, sentence].
    """
    crosses, present = (gold[ARC] != gold[FREE_HEAD]).float(), present.T[..., None]
    with torch.no_grad():
        expected = torch.cat([marginals(scores.factors, lengths), scores.factors[FREE_HEAD:].softmax(dim=-1)])
        # Where a long sentence's chart underflows, its marginals fall short of 1. Gold would then be pushed up with
        # nothing pushed down, and the scores would run away. So each word there learns by its own softmax.
        if (has_underflowed := expected[ARC, :, 0].sum(dim=-1) < _WHOLE).any():
            expected[:, has_underflowed] = scores.factors[:, has_underflowed].softmax(dim=-1)
        gradient = expected.scatter_add_(3, gold, expected.new_full(gold.shape, -1))
        gradient[FREE_HEAD] *= crosses.clamp(min=_FREE_HEAD_WEIGHT)
        # A factor that no tree can use feels no gradient, and could grow until the chart lost sight of the
        # gold one. So whatever outscores gold by nearly the chart's range is pulled back.
        too_far = scores.factors.amax(dim=-1, keepdim=True) - scores.factors.gather(3, gold) > _WIDEST_GAP
        if too_far[:FREE_HEAD].any():
            too_far[FREE_HEAD] = False
            gradient.scatter_add_(3, scores.factors.argmax(dim=-1, keepdim=True), too_far.float())
            gradient.scatter_add_(3, gold, -too_far.float())
        if lengths.max() > MAX_CHART_WORDS:
            gradient[:FREE_HEAD, torch.as_tensor(lengths > MAX_CHART_WORDS)] = 0
        gradient *= present * weight
    pull = (scores.factors * gradient).sum()
    crossing = functional.binary_cross_entropy_with_logits(scores.crosses, crosses, present, reduction="sum")
    return pull - pull.detach() + crossing
