"""Labelling the points of a scatter plot so that no label or leader line covers another point or label."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from typocombine.arrays import Array
from typocombine.report.lettering import width

_ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 22, 158, 338, 202, 68, 112, 292, 248])
_REACHES = (
    4,
    10,
    17,
    26,
    37,
    50,
    66,
    85,
    110,
    140,
)  # from a point to its label's edge, in points; the first needs no line
_RADIUS, _POINTS = 3, 7
# Costs, beside 1 for each square point of a label that is covered.
_THROUGH_POINT, _THROUGH_LABEL, _OUTSIDE, _PER_REACH = 5_000, 60, 20_000, 0.3


def _passes_through(starts: Array, ends: Array, boxes: Array) -> Array:
    """[segment, box], by the slab method. A box is its centre and its half sides."""
    run = np.where(np.abs(ends - starts) < 1e-9, 1e-9, ends - starts)[:, None]
    middle, half = (boxes[:, :2] - starts[:, None]) / run, boxes[:, 2:] / np.abs(run)
    enters, leaves = middle - half, middle + half
    first = np.maximum(np.maximum(enters[..., 0], enters[..., 1]), 0)
    return np.asarray(first < np.minimum(np.minimum(leaves[..., 0], leaves[..., 1]), 1))


def arrange(centres: Array, halves: Array, frame: Array, scale: float = 1) -> tuple[Array, Array]:
    """Greedily, the most crowded point first: each label's centre, and its leader line's two ends (NaN for none)."""
    reach = np.repeat(_REACHES, len(_ANGLES))[:, None] * scale
    direction = np.tile(np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)]), (len(_REACHES), 1))
    anchor, has_line = np.clip(2 * direction, -1, 1), np.arange(len(reach)) >= len(_ANGLES)
    gaps = np.abs(centres[:, None] - centres).max(axis=2)
    dots = np.column_stack([centres, np.full_like(centres, _RADIUS * scale)])
    boxes, lines = np.full((len(centres), 4), np.nan), np.full((len(centres), 2, 2), np.nan)
    for point in np.argsort(-(gaps < 30 * scale).sum(axis=1), kind="stable"):
        centre, half = centres[point], halves[point]
        starts, ends = centre + direction * _RADIUS * scale, centre + direction * reach
        places, near = ends + anchor * half, gaps[point] < 2 * (reach[-1] + half[0])
        labels, drawn = boxes[near & ~np.isnan(boxes[:, 0])], lines[near & ~np.isnan(lines[:, 0, 0])]
        # No line can miss a point that overlaps its own.
        taken, others = np.vstack([labels, dots[near]]), dots[near & (gaps[point] > _RADIUS * scale)]
        overlap = np.maximum(half + taken[:, 2:] - np.abs(places[:, None] - taken[:, :2]), 0)
        cost = (overlap[..., 0] * overlap[..., 1]).sum(axis=1) * 4 / scale**2 + _PER_REACH * reach[:, 0] / scale
        cost += _OUTSIDE * ((places - half < frame[0]) | (places + half > frame[1])).any(axis=1)
        cost += has_line * _THROUGH_POINT * _passes_through(starts, ends, others).sum(axis=1)
        cost += has_line * _THROUGH_LABEL * _passes_through(starts, ends, labels).sum(axis=1)
        candidates = np.column_stack([places, np.broadcast_to(half, places.shape)])
        cost += _THROUGH_LABEL * _passes_through(drawn[:, 0], drawn[:, 1], candidates).sum(axis=0)
        best = int(cost.argmin())
        boxes[point] = candidates[best]
        lines[point] = (starts[best], ends[best]) if has_line[best] else np.nan
    return boxes[:, :2], lines


def place_labels(
    axes: Axes,
    points: Array,
    labels: Sequence[str],
    colours: Sequence[str],
    weights: Sequence[str] = (),
    scale: float = 1,
) -> None:
    """Each label takes the nearest free place, with a thin line to its point if that is some way off."""
    axes.autoscale_view()
    size, weights = _POINTS * scale, weights or ["normal"] * len(labels)
    to_points = 72 / axes.get_figure(root=True).dpi  # type: ignore[union-attr]
    centres, frame = axes.transData.transform(points) * to_points, axes.bbox.get_points() * to_points
    halves = np.array(
        [(36 * width(text, size, w) + scale, 0.55 * size) for text, w in zip(labels, weights, strict=True)]
    )
    places, lines = arrange(centres, halves.reshape(-1, 2), frame, scale)
    to_data = axes.transData.inverted().transform
    for (x, y), label, colour, weight in zip(to_data(places / to_points), labels, colours, weights, strict=True):
        axes.text(x, y, label, ha="center", va="center", fontsize=size, color=colour, weight=weight)
    drawn = np.flatnonzero(~np.isnan(lines[:, 0, 0])).tolist()
    leaders = [to_data(lines[point] / to_points) for point in drawn]
    axes.add_collection(LineCollection(leaders, colors=[colours[p] for p in drawn], linewidths=0.35 * scale), False)
