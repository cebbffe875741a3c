"""Watching a training, which never changes what is learned."""

from typocombine import progress
from typocombine.parsing.protocol import CurvePoint


class Monitor:
    def __init__(self, label: str = "Training", *, draws_curve: bool = False) -> None:
        self.progress = progress.reporter(label)
        self.draws_curve = draws_curve
        """Whether the points of the curve are worth parsing dev sentences for."""
        self.curve: list[CurvePoint] = []

    def point(self, share: float, loss: float, dev_score: float | None) -> None:
        self.curve.append(CurvePoint(share, loss, dev_score))
