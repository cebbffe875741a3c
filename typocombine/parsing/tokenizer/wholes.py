"""Stretches of text that are one thing in any language: links, numbers, grapheme clusters and the like.

A small treebank shows too few of them to learn from, so they stay whole unless the treebank itself cuts them.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import TYPE_CHECKING

import numpy as np
import regex

from typocombine.arrays import Array, ranges
from typocombine.parsing.tokenizer.text import DIGIT, IDEOGRAPH, LOWER, SPACE, SYMBOL, UPPER, Text, is_kind, shifted

if TYPE_CHECKING:
    from linkify_it import LinkifyIt

_LONGEST_LINK = 4_000
_MOST_CUT = 0.2  # a treebank that cuts more of a kind does so on purpose, and the classifier learns where
_FULL_WIDTH_MARKS = [ord(mark) for mark in "，。、；：！？（）「」『』《》【】"]
# Characters that join a neighbour in one grapheme cluster (Unicode Standard Annex 29).
_JOINING = regex.compile(r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LF}\p{GCB=LV}\p{GCB=LVT}]")


def _spans(pairs: list[tuple[int, int]]) -> Array:
    return np.array(pairs, dtype=np.int64).reshape(-1, 2)


@cache
def _link_finder() -> "LinkifyIt":
    from linkify_it import LinkifyIt
    from linkify_it.tlds import TLDS

    return LinkifyIt(options={"fuzzy_link": True}).tlds(TLDS)


@lru_cache(maxsize=10_000)
def _links_in(chunk: str) -> list[tuple[int, int]]:
    def is_link(found: str) -> bool:
        """`home.It` lacks a space and `i.sz` is an abbreviation, though both end in a country's domain."""
        return bool(re.search(r"[/@:]|(?i:www\.)|\w{3}\.[a-z.]+$", found))

    return [(link.index, link.last_index) for link in _link_finder().match(chunk) or () if is_link(link.raw)]


def _links(text: Text) -> Array:
    """URLs and e-mail addresses. The library is slow, so it sees only chunks that could hold one."""
    kinds, points = text.kinds, text.points
    in_word = ~is_kind(kinds, SPACE, SYMBOL, IDEOGRAPH)
    dotted = (points == ord(".")) & shifted(in_word, -1) & shifted(in_word & (kinds != DIGIT), 1) & shifted(in_word, 2)
    signs = np.flatnonzero(dotted | ((points == ord(":")) & (shifted(points, 1) == ord("/"))))
    # A label such as `Email:` is no part of the address after it.
    label = (points == ord(":")) & shifted(in_word, 1)
    apart = (kinds == SPACE) | (kinds == IDEOGRAPH) | np.isin(points, _FULL_WIDTH_MARKS)
    breaks, found = np.concatenate([[-1], np.flatnonzero(apart), [len(points)]]), []
    for chunk in np.unique(np.searchsorted(breaks, signs)).tolist():
        start, end = int(breaks[chunk - 1]) + 1, int(breaks[chunk])
        if end - start > _LONGEST_LINK:
            continue
        if not _links_in(text.string[start:end]) and label[start:end].any():
            start += int(label[start:end].argmax()) + 1
        found += [(start + first, start + last) for first, last in _links_in(text.string[start:end])]
    return _spans(found)


def _joined(text: Text, kinds: tuple[int, ...], marks: str) -> Array:
    """Each of these marks that stands between two characters of these kinds, with those characters."""
    fits = is_kind(text.kinds, *kinds)
    at = np.flatnonzero(shifted(fits, -1) & ~fits & shifted(fits, 1))
    at = at[np.isin(text.letters[at], [ord(mark) for mark in marks])]
    return np.stack([at - 1, at + 2], axis=1)


def _grapheme_clusters(text: Text) -> Array:
    """Those of several characters, such as a flag or a letter with its accents."""
    if not _JOINING.search(text.alphabet):
        return _spans([])
    sizes = np.fromiter(map(len, regex.findall(r"\X", text.string)), np.int64)
    ends = np.cumsum(sizes)
    is_joined = (sizes > 1) & (text.kinds[ends - sizes] != SPACE)
    return np.stack([(ends - sizes)[is_joined], ends[is_joined]], axis=1)


# Each gives [stretch, 2] starts and ends. A treebank may keep `3.14` whole and cut `10:30`.
WHOLES: dict[str, Callable[[Text], Array]] = {
    "links": _links,
    "decimals": partial(_joined, kinds=(DIGIT,), marks=".,'٫٬．"),
    "times": partial(_joined, kinds=(DIGIT,), marks=":"),
    "fractions": partial(_joined, kinds=(DIGIT,), marks="/⁄"),
    "apostrophes": partial(_joined, kinds=(LOWER, UPPER), marks="'"),
    "grapheme clusters": _grapheme_clusters,
}


def wholes_kept(text: Text, token_ends: Array) -> list[str]:
    """The kinds of stretch that a treebank with this text and these tokens cuts rarely or never."""

    def is_kept(spans: Array) -> bool:
        cut = np.searchsorted(token_ends, spans[:, 0], side="right") < np.searchsorted(token_ends, spans[:, 1])
        return bool(cut.sum() <= _MOST_CUT * len(cut))

    return [name for name, find in WHOLES.items() if is_kept(find(text))]


def bounds_of_wholes(text: Text, names: list[str]) -> tuple[Array, Array]:
    """The positions at which no token may end, and those at which one must: on both sides of a link."""
    found = {name: WHOLES[name](text) for name in names}
    starts, ends = np.concatenate([_spans([]), *found.values()]).T
    return ranges(starts + 1, ends - starts - 1), found.get("links", _spans([])).ravel()
