"""What reading a file has left out or relabelled is always said."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

log = logging.getLogger(__name__)
_record: ContextVar[list[str] | None] = ContextVar("record", default=None)


def give(note: str) -> None:
    log.warning("%s", note)
    if (record := _record.get()) is not None:
        record.append(note)


@contextmanager
def recorded() -> Iterator[list[str]]:
    """The notes that are given meanwhile. A result that came with any must not be cached without them."""
    record: list[str] = []
    token = _record.set(record)
    try:
        yield record
    finally:
        _record.reset(token)


def renamed(name: str, labels: dict[str, str], why: str) -> None:
    if labels:
        give(f"{name}: read {', '.join(f'{old} as {new}' for old, new in sorted(labels.items()))}, {why}")


def skipped(name: str, count: int) -> None:
    if count:
        give(f"{name}: skipped {count:,} invalid sentence{'s' * (count > 1)}")


def unfinished(name: str, used: int, left_out: int, what: str) -> None:
    if left_out:
        give(f"{name}: using {used:,} of {used + left_out:,} sentences; left out {left_out:,} with unfinished {what}")
