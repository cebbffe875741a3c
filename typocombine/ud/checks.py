"""What can be wrong with a CoNLL-U sentence, found for whole columns at once."""

import re
from collections.abc import Iterator
from functools import cache

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.ud import limits
from typocombine.ud.finished import is_filled
from typocombine.ud.treebank import Treebank

_NAMED_WORDS = 8
Fault = tuple[int, int, str]
"""A sentence's position, the line, and the cause."""


def _where(mask: Array | pl.Series) -> list[int]:
    return [int(row) for row in np.flatnonzero(mask)] if mask.any() else []


def describe_row(text: str, columns: tuple[str, ...]) -> str:
    """Why a line is not a row of `columns`."""
    cells = text.split("\t")
    if text.startswith('"#'):
        return "a spreadsheet has put quotation marks around the cells; save the file without quoting"
    if "\r" in text:
        return "lines end in a bare carriage return; save the file with LF or CRLF line ends"
    if len(cells) == len(columns):
        return f"the {columns[cells.index('')].upper()} column is empty; write _ for no value"
    if len(cells) > 1:
        return f"the line has {len(cells)} columns, not {len(columns)}"
    for separator, name in ((None, "spaces"), (";", "semicolons"), (",", "commas")):
        cells = text.split(separator)
        if len(cells) >= len(columns) and cells[0][:1].isdigit():
            return f"columns are separated by {name}, not tabs"
    return f"the line is neither a # comment nor {len(columns)} columns separated by tabs: {text[:40]!r}"


def _at_word(treebank: Treebank, row: int, cause: str) -> Fault:
    return int(treebank.sentence_of[row]), treebank.words["line"][row], cause


def numbering_faults(treebank: Treebank, ids: pl.Series, numbers: Array) -> Iterator[Fault]:
    """`ids` are the words' IDs as the file spells them, and `numbers` as integers."""
    misnumbered = np.flatnonzero(numbers != treebank.ids)
    # One slip shifts every later ID of its sentence, so only the first is worth a message.
    for row in misnumbered[np.unique(treebank.sentence_of[misnumbered], return_index=True)[1]].tolist():
        yield _at_word(treebank, row, f"ID {ids[row][:20]!r} where {treebank.ids[row]} was expected")
    for sentence in _where(treebank.lengths > limits.SENTENCE_WORDS):
        cause = f"this sentence has {treebank.lengths[sentence]:,} words; the limit is {limits.SENTENCE_WORDS:,}"
        yield _at_word(treebank, int(treebank.offsets[sentence]), cause)


def size_faults(lines: pl.Series, first_rows: Array, first_line: int) -> Iterator[Fault]:
    """A sentence's bytes are those of its rows and of its comments. `first_rows` is where the rows begin."""
    sizes = lines.str.len_bytes().to_numpy().astype(np.int64)
    if sizes.sum() <= limits.SENTENCE_BYTES or not first_rows.size:
        return
    begun = np.searchsorted(first_rows, np.arange(len(lines)), side="right")
    owner = np.clip(np.where(lines.str.starts_with("#").to_numpy(), begun, begun - 1), 0, len(first_rows) - 1)
    for sentence in _where(np.bincount(owner, sizes) > limits.SENTENCE_BYTES):
        cause = f"this sentence, with its comments, is longer than the limit of {limits.SENTENCE_BYTES:,} bytes"
        yield sentence, first_rows[sentence] + first_line, cause


def cell_faults(treebank: Treebank, heads: pl.Series) -> Iterator[Fault]:
    """Faults of single cells of annotation. `heads` are spelled as in the file."""
    words, headless = treebank.words, treebank.heads < 0
    for row in _where(headless & (heads != "_").to_numpy()) if headless.any() else ():
        yield _at_word(treebank, row, f"HEAD {heads[row][:20]!r} is not the number of a word")
    is_plain = {"upos": (treebank.tags >= 0).all(), "deprel": not re.search(r"\s", "".join(treebank.relations[1]))}
    for column in (column for column, plain in is_plain.items() if not plain):
        for row in _where(words[column].str.contains(r"\s")):
            yield _at_word(treebank, row, f"{column.upper()} {words[column][row][:20]!r} holds a space")


def extra_faults(treebank: Treebank, lines: Array) -> Iterator[Fault]:
    """Faults in the IDs of multiword ranges and empty nodes, which stand on `lines`."""
    if treebank.extras.is_empty():
        return
    parts = treebank.extras["id"].str.extract_groups(r"^([0-9]{1,6})([-.])([0-9]{1,6})$").struct.unnest()
    first, last = (parts[group].cast(pl.Int64).fill_null(-1).to_numpy() for group in ("1", "3"))
    is_range = (parts["2"] == "-").fill_null(False).to_numpy()
    sentence, after = treebank.extras["sentence"].to_numpy(), treebank.extras["after"].to_numpy()
    start = treebank.offsets[sentence]
    sound_range = (first == after + 1) & (first < last) & (last <= treebank.lengths[sentence])
    covered = np.maximum.accumulate(np.where(is_range & sound_range, start + last, 0))
    sound_range &= start + first > np.concatenate([[0], covered[:-1]])
    for row in _where(~np.where(is_range, sound_range, (first == after) & (last > 0))):
        cause = f"ID {treebank.extras['id'][row][:20]!r} does not fit the words around it"
        yield int(sentence[row]), lines[row], cause


def _cycle_from(treebank: Treebank, row: int) -> str:
    """`2 'a' -> 5 'b' -> 2 'a'`, each word followed by its head."""
    rows = [row, int(treebank.head_rows[row])]
    while rows[-1] != row and len(rows) <= _NAMED_WORDS:
        rows.append(int(treebank.head_rows[rows[-1]]))
    words = [f"{treebank.ids[at]} {treebank.words['form'][at][:20]!r}" for at in rows]
    return " -> ".join(words + ["..."] * (rows[-1] != row))


def tree_faults(treebank: Treebank) -> Iterator[Fault]:
    """Faults in the shape of the trees. Heads that are still missing are no fault."""
    heads, sentence_of, lengths = treebank.heads, treebank.sentence_of, treebank.lengths
    sentence_ids = cache(lambda: treebank.metadata("sent_id"))

    def fault(row: int, cause: str) -> Fault:
        name = sentence_ids()[int(sentence_of[row])]
        return _at_word(treebank, row, cause.replace("this sentence", f"sentence {name[:80]}", 1) if name else cause)

    outside = heads > lengths[sentence_of]
    for row in _where(outside):
        yield fault(row, f"head {heads[row]} in a sentence of {lengths[sentence_of[row]]} words")
    roots = np.flatnonzero(heads == 0)
    if (second_roots := roots[1:][np.diff(sentence_of[roots]) == 0]).size:
        # While a sentence is being annotated, each of its fragments may hang from 0.
        is_unlabelled = ~treebank.any_word((treebank.words["deprel"] != "_").to_numpy())
        is_whole = is_filled(treebank, "head") & (is_filled(treebank, "deprel") | is_unlabelled)
        for row in second_roots[is_whole[sentence_of[second_roots]]].tolist():
            yield fault(row, "two roots in this sentence")

    # Pointer doubling: after k rounds each word points 2^k steps up, at the sentinel unless it is on a cycle.
    above = np.append(np.where(outside, -1, treebank.head_rows), -1)
    dependents = np.bincount(above[above >= 0])
    for row in _where(dependents > limits.DEPENDENTS):
        yield fault(row, f"a word has {dependents[row]:,} dependents; the limit is {limits.DEPENDENTS}")
    for _ in range(int(lengths.max(initial=0)).bit_length()):
        above = above[above]
    on_cycle = np.unique(above[above >= 0])
    for row in on_cycle[np.unique(sentence_of[on_cycle], return_index=True)[1]].tolist():
        yield fault(row, f"a cycle in this sentence: {_cycle_from(treebank, row)}")
