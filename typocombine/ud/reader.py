"""The one CoNLL-U reader: lossless, columnar, and checking each tree as it goes."""

import logging
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from typocombine.arrays import Array, offsets
from typocombine.errors import InputError
from typocombine.ud import limits
from typocombine.ud.checks import describe_row, extra_faults, tree_faults, word_faults
from typocombine.ud.lines import read_lines, shown, split_lines
from typocombine.ud.treebank import COLUMNS, Problem, Treebank, concat

log = logging.getLogger(__name__)
_COLUMNS_HEADER = "# global.columns"
_SPREADSHEET_PADDING = "\t" * 9


@dataclass(frozen=True)
class Block:
    """A stretch of a file: its sound sentences, and what is wrong with the rest."""

    treebank: Treebank
    problems: list[Problem]
    dropped: int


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
    for column in columns:
        malformed |= cells[column].eq_missing("")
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


def _parse(lines: pl.Series, first_line: int, name: str, columns: tuple[str, ...], final: bool) -> tuple[Block, int]:
    """Parse the whole sentences among `lines`, and say how many lines they took."""
    is_comment = lines.str.starts_with("#").to_numpy()
    stripped = lines.str.strip_chars_end(" \t\r")
    at = np.flatnonzero(~is_comment & (stripped.str.len_bytes().to_numpy() > 0))
    rows = stripped.gather(at)
    cells, malformed = _split_cells(rows, columns)
    ids = cells["id"]
    numbers = ids.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    is_extra, leads_in = np.zeros((2, len(at)), dtype=bool)
    if (unnumbered := np.flatnonzero(numbers < 0)).size:
        is_extra[unnumbered] = ids.gather(unnumbered).str.contains(r"^[0-9]+[-.]").to_numpy()
        leads_in[unnumbered] = ids.gather(unnumbered).str.contains(r"^(1-|0\.)").to_numpy()

    # A sentence begins after a gap in the rows or, where the blank line is missing, with its first ID.
    begins = np.diff(at, prepend=-2) > 1
    begins[1:] |= ((numbers == 1) | leads_in)[1:] & ~leads_in[:-1]
    firsts = np.flatnonzero(begins)
    used = len(lines)
    if not final or not at.size:  # the last sentence may go on in the next block
        kept = int(firsts[-1]) if firsts.size else 0
        used = int(at[kept - 1]) + 1 if kept else 0
        at, is_extra, malformed, firsts = at[:kept], is_extra[:kept], malformed[:kept], firsts[:-1]
        cells, begins = cells[:kept], begins[:kept]
    sentence = np.cumsum(begins) - 1
    lengths = np.bincount(sentence[~is_extra], minlength=len(firsts))

    cells = cells.with_columns(line=at + first_line)
    words = cells.filter(~is_extra) if is_extra.any() else cells
    after = np.cumsum(~is_extra) - offsets(lengths)[sentence]
    treebank = Treebank(
        name,
        pl.DataFrame({"length": lengths, "comments": _comments(lines, is_comment[:used], at[firsts])}).with_columns(
            file=pl.lit(name)
        ),
        words.drop("id").with_columns(pl.col("head").cast(pl.Int64, strict=False), pl.col("deprel").str.to_lowercase()),
        cells.filter(is_extra).with_columns(sentence=sentence[is_extra], after=after[is_extra]),
    )

    faults = [
        (int(sentence[row]), int(at[row]) + first_line, describe_row(rows[row], columns))
        for row in np.flatnonzero(malformed).tolist()
    ]
    faults += [
        (int(s), int(at[firsts[s]]) + first_line, "a sentence has no words") for s in np.flatnonzero(lengths == 0)
    ]
    # A fault of an earlier kind explains the later ones in its sentence, so those are not listed.
    for later in (
        word_faults(treebank, words["id"], words["head"]),
        extra_faults(treebank),
        tree_faults(treebank),
    ):
        explained = {fault[0] for fault in faults}
        faults += [fault for fault in later if fault[0] not in explained]
    sound = np.ones(len(treebank), dtype=bool)
    sound[[fault[0] for fault in faults]] = False
    treebank = _composed(replace(treebank, extras=treebank.extras.drop("line")).filter(sound))
    problems = sorted(Problem(name, line, cause) for _, line, cause in faults)
    return Block(treebank, problems, int((~sound).sum())), used


def _composed(treebank: Treebank) -> Treebank:
    """Words and their text in NFC, as UD requires, so that a letter is the same however it was typed."""
    spellings = pl.concat([treebank.words["form"], treebank.words["lemma"]]).str.join("\t").item()
    if unicodedata.is_normalized("NFC", spellings):
        return treebank
    nfc = pl.col(pl.String).str.normalize("NFC")
    comments = treebank.sentences["comments"].list.eval(pl.element().str.normalize("NFC"))
    return replace(treebank, extras=treebank.extras.with_columns(nfc)).with_columns(nfc).with_comments(comments)


def _comments(lines: pl.Series, is_comment: Array, first_rows: Array) -> pl.Series:
    """Each sentence's comment lines. Those after the last sentence go in front of its own."""
    at = np.flatnonzero(is_comment)
    owner = np.searchsorted(first_rows, at)
    trailing = owner == len(first_rows)
    owner[trailing] -= 1
    order = np.lexsort((~trailing, owner))
    frame = pl.DataFrame(
        {"owner": owner[order], "text": lines.gather(at[order]).str.strip_suffix(_SPREADSHEET_PADDING)}
    )
    grouped = frame.set_sorted("owner").group_by("owner", maintain_order=True).agg("text")
    position = np.full(len(first_rows), grouped.height)
    position[grouped["owner"].to_numpy()] = np.arange(grouped.height)
    return grouped["text"].append(pl.Series([[]], dtype=pl.List(pl.String))).gather(position)


def scan(blocks_of_lines: Iterable[pl.Series], name: str) -> Iterator[Block]:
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
        block, used = _parse(lines, first_line, name, columns, final=following is None)
        sentences += len(block.treebank) + block.dropped
        if used:
            yield block
        lines, first_line = lines[used:], first_line + used
        if following is None:
            break
        if len(lines) > limits.SENTENCE_LINES:
            raise InputError(
                f"{name}, line {first_line}: a sentence runs past the limits of "
                f"{limits.SENTENCE_WORDS:,} words and {limits.SENTENCE_LINES:,} lines"
            )
        lines = pl.concat([lines, following], rechunk=True)
    if not sentences:
        hint = "; its lines end in a bare carriage return" if lines.str.contains("\r.").any() else ""
        raise InputError(f"{name}: the file has no sentences{hint}")


def _sound(blocks: Iterable[Block], name: str, skip_invalid: bool) -> Iterator[Treebank]:
    dropped = kept = 0
    for block in blocks:
        if block.problems and not skip_invalid:
            raise InputError(str(block.problems[0]))
        dropped, kept = dropped + block.dropped, kept + len(block.treebank)
        if len(block.treebank):
            yield block.treebank
    if not kept:
        raise InputError(f"{name}: all {dropped:,} sentences are invalid; `treebanks check` lists why")
    if dropped:
        log.warning("%s: skipped %d invalid sentence%s", name, dropped, "s" * (dropped > 1))


def stream(path: Path, lines: Iterable[pl.Series] | None = None, *, skip_invalid: bool = False) -> Iterator[Treebank]:
    """A file's sentences, a few megabytes at a time. `lines` are its lines, if it is open already."""
    return _sound(scan(lines or read_lines(path), shown(path)), shown(path), skip_invalid)


def gather(blocks: Iterable[Treebank]) -> Treebank:
    held, words = [], 0
    for block in blocks:
        held.append(block)
        words += block.size
        if words > limits.WORDS_IN_MEMORY:
            raise InputError(f"{block.name} has more than the limit of {limits.WORDS_IN_MEMORY:,} words")
    return concat(held)


def read(path: str | Path, *, skip_invalid: bool = False) -> Treebank:
    """Read a CoNLL-U file, which may be `.gz`, `.xz`, or `-` for standard input."""
    return gather(stream(Path(path), skip_invalid=skip_invalid))


def from_text(text: str, name: str = "the sentences") -> Treebank:
    return gather(_sound(scan([split_lines(text.encode())], name), name, skip_invalid=False))
