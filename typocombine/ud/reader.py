"""The one CoNLL-U reader: lossless, columnar, and checking each tree as it goes."""

import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from typocombine.arrays import Array, grouped, offsets, strings
from typocombine.errors import InputError
from typocombine.ud import limits, notes
from typocombine.ud.checks import (
    Fault,
    cell_faults,
    describe_row,
    extra_faults,
    numbering_faults,
    size_faults,
    tree_faults,
)
from typocombine.ud.inventory import COLUMNS, RELATIONS
from typocombine.ud.lines import read_lines, shown, split_lines
from typocombine.ud.schemes import V1_RELATIONS, base_of
from typocombine.ud.tokenlists import serialise_tokenlists
from typocombine.ud.treebank import Problem, Treebank, blank, concat

if TYPE_CHECKING:
    from conllu import TokenList

_COLUMNS_HEADER = "# global.columns"
_SPREADSHEET_PADDING = "\t" * 9


@dataclass(frozen=True)
class Block:
    """A stretch of a file: its sound sentences, and what is wrong with the rest."""

    treebank: Treebank
    problems: list[Problem]
    dropped: int
    broken_trees: list[Problem]
    """Where only the words are needed: the faults of the sentences that were kept without their trees."""
    is_broken: Array
    """Whether each sentence is one of those."""


def _declared_columns(first_line: str, name: str) -> tuple[str, ...]:
    """CoNLL-U Plus names its columns in its first line."""
    columns = tuple(first_line.partition("=")[2].lower().split())
    if not {"id", "form"} <= set(columns) or len(set(columns)) < len(columns):
        raise InputError(f"{name}, line 1: global.columns must name ID and FORM, and no column twice")
    return columns


def _split_cells(rows: pl.Series, columns: tuple[str, ...]) -> tuple[pl.DataFrame, Array]:
    """The ten columns, and which rows do not have the right cells."""
    cells = rows.str.split_exact("\t", len(columns)).struct.rename_fields([*columns, " "]).struct.unnest()
    malformed = cells[columns[-1]].is_null() | cells[" "].is_not_null()
    malformed |= rows.str.contains("\t\t", literal=True) | rows.str.starts_with("\t")
    if malformed.any():
        cells = cells.fill_null("_")
    if columns != COLUMNS:
        cells = cells.with_columns(pl.lit("_").alias(column) for column in COLUMNS if column not in columns)
        # Columns that CoNLL-U lacks survive as attributes in MISC.
        for column in (column for column in columns if column not in COLUMNS):
            attribute = pl.when(pl.col(column) != "_").then(f"{column.upper()}=" + pl.nth(columns.index(column)))
            misc = pl.concat_str(pl.col("misc").replace("_", None), attribute, separator="|", ignore_nulls=True)
            cells = cells.with_columns(misc=misc.replace("", "_"))
    return pl.DataFrame([cells[column] for column in COLUMNS]), malformed.to_numpy()


def _sentence_starts(at: Array, ids: pl.Series, numbers: Array) -> tuple[Array, Array]:
    """Which rows begin a sentence, and which are ranges or empty nodes. `at` is each row's line."""
    is_extra, leads_in = np.zeros((2, len(at)), dtype=bool)
    if (unnumbered := np.flatnonzero(numbers < 0)).size:
        is_extra[unnumbered] = ids.gather(unnumbered).str.contains(r"^[0-9]+[-.]").to_numpy()
        leads_in[unnumbered] = ids.gather(unnumbered).str.contains(r"^(1-|0\.)").to_numpy()
    # A sentence begins after a gap in the rows or, where the blank line is missing, with its first ID.
    begins = np.diff(at, prepend=-2) > 1
    begins[1:] |= ((numbers == 1) | leads_in)[1:] & ~leads_in[:-1]
    return begins, is_extra


def _words(cells: pl.DataFrame, lines: Array) -> pl.DataFrame:
    # Frames are built from series here, since polars plans a query for each `with_columns`.
    typed = (column.cast(pl.Int64, strict=False) if column.name == "head" else column for column in cells)
    return pl.DataFrame([*typed, pl.Series("line", lines)][1:])


def _parse(
    lines: pl.Series, first_line: int, name: str, columns: tuple[str, ...], *, final: bool, words_only: bool
) -> tuple[Block, int]:
    """Parse the whole sentences among `lines`, and say how many lines they took."""
    is_comment = lines.str.starts_with("#").to_numpy()
    stripped = lines.str.strip_chars_end(" \t\r")
    at = np.flatnonzero(~is_comment & (stripped.str.len_bytes().to_numpy() > 0))
    rows = stripped.gather(at)
    cells, malformed = _split_cells(rows, columns)
    numbers = cells["id"].cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    begins, is_extra = _sentence_starts(at, cells["id"], numbers)
    firsts, used = np.flatnonzero(begins), len(lines)
    if not final or not at.size:  # the last sentence may go on in the next block
        kept = int(firsts[-1]) if firsts.size else 0
        used = int(at[kept - 1]) + 1 if kept else 0
        at, is_extra, malformed, begins, numbers = (
            array[:kept] for array in (at, is_extra, malformed, begins, numbers)
        )
        cells, firsts = cells[:kept], firsts[:-1]

    sentence, line = np.cumsum(begins) - 1, at + first_line
    lengths = np.bincount(sentence[~is_extra], minlength=len(firsts))
    word_cells = cells[np.flatnonzero(~is_extra)] if is_extra.any() else cells
    after = np.cumsum(~is_extra) - offsets(lengths)[sentence]
    comments, files = _comments(lines, is_comment[:used], at[firsts]), strings([name], np.zeros_like(firsts))
    treebank = Treebank(
        name,
        pl.DataFrame({"length": lengths, "comments": comments, "file": files}),
        _words(word_cells, line[~is_extra]),
        cells[np.flatnonzero(is_extra)].hstack(
            [pl.Series("sentence", sentence[is_extra]), pl.Series("after", after[is_extra])]
        ),
    )

    faults = [
        (sentence[row], line[row], describe_row(rows[row], columns)) for row in np.flatnonzero(malformed).tolist()
    ]
    faults += [(empty, line[firsts[empty]], "a sentence has no words") for empty in np.flatnonzero(lengths == 0)]
    layout = [
        numbering_faults(treebank, word_cells["id"], numbers[~is_extra]),
        extra_faults(treebank, line[is_extra]),
        size_faults(lines[:used], at[firsts], first_line),
    ]
    faults += _first_kinds(layout, faults)
    in_trees = _first_kinds([cell_faults(treebank, word_cells["head"]), tree_faults(treebank)], faults)
    return _sorted_out(treebank, *((faults, in_trees) if words_only else (faults + in_trees, []))), used


def _sorted_out(treebank: Treebank, fatal: list[Fault], tolerated: list[Fault]) -> Block:
    """Sentences with a `fatal` fault are dropped, and those with a `tolerated` one lose their trees."""
    is_dropped, is_broken = (np.isin(np.arange(len(treebank)), [f[0] for f in found]) for found in (fatal, tolerated))
    problems, broken_trees = (
        sorted(Problem(treebank.name, int(line), cause) for _, line, cause in found) for found in (fatal, tolerated)
    )
    if tolerated:
        chosen = pl.Series(is_broken[treebank.sentence_of])
        upos = pl.when(pl.col("upos").str.contains(r"\s")).then(blank("upos")).otherwise("upos")
        tree = (pl.when(chosen).then(blank(column)).otherwise(column) for column in ("head", "deprel"))
        treebank = treebank.with_columns(upos, *tree)
    return Block(treebank.filter(~is_dropped), problems, int(is_dropped.sum()), broken_trees, is_broken[~is_dropped])


def _first_kinds(kinds: Iterable[Iterable[Fault]], known: list[Fault]) -> list[Fault]:
    """A fault of an earlier kind explains the later ones in its sentence, so those are not listed."""
    found: list[Fault] = []
    for kind in kinds:
        explained = {fault[0] for fault in (*known, *found)}
        found += [fault for fault in kind if fault[0] not in explained]
    return found


def normalised(treebank: Treebank) -> Treebank:
    """As UD requires: its relations in lower case, and text in NFC, so that a letter is one however it was typed."""
    if lowered := miscased_relations(treebank):
        treebank = treebank.with_columns(pl.col("deprel").replace(lowered))
    if unicodedata.is_normalized("NFC", treebank.words["form"].str.join("\t").item()):
        return treebank
    nfc = pl.col(pl.String).str.normalize("NFC")
    comments = treebank.sentences["comments"].list.eval(pl.element().str.normalize("NFC"))
    return replace(treebank, extras=treebank.extras.with_columns(nfc)).with_columns(nfc).with_comments(comments)


def miscased_relations(treebank: Treebank) -> dict[str, str]:
    """UD's relations that are written with capitals, such as `ROOT`. Other schemes' capitals are meant."""
    capitalised = [label for label in treebank.relations[1] if label != label.lower() and "@" not in label]
    known = {label: label.lower() for label in capitalised if base_of(label.lower()) in (*RELATIONS, *V1_RELATIONS)}
    return known if 2 * len(known) >= len(capitalised) else {}


def _comments(lines: pl.Series, is_comment: Array, first_rows: Array) -> pl.Series:
    """Each sentence's comment lines. Those after the last sentence go in front of its own."""
    at = np.flatnonzero(is_comment)
    owner = np.searchsorted(first_rows, at)
    trailing = owner == len(first_rows)
    owner[trailing] -= 1
    order = np.lexsort((~trailing, owner))
    text = lines.gather(at[order]).str.strip_suffix(_SPREADSHEET_PADDING)
    return grouped(text, np.bincount(owner, minlength=len(first_rows)))


def scan(blocks_of_lines: Iterable[pl.Series], name: str, *, words_only: bool = False) -> Iterator[Block]:
    """Every block of a file with its problems, raising none of them."""
    blocks = iter(blocks_of_lines)
    lines, first_line, sentences = next(blocks, pl.Series(dtype=pl.String)), 1, 0
    columns: tuple[str, ...] = COLUMNS
    if len(lines) and lines[0].startswith(_COLUMNS_HEADER):
        columns = _declared_columns(lines[0], name)
    if columns != COLUMNS:  # the header would be false of the ten columns that are written back
        lines, first_line = lines[1:], 2
    while True:
        following = next(blocks, None)
        block, used = _parse(lines, first_line, name, columns, final=following is None, words_only=words_only)
        sentences += len(block.treebank) + block.dropped
        if used:
            yield block
        lines, first_line = lines[used:], first_line + used
        if following is None:
            break
        # What is carried over is the last sentence, and perhaps the comments of the next.
        if len(lines) > limits.SENTENCE_LINES or lines.str.len_bytes().sum() > 2 * limits.SENTENCE_BYTES:
            raise InputError(
                f"{name}, line {first_line}: a sentence runs past the limits of {limits.SENTENCE_WORDS:,} words, "
                f"{limits.SENTENCE_LINES:,} lines and {limits.SENTENCE_BYTES:,} bytes"
            )
        lines = pl.concat([lines, following], rechunk=True)
    if not sentences:
        hint = "; its lines end in a bare carriage return" if lines.str.contains("\r.").any() else ""
        raise InputError(f"{name}: the file has no sentences{hint}")


def stream(
    path: Path,
    lines: Iterable[pl.Series] | None = None,
    *,
    skip_invalid: bool = False,
    words_only: bool = False,
    verbatim: bool = False,
) -> Iterator[Treebank]:
    """A file's sentences, a few megabytes at a time. `lines` are its lines, if it is open already.

    With `words_only`, a broken tree is blanked and not refused. With `verbatim`, nothing is `normalised`.
    """
    name, dropped, kept = shown(path), 0, 0
    broken, first_broken = 0, None
    lowered: dict[str, str] = {}
    for block in scan(lines or read_lines(path), name, words_only=words_only):
        if block.problems and not skip_invalid:
            raise InputError(str(block.problems[0]))
        dropped, kept = dropped + block.dropped, kept + len(block.treebank)
        broken += int(block.is_broken.sum())
        first_broken = first_broken or min(block.broken_trees, default=None)
        if len(block.treebank):
            lowered |= {} if verbatim else miscased_relations(block.treebank)
            yield block.treebank if verbatim else normalised(block.treebank)
    if not kept:
        raise InputError(f"{name}: all {dropped:,} sentences are invalid; `treebanks check` lists why")
    notes.skipped(name, dropped)
    notes.renamed(name, lowered, "since UD writes its relations in lower case")
    if broken:
        notes.give(f"{first_broken}; broken trees that were ignored: {broken:,}")


def first_forms(paths: Iterable[Path], count: int) -> list[str]:
    """The first words of some files, with nothing checked: a glance that costs the same at any size."""
    forms: list[str] = []
    for lines in (lines for path in paths for lines in read_lines(path, block_bytes=100 * count)):
        forms += lines.str.extract(r"^[0-9]+\t([^\t]*)").drop_nulls().to_list()
        if len(forms) >= count:
            break
    return forms[:count]


def _require_room(name: str, size: float) -> None:
    if size > limits.BYTES_IN_MEMORY:
        raise InputError(f"{name} holds more than the limit of {limits.BYTES_IN_MEMORY >> 30} GiB of text")


def collect(blocks: Iterable[Treebank]) -> Treebank:
    held, words, size = [], 0, 0.0
    for block in blocks:
        held.append(block)
        words, size = words + block.size, size + block.bytes
        if words > limits.WORDS_IN_MEMORY:
            raise InputError(f"{block.name} has more than the limit of {limits.WORDS_IN_MEMORY:,} words")
        _require_room(block.name, size)
    return concat(held)


def collect_sample(blocks: Iterable[Treebank], words: int) -> Treebank:
    """A seeded sample of about `words` words, in memory that does not grow with the file."""
    rng, lots = np.random.default_rng(0), np.zeros(0)
    held: list[Treebank] = []
    for block in blocks:
        held, lots = [concat([*held, block])], np.concatenate([lots, rng.random(len(block))])
        if held[0].size > words:
            order = np.argsort(lots)
            kept = np.sort(order[offsets(held[0].lengths[order])[:-1] < words])
            held, lots = [held[0].take(kept)], lots[kept]
        _require_room(block.name, held[0].bytes)
    return held[0]


def from_text(text: str, name: str = "the sentences", *, words_only: bool = False) -> Treebank:
    return collect(stream(Path(name), [split_lines(text.encode())], words_only=words_only))


def to_treebank(sentences: "Treebank | TokenList | Iterable[TokenList]", *, words_only: bool = False) -> Treebank:
    if isinstance(sentences, Treebank):
        return sentences
    return from_text(serialise_tokenlists(sentences), words_only=words_only)
