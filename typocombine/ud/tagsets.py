"""The user's own tags: a map from them to UPOS, and a lexicon of the tags that each word can take."""

import csv
import logging
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from typocombine.errors import InputError, some_of
from typocombine.storage import read_text
from typocombine.ud.inventory import TAGS, UPOS
from typocombine.ud.schemes import V1_TAGS
from typocombine.ud.treebank import Treebank

log = logging.getLogger(__name__)


def _unquoted(cell: str) -> str:
    """As a spreadsheet quotes a cell. A word that is a quotation mark stays one."""
    return cell[1:-1].replace('""', '"') if len(cell) > 2 and cell[0] == cell[-1] == '"' else cell


def _rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Numbered rows of a small table: CSV as spreadsheets save it, or cells between tabs or spaces."""
    lines = unicodedata.normalize("NFC", read_text(path)).split("\n")
    separator = max("\t;,", key=lambda mark: sum(mark in line for line in lines))
    filled = [line for line in lines if line.strip()]
    like_csv = sum("\t" not in line and bool(re.match(r"[^\s;,]+ ?[;,]", line)) for line in filled)
    is_csv = path.suffix.lower() == ".csv" or 2 * like_csv > len(filled)
    for number, line in enumerate(lines, 1):
        if len(line) > csv.field_size_limit():
            raise InputError(f"{path}, line {number}: the line is too long for a table of tags")
        if is_csv:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        else:
            cells = [_unquoted(cell.strip()) for cell in (line.split("\t") if "\t" in line else line.split())]
        if cells := [cell.strip() for cell in cells if cell.strip()]:
            yield number, cells


def _map_columns(rows: list[list[str]]) -> tuple[int, int]:
    """Where the tags stand, and where their UPOS: in the column that holds most of those."""
    cells = [(column, cell) for row in rows if len(row) > 1 for column, cell in enumerate(row)]
    found = Counter(column for column, cell in cells if cell.upper() in UPOS)
    exact = Counter(column for column, cell in cells if cell in UPOS)  # a column of meanings may say `noun` too
    upos = max(sorted(found), key=lambda column: (found[column], exact[column], column > 0), default=1)
    headed = (column for column, cell in cells if column != upos and cell.lower() in ("tag", "xpos"))
    return next(headed, int(upos == 0)), upos


def read_tag_map(path: Path) -> dict[str, str]:
    """A column of tags, and one of their UPOS. Above them may stand a title or a header."""
    rows = list(_rows(path))
    tag_at, upos_at = _map_columns([cells for _, cells in rows])
    tag_map: dict[str, str] = {}
    for number, cells in rows:
        # Empty cells are gone, so a short row's columns lie further left.
        own, universal = (min(column, len(cells) - 1) for column in (tag_at, upos_at))
        if own != universal and (upos := cells[universal].upper()) in UPOS:
            if tag_map.setdefault(tag := cells[own], upos) != upos:
                raise InputError(f"{path}, line {number}: {tag} was already mapped to {tag_map[tag]}")
        elif tag_map and not cells[0].startswith("#"):
            raise InputError(f"{path}, line {number}: expected a tag and a UPOS tag, not {' '.join(cells)!r}")
    if not tag_map:
        raise InputError(f"{path}: no line holds a tag and a UPOS tag, such as NN and NOUN")
    return tag_map


def with_mapped_tags(treebank: Treebank, tag_map: dict[str, str]) -> Treebank:
    """UPOS from a treebank's own tags, in either tag column, which stay as XPOS. A valid UPOS needs no row.

    A tag that the map lacks is put in UPOS as it is.
    """
    upos, xpos = pl.col("upos"), pl.col("xpos")
    if (treebank.tags >= 0).all():
        return treebank

    def mapped(tag: pl.Expr) -> pl.Expr:
        return tag.replace_strict(tag_map, default=None, return_dtype=pl.String)

    own = pl.when(upos == "_").then(xpos).otherwise(upos)
    if treebank.has_foreign_tag.any() and not treebank.has("xpos"):
        # In a tagset of one's own, a tag that happens to be spelled like a UPOS means what the map says.
        return treebank.with_columns(upos=pl.coalesce(mapped(upos), upos), xpos=upos)
    return treebank.with_columns(
        upos=pl.when(upos.is_in(TAGS)).then(upos).otherwise(pl.coalesce(mapped(xpos), mapped(upos), own))
    )


def map_tags(blocks: Iterable[Treebank], tag_map: dict[str, str]) -> Iterator[Treebank]:
    """Refuses a file only at its end, so as to list all the tags that the map lacks."""
    unmapped: dict[str, str] = {}
    for block in blocks:
        block = with_mapped_tags(block, tag_map)
        tags = block.words["upos"]
        for row in np.flatnonzero(block.has_foreign_tag & tags.is_first_distinct().to_numpy()).tolist():
            if tags[row] not in V1_TAGS:
                unmapped.setdefault(tags[row], block.place(row))
        if not unmapped:
            yield block
    if unmapped:
        first = next(iter(unmapped.values()))
        raise InputError(f"{first}: the tag map lacks these tags: {', '.join(sorted(unmapped))}")


def lexicon_of(pairs: pl.DataFrame) -> pl.DataFrame:
    """Rows of `form` and `tag` -> one row per `form`, with its sorted `tags`."""
    return pairs.group_by("form").agg(tags=pl.col("tag").unique().sort()).sort("form")


def read_lexicon(path: Path, target: Treebank) -> pl.DataFrame:
    """A word, then its possible tags (UPOS or XPOS), on one line or on several."""
    pairs: list[tuple[str, str]] = []
    for number, (form, *cells) in _rows(path):
        if not cells and pairs and not form.startswith("#"):  # above the first entry, it is a title
            raise InputError(f"{path}, line {number}: the word {form!r} has no tags")
        pairs += [(form, tag) for cell in cells for tag in cell.split()]
    if not pairs:
        raise InputError(f"{path}: no line holds a word and then its tags, separated by tabs or spaces")
    return _fitted(lexicon_of(pl.DataFrame(pairs, schema=["form", "tag"], orient="row")), target, str(path))


def _fitted(lexicon: pl.DataFrame, target: Treebank, name: str) -> pl.DataFrame:
    """The lexicon with its tags spelled as UPOS and the target's XPOS are. Those that are neither are named."""
    known = {*TAGS, *target.words["xpos"].unique()} - {"_"}
    spellings = defaultdict(list)
    for tag in known:
        spellings[tag.casefold()].append(tag)
    unusable: set[str] = set()

    def meant(written: str) -> list[str]:
        """A cell may list several tags, unless it is one: XPOS tags hold any punctuation."""
        if written in known and written.upper() not in UPOS:
            return [written]
        parts = [written] if written.casefold() in spellings else re.findall(r"[^,;|/]+", written) or [written]
        unusable.update(part for part in parts if part.casefold() not in spellings)
        return [tag for part in parts for tag in spellings.get(part.casefold(), [])]

    pairs = lexicon.explode("tags")
    meanings = pl.DataFrame(
        [(written, tag) for written in pairs["tags"].unique() for tag in meant(written)],
        schema={"tags": pl.String, "tag": pl.String},
        orient="row",
    )
    fitted, named = lexicon_of(pairs.join(meanings, on="tags")), some_of(sorted(unusable))
    if fitted.is_empty():
        raise InputError(f"{name}: none of its tags is a UPOS tag or an XPOS tag of {target.name}: {named}")
    if unusable:
        lost = f"; words that have no other: {lexicon.height - fitted.height:,}" * (fitted.height < lexicon.height)
        log.warning("%s: ignored tags that are neither UPOS nor XPOS of %s: %s%s", name, target.name, named, lost)
    return fitted
