"""From a treebank's sentences to its profile."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import sparse

from typocombine.arrays import Array, scramble
from typocombine.typology.profiles import SPELLING_BUCKETS, TALLY_STARTS, TALLY_WIDTH, Profiles, incidence, stack
from typocombine.typology.rules import rules_of
from typocombine.ud import notes
from typocombine.ud.inventory import TAGS
from typocombine.ud.treebank import Treebank

SUBSAMPLES = 10
"""Sentences are dealt in turn into this many subsamples, whose counts can be resampled without the text."""
_SPELLING_WORDS = 2000  # sampled from each block: enough to tell scripts and orthographies apart


def _trigrams(tags: Array, sentence_of: Array) -> Array:
    """Each word's tag between its neighbours' tags."""
    boundary = len(TAGS)
    padded = np.full(len(tags) + sentence_of.max(initial=0) + 2, boundary)
    at = np.arange(len(tags)) + sentence_of + 1
    padded[at] = tags
    return np.asarray(np.ravel_multi_index((padded[at - 1], tags, padded[at + 1]), (boundary + 1,) * 3))


def spelling_buckets(treebank: Treebank) -> tuple[Array, Array]:
    """The buckets of the character trigrams of evenly spaced words, and the rows of those words."""
    rows = np.arange(0, treebank.size, treebank.size // _SPELLING_WORDS + 1)
    forms = treebank.words["form"].gather(rows).to_list()
    points = np.frombuffer(("<" + ">\n<".join(forms).lower() + ">").encode("utf-32-le"), dtype="<u4").astype(np.int64)
    is_break = points == ord("\n")
    word, points = np.cumsum(is_break)[~is_break], points[~is_break]
    inside = word[:-2] == word[2:]
    trigrams = (points[:-2] << 42 | points[1:-1] << 21 | points[2:])[inside]
    return (scramble(trigrams) % np.uint64(SPELLING_BUCKETS)).astype(np.int64), rows[word[2:][inside]]


def count(treebank: Treebank, name: str, *, subsamples: int = 1, dealt: int = 0) -> Profiles:
    """Profile a treebank with one row for each subsample. `dealt` sentences of it came before these."""
    treebank.require_tags()
    if treebank.has("head"):
        treebank.require_trees()
    tags, sentence_of, everything = treebank.tags, treebank.sentence_of, np.arange(treebank.size)
    is_punctuation = tags == TAGS.index("PUNCT")
    is_blank = (treebank.words["form"] == "_").to_numpy()
    counted = [treebank.offsets[:-1], everything, *map(np.flatnonzero, (is_punctuation, treebank.heads >= 0, is_blank))]
    content = everything[~is_punctuation]
    buckets, spelled = spelling_buckets(treebank)
    events = [  # each a column, and the word that counts towards it
        *((np.full(len(words), column), words) for column, words in enumerate(counted)),
        (TALLY_STARTS["trigrams"] + _trigrams(tags, sentence_of), everything),
        (TALLY_STARTS["trigrams_no_punct"] + _trigrams(tags[content], sentence_of[content]), content),
        (TALLY_STARTS["spelling"] + buckets, spelled),
    ]
    row_of = (sentence_of + dealt) % subsamples

    def tally(columns: Array, words: Array, width: int) -> sparse.csr_array:
        cells = np.bincount(row_of[words] * width + columns, minlength=subsamples * width)
        filled = np.flatnonzero(cells > 0)
        row_starts = np.searchsorted(filled, width * np.arange(subsamples + 1))
        return sparse.csr_array((cells[filled], filled % max(width, 1), row_starts), (subsamples, width))

    every_rule, heads = rules_of(treebank)
    rules, position = every_rule.distinct()
    columns, words = (np.concatenate(part) for part in zip(*events, strict=True))
    return Profiles((name,) * subsamples, rules, tally(position, heads, len(rules)), tally(columns, words, TALLY_WIDTH))


def as_annotated(blocks: Iterable[Treebank]) -> Iterator[Treebank]:
    """The blocks that have tags and trees if the first has: a blind test file must not void its treebank."""
    wanted = None
    for block in blocks:
        filled = {column for column in ("upos", "head") if block.has(column)}
        wanted = filled if wanted is None else wanted
        if wanted <= filled:
            yield block
        else:
            notes.give(f"{block.name}: left out {len(block):,} sentences that lack the tags or trees of the others")


def count_blocks(blocks: Iterable[Treebank], name: str, subsamples: int = 1) -> Profiles:
    """Profile a text of any size, holding only its distinct rules."""

    def total(parts: list[Profiles]) -> Profiles:
        if len(parts) == 1:
            return parts[0]
        rows = np.arange(len(parts) * subsamples)
        return stack(parts).weighted(incidence(rows % subsamples, rows), parts[0].names).deduplicated()

    parts: list[Profiles] = []
    dealt = 0
    for block in blocks:
        parts.append(count(block, name, subsamples=subsamples, dealt=dealt))
        dealt += len(block)
        # Merging only once the new rules outnumber the merged ones keeps the total work linear.
        if sum(len(part.rules) for part in parts[1:]) > 4 * len(parts[0].rules):
            parts = [total(parts)]
    return total(parts)
