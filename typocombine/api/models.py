"""Loading a model, and parsing with it."""

import logging
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

import polars as pl

from typocombine import progress
from typocombine.api.inputs import Name, Sentences, Treebanks, library_of, require_apart, treebank_of
from typocombine.errors import InputError
from typocombine.parsing.model import Model
from typocombine.ud import limits, reader
from typocombine.ud.library import Library
from typocombine.ud.lines import plain_name, read_lines, shown
from typocombine.ud.sources import is_conllu
from typocombine.ud.treebank import Treebank
from typocombine.ud.writer import write

log = logging.getLogger(__name__)


def load(model: Name) -> Model:
    """A saved model: a callable that turns text into `conllu.TokenList` sentences."""
    return Model.load(Path(model))


def sentences_in(
    path: Path,
    library: Library,
    tokenize: Callable[[Iterable[pl.Series], str], Iterator[Treebank]],
    raw: bool | None = None,
) -> Iterator[Treebank]:
    """A `.txt` is raw text and a `.conllu` is not. Of anything else, the first line that is no comment tells."""
    if raw is None and (is_conllu(path) or plain_name(path).suffix.lower() == ".txt"):
        raw = not is_conllu(path)
    blocks = read_lines(path, line_bytes=limits.LINE_BYTES if raw is False else limits.RAW_LINE_BYTES)
    if (first := next(blocks, None)) is None:
        raise InputError(f"{shown(path)}: the file has no sentences")
    if raw is None:
        raw = not first.filter(first.str.contains(r"^[^#\s]")).head(1).str.contains(r"^\d[\d.-]*\t").any()
    lines = chain([first], blocks)
    return tokenize(lines, shown(path)) if raw else library.stream(path, lines)


def _parsed(model: Model, path: Path, library: Library, raw: bool | None) -> Iterator[Treebank]:
    words = 0
    for block in sentences_in(path, library, model.tokenize, raw):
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
        return reader.collect(blocks)
    write(blocks, output)
    return None
