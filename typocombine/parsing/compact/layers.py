"""Small pieces that the parts of the network share."""

import torch
from torch import Tensor, nn
from torch.nn import functional

_PREFERS_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512" and hasattr(torch.ops.mkldnn, "_linear_pointwise")
_WORTH_A_KERNEL = 100_000  # inputs: oneDNN first compiles a kernel for their shape


def variational_dropout(words: Tensor, rate: float) -> Tensor:
    """One mask for all positions of a sentence (Gal and Ghahramani 2016). `words` is [position, sentence, width]."""
    return words * ((torch.rand_like(words[0]) > rate) / (1 - rate)) if rate else words


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """In parsing, large products go through oneDNN: MKL, torch's default, uses no AVX-512 on AMD's processors."""
    if _PREFERS_ONEDNN and inputs.is_inference() and inputs.is_cpu and inputs.numel() >= _WORTH_A_KERNEL:
        product: Tensor = torch.ops.mkldnn._linear_pointwise(inputs, weight, bias, "none", [], "")
        return product
    return functional.linear(inputs, weight, bias)


class Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def zeroed(layer: nn.Linear) -> nn.Linear:
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer
