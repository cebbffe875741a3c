"""To and from the conllu library's TokenLists, which the Python API accepts and yields."""

import re
from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import Any, cast

import polars as pl
from conllu import Metadata, Token, TokenList, parser

from typocombine.arrays import Array, codes, offsets
from typocombine.memory import collection_paused
from typocombine.ud.inventory import COLUMNS


class PlacedToken(Token):
    """A token of raw text, with where it stands there. Slots spare each a dictionary of attributes."""

    __slots__ = ("end_char", "start_char")
    start_char: int
    end_char: int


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


def _values(cells: pl.Series, read: Callable[[str], Any]) -> Iterable[Any]:
    """Each distinct cell is read once. A value that can be changed is copied, so that no two tokens share it."""
    distinct = cells.unique().to_list()
    values, positions = list(map(read, distinct)), codes(cells, distinct).tolist()
    found = map(values.__getitem__, positions)
    if not any(isinstance(value, dict | list) for value in values):
        return found
    return (value if value is None or isinstance(value, str) else value.copy() for value in found)  # odd DEPS stay text


def to_tokenlists(rows: pl.DataFrame, sizes: Array, comments: pl.Series, spans: Array | None) -> list[TokenList]:
    """As `conllu.parse` gives them, but a column at a time.

    `rows` are the sentences' lines as ten columns of text, `sizes` of them for each. `spans` is [row, 2].
    """
    readers: dict[str, Callable[[str], Any]] = {
        "id": _id,
        "xpos": parser.parse_nullable_value,
        "feats": parser.parse_dict_value,
        "head": _head,
        "deps": lambda cell: None if cell == "_" else parser.parse_paired_list_value(cell),
        "misc": lambda cell: None if cell == "_" else _attributes(cell),
    }
    with collection_paused():
        cells = (_values(rows[name], readers.get(name, str)) for name in COLUMNS)
        kind = Token if spans is None else PlacedToken
        tokens = [  # keywords are twice as fast as pairs
            kind(id=id, form=form, lemma=lemma, upos=upos, xpos=xpos, feats=feats, head=head, deprel=deprel,
                 deps=deps, misc=misc)
            for id, form, lemma, upos, xpos, feats, head, deprel, deps, misc in zip(*cells, strict=True)
        ]  # fmt: skip
        if spans is not None:
            for token, start, end in zip(cast(list[PlacedToken], tokens), *spans.T.tolist(), strict=True):
                token.start_char, token.end_char = start, end
        metadata = (
            Metadata(pair for line in lines for pair in parser.parse_comment_line(line)) for lines in comments.to_list()
        )
        return [
            TokenList(tokens[start:end], found, default_fields=COLUMNS)
            for (start, end), found in zip(pairwise(offsets(sizes).tolist()), metadata, strict=True)
        ]


def serialise_tokenlists(sentences: TokenList | Iterable[TokenList]) -> str:
    """A token needs only its `form`; a missing `id` is its position."""

    def completed(sentence: TokenList) -> TokenList:
        if not isinstance(sentence, TokenList):
            raise TypeError(f"a sentence must be a conllu.TokenList, not {type(sentence).__name__}")
        filled = ({**dict.fromkeys(COLUMNS), "id": number, **token} for number, token in enumerate(sentence, 1))
        return TokenList([Token({column: token[column] for column in COLUMNS}) for token in filled], sentence.metadata)

    many = [sentences] if isinstance(sentences, TokenList) else sentences
    return "".join(completed(sentence).serialize() for sentence in many)
