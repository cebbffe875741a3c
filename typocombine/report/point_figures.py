"""Figures of points: the map, two word-order features against each other, and one treebank's word-order profile."""

from collections.abc import Sequence
from itertools import chain, cycle
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import PercentFormatter

from typocombine.arrays import Array
from typocombine.report.chart import GREY, Chart, styled
from typocombine.report.families import Leaves, Look
from typocombine.report.labels import place_labels
from typocombine.report.lettering import width
from typocombine.report.sheet import Layout, Sheet
from typocombine.typology.word_order import FEATURES, LENGTH, SHARES

_FAINT = "#d4d4d4"
_INTERVALS_UP_TO = 70
_LEAST_SIDE = 4.5


def _label_room(points: int) -> Array:
    """In inches, beyond the outermost points: to either side, and above and below."""
    return np.asarray(np.add([0.85, 0.6], min(0.005 * points, 1)))


def _scatter(leaves: Leaves, sides: Array, caption: str, layout: Layout, label_lines: int) -> tuple[Sheet, Axes]:
    """`sides` are the inches over which the points spread."""
    (wide, high), edge = np.maximum(sides + 2 * _label_room(len(leaves.labels)), _LEAST_SIDE), 0.35 + 0.15 * label_lines
    sheet = Sheet((wide + edge + 0.2, high + edge), caption, leaves.legend, layout)
    return sheet, sheet.axes(edge + 0.2, edge, sheet.width - edge - 0.2, sheet.height - edge)


def _limits(sheet: Sheet, axes: Axes, lows: Array, highs: Array, room: Array, *, equal: bool) -> None:
    inches = np.array(axes.bbox.size) / sheet.chart.dpi / sheet.scale
    per_inch = np.where(highs > lows, highs - lows, 1e-3) / (inches - 2 * room)
    reach, middle = (per_inch.max() if equal else per_inch) * inches / 2, (lows + highs) / 2
    axes.set(xlim=(middle[0] - reach[0], middle[0] + reach[0]), ylim=(middle[1] - reach[1], middle[1] + reach[1]))


def _labelled(sheet: Sheet, axes: Axes, leaves: Leaves, points: Array) -> Chart:
    colours, weights = [look.colour for look in leaves.looks], [look.weight for look in leaves.looks]
    sheet.markers(axes, points, leaves.looks, 5.5)
    place_labels(axes, points, leaves.labels, colours, weights, sheet.scale)
    return sheet.chart


def _axis_label(meanings: pl.DataFrame, axis: int, ends: dict[str, str]) -> str:
    rows = meanings.filter(axis=axis)
    kept = f": {rows['variance'][0]:.0%} of the variance" if rows.height else ""
    found = {arrow: rows.filter(towards=end)["meaning"].head(2) for end, arrow in ends.items()}
    return "\n".join([f"axis {axis}{kept}", *(f"{a} {'; '.join(words)}" for a, words in found.items() if len(words))])


@styled
def language_map(
    leaves: Leaves, languages: Sequence[str], points: Array, meanings: pl.DataFrame, caption: str, layout: Layout
) -> Chart:
    groups = [points[[one == language for one in languages]] for language in sorted(set(languages) - {""})]
    spokes = [(point, group.mean(axis=0)) for group in groups if len(group) > 1 for point in group]
    caption = "Dotted lines join the treebanks of one language.\n" * bool(spokes) + caption
    spans, side = np.ptp(points, axis=0), min(3.5 + 0.085 * len(points), 30)
    sheet, axes = _scatter(leaves, side * spans / (spans.max() or 1), caption, layout, label_lines=3)
    axes.add_collection(LineCollection(spokes, colors="#aaaaaa", ls=":", lw=sheet.points(0.7), zorder=1))
    axes.set_xlabel(_axis_label(meanings, 1, {"left": "←", "right": "→"}), size=sheet.points(8))
    axes.set_ylabel(_axis_label(meanings, 2, {"bottom": "←", "top": "→"}), size=sheet.points(8))
    _limits(sheet, axes, points.min(axis=0), points.max(axis=0), _label_room(len(points)), equal=True)
    return _labelled(sheet, axes, leaves, points)


def _heading(feature: str) -> str:
    return f"{feature}: {FEATURES[feature]}" if feature in SHARES else FEATURES[feature]


@styled
def order_scatter(leaves: Leaves, features: Sequence[str], values: Array, caption: str, layout: Layout) -> Chart:
    """`values` is [treebank, feature, (share, low, high)]."""
    points, is_share = values[:, :, 0], np.isin(features, SHARES)
    lows, highs = np.where(is_share, 0, points.min(axis=0)), np.where(is_share, 1, points.max(axis=0))
    has_bars = len(points) <= _INTERVALS_UP_TO  # any more would be taken for leader lines
    caption = "Pale lines: 95% intervals. " * has_bars + caption
    sheet, axes = _scatter(
        leaves, np.array([1.2, 0.9]) * min(3.5 + 0.05 * len(points), 20), caption, layout, label_lines=1
    )
    _limits(sheet, axes, lows, highs, _label_room(len(points)), equal=False)
    if has_bars:
        for draw, along in ((axes.hlines, 0), (axes.vlines, 1)):
            _, low, high = values[:, along].T
            draw(points[:, 1 - along], low, high, colors=_FAINT, linewidths=sheet.points(0.7), zorder=1)
    for axis, feature in zip((axes.xaxis, axes.yaxis), features, strict=True):
        axis.set_label_text(_heading(feature))
        if feature in SHARES:
            axis.set_ticks(np.linspace(0, 1, 5))
            axis.set_major_formatter(PercentFormatter(1))
    return _labelled(sheet, axes, leaves, points)


@styled
def order_profile(leaves: Leaves, names: Sequence[str], table: pl.DataFrame, caption: str, layout: Layout) -> Chart:
    """`names` are treebanks of a word-order table: the one in question, then its neighbours."""
    target, markers = names[0], chain("o", cycle("s^DvP<X>"))
    looks = [Look(look.colour, marker) for look, marker in zip(leaves.looks, markers, strict=False)]
    own = {row["feature"]: row for row in table.filter(treebank=target).iter_rows(named=True)}
    panels = [[f for f in FEATURES if f in set(table["feature"]) and (f == LENGTH) == last] for last in (False, True)]
    titles = {f: _heading(f) for panel in panels for f in panel}
    notes = {f: f"{row['count']:,}" + (f"; WALS: {row['wals']}" if row["wals"] else "") for f, row in own.items()}
    notes |= {f: f"{notes[f]} (differs)" for f, row in own.items() if row["differs"]}
    left, right = (0.15 + max((width(text, 8) for text in texts.values()), default=0) for texts in (titles, notes))
    caption = f"Bars: 95% intervals. On the right: the cases in {leaves.labels[0]}, and WALS's value. {caption}"
    legend = dict(zip(leaves.labels, looks, strict=True))
    sheet = Sheet((left + 4 + right, 0.27 * len(titles) + 0.7), caption, legend, layout)
    row_inches, top = (sheet.height - 0.7) / len(titles), sheet.height
    for features in filter(None, panels):
        top -= row_inches * len(features)
        axes = sheet.axes(left, top, sheet.width - left - right, row_inches * len(features))
        top -= 0.35
        shifts = [0, *np.linspace(-0.3, 0.3, len(names) - 1)]
        for name, look, shift in reversed(list(zip(names, looks, shifts, strict=True))):
            rows = table.filter(pl.col("feature").is_in(features), treebank=name)
            y, size = np.array([features.index(f) for f in rows["feature"]]) + shift, 8 if name == target else 4
            edge: dict[str, Any] = {"mec": "black", "mew": sheet.points(1.2) * (name == target)}
            axes.hlines(y, rows["low"], rows["high"], color=look.colour, linewidth=sheet.points(size / 5 - 0.3))
            axes.plot(rows["share"], y, look.marker, color=look.colour, markersize=sheet.points(size), **edge)
        for y, feature in enumerate(features):
            axes.axhspan(y - 0.5, y + 0.5, color="#f2f2f2" if y % 2 == 0 else "none", linewidth=0, zorder=0)
            beside = axes.get_yaxis_transform()
            axes.text(
                1.02, y, notes.get(feature, "none"), size=sheet.points(8), color=GREY, va="center", transform=beside
            )
        axes.set_yticks(range(len(features)), [titles[feature] for feature in features])
        axes.set_ylim(len(features) - 0.5, -0.5)
        if features != [LENGTH]:
            axes.set(xlim=(-0.03, 1.03), xticks=np.linspace(0, 1, 5))
    return sheet.chart
