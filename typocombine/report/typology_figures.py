"""Figures of trees: dendrograms, a clustered heat map, and two trees face to face."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from typocombine.arrays import Array
from typocombine.report.chart import GREY, Chart, styled
from typocombine.report.families import Leaves
from typocombine.report.lettering import width
from typocombine.report.sheet import Layout, Sheet
from typocombine.typology.clustering import Tree, untangled

_CIRCULAR_FROM = 70
_VALUES_UP_TO = 16
_ROW_INCHES = 0.18
_AXIS_INCHES = 0.45
_LEAF_POINTS = 9
_SHOWN_SUPPORT = 0.5
_STRONG_SUPPORT = 0.95

Projection = Callable[[Array, Array], Array]
"""From heights and positions among the leaves to [point, (x, y)]."""


def _leaves(tree: Tree) -> Leaves:
    return Leaves(tree.labels, tree.families, tree.own)


def _label_inches(tree: Tree, points: float) -> float:
    looks = _leaves(tree).looks
    return 0.12 + max(width(label, points, look.weight) for label, look in zip(tree.labels, looks, strict=True))


def _positions(tree: Tree, order: Sequence[int]) -> Array:
    """Of the leaves, then of each inner node, which stands midway between its outermost children."""
    positions = np.concatenate([np.argsort(order), np.zeros(len(tree.merges))])
    for node, children in tree.children.items():
        positions[node] = (positions[children].min() + positions[children].max()) / 2
    return positions


def _flat(heights: Array, positions: Array) -> Array:
    return np.column_stack([heights, positions])


def _branches(sheet: Sheet, axes: Axes, tree: Tree, order: Sequence[int], project: Projection = _flat) -> None:
    positions, heights, lines = _positions(tree, order), tree.heights, []
    for node, children in tree.children.items():
        across = np.linspace(positions[children].min(), positions[children].max(), 2 if project is _flat else 40)
        lines.append(project(np.full(len(across), heights[node]), across))
        lines += [project(heights[[node, child]], positions[[child, child]]) for child in children]
    axes.add_collection(LineCollection(lines, colors=GREY, lw=sheet.points(0.8), capstyle="projecting", clip_on=False))


def _supported(tree: Tree, least: float) -> list[tuple[int, float]]:
    """The inner nodes, but for the root, that have this much support."""
    if tree.support is None:
        return []
    shares = [(node, tree.support[node - len(tree.labels)]) for node in list(tree.children)[:-1]]
    return [(node, share) for node, share in shares if share >= least]


def _upright(sheet: Sheet, axes: Axes, tree: Tree, order: Sequence[int], side: int = 1) -> None:
    """With the root on the left, or with `side` -1 on the right."""
    looks, positions, top = _leaves(tree).looks, _positions(tree, order), tree.heights.max() or 1
    _branches(sheet, axes, tree, order)
    sheet.markers(axes, _flat(np.zeros(len(order)), positions[: len(order)]), looks, 5)
    axes.set(xlim=(1.02 * top, 0)[::side], ylim=(len(order) - 0.3, -0.7), yticks=[])
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.spines["left"].set_visible(False)
    per_point = 1.02 * top / (axes.bbox.width * 72 / sheet.chart.dpi) * sheet.scale
    for label, look, position in zip(tree.labels, looks, positions, strict=False):
        size, align = sheet.points(_LEAF_POINTS), "left" if side > 0 else "right"
        axes.text(
            -7 * per_point, position, label, size=size, color=look.colour, weight=look.weight, ha=align, va="center"
        )
    for node, share in _supported(tree, _SHOWN_SUPPORT):
        axes.text(
            tree.heights[node], positions[node], f"{100 * share:.0f}", size=sheet.points(5.5), color=GREY,
            ha="center", va="center_baseline", bbox={"pad": sheet.points(0.3), "color": "white", "linewidth": 0},
        )  # fmt: skip


def _circular(tree: Tree, caption: str, layout: Layout, within_language: float | None) -> Chart:
    leaves, order, top, points = _leaves(tree), tree.order, tree.heights.max() or 1, 7
    ring, radius = _label_inches(tree, points), max(len(order), 110) * 1.2 * points / 72 / (2 * np.pi)
    sheet = Sheet((2 * (radius + ring),) * 2, caption, leaves.legend, layout)
    side = min(sheet.width, sheet.height)
    axes, radius = sheet.axes((sheet.width - side) / 2, (sheet.height - side) / 2, side, side), side / 2 - ring
    slots = len(order) + 5  # the gap holds the scale

    def project(heights: Array, positions: Array) -> Array:
        distance, angle = radius * (1 - 0.97 * heights / top), 2 * np.pi * (positions + 3) / slots
        return np.column_stack([distance * np.cos(angle), distance * np.sin(angle)])

    _branches(sheet, axes, tree, order, project)
    places = project(tree.heights, _positions(tree, order))
    sheet.markers(axes, places[: len(order)], leaves.looks, 4.5)
    for label, look, (x, y) in zip(tree.labels, leaves.looks, places, strict=False):
        turn, out = np.degrees(np.arctan2(y, x)) + 180 * (x < 0), 1 + 0.09 / radius
        axes.text(
            out * x, out * y, label, size=sheet.points(points), color=look.colour, weight=look.weight,
            rotation=turn, rotation_mode="anchor", ha="right" if x < 0 else "left", va="center",
        )  # fmt: skip
    for least, face in ((_SHOWN_SUPPORT, "white"), (_STRONG_SUPPORT, GREY)):
        nodes = places[[node for node, _ in _supported(tree, least)]]
        axes.plot(*nodes.T, "o", color=GREY, mfc=face, markersize=sheet.points(3.2), mew=sheet.points(0.6))
    for height in (tick for tick in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, top) if 0 <= tick < 0.7 * top):
        x, y = project(np.array([height]), np.array([-3]))[0]
        axes.text(x, y, f"{height:g}", size=sheet.points(7), color=GREY, ha="center", va="center")
    if within_language is not None:
        circle = project(np.full(200, within_language), np.linspace(0, len(order) - 1, 200))
        axes.plot(*circle.T, "--", color=GREY, linewidth=sheet.points(0.5))
    axes.set(xlim=(-side / 2, side / 2), ylim=(-side / 2, side / 2))
    axes.set_axis_off()
    return sheet.chart


def _remarks(tree: Tree, within_language: float | None) -> str:
    remarks = []
    if tree.support is not None and len(tree.labels) < _CIRCULAR_FROM:
        remarks.append(f"Numbers: percent of resampled trees that hold the cluster, from {_SHOWN_SUPPORT:.0%}.")
    elif tree.support is not None:
        remarks.append(f"Dots: {_STRONG_SUPPORT:.0%} of resampled trees hold the cluster; open, {_SHOWN_SUPPORT:.0%}.")
    if within_language is not None:
        remarks.append(f"Dashes: the median distance between treebanks of one language, {within_language:.3f}.")
    return " ".join(remarks)


@styled
def dendrogram(tree: Tree, caption: str, layout: Layout = Layout(), within_language: float | None = None) -> Chart:  # noqa: B008 (frozen)
    caption = f"{_remarks(tree, within_language)}\n{caption}"
    if len(tree.labels) >= _CIRCULAR_FROM:
        return _circular(tree, caption, layout, within_language)
    labels = _label_inches(tree, _LEAF_POINTS)
    least = (max(5 + labels, 6.3), _ROW_INCHES * max(len(tree.labels), 8) + _AXIS_INCHES)
    sheet = Sheet(least, caption, _leaves(tree).legend, layout)
    axes = sheet.axes(0.1, _AXIS_INCHES, sheet.width - labels - 0.1, sheet.height - _AXIS_INCHES)
    _upright(sheet, axes, tree, tree.order)
    axes.set_xlabel("height of the merge")
    if within_language is not None:
        axes.axvline(within_language, linestyle="--", color=GREY, linewidth=sheet.points(0.5))
    return sheet.chart


def _cell_values(sheet: Sheet, axes: Axes, cells: Array, low: float, high: float) -> None:
    digits = int(np.clip(1 - np.floor(np.log10(high or 1)), 1, 4))
    for (row, column), value in np.ndenumerate(cells):
        if row != column:
            colour = "white" if value > (low + high) / 2 else "black"
            axes.text(
                column, row, f"{value:.{digits}f}", size=sheet.points(7.5), color=colour, ha="center", va="center"
            )


@styled
def heatmap(tree: Tree, distances: Array, caption: str, layout: Layout) -> Chart:
    leaves, order = _leaves(tree), tree.order
    cell, points = (0.44, 9) if len(order) <= _VALUES_UP_TO else (0.16, 8) if len(order) < _CIRCULAR_FROM else (0.09, 6)
    labels, stem, bar = _label_inches(tree, points), max(1.1, cell * len(order) / 9), 0.55
    side = max(cell * len(order), 3.2)
    sheet = Sheet((stem + side + labels, side + labels + bar), caption, leaves.legend, layout)
    wide, high = sheet.width - stem - labels, sheet.height - labels - bar
    branches, axes = sheet.axes(0, labels + bar, stem - 0.08, high), sheet.axes(stem, labels + bar, wide, high)
    _branches(sheet, branches, tree, order)
    sheet.markers(branches, _flat(np.zeros(len(order)), np.argsort(order)), leaves.looks, points / 2)
    branches.set(xlim=(1.02 * tree.heights.max() or 1, 0), ylim=(len(order) - 0.5, -0.5))

    # The diagonal's zeros are left out, or they would take up much of the range of colours.
    cells = np.where(np.eye(len(order)), np.nan, distances[np.ix_(order, order)])
    ticks = MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(np.nanmin(cells), np.nanmax(cells) + 1e-6)
    low, top, colours = ticks[0], ticks[-1], colormaps["viridis_r"].with_extremes(bad="#eeeeee")
    image = axes.imshow(cells, cmap=colours, vmin=low, vmax=top, aspect="auto", interpolation="none")
    if len(order) <= _VALUES_UP_TO:
        _cell_values(sheet, axes, cells, low, top)
    edge, looks = len(order) - 0.5, leaves.looks
    for position, leaf in enumerate(order):
        style = {"size": sheet.points(points), "color": looks[leaf].colour, "weight": looks[leaf].weight}
        axes.text(edge + 0.05 * len(order) / wide, position, tree.labels[leaf], style, va="center")
        axes.text(
            position, edge + 0.05 * len(order) / high, tree.labels[leaf], style, rotation=90, ha="center", va="top"
        )
    for part in (branches, axes):
        part.set_axis_off()
    scale = sheet.axes(stem, bar - 0.16, min(wide, 4), 0.12)
    sheet.chart.colorbar(image, scale, orientation="horizontal", ticks=ticks, format="%g", label="distance")
    return sheet.chart


@styled
def tanglegram(trees: tuple[Tree, Tree], names: tuple[str, str], caption: str, layout: Layout) -> Chart:
    orders, leaves = untangled(*trees), _leaves(trees[0])
    gaps = [_label_inches(tree, _LEAF_POINTS) + 0.05 for tree in trees]
    least = (6.3 + sum(gaps), _ROW_INCHES * max(len(leaves.labels), 8) + _AXIS_INCHES)
    sheet = Sheet(least, caption, leaves.legend, layout)
    wide, high = (sheet.width - sum(gaps)) * 0.36, sheet.height - _AXIS_INCHES
    for tree, order, name, left, side in zip(trees, orders, names, (0.1, sheet.width - wide), (1, -1), strict=True):
        axes = sheet.axes(left, _AXIS_INCHES, wide - 0.1, high)
        _upright(sheet, axes, tree, order, side)
        axes.set_xlabel(name)
    between = sheet.axes(wide + gaps[0], _AXIS_INCHES, sheet.width - 2 * wide - sum(gaps), high)
    links = [[(0, left), (1, right)] for left, right in zip(*map(np.argsort, orders), strict=True)]
    between.add_collection(LineCollection(links, colors=[look.colour for look in leaves.looks], lw=sheet.points(0.8)))
    between.set(xlim=(0, 1), ylim=axes.get_ylim())
    between.set_axis_off()
    return sheet.chart
