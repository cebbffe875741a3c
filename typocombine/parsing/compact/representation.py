"""The word representation: a vector for each word, before any context but an encoder's."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from typocombine.arrays import Array, offsets
from typocombine.parsing.compact.layers import variational_dropout, zeroed
from typocombine.parsing.compact.settings import Dropout, Shape
from typocombine.ud.inventory import TAGS

_ENCODER_SCALE = 0.1  # with hundreds of inputs of size 1, each update of the projection would swamp the spelling


@dataclass(frozen=True)
class Batch:
    """Sentences side by side, in training as in parsing."""

    spellings: Tensor
    """[position, sentence, embedding], from `WordRepresentation.embed`."""
    given_tags: Tensor
    """[position, sentence]: the position in TAGS of a UPOS that the input gives, or -1."""
    present: Tensor
    """[position, sentence]: 0 where a sentence is padded, else 1."""
    sources: Tensor
    """[sentence]: the treebank, 0 for the target."""
    encoded: Tensor | None = None
    """[position, sentence, the encoder's width]"""


class EncoderProjection(nn.Module):
    """Standardises a frozen encoder's vectors as the target's were in training, and maps them linearly."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("deviation", torch.ones(inputs))
        self.linear = zeroed(nn.Linear(inputs, outputs, bias=False))

    def forward(self, encoded: Tensor, dropout: float) -> Tensor:
        return self.linear.forward(
            variational_dropout((encoded - self.mean) * (_ENCODER_SCALE / self.deviation), dropout)
        )


class WordRepresentation(nn.Module):
    features: Tensor

    def __init__(self, shape: Shape, features: int, sources: int, encoder_width: int) -> None:
        super().__init__()
        # A buffer, not a parameter: training updates only the rows that a batch touches.
        self.register_buffer("features", torch.empty(features, shape.embedding))
        self.sources = nn.Parameter(torch.zeros(sources, shape.embedding))
        self.given_tags = nn.Embedding(1 + len(TAGS), shape.embedding, padding_idx=0)
        self.encoder = EncoderProjection(encoder_width, shape.embedding + 2 * shape.hidden) if encoder_width else None

    def embed(self, rows: Array, sizes: Array, weights: Array) -> Tensor:
        """[word, embedding]: weighted sums of feature rows, which lie end to end, `sizes` of them for each word."""
        bag, starts, scales = (torch.tensor(a, device=self.features.device) for a in (rows, offsets(sizes), weights))
        return functional.embedding_bag(bag, self.features, starts[:-1], mode="sum", per_sample_weights=scales)

    def forward(self, batch: Batch, dropout: Dropout) -> tuple[Tensor, Tensor | None]:
        """The input of the first context layer, and what the encoder adds to that layer's output."""
        words, shortcut = batch.spellings + self.given_tags(batch.given_tags + 1) + self.sources[batch.sources], None
        if self.encoder is not None and batch.encoded is not None:
            projected, width = self.encoder.forward(batch.encoded, dropout.encoder), words.shape[-1]
            words, shortcut = words + projected[..., :width], projected[..., width:]
        return variational_dropout(words, dropout.input) * batch.present[..., None], shortcut
