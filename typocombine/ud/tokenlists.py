"""To and from the conllu library's TokenLists, which the Python API accepts and yields."""

import gc
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import polars as pl

from typocombine.arrays import Array, codes, offsets
from typocombine.ud.inventory import COLUMNS

if TYPE_CHECKING:
    from conllu import TokenList


def _attributes(cell: str) -> dict[str, str | None]:
    """conllu's own reading would cut `Gloss=a=b` short."""
    pairs = (attribute.partition("=") for attribute in cell.split("|"))
    return {key: value if sign else None for key, sign, value in pairs}


def _id(cell: str) -> int | tuple[int, str, int]:
    first, *rest = re.split(r"([-.])", cell)
    return (int(first), rest[0], int(rest[1])) if rest else int(first)


def _head(cell: str) -> int | None:
    """That of a range or an empty node is never checked, and means nothing."""
    return int(cell) if cell.isascii() and cell.isdecimal() and len(cell) < 10 else None


@contextmanager
def _without_collections() -> Iterator[None]:
    """Each collection would walk through all the tokens that are made so far, and find none to free."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _values(cells: pl.Series, read: Callable[[str], Any]) -> Iterable[Any]:
    """Each distinct cell is read once. A value that can be changed is copied, so that no two tokens share it."""
    distinct = cells.unique()
    values, positions = [read(cell) for cell in distinct], codes(cells, distinct.to_list()).tolist()
    found = map(values.__getitem__, positions)
    if cells.name not in ("feats", "deps", "misc"):
        return found
    return (value if value is None or isinstance(value, str) else value.copy() for value in found)  # odd DEPS stay text


def to_tokenlists(rows: pl.DataFrame, sizes: Array, comments: pl.Series, spans: Array | None) -> "list[TokenList]":
    """As `conllu.parse` gives them, but a column at a time.

    `rows` are the sentences' lines as ten columns of text, `sizes` of them for each. `spans` is [row, 2].
    """
    from conllu import Metadata, Token, TokenList, parser

    readers: dict[str, Callable[[str], Any]] = {
        "id": _id,
        "xpos": parser.parse_nullable_value,
        "feats": parser.parse_dict_value,
        "head": _head,
        "deps": lambda cell: None if cell == "_" else parser.parse_paired_list_value(cell),
        "misc": lambda cell: None if cell == "_" else _attributes(cell),
    }
    with _without_collections():
        cells = (_values(rows[name], readers[name]) if name in readers else rows[name].to_list() for name in COLUMNS)
        tokens = [Token(zip(COLUMNS, row, strict=False)) for row in zip(*cells, strict=True)]
        if spans is not None:
            for token, start, end in zip(tokens, *spans.T.tolist(), strict=True):
                token.start_char, token.end_char = start, end
        metadata = (
            Metadata(pair for line in lines for pair in parser.parse_comment_line(line)) for lines in comments.to_list()
        )
        return [
            TokenList(tokens[start:end], found, default_fields=COLUMNS)
            for (start, end), found in zip(pairwise(offsets(sizes).tolist()), metadata, strict=True)
        ]


def serialise_tokenlists(sentences: "TokenList | Iterable[TokenList]") -> str:
    """A token needs only its `form`; a missing `id` is its position."""
    from conllu import Token, TokenList

    def completed(sentence: TokenList) -> TokenList:
        if not isinstance(sentence, TokenList):
            raise TypeError(f"a sentence must be a conllu.TokenList, not {type(sentence).__name__}")
        filled = ({**dict.fromkeys(COLUMNS), "id": number, **token} for number, token in enumerate(sentence, 1))
        return TokenList([Token({column: token[column] for column in COLUMNS}) for token in filled], sentence.metadata)

    many = [sentences] if isinstance(sentences, TokenList) else sentences
    return "".join(completed(sentence).serialize() for sentence in many)
