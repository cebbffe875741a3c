"""Figures of points: the map, two word-order features against each other, and one treebank's word-order profile."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import PercentFormatter

from typocombine.arrays import Array
from typocombine.report.chart import COLOURS, GREY, Chart, styled
from typocombine.report.families import Leaves, Look
from typocombine.report.labels import place_labels
from typocombine.report.lettering import width
from typocombine.report.sheet import Layout, Sheet
from typocombine.typology.word_order import FEATURES, LENGTH, SHARES

_FAINT = "#cccccc"


def _scatter(leaves: Leaves, points: Array, caption: str, layout: Layout, label_lines: int) -> tuple[Sheet, Axes]:
    side, edge = max(6, 0.9 * len(points) ** 0.5), 0.35 + 0.15 * label_lines
    sheet = Sheet((1.1 * side + edge + 0.2, 0.85 * side + edge), caption, leaves.legend, layout)
    axes = sheet.axes(edge + 0.2, edge, sheet.width - edge - 0.2, sheet.height - edge)
    sheet.markers(axes, points, leaves.looks, 5.5)
    axes.margins(0.1)
    return sheet, axes


def _labelled(sheet: Sheet, axes: Axes, leaves: Leaves, points: Array) -> Chart:
    colours, weights = [look.colour for look in leaves.looks], [look.weight for look in leaves.looks]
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
    caption = "Pale lines join the treebanks of one language.\n" * bool(spokes) + caption
    sheet, axes = _scatter(leaves, points, caption, layout, label_lines=3)
    axes.add_collection(LineCollection(spokes, colors=_FAINT, linewidths=sheet.points(0.9), zorder=1))
    axes.set_xlabel(_axis_label(meanings, 1, {"left": "←", "right": "→"}), size=sheet.points(8))
    axes.set_ylabel(_axis_label(meanings, 2, {"bottom": "←", "top": "→"}), size=sheet.points(8))
    axes.set_aspect("equal", adjustable="datalim")
    axes.apply_aspect()
    return _labelled(sheet, axes, leaves, points)


@styled
def order_scatter(leaves: Leaves, features: Sequence[str], values: Array, caption: str, layout: Layout) -> Chart:
    """`values` is [treebank, feature, (share, low, high)]."""
    points = values[:, :, 0]
    sheet, axes = _scatter(leaves, points, f"Pale lines: 95% intervals. {caption}", layout, label_lines=1)
    bars = [
        bar for (x, *xs), (y, *ys) in values for bar in (np.column_stack([xs, [y, y]]), np.column_stack([[x, x], ys]))
    ]
    axes.add_collection(LineCollection(bars, colors=_FAINT, linewidths=sheet.points(0.7), zorder=1), autolim=False)
    for axis, limits, feature in zip((axes.xaxis, axes.yaxis), ("xlim", "ylim"), features, strict=True):
        axis.set_label_text(f"{feature}: {FEATURES[feature]}" if feature in SHARES else FEATURES[feature])
        if feature in SHARES:  # many languages lie at either end, and their labels need room beyond it
            axes.set(**{limits: (-0.2, 1.2)})
            axis.set_ticks(np.linspace(0, 1, 5))
            axis.set_major_formatter(PercentFormatter(1))
    return _labelled(sheet, axes, leaves, points)


@styled
def order_profile(names: dict[str, str], table: pl.DataFrame, caption: str, layout: Layout) -> Chart:
    """`names` labels the treebanks of a word-order table: the one in question, then its neighbours."""
    target, markers = next(iter(names)), "s^DvP<X>"
    looks = [Look("black", "o"), *(Look(COLOURS[n % 6], markers[n % len(markers)]) for n in range(len(names) - 1))]
    own = {row["feature"]: row for row in table.filter(treebank=target).iter_rows(named=True)}
    panels = [[f for f in FEATURES if f in set(table["feature"]) and (f == LENGTH) == last] for last in (False, True)]
    titles = {f: f"{f}: {FEATURES[f]}" if f in SHARES else FEATURES[f] for panel in panels for f in panel}
    notes = {f: f"{row['count']:,}" + (f"; WALS: {row['wals']}" if row["wals"] else "") for f, row in own.items()}
    notes |= {f: f"{notes[f]} (differs)" for f, row in own.items() if row["differs"]}
    left, right = (0.15 + max((width(text, 8) for text in texts.values()), default=0) for texts in (titles, notes))
    caption = f"Bars: 95% intervals. On the right: the cases in {names[target]}, and WALS's value. {caption}"
    legend = dict(zip(names.values(), looks, strict=True))
    sheet = Sheet((left + 4 + right, 0.27 * len(titles) + 0.7), caption, legend, layout)
    row_inches, top = (sheet.height - 0.7) / len(titles), sheet.height
    for features in filter(None, panels):
        top -= row_inches * len(features)
        axes = sheet.axes(left, top, sheet.width - left - right, row_inches * len(features))
        top -= 0.35
        shifts = [0, *np.linspace(-0.3, 0.3, len(names) - 1)]
        for name, look, shift in reversed(list(zip(names, looks, shifts, strict=True))):
            rows = table.filter(pl.col("feature").is_in(features), treebank=name)
            y, size = np.array([features.index(f) for f in rows["feature"]]) + shift, 7 if name == target else 4
            axes.hlines(y, rows["low"], rows["high"], color=look.colour, linewidth=sheet.points(size / 5 - 0.3))
            axes.plot(rows["share"], y, look.marker, color=look.colour, markersize=sheet.points(size), mew=0)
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
