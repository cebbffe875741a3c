"""Loading a model, and parsing with it."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from typocombine import progress
from typocombine.api.inputs import Name, Sentences, Treebanks, library_of
from typocombine.errors import InputError
from typocombine.parsing.filling import losses
from typocombine.parsing.model import Model
from typocombine.parsing.tokenizer.options import PROSE, TextOptions
from typocombine.storage import guarded, protect
from typocombine.ud import limits, reader
from typocombine.ud.library import Library
from typocombine.ud.lines import is_named_as_text, read_text_blocks, shown, split_lines, starts_like_conllu
from typocombine.ud.reader import to_treebank
from typocombine.ud.sources import is_conllu
from typocombine.ud.treebank import Treebank
from typocombine.ud.writer import write
from typocombine.workers import read_ahead

if TYPE_CHECKING:
    from typocombine.parsing.tokenizer.tokenizer import Tokenizer

log = logging.getLogger(__name__)
_RAW_TEXT_OPTIONS = "--sentence-per-line, --pretokenized and --token-ranges are for raw text"


def load(model: Name, *, device: str = "auto") -> Model:
    """A saved model: a callable that turns text into `conllu.TokenList` sentences."""
    return Model.load(Path(model), device)


def sentences_in(
    path: Path,
    library: Library,
    tokenizer: "Callable[[], Tokenizer]",
    raw: bool | None = None,
    layout: TextOptions = PROSE,
    *,
    keeps_cells: bool = False,
) -> Iterator[Treebank]:
    """The sentences of a file of CoNLL-U or raw text, a block at a time. Only raw text calls for the `tokenizer`."""
    name, raw = shown(path), False if raw is None and is_conllu(path) else raw
    blocks = read_text_blocks(path, limits.LINE_BYTES if raw is False else limits.RAW_LINE_BYTES)
    first = next(blocks, "")
    if raw is None:
        raw = not starts_like_conllu(first, path)
        if is_named_as_text(path) and not raw:
            log.warning("%s holds CoNLL-U, so it is read as with --conllu; --raw reads it as text", name)
    if raw:
        found: Iterator[Treebank] = (
            each.treebank for each in tokenizer().sentences(chain([first], blocks), name, layout)
        )
    elif layout != PROSE:
        raise InputError(f"{name} is CoNLL-U, and {_RAW_TEXT_OPTIONS}")
    else:
        lines = (split_lines(block.encode()) for block in chain([first], blocks))
        found = library.stream(path, lines, words_only=not keeps_cells, verbatim=keeps_cells)
    if (block := next(found, None)) is None:
        raise InputError(f"{name}: the file has no sentences")
    return chain([block], found)


def _note_losses(name: str, lost: Counter[tuple[str, str]]) -> None:
    def listed(action: str) -> str:
        return ", ".join(f"{what} ({count:,})" for (done, what), count in lost.items() if done == action)

    if lost:
        parts = [f"{action} {listed(action)}" for action in ("replaced", "dropped") if listed(action)]
        log.warning("%s had annotation: the parse %s. --fill keeps it", name, "; it ".join(parts))


def _parsed(model: Model, blocks: Iterable[Treebank], fill: bool, confidence: bool) -> Iterator[Treebank]:
    words, name, lost = 0, "", Counter[tuple[str, str]]()
    for block in blocks:
        parsed = model.annotate(block, fill=fill, confidence=confidence)
        yield parsed
        words, name, lost = words + block.size, block.name, lost if fill else lost + losses(block, parsed)
        progress.report("Parsing", words / (words + 200_000))  # the total is unknown until the end
    progress.report("Parsing", 1)
    _note_losses(name, lost)


@guarded
def parse(
    model: Name | Model,
    source: Sentences,
    *,
    output: Name | None = None,
    raw: bool | None = None,
    sentence_per_line: bool = False,
    pretokenized: bool = False,
    token_ranges: bool = False,
    fill: bool = False,
    confidence: bool = False,
    device: str = "auto",
    treebanks: Treebanks = None,
) -> Treebank | None:
    """Parse a file of CoNLL-U or raw text, or sentences. With `output`, results stream to it and are not held.

    `fill` keeps every filled cell, and predicts the others in agreement. `confidence` writes into MISC the chance
    that each predicted head and relation are both right.
    """
    layout = TextOptions(sentence_per_line, pretokenized, token_ranges)
    if isinstance(source, Name):
        protect(Path(source))
    elif layout != PROSE:
        raise InputError(_RAW_TEXT_OPTIONS)
    loaded = model if isinstance(model, Model) else load(model, device=device)
    blocks: Iterable[Treebank]
    if isinstance(source, Name):
        blocks = sentences_in(
            Path(source), library_of(treebanks), loaded.require_tokenizer, raw, layout, keeps_cells=fill
        )
        # A thread that waits on a pipe could not be interrupted.
        if pl.thread_pool_size() > 1 and Path(source).is_file():
            blocks = read_ahead(blocks)
    else:
        blocks = [to_treebank(source, words_only=not fill)]
    parsed = _parsed(loaded, blocks, fill, confidence)
    if output is None:
        return reader.collect(parsed)
    write(parsed, output)
    return None
