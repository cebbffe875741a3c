"""Training one network on a mix."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from typocombine.arrays import Array, offsets, owners
from typocombine.combine.mixing import Mix
from typocombine.parsing.compact.features import Bags
from typocombine.parsing.compact.labels import Labels
from typocombine.parsing.compact.network import ARC, CHART_RANGE, FREE_HEAD, LabelScores, Network, TreeScores, marginals
from typocombine.parsing.compact.optimisers import Optimiser
from typocombine.parsing.compact.settings import Settings
from typocombine.parsing.compact.trees import MAX_CHART_WORDS, previous_siblings, projectivize

_FREE_HEAD_WEIGHT = 0.3  # for words whose arc is projective, and so is learned by the tree as well
_WIDEST_GAP = 0.75 * CHART_RANGE
_IGNORED = -1


class Trainer:
    """Holds a mix as arrays, and teaches it to networks."""

    def __init__(self, mix: Mix, bags: Bags, labels: dict[str, Labels], settings: Settings) -> None:
        self.mix, self.bags, self.labels, self.settings = mix, bags, labels, settings
        treebank = mix.treebank
        is_target = np.arange(treebank.size) < mix.target.size
        self.own = {c: np.where(is_target, found.own_codes(treebank), _IGNORED) for c, found in labels.items()}
        self.shared = {
            column: np.where(is_target, _IGNORED, found.shared_codes(treebank))
            for column, found in labels.items()
            if found.shared and mix.auxiliaries
        }
        heads = np.where(treebank.heads > 0, treebank.heads, treebank.ids) - 1
        lifted = projectivize(heads, treebank.offsets) if "deprel" in labels else heads
        self.factors = np.stack([lifted, previous_siblings(lifted, treebank.offsets[treebank.sentence_of]), heads])
        seen = np.bincount(bags.rows, weights=np.repeat(np.bincount(bags.type_of), bags.sizes))
        self.keep_chance = (1 - settings.feature_dropout) * seen / (seen + settings.rare_count)

    def _batches(self, sentences: Array, rng: np.random.Generator) -> list[Array]:
        lengths = self.mix.treebank.lengths
        by_length = sentences[np.argsort(lengths[sentences] + 1.5 * rng.random(len(sentences)))]
        # Rare long sentences go alone, so that their shorter neighbours are not padded to match.
        sorted_lengths = lengths[by_length]
        cuts = (np.diff(np.cumsum(sorted_lengths) // self.settings.batch_words) > 0) | (np.diff(sorted_lengths) > 40)
        batches = np.split(by_length, np.flatnonzero(cuts) + 1)
        return [batches[index] for index in rng.permutation(len(batches))]

    def _noisy_bags(self, words: Array, present: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The feature rows that survive dropout, their words, and weights that make up for the rest."""
        rows, sizes = self.bags.of(words)
        word_of, shown = owners(sizes), present & (rng.random(len(words)) > self.settings.word_dropout)
        kept = (rng.random(len(rows)) < self.keep_chance[rows]) & shown[word_of]
        rows, word_of = rows[kept], word_of[kept]
        weights = np.sqrt(sizes) / np.maximum(np.bincount(word_of, minlength=len(words)), 1)
        return rows, word_of, weights.astype(np.float32)[word_of]

    def _label_loss(self, column: str, scores: LabelScores, words: Array, present: Array) -> Tensor:
        def loss(logits: Tensor, gold: Array) -> Tensor:
            wanted = torch.as_tensor(np.where(present, gold[words], _IGNORED), device=logits.device)
            return functional.cross_entropy(logits, wanted, ignore_index=_IGNORED, reduction="sum")

        total = loss(scores.own, self.own[column])
        if column in self.shared:
            total = total + loss(scores.parts[:, : len(self.labels[column].shared)], self.shared[column])
        return total

    def _tree_loss(self, scores: TreeScores, gold: Tensor, present: Tensor, lengths: Array) -> Tensor:
        """Has the gradient of the trees' negative log-likelihood, and the value of the crossing loss only."""
        crosses, present = (gold[ARC] != gold[FREE_HEAD]).float(), present.T[..., None]
        with torch.no_grad():
            expected = torch.cat([marginals(scores.factors, lengths), scores.factors[FREE_HEAD:].softmax(dim=-1)])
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
            gradient *= present * self.settings.tree_weight
        pull = (scores.factors * gradient).sum()
        crossing = functional.binary_cross_entropy_with_logits(scores.crosses, crosses, present, reduction="sum")
        return pull - pull.detach() + crossing

    def teach(self, network: Network, rng: np.random.Generator) -> Iterator[tuple[float, float]]:
        """After each step, yield the share of training that is done, and the labels' loss per word."""
        settings, treebank, device = self.settings, self.mix.treebank, network.features.device
        network.features.normal_(std=0.1)
        batches = [batch for chosen in self.mix.schedule(settings.passes, rng) for batch in self._batches(chosen, rng)]
        optimiser = Optimiser(network, settings, len(batches))
        dropouts = (settings.input_dropout, settings.layer_dropout, settings.output_dropout)
        sources = self.mix.sources * self.mix.strategy.marks_sources

        def tensor(array: Array) -> Tensor:
            return torch.as_tensor(array, device=device)

        for step, batch in enumerate(batches):
            lengths = treebank.lengths[batch]
            positions = np.arange(lengths.max())[:, None]
            grid = treebank.offsets[batch] + np.minimum(positions, lengths - 1)
            words, present = grid.ravel(), (positions < lengths).ravel()
            rows, word_of, weights = bags = self._noisy_bags(words, present, rng)
            starts = offsets(np.bincount(word_of, minlength=len(words)))[:-1]
            embedded = functional.embedding_bag(
                tensor(rows), network.features, tensor(starts), mode="sum", per_sample_weights=tensor(weights)
            ).requires_grad_()

            mask = tensor(present.reshape(grid.shape).astype(np.float32))
            inputs = embedded.view(*grid.shape, -1), tensor(treebank.tags[grid]), mask, tensor(sources[batch])
            scores, trees = network.forward(*inputs, dropouts)
            losses = []
            if trees and network.trees:
                gold = tensor(self.factors[:, grid.T, None])
                scores["deprel"] = network.trees.relations(trees, gold[FREE_HEAD, ..., 0])
                losses.append(self._tree_loss(trees, gold, mask, lengths))
            losses += [self._label_loss(column, found, words, present) for column, found in scores.items()]
            loss = torch.stack(losses).sum()
            torch.autograd.backward(loss / settings.batch_words)
            optimiser.step(step, bags, embedded)
            yield (step + 1) / len(batches), loss.item() / lengths.sum()
