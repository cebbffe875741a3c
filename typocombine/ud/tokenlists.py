"""Between CoNLL-U text and the conllu library's TokenLists, which the Python API accepts and yields."""

import re
from collections.abc import Iterable
from copy import copy
from functools import cache
from typing import TYPE_CHECKING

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


def parse_tokenlists(text: str) -> "list[TokenList]":
    """As `conllu.parse` gives them, but reading each distinct cell once. The text must be sound."""
    from conllu import Metadata, Token, TokenList, parser

    number, features = cache(_id), cache(parser.parse_dict_value)
    head_of, nullable = cache(_head), cache(parser.parse_nullable_value)

    def token(line: str) -> Token:
        id_, form, lemma, upos, xpos, feats, head, deprel, deps, misc = line.split("\t")
        return Token(
            id=number(id_), form=form, lemma=lemma, upos=upos, xpos=nullable(xpos), feats=copy(features(feats)),
            head=head_of(head), deprel=deprel, deps=None if deps == "_" else parser.parse_paired_list_value(deps),
            misc=None if misc == "_" else _attributes(misc),
        )  # fmt: skip

    def sentence(lines: list[str]) -> TokenList:
        comments = Metadata(pair for line in lines if line[0] == "#" for pair in parser.parse_comment_line(line))
        return TokenList([token(line) for line in lines if line[0] != "#"], comments, default_fields=COLUMNS)

    return [sentence(lines.split("\n")) for lines in text.split("\n\n")[:-1]]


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
