"""How the weights learn: Shampoo for large matrices, AdaGrad for features, AdamW for the rest."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.optim.adamw import adamw

from typocombine.arrays import Array
from typocombine.parsing.compact.network import Network
from typocombine.parsing.compact.settings import Settings

_MOMENTUM = 0.9
_STEPS_PER_COVARIANCE = 2
_STEPS_PER_WHITENING = 10


class Shampoo:
    """One-sided Shampoo (Gupta, Koren and Singer 2018) with Nesterov momentum, and updates of equal size in each row.

    A gradient [outputs, inputs] is whitened by the inverse square root of its covariance [inputs, inputs]. That
    learns in fewer steps than Adam, at little cost.
    """

    def __init__(self, matrices: list[Tensor]) -> None:
        self.matrices = matrices
        self.momenta = [torch.zeros_like(matrix) for matrix in matrices]
        self.covariances = [matrix.new_zeros(matrix.shape[1], matrix.shape[1]) for matrix in matrices]
        self.whiteners = [torch.empty_like(covariance) for covariance in self.covariances]

    def step(self, step: int, rate: float, decay: float) -> None:
        for matrix, momentum, covariance, whitener in zip(
            self.matrices, self.momenta, self.covariances, self.whiteners, strict=True
        ):
            gradient = _gradient(matrix)
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            if step % _STEPS_PER_COVARIANCE == 0:
                covariance.addmm_(gradient.T, gradient, beta=_MOMENTUM)
            # Directions settle as training goes on, and an eigendecomposition is the dear part.
            if step % (_STEPS_PER_WHITENING * min(1 + step // 100, 3)) == 0:
                variances, axes = torch.linalg.eigh(covariance)
                scales = (variances.clamp(min=0) + 0.01 * variances.mean() + 1e-20).rsqrt()
                torch.mm(axes * scales, axes.T, out=whitener)
            update = gradient.lerp_(momentum, _MOMENTUM) @ whitener
            sizes = torch.linalg.vector_norm(update, dim=1, keepdim=True).add_(1e-12)
            matrix.mul_(1 - decay).addcdiv_(update, sizes, value=-rate * matrix.shape[1] ** 0.5)


def _gradient(weight: Tensor) -> Tensor:
    return torch.zeros_like(weight) if weight.grad is None else weight.grad


class Adam:
    """PyTorch's fused kernel without its Optimizer class, whose import takes over a second."""

    def __init__(self, weights: list[Tensor]) -> None:
        self.weights = weights
        self.means, self.squares = ([torch.zeros_like(weight) for weight in weights] for _ in range(2))
        self.steps = [weight.new_zeros(()) for weight in weights]

    def step(self, rate: float) -> None:
        gradients = [_gradient(weight) for weight in self.weights]
        adamw(
            self.weights, gradients, self.means, self.squares, [], self.steps, fused=True,
            amsgrad=False, beta1=_MOMENTUM, beta2=0.95, lr=rate, weight_decay=0.01, eps=1e-8, maximize=False,
        )  # fmt: skip


class RowAdaGrad:
    """AdaGrad with one accumulator for each row of an embedding table, touching only the rows in the batch."""

    def __init__(self, table: Tensor, damping: float) -> None:
        self.table = table
        self.squares = table.new_full((len(table),), damping)

    def step(self, rows: Array, words: Array, weights: Array, word_gradients: Tensor, rate: float) -> None:
        """Each word was the weighted sum of its rows, so each row's gradient is a weighted sum of words."""
        order = np.argsort(rows << 32 | np.arange(len(rows)))
        firsts = np.flatnonzero(np.diff(rows[order], prepend=-1))
        touched, bag, starts, bag_weights = (
            torch.as_tensor(array, device=self.table.device)
            for array in (rows[order[firsts]], words[order], firsts, weights[order])
        )
        gradients = functional.embedding_bag(bag, word_gradients, starts, mode="sum", per_sample_weights=bag_weights)
        squares = self.squares[touched] + torch.linalg.vector_norm(gradients, dim=1) ** 2 / self.table.shape[1]
        self.squares[touched] = squares
        self.table.index_add_(0, touched, gradients.mul_(-rate * squares.rsqrt()[:, None]))


class Optimiser:
    def __init__(self, network: Network, settings: Settings) -> None:
        self.settings, self.steps, self.weights = settings, settings.updates, list(network.parameters())
        matrices = network.large_matrices()
        self.shampoo = Shampoo(matrices)
        self.adam = Adam([weight for weight in self.weights if not any(weight is matrix for matrix in matrices)])
        self.features = RowAdaGrad(network.representation.features, settings.embedding_damping)

    @torch.no_grad()
    def step(self, step: int, bags: tuple[Array, Array, Array], words: Tensor) -> None:
        """A short warm-up, then a straight line down to zero."""
        pace, settings = min((step + 1) / (0.05 * self.steps), (1 - step / self.steps) / 0.95, 1), self.settings
        self.shampoo.step(step, pace * settings.matrix_rate, pace * settings.matrix_decay)
        self.adam.step(pace * settings.adam_rate)
        self.features.step(*bags, _gradient(words), pace * settings.embedding_rate)
        for weight in self.weights:
            weight.grad = None
