"""Trees as arc diagrams in SVG: gold above the words and, with its errors marked, a system's tree below."""

import re
import unicodedata
from dataclasses import dataclass
from html import escape
from pathlib import Path

import numpy as np

from typocombine.arrays import Array, offsets
from typocombine.errors import InputError
from typocombine.evaluation.breakdown import judged_system_words
from typocombine.evaluation.scores import Comparison
from typocombine.storage import write_text
from typocombine.ud.treebank import Treebank

_LEVEL, _MARGIN, _ROW = 17, 12, 16
_PLAIN, _WRONG = "#333333", "#C2410C"


@dataclass(frozen=True)
class Picture:
    svg: str

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: str | Path) -> None:
        if Path(path).suffix.lower() != ".svg":
            raise InputError(f"{path}: an arc diagram's name must end in .svg")
        write_text(Path(path), self.svg)


def _text(x: float, y: float, text: str, size: int, colour: str = _PLAIN, anchor: str = "middle") -> str:
    shown = escape(re.sub("[\x00-\x1f\ufffe\uffff]", "\ufffd", text))  # XML cannot hold these at all
    halo = 'stroke="white" stroke-width="3" paint-order="stroke"'
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" font-size="{size}" fill="{colour}" text-anchor="{anchor}" {halo}>{shown}</text>'
    )


def _centres(tree: Treebank) -> tuple[Array, float]:
    def width(form: str, upos: str, relation: str) -> float:
        wide = sum(unicodedata.east_asian_width(character) == "W" for character in form)
        return max(8 * (len(form) + wide), 7 * len(upos), 6 * len(relation) + 8, 24) + 12

    edges = _MARGIN + offsets(
        np.array([width(*word) for word in tree.words.select("form", "upos", "deprel").iter_rows()])
    )
    return (edges[:-1] + edges[1:]) / 2, edges[-1] + _MARGIN


def _levels(heads: Array) -> Array:
    """Each arc stands one level above all the shorter arcs that it overlaps, and the root above all."""
    levels, under = np.zeros(len(heads), dtype=int), np.zeros(len(heads), dtype=int)
    for word in np.argsort(np.abs(heads - np.arange(len(heads))), kind="stable"):
        if heads[word] >= 0:
            span = slice(*sorted((word, heads[word])))
            under[span] = levels[word] = under[span].max() + 1
    return np.where(heads < 0, levels.max() + 1, levels)


def _arcs(tree: Treebank, centres: Array, base: float, up: int, right: Array) -> list[str]:
    """`up` is -1 for arcs above the words and 1 for arcs below. A wrong arc is coloured, dashed and crossed."""
    lines, labels = [], []
    for word, (head, level) in enumerate(zip(tree.head_rows, _levels(tree.head_rows), strict=True)):
        end, top = centres[word], base + up * _LEVEL * level
        start = end if head < 0 else centres[head] + (5 if head < word else -5)
        path = f"M{end:.0f},{top}V{base}" if head < 0 else f"M{start:.0f},{base}V{top}H{end:.0f}V{base}"
        colour, dashes = (_PLAIN, "") if right[word] else (_WRONG, ' stroke-dasharray="4 2" stroke-width="1.5"')
        lines.append(f'<path d="{path}" fill="none" stroke="{colour}"{dashes}/>')
        lines.append(f'<path d="M{end:.0f},{base}l-3,{6 * up}h6z" fill="{colour}"/>')
        labels.append(
            _text((start + end) / 2, top + 3, "× " * (not right[word]) + tree.words["deprel"][word], 10, colour)
        )
    return lines + labels


def _diagram(gold: Treebank, system: Treebank | None, caption: str) -> tuple[list[str], float, float]:
    centres, width = _centres(gold)
    base = 22 + _LEVEL * _levels(gold.head_rows).max()
    parts = [
        _text(_MARGIN, 12, caption, 11, "#666666", "start"),
        *_arcs(gold, centres, base, -1, np.ones(gold.size, bool)),
    ]
    for x, (form, upos) in zip(centres, gold.words.select("form", "upos").iter_rows(), strict=True):
        parts += [_text(x, base + 12, upos, 10), _text(x, base + 12 + _ROW, form, 14, "black")]
    bottom = base + 12 + _ROW
    if system is not None:
        tag_right, arc_right = judged_system_words(Comparison(gold, system))
        if not system.words["form"].equals(gold.words["form"]):  # other words need a row of their own
            (centres, own_width), bottom = _centres(system), bottom + _ROW + 4
            parts += [
                _text(x, bottom, form, 14, "black") for x, form in zip(centres, system.words["form"], strict=True)
            ]
            width = max(width, own_width)
        for x, upos, right in zip(centres, system.words["upos"], tag_right, strict=True):
            parts.append(_text(x, bottom + _ROW, "× " * (not right) + upos, 10, _PLAIN if right else _WRONG))
        parts += _arcs(system, centres, bottom + _ROW + 5, 1, arc_right)
        bottom += _ROW + 5 + _LEVEL * _levels(system.head_rows).max()
    return parts, max(width, 7 * len(caption)), bottom + _MARGIN


def arc_diagrams(pairs: list[tuple[Treebank, Treebank | None, str]]) -> Picture:
    """Each pair is one gold sentence, the system's sentence if any, and a caption."""
    groups, width, height = [], 0.0, 0.0
    for pair in pairs:
        parts, own_width, own_height = _diagram(*pair)
        groups.append(f'<g transform="translate(0,{height:.0f})">{"".join(parts)}</g>')
        width, height = max(width, own_width), height + own_height
    size = f'width="{width:.0f}" height="{height:.0f}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" role="img">'
    return Picture(f'{opening}<rect {size} fill="white"/>{"".join(groups)}</svg>\n')
