"""What all figures share: the style, and saving."""

import io
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, ParamSpec

import matplotlib
from matplotlib.figure import Figure
from matplotlib.text import Text

from typocombine.errors import InputError
from typocombine.storage import atomic_file, inputs_so_far

Arguments = ParamSpec("Arguments")
FORMATS = (".svg", ".pdf", ".png")
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#B87F00", "#6A3D9A", "#000000")
"""Okabe and Ito's, darkened to be read as text."""
GREY = "#555555"
_NOT_IN_XML = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_SETTINGS: Any = {
    "text.parse_math": False,
    "text.hinting": "no_hinting",  # or text would be wider at a low resolution than it was measured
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
    resolution = 150
    is_laid_out = False
    """Whether it is saved at its own size, and not cropped to its content."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self._inputs = inputs_so_far()

    def _render(self, file: Any, kind: str) -> None:
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
        with matplotlib.rc_context(_SETTINGS), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            for text in self.findobj(Text):
                text.set_text(_NOT_IN_XML.sub("\ufffd", text.get_text()))
            box = None if self.is_laid_out else "tight"
            self.savefig(file, format=kind, dpi=self.resolution, bbox_inches=box, metadata=undated)

    def save(self, path: str | Path) -> None:
        path = Path(path)
        if path.suffix.lower() not in FORMATS:
            raise InputError(f"{path}: a figure's name must end in {', '.join(FORMATS)}")
        with atomic_file(path, self._inputs) as scratch:
            self._render(scratch, path.suffix.lower()[1:])

    def _repr_svg_(self) -> str:
        text = io.StringIO()
        self._render(text, "svg")
        return re.sub(r"(?s)^.*?(?=<svg)|<metadata>.*?</metadata>", "", text.getvalue())
