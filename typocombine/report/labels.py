"""Labelling the points of a scatter plot so that no two labels cover each other."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from typocombine.arrays import Array

_FONT_POINTS = 7
_DIRECTIONS = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]
_REACHES = (4, 12, 22, 34, 48, 64)


def place_labels(axes: Axes, points: Array, labels: Sequence[str], colours: Sequence[str]) -> None:
    """Each label takes the nearest free place, with a thin line to its point if that is some way off."""
    axes.autoscale_view()
    to_points = 72 / axes.get_figure(root=True).dpi  # type: ignore[union-attr]
    centres, frame = axes.transData.transform(points) * to_points, axes.bbox.get_points() * to_points
    taken = [(*centre, 3.0, 3.0) for centre in centres]
    steps = np.array([(*direction, reach) for reach in _REACHES for direction in _DIRECTIONS], dtype=float)
    for point, centre, label, colour in zip(points, centres, labels, colours, strict=True):
        half = np.array([0.29 * _FONT_POINTS * (len(label) + 0.7), 0.58 * _FONT_POINTS])
        shifts, boxes = steps[:, :2] * (half + steps[:, 2:]), np.array(taken)
        covered = (
            np.maximum(half + boxes[:, 2:] - np.abs((centre + shifts)[:, None] - boxes[:, :2]), 0)
            .prod(axis=2)
            .sum(axis=1)
        )
        outside = ((centre + shifts - half < frame[0]) | (centre + shifts + half > frame[1])).any(axis=1)
        best = int(np.argmin(covered + 30 * outside))
        taken.append((*(centre + shifts[best]), *half))
        line = {"arrowstyle": "-", "color": colour, "linewidth": 0.3, "shrinkA": 0, "shrinkB": 2} if best > 3 else None
        axes.annotate(
            label, point, tuple(shifts[best]), textcoords="offset points", ha="center", va="center",
            fontsize=_FONT_POINTS, color=colour, arrowprops=line, bbox={"pad": 0, "visible": False},
        )  # fmt: skip
