"""Trees as arc diagrams: gold above the words and, with its errors marked, a system's tree below."""

import unicodedata
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from typocombine.arrays import Array, offsets
from typocombine.evaluation.breakdown import judged_system_words
from typocombine.evaluation.scores import Comparison
from typocombine.report.picture import Label, Line, direction
from typocombine.report.picture import Picture as Picture
from typocombine.ud.treebank import Treebank

DOUBTFUL_BELOW = 0.7
_LEVEL, _MARGIN, _ROW = 17, 12, 16
_PLAIN, _WRONG, _DOUBTFUL = "#333333", "#C2410C", "#0072B2"


def _is_right_to_left(tree: Treebank) -> bool:
    return sum(map(direction, tree.words["form"])) < 0


def _columns(tree: Treebank) -> Array:
    """Each word's place from the left. As in print, a run of words in the opposite script keeps its own order."""
    base, order = -1 if _is_right_to_left(tree) else 1, []
    directions = np.array([direction(form) for form in tree.words["form"]])
    for is_opposite, run in groupby(range(tree.size), key=lambda word: directions[word] == -base):
        order += list(run)[:: -1 if is_opposite else 1]
    return np.argsort(order[::base])


def _levels(tree: Treebank, columns: Array) -> Array:
    """Each arc stands one level above all the shorter arcs that it overlaps, and the root above all."""
    heads, (levels, under) = tree.head_rows, np.zeros((2, tree.size), dtype=int)
    for word in np.argsort(np.abs(columns[heads] - columns), kind="stable"):
        if heads[word] >= 0 and heads[word] != word:
            span = slice(*sorted((columns[word], columns[heads[word]])))
            under[span] = levels[word] = under[span].max() + 1
    return np.where(tree.heads == 0, levels.max() + 1, levels)


def _centres(tree: Treebank, columns: Array, relations: list[list[str]]) -> tuple[Array, float]:
    """Where each word stands, and the width of all. `relations` are the rows of labels that must fit."""

    def width(form: str, upos: str, *labels: str) -> float:
        wide = sum(unicodedata.east_asian_width(character) == "W" for character in form)
        return max(8 * (len(form) + wide), 7 * len(upos), 7 * max(map(len, labels)) + 4, 24) + 12

    widths = np.array(list(map(width, tree.words["form"], tree.words["upos"], *relations)))
    edges = _MARGIN + offsets(widths[np.argsort(columns)])
    return ((edges[:-1] + edges[1:]) / 2)[columns], edges[-1] + _MARGIN


@dataclass(frozen=True, eq=False)
class _Arcs:
    """One tree's arcs. A wrong one is dashed and crossed, and a doubtful one is dotted and shows its confidence."""

    tree: Treebank
    is_wrong: Array
    doubtful_below: float

    @property
    def doubts(self) -> Array:
        """The confidence in each doubtful arc, and NaN for the others."""
        stated = (
            self.tree.words["misc"].str.extract(r"(?:^|\|)Confidence=([\d.]+)").cast(float, strict=False).to_numpy()
        )
        return np.where(stated < self.doubtful_below, stated, np.nan)

    @property
    def labels(self) -> list[str]:
        return [
            "× " * is_wrong + relation + ("" if np.isnan(doubt) else f"? {doubt:.2f}")
            for is_wrong, relation, doubt in zip(
                self.is_wrong.tolist(), self.tree.words["deprel"], self.doubts, strict=True
            )
        ]


@dataclass
class _Sketch:
    lines: list[Line] = field(default_factory=list)
    labels: list[Label] = field(default_factory=list)

    def add_arcs(self, arcs: _Arcs, centres: Array, levels: Array, base: float, up: int) -> None:
        """`up` is -1 for arcs above the words and 1 for arcs below. A word without a head has none."""
        labels, is_doubtful = arcs.labels, ~np.isnan(arcs.doubts)
        for word in np.flatnonzero(arcs.tree.heads >= 0):
            head, end, top = arcs.tree.head_rows[word], centres[word], base + up * _LEVEL * levels[word]
            start = end if head < 0 else centres[head] + 5 * np.sign(end - centres[head])
            corners = ((start, base), (start, top), (end, top), (end, base))
            look = (
                (_WRONG, (4, 2)) if arcs.is_wrong[word] else (_DOUBTFUL, (1, 2)) if is_doubtful[word] else (_PLAIN, ())
            )
            tip = ((end, base), (end - 3, base + 6 * up), (end + 3, base + 6 * up))
            self.lines += [Line(corners[2:] if head < 0 else corners, *look), Line(tip, look[0], filled=True)]
            self.labels.append(Label((start + end) / 2, top + 3, labels[word], 10, look[0]))

    def add_words(self, tree: Treebank, centres: Array, y: float) -> None:
        flow = -1 if _is_right_to_left(tree) else 1
        for x, form in zip(centres, tree.words["form"], strict=True):
            self.labels.append(Label(x, y, form, 14, "black", right_to_left=(direction(form) or flow) < 0))

    def add_tags(self, tree: Treebank, centres: Array, y: float, is_wrong: Array) -> None:
        for x, upos, wrong in zip(centres, tree.words["upos"], is_wrong.tolist(), strict=True):
            self.labels.append(Label(x, y, "× " * wrong + upos, 10, _WRONG if wrong else _PLAIN))


def _diagram(gold: Treebank, system: Treebank | None, caption: str, doubtful_below: float) -> Picture:
    sketch, nothing_wrong = _Sketch(), np.zeros(gold.size, dtype=bool)
    above, below = _Arcs(gold, nothing_wrong, doubtful_below), None
    if system is not None:
        tag_is_right, arc_is_right = judged_system_words(Comparison(gold, system))
        below = _Arcs(system, ~arc_is_right, doubtful_below)
    shares_words = below is not None and below.tree.words["form"].equals(gold.words["form"])
    columns = _columns(gold)
    centres, width = _centres(gold, columns, [above.labels, *([below.labels] if below and shares_words else [])])
    levels = _levels(gold, columns)
    base = 30 + _LEVEL * levels.max()
    bottom = base + 12 + _ROW
    sketch.labels.append(Label(_MARGIN, 12, caption, 11, "#666666", centred=False))
    sketch.add_arcs(above, centres, levels, base, -1)
    sketch.add_tags(gold, centres, base + 12, nothing_wrong)
    sketch.add_words(gold, centres, bottom)
    if below:
        if not shares_words:  # other words need a row of their own
            columns, bottom = _columns(below.tree), bottom + _ROW + 4
            centres, own_width = _centres(below.tree, columns, [below.labels])
            width = max(width, own_width)
            sketch.add_words(below.tree, centres, bottom)
        levels = _levels(below.tree, columns)
        sketch.add_tags(below.tree, centres, bottom + _ROW, ~tag_is_right)
        sketch.add_arcs(below, centres, levels, bottom + _ROW + 5, 1)
        bottom += _ROW + 5 + _LEVEL * levels.max()
    return Picture(max(width, 7 * len(caption)), bottom + _MARGIN, sketch.lines, sketch.labels)


def arc_diagrams(pairs: list[tuple[Treebank, Treebank | None, str]], doubtful_below: float = DOUBTFUL_BELOW) -> Picture:
    """Each pair is one gold sentence, the system's sentence if any, and a caption."""
    diagrams = [_diagram(*pair, doubtful_below) for pair in pairs]
    tops = offsets(np.array([diagram.height for diagram in diagrams])).tolist()
    return Picture(
        max(diagram.width for diagram in diagrams),
        tops[-1],
        [line.lowered(top) for diagram, top in zip(diagrams, tops, strict=False) for line in diagram.lines],
        [label.lowered(top) for diagram, top in zip(diagrams, tops, strict=False) for label in diagram.labels],
    )
