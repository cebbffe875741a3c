"""Scoring a system against gold trees, and looking at its errors."""

from dataclasses import asdict
from pathlib import Path

import polars as pl

from typocombine.api.inputs import Name, Sentences, Treebanks, treebank_of
from typocombine.evaluation.breakdown import breakdown, fixed_and_broken
from typocombine.evaluation.intervals import difference
from typocombine.evaluation.scores import HEADLINE, Comparison, Scores

_LISTED_SENTENCES = 10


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
        gains = [{"metric": metric, **asdict(difference(before, after, metric))} for metric in HEADLINE]
        tables["gain over the baseline"] = pl.DataFrame(gains).rename({"value": "gain"})
        for change, rows in fixed_and_broken(comparison.gold, before, after).items():
            tables[f"sentences {change}"] = rows.head(_LISTED_SENTENCES).with_columns(pl.col("sentence") + 1)
    return tables
