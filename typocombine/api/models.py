"""Training a model, loading one, and parsing with it."""

import logging
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path

from typocombine import progress
from typocombine.api.inputs import Name, Names, Sentences, Treebanks, library_of, listed, require_apart, treebank_of
from typocombine.combine.ingredients import cleared, gather
from typocombine.combine.mixing import Mix, strategy_for
from typocombine.combine.overlap import HeldOut
from typocombine.errors import InputError
from typocombine.parsing.backends import announce, backend
from typocombine.parsing.model import MANIFEST, Model
from typocombine.parsing.protocol import Lesson, Recipe
from typocombine.storage import refuse_existing
from typocombine.ud import limits, reader
from typocombine.ud.catalogue import Facts
from typocombine.ud.library import Library
from typocombine.ud.lines import plain_name, read_lines, shown
from typocombine.ud.sources import is_conllu
from typocombine.ud.splits import load_splits
from typocombine.ud.tagsets import read_lexicon
from typocombine.ud.treebank import Treebank
from typocombine.ud.writer import write

log = logging.getLogger(__name__)


def load(model: Name) -> Model:
    """A saved model: a callable that turns text into `conllu.TokenList` sentences."""
    return Model.load(Path(model))


def _words(model: Model, path: Path, library: Library, raw: bool | None) -> Iterator[Treebank]:
    """A `.txt` is raw text and a `.conllu` is not. Of anything else, the first line that is no comment tells."""
    if raw is None and (is_conllu(path) or plain_name(path).suffix.lower() == ".txt"):
        raw = not is_conllu(path)
    blocks = read_lines(path, line_bytes=limits.LINE_BYTES if raw is False else limits.RAW_LINE_BYTES)
    if (first := next(blocks, None)) is None:
        raise InputError(f"{shown(path)}: the file has no sentences")
    if raw is None:
        raw = not first.filter(first.str.contains(r"^[^#\s]")).head(1).str.contains(r"^\d[\d.-]*\t").any()
    lines = chain([first], blocks)
    return model.tokenize(lines, shown(path)) if raw else library.stream(path, lines)


def _parsed(model: Model, path: Path, library: Library, raw: bool | None) -> Iterator[Treebank]:
    words = 0
    for block in _words(model, path, library, raw):
        yield model.annotate(block)
        words += block.size
        progress.report("Parsing", words / (words + 200_000))  # the total is unknown until the end
    progress.report("Parsing", 1)
    if not words:
        raise InputError(f"{shown(path)}: the file has no sentences")


def parse(
    model: Name | Model,
    source: Sentences,
    *,
    output: Name | None = None,
    raw: bool | None = None,
    treebanks: Treebanks = None,
) -> Treebank | None:
    """Parse a file of CoNLL-U or raw text, or sentences. With `output`, results stream to it and are not held."""
    if output and isinstance(source, Name):
        require_apart(output, source)
    model = model if isinstance(model, Model) else load(model)
    blocks = (
        _parsed(model, Path(source), library_of(treebanks), raw)
        if isinstance(source, Name)
        else [model.annotate(treebank_of(source))]
    )
    if output is None:
        return reader.gather(blocks)
    write(blocks, output)
    return None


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
    own, *borrowed = (ingredient.treebank for ingredient in gather(library, source, splits, others, mixing))
    listed_words = read_lexicon(Path(lexicon)) if lexicon else None
    lesson = Lesson(Mix(own, tuple(borrowed), mixing), recipe, splits.dev, listed_words, draws_curve=False)
    announce([lesson] * (2 if self_training else 1), 1)
    model, _ = Model.train(lesson)
    if self_training:
        parsed = reader.gather(_parsed(model, Path(self_training), library, None))
        silver = cleared(Facts(parsed.name), parsed, HeldOut(splits.held_out)).treebank
        model, _ = Model.train(replace(lesson, mix=Mix(own, (silver, *borrowed), mixing)))
    if output:
        model.save(output, overwrite=overwrite)
    return model
