"""Sparing Python's garbage collector work that would free nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pkgutil import resolve_name
from typing import Any


@contextmanager
def collection_paused() -> Iterator[None]:
    """For code that makes a great many objects and keeps them: each collection would walk through them all."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def import_heavy(name: str) -> Any:
    """`module:attribute`, from a module that imports torch, which makes half a million lasting objects."""
    with collection_paused():
        found = resolve_name(name)
        if not gc.get_freeze_count():  # or unfreezing would undo what the host program has chosen
            gc.freeze()
            gc.unfreeze()  # they are now in the oldest generation, without a walk through each younger one
    return found
