"""Figures of scores and gains."""

from collections.abc import Sequence
from textwrap import fill

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from typocombine.experiments.choices import PROPOSED, RANDOM_SET
from typocombine.parsing.protocol import CurvePoint
from typocombine.report.chart import COLOURS, GREY, Chart, styled
from typocombine.report.labels import place_labels

_MARKERS = "os^Dv"
_LEGEND_WIDTH = 90


def short(name: str) -> str:
    return name.replace("UD_", "")


def _plot(width: float, height: float) -> tuple[Chart, Axes]:
    chart = Chart(figsize=(width, height))
    return chart, chart.add_axes((0.1, 0.15, 0.88, 0.8))


@styled
def gain_by_length(table: pl.DataFrame) -> Chart:
    chart, axes = _plot(6.4, 2.8)
    gain, positions = table["gain"].to_numpy(), np.arange(table.height)
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.vlines(positions, table["low"], table["high"], color=COLOURS[0])
    axes.plot(positions, gain, "o", color=COLOURS[0])
    axes.set_xticks(
        positions, [f"{band}\n({count})" for band, count in table.select("length", "sentences").iter_rows()]
    )
    axes.set(
        xlabel="words in the sentence (test sentences)",
        ylabel="gain in LAS, 95% interval",
        xlim=(-0.5, table.height - 0.5),
    )
    return chart


@styled
def training_curves(curves: dict[str, list[Sequence[CurvePoint]]]) -> Chart:
    chart = Chart(figsize=(7.5, 2.8), layout="constrained")
    loss, dev = chart.subplots(1, 2)
    for (system, seeds), colour, marker in zip(curves.items(), COLOURS, _MARKERS, strict=False):
        for number, curve in enumerate(seeds):
            shares = [100 * point.share for point in curve]
            look = {"color": colour, "marker": marker, "markersize": 3, "linewidth": 1}
            loss.plot(shares, [point.loss for point in curve], **look, label=None if number else system)
            dev.plot(shares, [point.dev_score for point in curve], **look)
    loss.set(xlabel="percent of training", ylabel="training loss")
    dev.set(xlabel="percent of training", ylabel="LAS on a sample of dev")
    loss.legend()
    return chart


@styled
def scatter(pairs: pl.DataFrame, distance: str, gain: str, title: str) -> Chart:
    chart, axes = _plot(6, 4.2)
    pairs = pairs.drop_nulls([distance, gain])
    points = pairs.select(distance, gain).to_numpy()
    axes.axhline(0, color=GREY, linewidth=0.6)
    axes.plot(*points.T, "o", color=COLOURS[0], markersize=4)
    if len(points) > 2 and np.ptp(points[:, 0]) > 1e-9:
        ends = np.array([points[:, 0].min(), points[:, 0].max()])
        axes.plot(ends, np.polyval(np.polyfit(points[:, 0], points[:, 1], 1), ends), color=COLOURS[1], linewidth=1)
    axes.margins(0.1)
    axes.set(xlabel=f"distance: {distance}", ylabel=gain.replace("_", " in "), title=title)
    place_labels(axes, points, [short(name) for name in pairs["auxiliary"]], [GREY] * len(points))
    return chart


@styled
def gain_heatmap(means: pl.DataFrame, gain: str) -> Chart:
    """Each target has proposed and random sets of its own, so those share a row by their kind."""
    is_ranked = pl.col("kind").is_in([PROPOSED, RANDOM_SET])
    name = pl.when(is_ranked).then(pl.col("kind") + " set").otherwise("auxiliary").alias("auxiliary")
    means = means.group_by(name, "group", maintain_order=True).agg(pl.col(gain).mean())
    rows = (
        means.group_by("auxiliary")
        .agg(pl.col(gain).mean())
        .sort(gain, "auxiliary", descending=[True, False])["auxiliary"]
        .to_list()
    )
    columns = means["group"].unique(maintain_order=True).to_list()
    values = np.full((len(rows), len(columns)), np.nan)
    for auxiliary, group, value in means.select("auxiliary", "group", gain).drop_nulls().iter_rows():
        values[rows.index(auxiliary), columns.index(group)] = value
    chart = Chart(figsize=(0.38 * len(columns) + 1.2, 0.2 * len(rows) + 0.4))
    axes, limit = chart.add_axes((0, 0, 1, 1)), np.nanmax(np.abs(values), initial=0.1)
    axes.imshow(values, cmap="RdBu", vmin=-limit, vmax=limit, aspect="auto", interpolation="none")
    for row, column in zip(*np.nonzero(np.isfinite(values)), strict=True):
        shade = "white" if abs(values[row, column]) > 0.6 * limit else "black"
        axes.text(column, row, f"{values[row, column]:+.1f}", ha="center", va="center", fontsize=6.5, color=shade)
    axes.xaxis.tick_top()
    axes.set_xticks(
        range(len(columns)), columns, rotation=45, ha="left", rotation_mode="anchor", fontsize=8, parse_math=False
    )
    axes.set_yticks(range(len(rows)), [short(name)[:50] for name in rows], fontsize=8, parse_math=False)
    return chart


@styled
def learning_curve(curve: pl.DataFrame) -> Chart:
    """One target's scores by its number of sentences. Routes that need no trees are level lines."""
    chart, axes = _plot(6.4, 3.8)
    for number, line in enumerate(curve.sort("sentences").partition_by("auxiliary")):
        colour, name, kind = COLOURS[number % len(COLOURS)], short(line["auxiliary"][0]), line["kind"][0]
        if kind == "zero-trees":
            axes.axhline(
                line["score"][0],
                color=colour,
                linestyle=("--", ":")[number % 2],
                linewidth=1.2,
                label=f"no trees, gold tags: {name}",
            )
        else:
            label = "alone" if kind == "baseline" else fill(f"with {name.replace('+', ', ')}", _LEGEND_WIDTH)
            axes.errorbar(
                line["sentences"],
                line["score"],
                line["sd"].fill_null(0),
                color=colour,
                marker=_MARKERS[number % len(_MARKERS)],
                markersize=4,
                linewidth=1.2,
                label=label,
            )
    sizes = curve.filter(pl.col("sentences") > 0)["sentences"].unique().sort()
    axes.set(xscale="log", xlabel="annotated sentences", ylabel=curve["metric"][0], title=short(curve["target"][0]))
    axes.set_xticks(sizes, [f"{size:.0f}" for size in sizes])
    axes.minorticks_off()
    axes.legend(fontsize=8, loc="upper left", bbox_to_anchor=(0, -0.16))
    return chart
