"""Scoring a system against gold trees, and looking at its errors."""

from dataclasses import asdict
from pathlib import Path

import polars as pl

from typocombine.api.inputs import Name, Sentences, Treebanks, treebank_of
from typocombine.errors import InputError
from typocombine.evaluation.breakdown import breakdown, fixed_and_broken
from typocombine.evaluation.intervals import difference
from typocombine.evaluation.scores import HEADLINE, Comparison, Scores
from typocombine.ud import notes
from typocombine.ud.finished import is_filled
from typocombine.ud.schemes import V1_REASON, as_v2, require_one_scheme
from typocombine.ud.treebank import Treebank

_LISTED_SENTENCES = 10


def _in_one_version(gold: Treebank, system: Treebank) -> list[Treebank]:
    """Two files of UD v1 get the official score. One alone is read as v2, as a model that learned from it was."""
    converted = [as_v2(gold), as_v2(system)]
    if all(renamed for _, renamed in converted):
        return [gold, system]
    for treebank, renamed in converted:
        notes.renamed(treebank.name, renamed, V1_REASON)
    return [treebank for treebank, _ in converted]


def _comparison(gold: Sentences, system: Sentences, treebanks: Treebanks, *, tags_only: bool) -> Comparison:
    """On the gold sentences that are finished. What the system has left unfinished counts as wrong."""
    whole = Comparison(*_in_one_version(treebank_of(gold, treebanks), treebank_of(system, treebanks)))
    if not tags_only:
        require_one_scheme({f"the gold {whole.gold.name}": whole.gold, whole.system.name: whole.system})
        for treebank in (whole.gold, whole.system):
            if not is_filled(treebank, "head").any():
                treebank.require_trees("; --tags-only scores a tagger")
    columns = [c for c in (["upos"] if tags_only else ["upos", "head", "deprel"]) if is_filled(whole.gold, c).any()]
    judged = whole.on_gold_sentences(is_filled(whole.gold, *columns))
    if not len(judged.gold):
        raise InputError(f"{whole.gold.name}: no finished sentence can be set beside {whole.system.name}")
    left_out = len(whole.gold) - len(judged.gold)
    notes.unfinished(whole.gold.name, len(judged.gold), left_out, "tags" if tags_only else "trees")
    if not tags_only and (unparsed := int((~is_filled(judged.system, "head")).sum())):
        notes.give(f"{judged.system.name}: sentences with missing heads, which count as wrong: {unparsed:,}")
    return judged


def score(gold: Sentences, system: Sentences, *, tags_only: bool = False, treebanks: Treebanks = None) -> Scores:
    """The CoNLL 2018 metrics: `score(gold, system)["LAS"]`. Only `tags_only` accepts files without trees."""
    return _comparison(gold, system, treebanks, tags_only=tags_only).scores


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
    gold, system = treebank_of(gold, treebanks), treebank_of(system, treebanks)
    comparison = _comparison(gold, system, treebanks, tags_only=not (gold.has("head") and system.has("head")))
    tables = breakdown(comparison, known)
    if baseline is not None:
        before, after = score(gold, baseline, treebanks=treebanks), comparison.scores
        if len(before.counts) != len(after.counts):
            raise InputError("the two systems cut the unfinished gold sentences differently; score a finished file")
        gains = [{"metric": metric, **asdict(difference(before, after, metric))} for metric in HEADLINE]
        tables["gain over the baseline"] = pl.DataFrame(gains).rename({"value": "gain"})
        for change, rows in fixed_and_broken(comparison.gold, before, after).items():
            tables[f"sentences {change}"] = rows.head(_LISTED_SENTENCES).with_columns(pl.col("sentence") + 1)
    return tables
