"""Loops that numba compiles on first use, and keeps on disk."""

from collections.abc import Callable
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    # Sums may be reordered, which lets them use vector instructions. Infinities keep their meaning.
    return cast(Function, njit(cache=True, fastmath={"reassoc", "contract", "arcp", "nsz"})(function))
