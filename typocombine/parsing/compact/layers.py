"""Small pieces that the parts of the network share."""

import torch
from torch import Tensor, nn


def variational_dropout(words: Tensor, rate: float) -> Tensor:
    """One mask for all positions of a sentence (Gal and Ghahramani 2016). `words` is [position, sentence, width]."""
    return words * ((torch.rand_like(words[0]) > rate) / (1 - rate)) if rate else words


def zeroed(layer: nn.Linear) -> nn.Linear:
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer
