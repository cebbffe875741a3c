"""The context layers: residual BiLSTMs. Tags are read from the first, and trees from the last."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from typocombine.parsing.compact.layers import variational_dropout
from typocombine.parsing.compact.settings import Dropout, Shape

_SHUT = -1e4  # added to a gate's input, it makes the gate exactly 0


def _packed(lstm: nn.LSTM, words: Tensor, present: Tensor) -> Tensor:
    packed = pack_padded_sequence(words, present.sum(dim=0).long().cpu(), enforce_sorted=False)
    return pad_packed_sequence(lstm(packed)[0])[0]


def _gated(lstm: nn.LSTM, words: Tensor, present: Tensor) -> Tensor:
    """As `_packed` for every word, but through oneDNN's kernel, which is far faster on a CPU and takes no packing.

    One more input marks the padding and shuts the input gate there, so the backward state stays 0 up to the last word.
    """
    shut = words.new_zeros(4 * lstm.hidden_size, 1)  # the input gate is the first of the four
    shut[: lstm.hidden_size] = _SHUT
    weights = [torch.cat([w, shut], dim=1) if "weight_ih" in name else w for name, w in lstm.named_parameters()]
    marked = torch.cat([words, 1 - present[..., None]], dim=-1)
    start = words.new_zeros(2, words.shape[1], lstm.hidden_size)
    return torch.lstm(
        marked, (start, start), weights,
        has_biases=True, num_layers=1, dropout=0, train=False, bidirectional=True, batch_first=False,
    )[0]  # fmt: skip


class ContextLayers(nn.Module):
    def __init__(self, shape: Shape, layers: int) -> None:
        super().__init__()
        inputs = [shape.embedding] + [2 * shape.hidden] * (layers - 1)
        self.lstms = nn.ModuleList(nn.LSTM(size, shape.hidden, bidirectional=True) for size in inputs)
        self.in_bfloat16 = False
        """Whether the LSTMs compute in it. Their weights stay float32."""

    def layer(self, number: int, words: Tensor, present: Tensor) -> Tensor:
        """[position, sentence, input] -> [position, sentence, 2 * hidden]

        To training, a little padding is harmless noise. A parse must not depend on the sentences beside it.
        """
        lstm = cast(nn.LSTM, self.lstms[number])
        with torch.autocast("cpu", enabled=self.in_bfloat16):
            if torch.is_grad_enabled() or present.all():
                output: Tensor = lstm(words)[0]
            else:
                output = (_gated if words.is_cpu else _packed)(lstm, words, present)
        return output.float()

    def upper_layers(self, state: Tensor, dropped: Tensor, present: Tensor, dropout: Dropout) -> Tensor:
        """`state` is the residual stream after the first layer, and `dropped` is the same after dropout."""
        for number in range(1, len(self.lstms)):
            state = state + self.layer(number, dropped * present[..., None], present)
            dropped = variational_dropout(state, dropout.output if number + 1 == len(self.lstms) else dropout.layer)
        return dropped
