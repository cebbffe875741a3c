"""The user's own tags: a map from them to UPOS, and a lexicon of the tags that each word can take."""

import csv
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from typocombine.errors import InputError
from typocombine.storage import read_text
from typocombine.ud.inventory import UPOS
from typocombine.ud.treebank import Treebank


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows of a small table: a `.csv` as spreadsheets save it, or cells between tabs or spaces."""
    lines = unicodedata.normalize("NFC", read_text(path)).split("\n")
    separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    for number, line in enumerate(lines, 1):
        if path.suffix.lower() == ".csv":
            cells = next(csv.reader([line], delimiter=separator), [])
        else:
            cells = line.split("\t") if "\t" in line else line.split()
        if cells := [cell.strip() for cell in cells if cell.strip()]:
            yield number, cells


def read_tag_map(path: Path) -> dict[str, str]:
    """Two columns: a tag, then its UPOS. What precedes the first such row is a title or a header."""
    tag_map: dict[str, str] = {}
    for number, cells in _rows(path):
        if len(cells) == 2 and (upos := cells[1].upper()) in UPOS:
            if tag_map.setdefault(cells[0], upos) != upos:
                raise InputError(f"{path}, line {number}: {cells[0]} was already mapped to {tag_map[cells[0]]}")
        elif tag_map and not cells[0].startswith("#"):
            raise InputError(f"{path}, line {number}: expected a tag and a UPOS tag, not {' '.join(cells)!r}")
    if not tag_map:
        raise InputError(f"{path}: no line holds a tag and then a UPOS tag")
    return tag_map


def map_tags(blocks: Iterable[Treebank], tag_map: dict[str, str]) -> Iterator[Treebank]:
    """Give UPOS to a treebank that has only its own tags, in either tag column. Those stay as XPOS."""
    unmapped: dict[str, str] = {}
    for block in blocks:
        if (block.tags >= 0).all() or not (block.has("xpos") or block.has("upos")):
            yield block
            continue
        own = block.words["xpos" if block.has("xpos") else "upos"]
        upos = own.replace_strict(tag_map, default=None, return_dtype=pl.String)
        for row in (upos.is_null() & own.is_first_distinct()).arg_true():
            unmapped.setdefault(own[row], block.place(row))
        if not unmapped:
            yield block.with_columns(upos=upos, xpos=own)
    if unmapped:
        first = next(iter(unmapped.values()))
        raise InputError(f"{first}: the tag map lacks these tags: {', '.join(sorted(unmapped))}")


def lexicon_of(pairs: pl.DataFrame) -> pl.DataFrame:
    """Rows of `form` and `tag` -> one row per `form`, with its sorted `tags`."""
    return pairs.group_by("form").agg(tags=pl.col("tag").unique().sort()).sort("form")


def read_lexicon(path: Path) -> pl.DataFrame:
    """A word, then its possible tags (UPOS or XPOS), on one line or on several."""
    pairs = []
    for number, (form, *cells) in _rows(path):
        if not cells:
            raise InputError(f"{path}, line {number}: the word {form!r} has no tags")
        pairs += [(form, tag) for cell in cells for tag in cell.split()]
    if not pairs:
        raise InputError(f"{path}: the lexicon is empty")
    return lexicon_of(pl.DataFrame(pairs, schema=["form", "tag"], orient="row"))
