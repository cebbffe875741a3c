"""Reviewing annotation."""

from typing import Unpack

import polars as pl

from typocombine.api.inputs import Name, Treebanks, library_of
from typocombine.api.training_options import TrainingOptions, config_of
from typocombine.errors import InputError
from typocombine.experiments import review as reviewing
from typocombine.storage import guarded
from typocombine.ud.treebank import concat
from typocombine.workers import cores

_WORDS_WORTH_WORKERS = 5_000  # below this, starting processes takes longer than the trainings


@guarded
def review(
    source: Name,
    *,
    top: int | None = 30,
    seed: int = 1,
    workers: int | None = None,
    treebanks: Treebanks = None,
    **options: Unpack[TrainingOptions],
) -> pl.DataFrame:
    """The `top` words whose tag, head or relation is likeliest to be wrong, or all words, each with a suggestion.

    The models that judge a sentence are trained on the other sentences, by default at `quick` effort.
    """
    if top is not None and top < 1:
        raise InputError("top must be at least 1")
    library = library_of(treebanks)
    options.setdefault("effort", "quick")
    if options.get("parser", "compact") != "compact":
        raise InputError("review needs the compact parser")
    config, found = config_of(library, options, seed=seed), library.resolve(source)
    found = library.fetch(found, *found.files)
    treebank = concat([library.read(found, split) for split in found.files], found.name).require_text().require_tags()
    if treebank.has("head"):
        treebank.require_trees()
    workers = workers or (min(cores(), reviewing.FOLDS) if treebank.size > _WORDS_WORTH_WORKERS else 1)
    return reviewing.review(found, treebank, config, workers)[:top]
