"""Scoring a system against gold trees, and looking at its errors."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from typocombine.api.inputs import Name, Sentences, Treebanks, treebank_of
from typocombine.errors import InputError
from typocombine.evaluation.breakdown import breakdown, fixed_and_broken
from typocombine.evaluation.intervals import gain
from typocombine.evaluation.scores import HEADLINE, Comparison, Scores
from typocombine.ud.treebank import Treebank

if TYPE_CHECKING:
    from typocombine.report.arcs import Picture

_DRAWN_SENTENCES = 10


def _comparison(gold: Sentences, system: Sentences, treebanks: Treebanks = None) -> Comparison:
    return Comparison(treebank_of(gold, treebanks), treebank_of(system, treebanks))


def score(gold: Sentences, system: Sentences, *, tags_only: bool = False, treebanks: Treebanks = None) -> Scores:
    """The CoNLL 2018 metrics: `score(gold, system)["LAS"]`. Only `tags_only` accepts files without trees."""
    comparison = _comparison(gold, system, treebanks)
    if not tags_only:
        comparison.gold.require_trees("; --tags-only scores a tagger")
        comparison.system.require_trees("; --tags-only scores a tagger")
    return comparison.scores


def errors_of(
    gold: Sentences,
    system: Sentences,
    *,
    train: "Sentences | None" = None,
    baseline: "Sentences | None" = None,
    treebanks: Treebanks = None,
) -> dict[str, pl.DataFrame]:
    """Tables of accuracy by tag, relation and length, and of confusions.

    `train`, the training data or a model's folder, adds known against unknown words. `baseline`, another
    system, adds the gain over it and the sentences that were fixed and broken.
    """
    known = None
    if isinstance(train, Name) and Path(train).is_dir():
        from typocombine.parsing.model import known_words

        known = known_words(Path(train))
    elif train is not None:
        known = treebank_of(train, treebanks).words["form"]
    comparison = _comparison(gold, system, treebanks)
    tables = breakdown(comparison, known)
    if baseline is not None:
        before, after = score(comparison.gold, baseline, treebanks=treebanks), comparison.scores
        gains = [{"metric": metric, **asdict(gain([before], [after], metric))} for metric in HEADLINE]
        tables["gain over the baseline"] = pl.DataFrame(gains).rename({"value": "gain"})
        for change, rows in fixed_and_broken(comparison.gold, before, after).items():
            tables[f"sentences {change}"] = rows.head(_DRAWN_SENTENCES).with_columns(pl.col("sentence") + 1)
    return tables


def _same_stretch(comparison: Comparison, sentence: int) -> tuple[Treebank, Treebank]:
    """A gold sentence and the system's, each widened until both begin and end at the same character."""
    gold, system = (layout.sentence_bounds for layout in comparison.layouts)
    shared = np.intersect1d(gold, system)
    span = shared[np.searchsorted(shared, gold[sentence], side="right") - 1 :][:2]
    in_gold, in_system = (range(*np.searchsorted(bounds, span)) for bounds in (gold, system))
    return comparison.gold.take(in_gold), comparison.system.take(in_system)


def draw(
    trees: Sentences, system: "Sentences | None" = None, *, sentences: Sequence[int] = (), treebanks: Treebanks = None
) -> "Picture":
    """Arc diagrams of some sentences, numbered from 1; the first ten by default. `system`'s errors are marked."""
    from typocombine.report.arcs import arc_diagrams

    gold = treebank_of(trees, treebanks).require_trees()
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
    return arc_diagrams(pairs)
