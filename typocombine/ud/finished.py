"""Files in progress: which sentences are annotated far enough for a command, and a count of the others."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal

import numpy as np

from typocombine.arrays import Array
from typocombine.ud import notes
from typocombine.ud.treebank import Treebank

Needs = Literal["trees", "tags"]
"""The most that a command can use. A file in which no sentence has got so far gives what it has."""

_BYTES_PER_WORD = 100
_TAGGED_TREES = ("upos", "head", "deprel")
_STAGES: dict[Needs, tuple[tuple[str, ...], ...]] = {
    "trees": (_TAGGED_TREES, ("upos", "head"), ("upos",), ("xpos",), ()),
    "tags": (("upos",), ("xpos",), ()),
}
"""The columns that must be filled, from the most wanted to the least."""


def _is_known_to_be_full(treebank: Treebank, column: str) -> bool:
    """From what the reader has worked out already, which spares a finished file a pass over its text."""
    if column == "upos":
        return bool((treebank.tags >= 0).all())
    return column == "deprel" and "_" not in treebank.relations[1]


def is_filled(treebank: Treebank, *columns: str) -> Array:
    """Whether each sentence has these columns filled for all of its words."""
    blank = np.zeros(treebank.size, dtype=bool)
    for column in columns:
        if column == "head":
            blank |= treebank.heads < 0
        elif not _is_known_to_be_full(treebank, column):
            blank |= (treebank.words[column] == "_").to_numpy()
    return ~treebank.any_word(blank)


def is_finished(treebank: Treebank) -> Array:
    """Whether each sentence has all of its UPOS tags, heads and relations."""
    return is_filled(treebank, *_TAGGED_TREES)


def finished(blocks: Iterable[Treebank], name: str, needs: Needs, look_ahead: int) -> Iterator[Treebank]:
    """The sentences at the furthest stage that any has reached within the first `look_ahead` words."""
    blocks, stages = iter(blocks), _STAGES[needs]
    held: list[Treebank] = []
    best = len(stages) - 1
    words, size = 0, 0.0
    for block in blocks:
        held.append(block)
        words, size = words + block.size, size + block.bytes
        best = next((stage for stage in range(best) if is_filled(block, *stages[stage]).any()), best)
        if not best or words > look_ahead or size > _BYTES_PER_WORD * look_ahead:
            break
    columns, kept, unfinished, begun = stages[best], 0, 0, 0
    for block in chain((held.pop(0) for _ in range(len(held))), blocks):
        usable = block.filter(is_filled(block, *columns))
        kept, unfinished = kept + len(usable), unfinished + len(block) - len(usable)
        if needs == "trees" and columns == ("upos",) and usable.has("head"):  # a few arcs do not make a treebank
            begun += int(usable.any_word(usable.heads >= 0).sum())
            usable = usable.without("head", "deprel")
        if len(usable):
            yield usable
    if begun:
        notes.give(f"{name}: no tree is finished, so only tags are used; trees that are begun: {begun:,}")
    notes.unfinished(name, kept, unfinished, "trees" if "head" in columns else "tags")
