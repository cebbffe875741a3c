"""Small pieces that the parts of the network share."""

import torch
from torch import Tensor, nn

_HAS_ONEDNN = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
_PREFERS_ONEDNN = _HAS_ONEDNN and torch.backends.cpu.get_cpu_capability() == "AVX512"
_WORTH_A_KERNEL = 100_000  # inputs: oneDNN first compiles a kernel for their shape


def variational_dropout(words: Tensor, rate: float) -> Tensor:
    """One mask for all positions of a sentence (Gal and Ghahramani 2016). `words` is [position, sentence, width]."""
    return words * ((torch.rand_like(words[0]) > rate) / (1 - rate)) if rate else words


class Linear(nn.Linear):
    """In parsing, large products go through oneDNN: MKL, torch's default, uses no AVX-512 on AMD's processors."""

    def forward(self, input: Tensor) -> Tensor:
        if _PREFERS_ONEDNN and input.is_inference() and input.is_cpu and input.numel() >= _WORTH_A_KERNEL:
            return super().forward(input.to_mkldnn()).to_dense()
        return super().forward(input)


def zeroed(layer: nn.Linear) -> nn.Linear:
    for weight in layer.parameters():
        nn.init.zeros_(weight)
    return layer
