"""Long work reports its progress here. The library shows nothing; a front end may listen."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

Listener = Callable[[str, float], None]
"""Receives a task's label and the share of it that is done, from 0 to 1."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def report(label: str, share: float) -> None:
    if listener := _listener.get():
        listener(label, share)


def reporter(label: str) -> Callable[[float], None]:
    """Reports a task's share whenever it reaches another whole percent. Any thread may call it."""
    last, listener = -1, _listener.get()

    def report_share(share: float) -> None:
        nonlocal last
        if listener and (percent := int(100 * share)) != last:
            last = percent
            listener(label, share)

    return report_share


def track(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    report(label, 0)
    for done, item in enumerate(items, 1):
        yield item
        report(label, done / total)
    report(label, 1)


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"
