"""Figures of how languages group: dendrograms, a heat map, a map, and two trees face to face."""

from collections.abc import Callable, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from typocombine.arrays import Array
from typocombine.report.chart import GREY, Chart, Families, styled
from typocombine.report.labels import place_labels
from typocombine.typology.clustering import Tree

_CIRCULAR_FROM = 70
_ROW_INCHES = 0.19
_SHOWN_SUPPORT = 0.5

Projection = Callable[[Array, Array], Array]
"""From heights and positions among the leaves to [point, (x, y)]."""


def _positions(tree: Tree, order: Sequence[int]) -> Array:
    """Of the leaves, then of each merge, which stands midway between its children."""
    positions = np.concatenate([np.argsort(order), np.zeros(len(tree.merges))])
    for merge, children in enumerate(tree.merges[:, :2].astype(int)):
        positions[len(order) + merge] = positions[children].mean()
    return positions


def _weight(family: str) -> str:
    """A leaf of no known family is the user's own file, which they will be looking for."""
    return "normal" if family else "bold"


def _flat(heights: Array, positions: Array) -> Array:
    return np.column_stack([heights, positions])


def _branches(axes: Axes, tree: Tree, order: Sequence[int], project: Projection = _flat) -> None:
    positions, heights, lines = _positions(tree, order), tree.heights, []
    for (a, b), height in zip(tree.merges[:, :2].astype(int), tree.merges[:, 2], strict=True):
        across = np.linspace(positions[a], positions[b], 2 if project is _flat else 24)
        path = (
            np.array([heights[a], *[height] * len(across), heights[b]]),
            np.array([positions[a], *across, positions[b]]),
        )
        lines.append(project(*path))
    axes.add_collection(LineCollection(lines, colors=GREY, linewidths=0.8, clip_on=False))
    if tree.support is not None:
        for (x, y), share in zip(project(heights, positions)[len(order) : -1], tree.support, strict=False):
            if share >= _SHOWN_SUPPORT:
                axes.annotate(
                    f"{100 * share:.0f}",
                    (x, y),
                    xytext=(-1, 1),
                    textcoords="offset points",
                    ha="right",
                    va="bottom",
                    fontsize=6,
                    color=GREY,
                )


def _leaves(axes: Axes, tree: Tree, order: Sequence[int], families: Families, side: int = 1) -> None:
    for position, leaf in enumerate(order):
        colour, marker = families.look(tree.families[leaf])
        axes.plot(0, position, marker, color=colour, markersize=4, clip_on=False)
        align = "left" if side > 0 else "right"
        axes.annotate(
            tree.labels[leaf],
            (0, position),
            xytext=(6 * side, 0),
            textcoords="offset points",
            ha=align,
            va="center",
            color=colour,
            fontweight=_weight(tree.families[leaf]),
        )


def _upright(axes: Axes, tree: Tree, order: Sequence[int], families: Families, side: int = 1) -> None:
    _branches(axes, tree, order)
    _leaves(axes, tree, order, families, side)
    axes.set(xlim=(1.03 * tree.heights.max() or 1, 0)[::side], ylim=(len(order) - 0.3, -0.7), yticks=[])
    axes.spines["left"].set_visible(False)


def _circular(axes: Axes, tree: Tree, families: Families) -> None:
    order, top = tree.order, tree.heights.max() or 1

    def project(heights: Array, positions: Array) -> Array:
        # The square root gives room to the many low merges near the rim.
        radius, angle = 1 - 0.95 * np.sqrt(heights / top), 2 * np.pi * positions / (len(order) + 2)
        return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)])

    _branches(axes, tree, order, project)
    for leaf, (x, y) in zip(order, project(np.zeros(len(order)), np.arange(len(order))), strict=True):
        colour, marker = families.look(tree.families[leaf])
        axes.plot(x, y, marker, color=colour, markersize=3.5)
        turn, align = np.degrees(np.arctan2(y, x)) + 180 * (x < 0), "right" if x < 0 else "left"
        axes.text(
            1.02 * x,
            1.02 * y,
            tree.labels[leaf],
            rotation=turn,
            rotation_mode="anchor",
            ha=align,
            va="center",
            color=colour,
            fontsize=8,
            fontweight=_weight(tree.families[leaf]),
        )
    axes.set(xlim=(-1.4, 1.4), ylim=(-1.4, 1.4), aspect="equal")
    axes.set_axis_off()


def _with_margin(width: float, height: float) -> tuple[Chart, tuple[float, float]]:
    """A chart, with the bottom and the height of its plot, which leave room for an axis below."""
    return Chart(figsize=(width, height + 0.55)), (0.55 / (height + 0.55), height / (height + 0.55))


@styled
def dendrogram(tree: Tree, caption: str) -> Chart:
    families, leaves = Families(tree.families), len(tree.labels)
    if tree.support is not None:
        caption += "\nNumbers: percent of resampled trees that hold the cluster, where 50 or more"
    if leaves >= _CIRCULAR_FROM:
        chart = Chart(figsize=(0.062 * max(leaves, 130),) * 2)
        axes = chart.add_axes((0, 0, 1, 1))
        _circular(axes, tree, families)
        axes.set_title(f"{caption}\nDepth is the square root of the height of a merge", fontsize=10)
    else:
        chart, (bottom, height) = _with_margin(6.4, _ROW_INCHES * max(leaves, 8))
        axes = chart.add_axes((0, bottom, 0.76, height))
        _upright(axes, tree, tree.order, families)
        axes.set_xlabel("height of the merge")
        axes.set_title(caption, fontsize=9, loc="left")
    families.add_legend(chart)
    return chart


@styled
def heatmap(tree: Tree, distances: Array, caption: str) -> Chart:
    families, order = Families(tree.families), tree.order
    side, size = (max(0.16 * len(order), 4), 8) if len(order) < _CIRCULAR_FROM else (0.1 * len(order), 6)
    chart = Chart(figsize=(side + 2.6, side + 1.3))
    width, height = chart.get_size_inches()
    bottom = 1.3 / height
    branches = chart.add_axes((0, bottom, 1.2 / width, 1 - bottom))
    cells = chart.add_axes((1.25 / width, bottom, side / width, 1 - bottom))
    _branches(branches, tree, order)
    branches.set(xlim=(1.03 * tree.heights.max() or 1, 0), ylim=(len(order) - 0.5, -0.5))
    branches.set_axis_off()
    image = cells.imshow(distances[np.ix_(order, order)], cmap="viridis_r", aspect="auto", interpolation="none")
    cells.yaxis.tick_right()
    for axis, turn in ((cells.xaxis, 90), (cells.yaxis, 0)):
        axis.set_ticks(
            range(len(order)), [tree.labels[leaf] for leaf in order], fontsize=size, rotation=turn, parse_math=False
        )
        for label, leaf in zip(axis.get_ticklabels(), order, strict=True):
            label.set(color=families.look(tree.families[leaf])[0], fontweight=_weight(tree.families[leaf]))
    for position, leaf in enumerate(order):
        colour, marker = families.look(tree.families[leaf])
        branches.plot(0, position, marker, color=colour, markersize=3, clip_on=False)
    chart.colorbar(
        image, chart.add_axes((0, 0.8 / height, 1.1 / width, 0.12 / height)), orientation="horizontal", label="distance"
    )
    cells.set_title(caption, fontsize=9, loc="left")
    families.add_legend(chart)
    return chart


@styled
def language_map(labels: Sequence[str], family_of: Sequence[str], points: Array, caption: str) -> Chart:
    families, side = Families(family_of), max(6, 1.05 * len(labels) ** 0.5)
    chart, (bottom, height) = _with_margin(1.2 * side, 0.85 * side)
    axes = chart.add_axes((0, bottom, 1, height))
    looks = [families.look(family) for family in family_of]
    for (x, y), family, (colour, marker) in zip(points, family_of, looks, strict=True):
        axes.plot(x, y, marker, color=colour, markersize=5 if family else 9)
    axes.margins(0.08)
    axes.set(xlabel="first axis", ylabel="second axis")
    axes.set_title(caption, fontsize=9, loc="left")
    place_labels(axes, points, labels, [colour for colour, _ in looks])
    families.add_legend(chart)
    return chart


def _untangled(tree: Tree, facing: Sequence[int]) -> list[int]:
    """The tree's leaves with each merge turned to follow the order of the facing tree."""
    position, under = np.argsort(facing), [[leaf] for leaf in range(len(facing))]
    for children in tree.merges[:, :2].astype(int):
        upper, lower = sorted((under[child] for child in children), key=lambda leaves: position[leaves].mean())
        under.append(upper + lower)
    return under[-1]


@styled
def tanglegram(trees: tuple[Tree, Tree], titles: tuple[str, str], caption: str) -> Chart:
    (left, right), families, left_order = trees, Families(trees[0].families), trees[0].order
    for _ in range(4):
        right_order = _untangled(right, left_order)
        left_order = _untangled(left, right_order)
    gap = min(0.072 * max(map(len, left.labels)) + 0.15, 3)
    width = 6.5 + 2 * gap
    chart, (bottom, height) = _with_margin(width, _ROW_INCHES * max(len(left_order), 8))
    for tree, order, title, start, side in zip(
        trees, (left_order, right_order), titles, (0, width - 2.4), (1, -1), strict=True
    ):
        axes = chart.add_axes((start / width, bottom, 2.4 / width, height))
        _upright(axes, tree, order, families, side)
        axes.set_xlabel(title)
    between = chart.add_axes(((2.4 + gap) / width, bottom, 1.7 / width, height))
    for leaf, ends in enumerate(zip(np.argsort(left_order), np.argsort(right_order), strict=True)):
        between.plot((0, 1), ends, color=families.look(left.families[leaf])[0], linewidth=0.8)
    between.set(xlim=(0, 1), ylim=axes.get_ylim())
    between.set_title(caption, fontsize=9)
    between.set_axis_off()
    families.add_legend(chart)
    return chart
