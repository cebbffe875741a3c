"""The network: word representation, context layers and heads. Training and parsing both call its `forward`."""

import torch
from torch import Tensor, nn

from typocombine.parsing.compact.context import ContextLayers
from typocombine.parsing.compact.heads import Classifier, LabelScores, TreeScorer, TreeScores
from typocombine.parsing.compact.labels import Labels
from typocombine.parsing.compact.layers import Linear, variational_dropout
from typocombine.parsing.compact.representation import Batch, WordRepresentation
from typocombine.parsing.compact.settings import Dropout, Shape

_NO_DROPOUT = Dropout()


class Network(nn.Module):
    def __init__(
        self, shape: Shape, labels: dict[str, Labels], features: int, sources: int, encoder_width: int
    ) -> None:
        super().__init__()
        width, has_trees = 2 * shape.hidden, "deprel" in labels
        self.representation = WordRepresentation(shape, features, sources, encoder_width)
        self.context = ContextLayers(shape, shape.layers if has_trees else 1)
        tags = {column: found for column, found in labels.items() if column != "deprel"}
        self.taggers = nn.ModuleDict({c: Classifier(width + shape.embedding, found) for c, found in tags.items()})
        self.trees = TreeScorer(width, shape.scorer, labels["deprel"]) if has_trees else None
        tag_count = sum(len(found.names) for found in tags.values())
        self.tag_feedback = Linear(tag_count, width, bias=False) if tags and has_trees else None

    @property
    def device(self) -> torch.device:
        return self.representation.features.device

    def forward(self, batch: Batch, dropout: Dropout = _NO_DROPOUT) -> tuple[dict[str, LabelScores], TreeScores | None]:
        words, shortcut = self.representation.forward(batch, dropout)
        state = self.context.layer(0, words, batch.present)
        if shortcut is not None:
            state = state + shortcut
        dropped = variational_dropout(state, dropout.layer)
        tagged = torch.cat([dropped, words], dim=-1)
        tags = {column: tagger(tagged) for column, tagger in self.taggers.items()}
        if self.trees is None:
            return tags, None
        if self.tag_feedback is not None:
            beliefs = torch.cat([scores.own.detach().softmax(dim=-1) for scores in tags.values()], dim=-1)
            feedback = self.tag_feedback(beliefs).view_as(state)
            state, dropped = state + feedback, dropped + feedback
        in_context = self.context.upper_layers(state, dropped, batch.present, dropout)
        return tags, self.trees(in_context, batch.present, dropout.output)

    def large_matrices(self) -> list[Tensor]:
        return [p for name, p in self.named_parameters() if ".weight_" in name or name == "trees.roles.weight"]
