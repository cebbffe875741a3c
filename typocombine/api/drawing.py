"""Drawing trees."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from typocombine.api.inputs import Sentences, Treebanks, treebank_of
from typocombine.errors import InputError
from typocombine.evaluation.scores import Comparison
from typocombine.storage import guarded
from typocombine.ud.treebank import Treebank

if TYPE_CHECKING:
    from typocombine.report.picture import Picture

_DRAWN_SENTENCES = 10


def _same_stretch(comparison: Comparison, sentence: int) -> tuple[Treebank, Treebank]:
    """A gold sentence and the system's, each widened until both begin and end at the same character."""
    gold, system = (layout.sentence_bounds for layout in comparison.layouts)
    shared = np.intersect1d(gold, system)
    span = shared[np.searchsorted(shared, gold[sentence], side="right") - 1 :][:2]
    in_gold, in_system = (range(*np.searchsorted(bounds, span)) for bounds in (gold, system))
    return comparison.gold.take(in_gold), comparison.system.take(in_system)


@guarded
def draw(
    trees: Sentences,
    system: "Sentences | None" = None,
    *,
    sentences: Sequence[int] = (),
    doubtful_below: float | None = None,
    treebanks: Treebanks = None,
) -> "Picture":
    """Arc diagrams of some sentences, numbered from 1; the first ten by default. `system`'s errors are marked.

    So are arcs with a `Confidence` in MISC that is under `doubtful_below`, or else under 0.7.
    """
    from typocombine.report.arcs import DOUBTFUL_BELOW, arc_diagrams

    gold = treebank_of(trees, treebanks)
    if system is not None or not gold.has("head"):  # a file in progress is drawn as far as it has got
        gold.require_trees()
    comparison = None if system is None else Comparison(gold, treebank_of(system, treebanks).require_trees())
    if comparison:
        _ = comparison.matched  # refuses different texts before anything is drawn
    ids, pairs = gold.metadata("sent_id"), []
    for number in sentences or range(1, min(len(gold), _DRAWN_SENTENCES) + 1):
        if not 1 <= number <= len(gold):
            raise InputError(f"{gold.name} has no sentence {number}: they run from 1 to {len(gold):,}")
        caption = (ids[number - 1] or f"sentence {number}") + (": gold above, system below" if comparison else "")
        above, below = _same_stretch(comparison, number - 1) if comparison else (gold.take([number - 1]), None)
        pairs.append((above, below, caption))
    return arc_diagrams(pairs, DOUBTFUL_BELOW if doubtful_below is None else doubtful_below)
