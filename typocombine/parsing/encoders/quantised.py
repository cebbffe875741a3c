"""An encoder's linear layers in 8-bit integers, which x86 processors multiply about twice as fast as floats.

This is SmoothQuant (Xiao et al. 2023) with a scale for each subword and each output, so that a sentence's vectors do
not depend on the rest of its batch.
"""

import os
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from typocombine.arrays import Array
from typocombine.parsing.compiled import compiled

_LEAST_RANGE = 0.3  # an input that stays smaller in calibration may only have been idle there
_WITHOUT_SIGN, _SMALLEST_NORMAL = 0x7FFFFFFF, 0x00800000  # as bits of a float32
_INPUT_LIMIT, _ZERO_POINT = 127, 128


def has_fast_int8(device: str) -> bool:
    is_x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return device == "cpu" and is_x86 and hasattr(torch.ops.onednn, "qlinear_pointwise")


def _has_vnni() -> bool:
    return os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL") == "ALL" and bool(torch.cpu._is_vnni_supported())


@compiled
def _quantise(rows: Array, smoothing: Array, limit: int) -> tuple[Array, Array]:
    """[row, column] floats, each times its column's `smoothing` -> integers up to `limit`, and each row's scale."""
    integers, scales = np.empty(rows.shape, np.int8), np.empty(len(rows), np.float32)
    row = np.empty(rows.shape[1], np.float32)
    bits = row.view(np.int32)
    for i in range(len(rows)):
        for j in range(len(row)):
            row[j] = rows[i, j] * smoothing[j]
        largest = np.int32(_SMALLEST_NORMAL)
        for j in range(len(row)):  # sizes order as their bits do, and a maximum of integers is vectorised
            largest = max(largest, np.int32(bits[j] & _WITHOUT_SIGN))
        scales[i] = np.int32(largest).view(np.float32) / np.float32(limit)
        inverse = np.float32(1) / scales[i]
        for j in range(len(row)):
            integers[i, j] = np.int32(np.rint(row[j] * inverse))
    return integers, scales


@compiled
def _dequantise(products: Array, row_scales: Array, column_scales: Array, bias: Array) -> Array:
    floats = np.empty(products.shape, np.float32)
    for i in range(len(products)):
        for j in range(len(bias)):
            floats[i, j] = np.float32(products[i, j]) * row_scales[i] * column_scales[j] + bias[j]
    return floats


class _VnniProduct:
    """Integer inputs [row, input] times fixed weights [output, input]. Without VNNI this kernel is far slower."""

    weight_limit, migration = 127, 0.5

    def __init__(self, weights: Array) -> None:
        self._weights = torch.from_numpy(weights).T

    def __call__(self, inputs: Array) -> Tensor:
        return torch._int_mm(torch.from_numpy(inputs), self._weights)


class _Avx2Product:
    """AVX2 multiplies unsigned inputs, and adds pairs of products in 16 bits, which weights of 7 bits cannot fill."""

    weight_limit, migration = 64, 0.4

    def __init__(self, weights: Array) -> None:
        packed = torch.ops.onednn.qlinear_prepack(torch.from_numpy(weights), None)
        self._weights = packed, torch.ones(len(weights)), torch.zeros(len(weights), dtype=torch.long)

    def __call__(self, inputs: Array) -> Tensor:
        unsigned = torch.from_numpy(inputs.view(np.uint8) ^ _ZERO_POINT)
        products: Tensor = torch.ops.onednn.qlinear_pointwise(
            unsigned, 1.0, _ZERO_POINT, *self._weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return products


class Int8Linear(nn.Module):
    def __init__(self, linear: nn.Linear, input_ranges: Tensor) -> None:
        """A few inputs are always huge, and would leave the rest no bits. Part of each's range moves to the weights."""
        super().__init__()
        weight, kernel = linear.weight.detach(), _VnniProduct if _has_vnni() else _Avx2Product
        weight_ranges, input_ranges = weight.abs().amax(dim=0).clamp(min=1e-6), input_ranges.clamp(min=_LEAST_RANGE)
        self._smoothing = (weight_ranges ** (1 - kernel.migration) / input_ranges**kernel.migration).numpy()
        integers, self._scales = _quantise(weight.numpy(), 1 / self._smoothing, kernel.weight_limit)
        self._product = kernel(integers)
        self._bias = np.zeros(len(weight), np.float32) if linear.bias is None else linear.bias.detach().numpy()

    def forward(self, inputs: Tensor) -> Tensor:
        integers, scales = _quantise(inputs.reshape(-1, inputs.shape[-1]).numpy(), self._smoothing, _INPUT_LIMIT)
        products = self._product(integers).numpy()
        return torch.from_numpy(_dequantise(products, scales, self._scales, self._bias)).view(*inputs.shape[:-1], -1)


@torch.no_grad()
def quantise(network: nn.Module, subwords: Tensor) -> None:
    """Replace the linear layers, with the ranges that their inputs have for these [sentence, position] subwords."""
    ranges = {}

    def record(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        ranges[name] = inputs[0].flatten(end_dim=-2).abs().amax(dim=0)

    linears = {name: module for name, module in network.named_modules() if isinstance(module, nn.Linear)}
    hooks = [linear.register_forward_pre_hook(partial(record, name)) for name, linear in linears.items()]
    network(subwords)
    for hook in hooks:
        hook.remove()
    for name, found in ranges.items():
        network.set_submodule(name, Int8Linear(linears[name], found))
