"""The context layers: residual BiLSTMs. Tags are read from the first, and trees from the last."""

import torch
from torch import Tensor, nn

from typocombine.parsing.compact.layers import variational_dropout
from typocombine.parsing.compact.settings import Dropout, Shape


class ContextLayers(nn.Module):
    def __init__(self, shape: Shape, layers: int) -> None:
        super().__init__()
        inputs = [shape.embedding] + [2 * shape.hidden] * (layers - 1)
        self.lstms = nn.ModuleList(nn.LSTM(size, shape.hidden, bidirectional=True) for size in inputs)
        self.in_bfloat16 = False
        """Whether the LSTMs compute in it. Their weights stay float32."""

    def layer(self, number: int, words: Tensor) -> Tensor:
        """[position, sentence, input] -> [position, sentence, 2 * hidden]"""
        with torch.autocast("cpu", enabled=self.in_bfloat16):
            output: Tensor = self.lstms[number](words)[0]
        return output.float()

    def upper_layers(self, state: Tensor, dropped: Tensor, present: Tensor, dropout: Dropout) -> Tensor:
        """`state` is the residual stream after the first layer, and `dropped` is the same after dropout."""
        for number in range(1, len(self.lstms)):
            state = state + self.layer(number, dropped * present[..., None])
            dropped = variational_dropout(state, dropout.output if number + 1 == len(self.lstms) else dropout.layer)
        return dropped
