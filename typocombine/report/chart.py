"""What all figures share: the style, the colours of families, and saving."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from typocombine.errors import InputError
from typocombine.storage import atomic_file

Arguments = ParamSpec("Arguments")
FORMATS = (".svg", ".pdf", ".png")
# Okabe and Ito's colours, darkened to be read as text. Each family has a shape too, so colour is never alone.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B87F00", "#6A3D9A", "#000000")
_MARKERS = "os^DvP"
GREY = "#555555"
_SETTINGS: Any = {
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "typocombine",
    "pdf.fonttype": 42,
}


def styled(draw: Callable[Arguments, "Chart"]) -> Callable[Arguments, "Chart"]:
    """Figures are built inside the project's style, and leave the user's own settings alone."""
    return matplotlib.rc_context(_SETTINGS)(draw)


class Chart(Figure):
    """A matplotlib figure that shows itself in a notebook, and saves with text kept as text."""

    agreement: float | None = None
    """Of two trees face to face."""

    def _render(self, file: Any, kind: str) -> None:
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.savefig(file, format=kind, dpi=150, bbox_inches="tight", metadata=undated)

    def save(self, path: str | Path) -> None:
        path = Path(path)
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"{path}: a figure's name must end in {', '.join(FORMATS)}")
        with atomic_file(path) as scratch:
            self._render(scratch, path.suffix.lower()[1:])

    def _repr_svg_(self) -> str:
        text = io.StringIO()
        self._render(text, "svg")
        return re.sub(r"(?s)^.*?(?=<svg)|<metadata>.*?</metadata>", "", text.getvalue())


class Families:
    """A colour and a marker for each language family, the largest first."""

    def __init__(self, families: Sequence[str]) -> None:
        counts = Counter(family for family in families if family)
        ordered = sorted(counts, key=lambda family: (-counts[family], family))
        # The largest family keeps its colour to itself.
        shared = COLOURS[1:]
        looks = [
            (shared[n % len(shared)], _MARKERS[(sum(divmod(n, len(shared))) + 1) % len(_MARKERS)])
            for n in range(len(ordered))
        ]
        self._looks = dict(zip(ordered, [(COLOURS[0], _MARKERS[0]), *looks], strict=False))
        if not all(families):
            self._looks[""] = (GREY, "*")

    def look(self, family: str) -> tuple[str, str]:
        return self._looks[family]

    def add_legend(self, chart: Chart) -> None:
        handles = [
            Line2D([], [], color=colour, marker=marker, linestyle="", markersize=5, label=family or "family unknown")
            for family, (colour, marker) in self._looks.items()
        ]
        columns = min(int(chart.get_figwidth() / 1.6), len(handles))
        chart.legend(handles=handles, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=columns, fontsize=8)
