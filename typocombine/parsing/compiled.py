"""Loops that numba compiles on first use, and keeps on disk where it can."""

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    # Sums may be reordered, which lets them use vector instructions. Infinities keep their meaning.
    dispatcher = njit(nogil=True, fastmath={"reassoc", "contract", "arcp", "nsz"})(function)
    with suppress(RuntimeError):  # neither the package's folder nor the home folder is writable
        dispatcher.enable_caching()
    return cast(Function, dispatcher)
