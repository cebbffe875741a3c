"""Watching a training, which never changes what is learned."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import copy_context

from typocombine import progress
from typocombine.parsing.protocol import CurvePoint


class Monitor:
    def __init__(self, label: str = "Training", *, draws_curve: bool = False) -> None:
        self.label = label
        self.progress = progress.reporter(label)
        self.draws_curve = draws_curve
        """Whether the points of the curve are worth parsing dev sentences for."""
        self.curve: list[CurvePoint] = []

    def point(self, share: float, loss: float, dev_score: float | None) -> None:
        self.curve.append(CurvePoint(share, loss, dev_score))

    @contextmanager
    def in_parts(self, count: int) -> Iterator[list[str]]:
        """A label for each of some equal parts, which may run in workers. Their progress adds up to this one's."""
        labels = [f"{self.label}, part {number + 1}" for number in range(count)]
        shares, outside = dict.fromkeys(labels, 0.0), copy_context()

        def add_up(label: str, share: float) -> None:
            if label in shares:
                shares[label] = share
                self.progress(sum(shares.values()) / count)
            else:
                outside.copy().run(progress.report, label, share)  # a context can be in only one thread at a time

        with progress.listening(add_up):
            yield labels
