"""Finding likely errors in annotation, by cross-validation: each sentence is judged by a model that never saw it."""

import numpy as np
import polars as pl

from typocombine.arrays import Array, factorize
from typocombine.combine.corpora import Target
from typocombine.errors import InputError, TypocombineError
from typocombine.parsing.config import TrainingConfig
from typocombine.parsing.monitor import Monitor
from typocombine.parsing.pipeline import encode_ahead, execute
from typocombine.parsing.specification import Specification, announce, specify
from typocombine.ud.sources import Source
from typocombine.ud.splits import Splits
from typocombine.ud.treebank import Treebank
from typocombine.workers import on_cores

FOLDS = 4


def _folds(treebank: Treebank, seed: int) -> Array:
    """Each sentence's fold. Copies of a sentence share one."""
    copy_of, distinct = factorize(treebank.by_sentence(treebank.words["form"]).list.join("\t"))
    if len(distinct) < FOLDS:
        raise InputError(f"{treebank.name} has too few sentences to review: it takes {FOLDS} different ones")
    return np.asarray((np.random.default_rng(seed).permutation(len(distinct)) % FOLDS)[copy_of])


def _doubts_about_dev(spec: Specification) -> pl.DataFrame:
    model = execute(spec, Monitor("Reviewing"), with_tokenizer=False).model
    return model.probabilistic_parser("review").doubts(spec.dev)


def _described(treebank: Treebank, doubts: pl.DataFrame) -> pl.DataFrame:
    """Heads are shown with their words, as in `7 kelb`."""
    rows = doubts["row"].to_numpy()
    words, sentences = treebank.words[rows], treebank.sentence_of[rows]
    column, forms = doubts["column"], treebank.words["form"]

    def named(heads: Array) -> pl.Series:
        head_forms = forms.gather(treebank.offsets[sentences] + np.maximum(heads, 1) - 1)
        return (pl.Series(heads).cast(pl.String) + " " + head_forms).scatter(np.flatnonzero(heads == 0), "0")

    suggested_heads = doubts["suggestion"].set(column != "head", "0").cast(pl.Int64).to_numpy()
    labels = words["upos"].zip_with(column == "upos", words["deprel"])
    return pl.DataFrame(
        {
            "file": treebank.sentences["file"].gather(sentences),
            "line": words["line"],
            "sent_id": treebank.metadata("sent_id").gather(sentences),
            "id": treebank.ids[rows],
            "form": words["form"],
            "column": column.str.to_uppercase(),
            "annotated": named(treebank.heads[rows]).zip_with(column == "head", labels),
            "suggestion": named(suggested_heads).zip_with(column == "head", doubts["suggestion"]),
            "doubt": (doubts["doubt"] / np.log(10)).round(2),
        }
    )


def review(source: Source, treebank: Treebank, config: TrainingConfig, workers: int) -> pl.DataFrame:
    """Each word with its most doubtful cell, the most doubtful word first."""
    fold_of, rows_of = _folds(treebank, config.seed), {}
    for held_out in (fold_of == fold for fold in range(FOLDS)):
        target = Target.of(source, Splits(treebank.filter(~held_out), treebank.filter(held_out), treebank.take([])))
        spec = specify(target, (), config)
        if spec.start:
            spec.start.require_unseen(spec.dev)
        rows_of[spec] = np.flatnonzero(held_out[treebank.sentence_of])
    announce(list(rows_of), workers)
    encode_ahead(rows_of)
    found = []
    for spec, doubts in on_cores(_doubts_about_dev, rows_of, workers):
        if isinstance(doubts, TypocombineError):
            raise doubts
        found.append(doubts.with_columns(row=rows_of[spec][doubts["row"].to_numpy()]))
    worst = pl.concat(found).sort("doubt", "row", "column", descending=[True, False, False])
    return _described(treebank, worst.unique("row", keep="first", maintain_order=True))
