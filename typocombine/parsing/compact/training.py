"""Training one network on a mix."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from typocombine.arrays import Array, owners, padded
from typocombine.combine.mixing import Mix
from typocombine.parsing.compact.features import Bags
from typocombine.parsing.compact.heads import FREE_HEAD
from typocombine.parsing.compact.labels import Labels
from typocombine.parsing.compact.losses import IGNORED, label_loss, tree_loss
from typocombine.parsing.compact.network import Network
from typocombine.parsing.compact.optimisers import Optimiser
from typocombine.parsing.compact.representation import Batch
from typocombine.parsing.compact.settings import Settings
from typocombine.parsing.compact.trees import previous_siblings, projectivize

_LONGEST_PADDING = 40


@dataclass(frozen=True, eq=False)
class Trainer:
    """Holds a mix as arrays, and fits networks to it."""

    mix: Mix
    bags: Bags
    feature_counts: Array
    labels: dict[str, Labels]
    settings: Settings
    reads_tags: bool
    encoded: Array | None
    """[word of the mix, the encoder's width]"""

    @cached_property
    def _gold_labels(self) -> dict[str, tuple[Array, Array | None]]:
        """For each column: the target's words as its own labels, and the auxiliaries' as universal ones.

        An auxiliary's relation that is not UD's, such as SUD's `comp:obj`, teaches the target's of that name.
        """
        treebank, gold = self.mix.treebank, dict[str, tuple[Array, Array | None]]()
        is_target = np.arange(treebank.size) < self.mix.target.size
        for column, labels in self.labels.items():
            own = labels.own_codes(treebank)
            if labels.shared and self.mix.auxiliaries:
                shared = np.where(is_target, IGNORED, labels.shared_codes(treebank))
                gold[column] = np.where(shared == IGNORED, own, IGNORED), shared
            else:
                gold[column] = np.where(is_target, own, IGNORED), None
        return gold

    @cached_property
    def _gold_factors(self) -> Array:
        """[factor, word]: the head in the projectivised tree, the previous sibling there, and the true head."""
        treebank = self.mix.treebank
        heads = np.where(treebank.heads > 0, treebank.heads, treebank.ids) - 1
        lifted = projectivize(heads, treebank.offsets)
        return np.stack([lifted, previous_siblings(lifted, treebank.offsets[treebank.sentence_of]), heads])

    @cached_property
    def _keep_chance(self) -> Array:
        counts, settings = self.feature_counts, self.settings
        return (1 - settings.feature_dropout) * counts / (counts + settings.rare_count)

    def _epoch_batches(self, sentences: Array, rng: np.random.Generator) -> list[Array]:
        lengths = self.mix.treebank.lengths
        by_length = sentences[np.argsort(lengths[sentences] + 1.5 * rng.random(len(sentences)))]
        words = np.cumsum(lengths[by_length])
        count = max(round(words[-1] / self.settings.batch_words), 1)
        # Rare long sentences go alone, so that their shorter neighbours are not padded to match.
        cuts = (np.diff((words - 1) * count // words[-1]) > 0) | (np.diff(lengths[by_length]) > _LONGEST_PADDING)
        batches = np.split(by_length, np.flatnonzero(cuts) + 1)
        return [batches[index] for index in rng.permutation(len(batches))]

    def batches(self, rng: np.random.Generator) -> Iterator[Array]:
        """The sentences of each update. There are exactly as many as the settings say, whatever the mix."""
        stages = self.mix.stages(rng)
        ends = np.round(np.cumsum([stage.share for stage in stages]) * self.settings.updates).astype(int)
        for stage, updates in zip(stages, np.diff(ends, prepend=0).tolist(), strict=True):
            yield from islice((batch for epoch in stage.epochs for batch in self._epoch_batches(epoch, rng)), updates)

    def _shown(self, shape: tuple[int, ...], rng: np.random.Generator) -> tuple[Array, Array]:
        """[position, sentence]: which words' spellings the network is shown, and which words' UPOS."""
        settings, lot = self.settings, rng.random(shape[1])
        delexicalised = lot > 1 - settings.delexicalised_share
        # Half of the tagged sentences have all of their tags, and the rest any share of them.
        partly = (lot < settings.tagged_share) & (rng.random(shape) < 2 * rng.random(shape[1]))
        return (rng.random(shape) > settings.word_dropout) & ~delexicalised, partly | delexicalised | self.reads_tags

    def _noisy_bags(self, words: Array, shown: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The feature rows that survive dropout, their words, and weights that make up for the rest."""
        rows, sizes = self.bags.of(words)
        word_of = owners(sizes)
        kept = (rng.random(len(rows)) < self._keep_chance[rows]) & shown[word_of]
        rows, word_of = rows[kept], word_of[kept]
        weights = np.sqrt(sizes) / np.maximum(np.bincount(word_of, minlength=len(words)), 1)
        return rows, word_of, weights.astype(np.float32)[word_of]

    def _loss(self, network: Network, batch: Batch, grid: Array, present: Array) -> Tensor:
        scores, trees = network.forward(batch, self.settings.dropout)
        losses = []
        if trees and network.trees:
            gold = torch.as_tensor(self._gold_factors[:, grid.T, None], device=network.device)
            scores["deprel"] = network.trees.relations(trees, gold[FREE_HEAD, ..., 0])
            losses.append(tree_loss(trees, gold, batch.present, present.sum(axis=0), self.settings.tree_weight))
        for column, found in scores.items():
            universal = found.parts[:, : len(self.labels[column].shared)]
            for logits, wanted in zip((found.own, universal), self._gold_labels[column], strict=True):
                if wanted is not None:
                    losses.append(label_loss(logits, np.where(present, wanted[grid], IGNORED).ravel()))
        return torch.stack(losses).sum()

    def fit(self, network: Network, rng: np.random.Generator, withheld: Array, release: int) -> Iterator[float]:
        """After each update, yield the labels' loss per word. The first `release` updates skip `withheld` sentences."""
        treebank, optimiser = self.mix.treebank, Optimiser(network, self.settings)
        sources = self.mix.sources * self.mix.strategy.marks_sources

        def tensor(array: Array) -> Tensor:
            return torch.as_tensor(array, device=network.device)

        is_kept = ~np.isin(np.arange(len(treebank)), withheld)
        for step, batch_sentences in enumerate(self.batches(rng)):
            sentences = batch_sentences[is_kept[batch_sentences] | (step >= release)]
            sentences = sentences if len(sentences) else np.flatnonzero(is_kept)[:1]
            lengths = treebank.lengths[sentences]
            grid, present = padded(treebank.offsets[sentences], lengths)
            spelled, tagged = self._shown(grid.shape, rng)
            rows, word_of, weights = bags = self._noisy_bags(grid.ravel(), (spelled & present).ravel(), rng)
            embedded = network.representation.embed(rows, np.bincount(word_of, minlength=grid.size), weights)
            batch = Batch(
                embedded.requires_grad_().view(*grid.shape, -1),
                tensor(np.where(tagged, treebank.tags[grid], -1)),
                tensor(present.astype(np.float32)),
                tensor(sources[sentences]),
                None if self.encoded is None else tensor(self.encoded[grid]),
            )
            loss = self._loss(network, batch, grid, present)
            torch.autograd.backward(loss / self.settings.batch_words)
            optimiser.step(step, bags, embedded)
            yield loss.item() / lengths.sum()
