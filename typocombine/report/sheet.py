"""The layout that typology's figures share: a title, the plot, a legend and a caption, at an exact size.

Lengths are in inches at full scale. Where the user's size is too small, everything shrinks alike, fonts included.
"""

import math
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from typocombine.arrays import Array
from typocombine.errors import InputError
from typocombine.report.chart import GREY, Chart
from typocombine.report.families import Look
from typocombine.report.lettering import width, wrapped

_MARGIN = 0.12
_TITLE_POINTS, _LEGEND_POINTS, _CAPTION_POINTS = 12, 8, 7
_LEADING = 1.3
_LEGEND_KEY = 0.42  # a marker, and the space on either side of it
_SIDES = (1, 100)
_DPI = (20, 2400)
_MAX_PIXELS = 200_000_000


@dataclass(frozen=True)
class Layout:
    title: str | None = None
    size: tuple[float, float] | None = None
    """Width and height, in inches. By default, what the plot needs."""
    dpi: int = 150

    def __post_init__(self) -> None:
        if self.size and not (len(self.size) == 2 and all(_SIDES[0] <= side <= _SIDES[1] for side in self.size)):
            raise InputError("a figure's width and height must each be between {} and {} inches".format(*_SIDES))
        if not _DPI[0] <= self.dpi <= _DPI[1]:
            raise InputError("--dpi must be between {} and {}".format(*_DPI))


def _height(lines: int, points: float) -> float:
    return lines * points * _LEADING / 72 + _MARGIN * bool(lines)


class Sheet:
    """A chart with all but its plot drawn. The plot has `width` by `height`, at least what it asked for."""

    def __init__(self, least: tuple[float, float], caption: str, legend: dict[str, Look], layout: Layout) -> None:
        self._caption, self._legend, self._title = caption, legend, layout.title or ""
        size = layout.size or (least[0] + 2 * _MARGIN, least[1] + sum(self._margins(least[0])))
        if size[0] * size[1] * layout.dpi**2 > _MAX_PIXELS:
            raise InputError(f"this figure would have over {_MAX_PIXELS:,} pixels; lower --dpi or --size")
        self.scale = min(1.0, size[0] / (least[0] + 2 * _MARGIN))
        while layout.size and size[1] / self.scale < least[1] + sum(self._margins(size[0] / self.scale - 2 * _MARGIN)):
            self.scale *= 0.97
        self._extent = size[0] / self.scale, size[1] / self.scale
        self.width = self._extent[0] - 2 * _MARGIN
        above, self._floor = self._margins(self.width)
        self.height = self._extent[1] - above - self._floor
        self.chart = Chart(figsize=size)
        self.chart.resolution, self.chart.is_laid_out = layout.dpi, True
        self._letter()

    def points(self, size: float) -> float:
        return size * self.scale

    def _legend_shape(self, inches: float) -> tuple[int, int]:
        """Rows and columns."""
        widest = max((width(label, _LEGEND_POINTS) for label in self._legend), default=0)
        rows = math.ceil(len(self._legend) / max(1, int(inches / (widest + _LEGEND_KEY))))
        return rows, math.ceil(len(self._legend) / max(rows, 1))

    def _margins(self, inches: float) -> tuple[float, float]:
        """Above and below a plot of this width."""
        title = _height(len(wrapped(self._title, _TITLE_POINTS, inches, "bold")), _TITLE_POINTS)
        caption = _height(len(wrapped(self._caption, _CAPTION_POINTS, inches)), _CAPTION_POINTS)
        return _MARGIN + title, _MARGIN + caption + _height(self._legend_shape(inches)[0], 1.1 * _LEGEND_POINTS)

    def _fraction(self, x: float, y: float) -> tuple[float, float]:
        return x / self._extent[0], y / self._extent[1]

    def _letter(self) -> None:
        def paragraph(text: str, y: float, points: float, weight: str = "normal", **style: Any) -> None:
            lines = "\n".join(wrapped(text, points, self.width, weight))
            self.chart.text(*self._fraction(_MARGIN, y), lines, size=self.points(points), weight=weight, **style)

        paragraph(self._title, self._extent[1] - _MARGIN, _TITLE_POINTS, "bold", va="top")
        paragraph(self._caption, _MARGIN, _CAPTION_POINTS, va="bottom", color=GREY)
        keys = [
            Line2D([], [], color=look.colour, marker=look.marker, linestyle="", markersize=self.points(5), label=label)
            for label, look in self._legend.items()
        ]
        if keys:
            self.chart.legend(
                keys, list(self._legend), loc="upper left", bbox_to_anchor=self._fraction(_MARGIN, self._floor - 0.06),
                ncols=self._legend_shape(self.width)[1], fontsize=self.points(_LEGEND_POINTS), borderaxespad=0,
                borderpad=0, handlelength=1, handletextpad=0.5, columnspacing=1.5, labelspacing=0.35,
            )  # fmt: skip

    def axes(self, left: float, bottom: float, wide: float, high: float) -> Axes:
        """Placed from the plot's lower left corner."""
        axes = self.chart.add_axes((*self._fraction(_MARGIN + left, self._floor + bottom), *self._fraction(wide, high)))
        axes.tick_params(labelsize=self.points(8), length=self.points(3), pad=self.points(2), width=self.points(0.8))
        axes.spines[:].set_linewidth(self.points(0.8))
        for axis in (axes.xaxis, axes.yaxis):
            axis.label.set_fontsize(self.points(8.5))
            axis.labelpad = self.points(4)
        return axes

    def markers(self, axes: Axes, places: Array, looks: list[Look], size: float) -> None:
        """One artist for each look, since one for each point would take far longer to draw."""
        for look in dict.fromkeys(looks):
            x, y = places[[one == look for one in looks]].T
            points = self.points(size * (2 if look.weight == "bold" else 1))
            axes.plot(x, y, look.marker, color=look.colour, markersize=points, mew=0, clip_on=False, zorder=4)
