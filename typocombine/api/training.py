"""Training a model."""

import logging
from dataclasses import replace
from pathlib import Path

from typocombine.api.inputs import Name, Names, Treebanks, library_of, listed
from typocombine.api.models import _parsed
from typocombine.combine.corpora import cleared, gather
from typocombine.combine.mixing import Mix, strategy_for
from typocombine.combine.overlap import HeldOut
from typocombine.parsing.backends import announce, backend
from typocombine.parsing.model import MANIFEST, Model
from typocombine.parsing.protocol import Lesson, Recipe
from typocombine.storage import refuse_existing
from typocombine.ud import limits, reader
from typocombine.ud.catalogue import Metadata
from typocombine.ud.lines import read_lines
from typocombine.ud.splits import load_splits
from typocombine.ud.tagsets import read_lexicon

log = logging.getLogger(__name__)


def train(
    target: Name,
    auxiliaries: Names = (),
    *,
    output: Name | None = None,
    parser: str = "compact",
    effort: str = "standard",
    seed: int = 1,
    passes: int | None = None,
    strategy: str = "balanced",
    encoder: str | None = None,
    reads: str = "words",
    lexicon: Name | None = None,
    self_training: Name | None = None,
    overwrite: bool = False,
    treebanks: Treebanks = None,
) -> Model:
    """Train on a target's training data. A corpus with tags and no trees gives a tagger.

    `self_training` is more text of the target's language: a first model parses it, and it joins the auxiliaries.
    """
    library = library_of(treebanks)
    recipe, mixing = Recipe(parser, effort, seed, passes, encoder, reads), strategy_for(strategy, effort)
    backend(parser).require()
    if output:
        refuse_existing(Path(output), MANIFEST, overwrite)
    if self_training:  # a wrong path should not wait for a training
        next(read_lines(Path(self_training), line_bytes=limits.RAW_LINE_BYTES), None)
    source, others = library.resolve(target), []
    if listed(auxiliaries):
        from typocombine.api.choosing import auxiliaries_of  # SciPy is slow to import

        others = auxiliaries_of(library, auxiliaries, source)
    splits = load_splits(library, source, for_scoring=False)
    if splits.train.has("head") or reads != "words" or not splits.train.has("xpos"):
        splits.train.require_tags()
    if splits.train.has("head") or reads != "words":
        splits.train.require_trees()
    else:
        log.warning("%s has no trees, so the model will be a tagger alone", source.name)
    own, *borrowed = (corpus.treebank for corpus in gather(library, source, splits, others, mixing))
    listed_words = read_lexicon(Path(lexicon)) if lexicon else None
    lesson = Lesson(Mix(own, tuple(borrowed), mixing), recipe, splits.dev, listed_words, draws_curve=False)
    announce([lesson] * (2 if self_training else 1), 1)
    model, _ = Model.train(lesson)
    if self_training:
        parsed = reader.collect(_parsed(model, Path(self_training), library, None))
        silver = cleared(Metadata(parsed.name), parsed, HeldOut(splits.held_out)).treebank
        model, _ = Model.train(replace(lesson, mix=Mix(own, (silver, *borrowed), mixing)))
    if output:
        model.save(output, overwrite=overwrite)
    return model
