"""torch's devices and global settings. Whatever is changed here is put back."""

import os
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import numpy as np
import torch

from typocombine.errors import InputError

Job = TypeVar("Job")
_GLOBAL_STATE = threading.RLock()  # the seed and the thread count are global, so threads take turns
_KERNEL_CACHE = "ONEDNN_PRIMITIVE_CACHE_CAPACITY"


def _works(device: str) -> bool:
    """By trying it: `is_available` is also true of a card that is too old for this build of torch."""
    if not getattr(torch, device).is_available():
        return False
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(torch.ones(1, device=device).add(1).item())
    except RuntimeError:
        return False


def device_for(name: str, *, prefers_gpu: bool = False) -> str:
    """`auto` is the CPU, except for work that `prefers_gpu` on a machine that has one."""
    if name == "auto":
        return next((gpu for gpu in ("cuda", "mps") if prefers_gpu and _works(gpu)), "cpu")
    if name != "cpu" and not _works(name):
        raise InputError(f"--device {name}: this build of torch finds no {name} device that it can use")
    return name


def has_fast_bfloat16(device: str) -> bool:
    """Without these instructions, bfloat16 is emulated and slower than float32."""
    limit = os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL")
    return device == "cpu" and limit == "ALL" and bool(torch.cpu._is_avx512_bf16_supported())


def _flushes_denormals() -> bool:
    return bool(np.float32(2.0**-126) / np.float32(2) == 0)


@contextmanager
def isolated(threads: int = 1) -> Iterator[int]:
    """Work with its own random state. One thread gives one result on any number of cores.

    Yields the number of threads that torch was allowed, which is one for each core unless the user has set it.
    """
    with _GLOBAL_STATE, torch.random.fork_rng(devices=[]), torch.enable_grad():
        threads_before, flushed_before = torch.get_num_threads(), _flushes_denormals()
        torch.set_num_threads(threads)
        torch.set_flush_denormal(True)
        try:
            yield threads_before
        finally:
            torch.set_num_threads(threads_before)
            torch.set_flush_denormal(flushed_before)


def for_each(work: Callable[[Job], None], jobs: Iterable[Job], threads: int) -> None:
    """Within `isolated`: independent jobs side by side, each computed as it would be alone."""
    if threads <= 1:
        for job in jobs:
            work(job)
        return

    def begin() -> None:  # each thread has its own copy of these settings
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)

    with ThreadPoolExecutor(threads, initializer=begin) as pool:
        list(pool.map(work, jobs))


@contextmanager
def without_kernel_cache() -> Iterator[None]:
    """oneDNN keeps a kernel for each shape of batch, which costs a long training a gigabyte of fragmented heap.

    It reads this setting only when the process first uses it.
    """
    chosen = _KERNEL_CACHE in os.environ
    os.environ.setdefault(_KERNEL_CACHE, "0")
    try:
        yield
    finally:
        if not chosen:
            os.environ.pop(_KERNEL_CACHE, None)
