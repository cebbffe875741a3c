"""To and from the conllu library's TokenLists, which the Python API accepts and yields."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from typocombine.ud.reader import from_text
from typocombine.ud.treebank import COLUMNS, Treebank
from typocombine.ud.writer import to_text

if TYPE_CHECKING:
    from conllu import TokenList


def to_tokenlists(treebank: Treebank) -> "list[TokenList]":
    from conllu.parser import DEFAULT_FIELD_PARSERS, parse_token_and_metadata

    def attributes(cells: list[str], column: int) -> dict[str, str | None] | None:
        pairs = (attribute.partition("=") for attribute in cells[column].split("|"))
        return None if cells[column] == "_" else {key: value if sign else None for key, sign, value in pairs}

    # conllu's own reading would cut `Gloss=a=b` short, and lines at U+2028.
    parsers = {**DEFAULT_FIELD_PARSERS, "misc": attributes}
    return [parse_token_and_metadata(text, field_parsers=parsers) for text in to_text(treebank).split("\n\n")[:-1]]


def to_treebank(sentences: "Treebank | TokenList | Iterable[TokenList]") -> Treebank:
    """A token needs only its `form`; a missing `id` is its position."""
    if isinstance(sentences, Treebank):
        return sentences
    from conllu import Token, TokenList

    def completed(sentence: TokenList) -> TokenList:
        filled = ({**dict.fromkeys(COLUMNS), "id": number, **token} for number, token in enumerate(sentence, 1))
        return TokenList([Token({column: token[column] for column in COLUMNS}) for token in filled], sentence.metadata)

    many = [sentences] if isinstance(sentences, TokenList) else sentences
    return from_text("".join(completed(sentence).serialize() for sentence in many))
