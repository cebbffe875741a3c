"""A picture made of lines and labels, as SVG, PDF or PNG. Sizes are in pixels, and y grows downwards."""

import logging
import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Self

from typocombine.errors import InputError
from typocombine.storage import check_output, inputs_so_far, write_text

if TYPE_CHECKING:
    from typocombine.report.chart import Chart

log = logging.getLogger(__name__)
_PIXELS_PER_INCH = 72  # so that a pixel is a point
_LARGEST_PNG_SIDE = 30_000


def direction(text: str) -> int:
    """By its first letter: 1 for left to right, -1 for right to left, and 0 if it has none."""
    strong = {"L": 1, "R": -1, "AL": -1}
    return next(filter(None, (strong.get(unicodedata.bidirectional(character)) for character in text)), 0)


@dataclass(frozen=True)
class Line:
    points: tuple[tuple[float, float], ...]
    colour: str
    dashes: tuple[float, ...] = ()
    filled: bool = False

    def lowered(self, by: float) -> Self:
        return replace(self, points=tuple((x, y + by) for x, y in self.points))

    @property
    def width(self) -> float:
        return 1.5 if self.dashes else 1

    @property
    def svg(self) -> str:
        path = "M" + "L".join(f"{x:.0f},{y:.0f}" for x, y in self.points)
        if self.filled:
            return f'<path d="{path}z" fill="{self.colour}"/>'
        dashes = f' stroke-dasharray="{" ".join(map(str, self.dashes))}" stroke-width="{self.width}"'
        return f'<path d="{path}" fill="none" stroke="{self.colour}"{dashes if self.dashes else ""}/>'


@dataclass(frozen=True)
class Label:
    x: float
    y: float
    text: str
    size: int
    colour: str
    centred: bool = True
    right_to_left: bool = False

    def lowered(self, by: float) -> Self:
        return replace(self, y=self.y + by)

    @property
    def shown(self) -> str:
        """Without control characters, most of which XML cannot hold at all."""
        return re.sub("[\x00-\x1f\x7f-\x9f\ufffe\uffff]", "\ufffd", self.text)

    @property
    def svg(self) -> str:
        place = f'x="{self.x:.0f}" y="{self.y:.0f}" text-anchor="{"middle" if self.centred else "start"}"'
        look = f'font-size="{self.size}" fill="{self.colour}" stroke="white" stroke-width="3" paint-order="stroke"'
        flow = ' direction="rtl"' if self.right_to_left else ""
        return f"<text {place} {look}{flow}>{escape(self.shown)}</text>"


def _fonts_for(text: str) -> list[str]:
    """Matplotlib's own font, then installed ones for the characters that it lacks."""
    from matplotlib import font_manager

    families = ["DejaVu Sans"]
    wanted = {ord(character) for character in text if unicodedata.category(character)[0] not in "CZ"}
    missing = wanted - font_manager.get_font(font_manager.findfont(families[0])).get_charmap().keys()
    installed = {font.name: font.fname for font in font_manager.fontManager.ttflist if font.style == "normal"}
    for name in sorted(installed, key=lambda name: ("Sans" not in name, name)):
        is_usable = missing and "Last Resort" not in name and Path(installed[name]).is_file()
        if is_usable and (covered := missing & font_manager.get_font(installed[name]).get_charmap().keys()):
            families, missing = [*families, name], missing - covered
    if missing:
        examples = "".join(map(chr, sorted(missing)[:5]))
        log.warning("no installed font has %s, so boxes stand for them; install one, or save as .svg", examples)
    return families


@dataclass(frozen=True)
class Picture:
    width: float
    height: float
    lines: list[Line]
    labels: list[Label]
    inputs: frozenset[Path] = field(default_factory=inputs_so_far)

    @cached_property
    def svg(self) -> str:
        size = f'width="{self.width:.0f}" height="{self.height:.0f}"'
        opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" role="img">'
        content = "".join(line.svg for line in self.lines) + "".join(label.svg for label in self.labels)
        return f'{opening}<rect {size} fill="white"/>{content}</svg>\n'

    def _repr_svg_(self) -> str:
        return self.svg

    def _chart(self) -> "Chart":
        """Matplotlib shapes the text, joining the letters of Arabic and the like."""
        from matplotlib.collections import LineCollection, PolyCollection

        from typocombine.report.chart import Chart

        scale = min(1, _LARGEST_PNG_SIDE / (2.1 * max(self.width, self.height)))
        chart = Chart(figsize=(scale * self.width / _PIXELS_PER_INCH, scale * self.height / _PIXELS_PER_INCH))
        axes = chart.add_axes((0, 0, 1, 1), xlim=(0, self.width), ylim=(self.height, 0))
        axes.set_axis_off()
        strokes, tips = ([line for line in self.lines if line.filled == filled] for filled in (False, True))
        axes.add_collection(
            LineCollection(
                [line.points for line in strokes],
                colors=[line.colour for line in strokes],
                linewidths=[scale * line.width for line in strokes],
                linestyles=[(0, line.dashes or None) for line in strokes] or "solid",
            )
        )
        axes.add_collection(PolyCollection([tip.points for tip in tips], facecolors=[tip.colour for tip in tips]))
        fonts = _fonts_for("".join(label.shown for label in self.labels))
        for label in self.labels:
            axes.text(
                label.x, label.y, "\u200f" * label.right_to_left + label.shown, fontsize=0.9 * scale * label.size,
                color=label.colour, ha="center" if label.centred else "left", fontfamily=fonts, parse_math=False,
                bbox={"facecolor": "white", "linewidth": 0, "pad": scale}, in_layout=False,
            )  # fmt: skip
        return chart

    def save(self, path: str | Path) -> None:
        path = Path(path)
        if path.suffix.lower() == ".svg":
            write_text(path, self.svg, self.inputs)
        elif path.suffix.lower() in (".pdf", ".png"):
            check_output(path, self.inputs)
            self._chart().save(path)
        else:
            raise InputError(f"{path}: an arc diagram's name must end in .svg, .pdf or .png")
