"""Which unseen tokens are multiword: a classifier of the ways to take a known affix off a token.

It learns from each distinct token once, and never sees a token whole, so it cannot succeed by memory.
"""

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.parsing.tokenizer.linear import fit, log_odds, slots
from typocombine.parsing.tokenizer.multiword import Expander, affix_size_of
from typocombine.parsing.tokenizer.text import SYMBOL, Text, plain, shifted

_SHORTEST_HOST = 2
_LOG_ODDS_TO_SPLIT = 0.5
"""Above even, since a false split spoils a good word."""
_FOLDS = 4


def _tag_table(hashes: Array, tags: Array) -> Array:
    """[2, word]: the sorted hashes of some words above the commonest tag of each, then a sentinel."""
    counts = pl.DataFrame({"hash": hashes, "tag": tags.astype(np.uint64)}).group_by("hash", "tag").len()
    best = counts.sort("hash", "len", "tag").unique("hash", keep="last", maintain_order=True)
    return np.stack([np.append(best[column].to_numpy(), ~np.uint64(0)) for column in ("hash", "tag")])


def _tags_in(table: Array, hashes: Array) -> Array:
    """0 for a word that is not in the table."""
    at = np.searchsorted(table[0], hashes)
    return np.asarray(table[1, at] * (table[0, at] == hashes))


def _splits(text: Text, starts: Array, ends: Array, chosen: Array, expander: Expander) -> tuple[Array, Array, Array]:
    """Each way to take an affix off one of the `chosen` tokens: the token, the affix's signed size, and its hash."""
    found = [(chosen[:0], chosen[:0], np.zeros(0, dtype=np.uint64))]
    for size, known in expander.affix_hashes.items():
        rows = chosen[(ends - starts)[chosen] >= abs(size) + _SHORTEST_HOST]
        hashes = (
            text.hashed(ends[rows] - size, ends[rows]) if size > 0 else text.hashed(starts[rows], starts[rows] - size)
        )
        fits = np.isin(hashes, known)
        found.append((rows[fits], np.full(fits.sum(), size), hashes[fits] + np.uint64(size > 0)))
    rows, sizes, affixes = map(np.concatenate, zip(*found, strict=True))
    return rows, sizes, affixes


def _features(
    text: Text, starts: Array, ends: Array, rows: Array, sizes: Array, affix: Array, arrays: dict[str, Array]
) -> Array:
    start, end, is_ending = starts[rows], ends[rows], sizes > 0
    seam = np.where(is_ending, end, start) - sizes
    first, last = np.where(is_ending, start, seam), np.where(is_ending, seam, end)
    tails = [text.hashed(np.maximum(last - n, first), last) for n in (1, 2, 3, 4)]
    heads = [text.hashed(first, np.minimum(first + n, last)) for n in (1, 2, 3, 4)]
    near, far = np.where(is_ending, tails, heads), np.where(is_ending, heads, tails)  # the host's edges, from the seam
    at_seam, length = text.kinds[seam - 1] * np.uint64(8) + text.kinds[seam], np.minimum(last - first, 6)
    # The host as a word of the treebank, or as one that has lost its last letter, as `fare` has in `farlo`.
    host_tag, clipped_tag = (_tags_in(arrays[name], text.hashed(first, last)) for name in ("tokens", "clipped_tokens"))
    clipped_tag *= sizes != 1  # in training, that word would be the token itself
    tags = _tags_in(arrays["tokens"], text.hashed(starts, ends))
    # Another plain word that differs only in its last letter, as `corso` does from `corsi`, speaks against a split.
    stems, stem = arrays["stems"], text.hashed(start, end - 1)
    has_sibling = np.searchsorted(stems, stem, side="right") - np.searchsorted(stems, stem) > (tags[rows] > 0)
    # What is learned of hosts in general is kept apart for affixes that a mark sets off, such as `'s`.
    side = is_ending + 2 * ((text.kinds[seam - 1] == SYMBOL) | (text.kinds[seam] == SYMBOL))
    templates = [
        (side,), (affix,), (side, at_seam), (affix, text.kinds[start]), (side, length), (affix, length),
        *((affix, edge) for edge in near[:3]), *((side, edge) for edge in (*near, *far[:2])), (side, length, near[0]),
        (affix, host_tag), (affix, host_tag > 0), (side, host_tag), (side, clipped_tag), (side, near[0], clipped_tag),
        (side, has_sibling), (affix, has_sibling), (side, near[0], has_sibling), (side, near[1], has_sibling),
        (has_sibling, host_tag > 0, clipped_tag > 0, at_seam),
        (affix, shifted(tags, -1)[rows]), (affix, shifted(tags, 1)[rows]),
    ]  # fmt: skip
    return slots(templates)


def _unreliable(features: Array, is_right: Array, affixes: Array) -> Array:
    """The affixes at which cross-validation splits wrongly more often than rightly, such as English `s`."""
    fold_of, is_split = np.arange(len(affixes)) % _FOLDS, np.zeros(len(affixes), dtype=bool)
    for held_out in (fold_of == fold for fold in range(_FOLDS)):
        is_split[held_out] = log_odds(fit(features[~held_out], is_right[~held_out]), features[held_out]) > 0
    distinct, affix_of = np.unique(affixes, return_inverse=True)
    return np.asarray(distinct[np.bincount(affix_of, is_split * np.where(is_right, 1, -1)) < -1])


def fit_affixes(
    text: Text, starts: Array, ends: Array, tokens: pl.DataFrame, upos: Array, expander: Expander
) -> dict[str, Array]:
    """The arrays that `unseen_affixes` needs. `upos` is `Treebank.tags`."""
    hashes, clipped, is_single = (
        text.hashed(starts, ends),
        text.hashed(starts, ends - 1),
        tokens["words"].to_numpy() == 1,
    )
    tags = np.where(is_single, upos[tokens["first"].to_numpy()] + 2, 0)
    arrays = {"tokens": _tag_table(hashes, tags), "clipped_tokens": _tag_table(clipped, tags)}
    distinct, firsts = np.unique(hashes, return_index=True)
    arrays["stems"] = np.sort(clipped[firsts[_tags_in(arrays["tokens"], distinct) > 0]])

    true_sizes = np.zeros(len(hashes), dtype=np.int64)
    keys = [plain(form).lower() for form in tokens["form"].filter(~is_single)]
    true_sizes[~is_single] = [affix_size_of(key, expander.known[key]) for key in keys]
    rows, sizes, affixes = _splits(text, starts, ends, firsts, expander)
    # A longer affix that training never shows on a host keeps weights of zero, and so is judged by its host alone.
    taught = np.isin(affixes, affixes[sizes == true_sizes[rows]]) | (np.abs(sizes) == 1)
    rows, sizes, affixes = rows[taught], sizes[taught], affixes[taught]
    features, is_right = _features(text, starts, ends, rows, sizes, affixes, arrays), sizes == true_sizes[rows]
    return arrays | {"affixes": fit(features, is_right), "unreliable_affixes": _unreliable(features, is_right, affixes)}


def unseen_affixes(
    text: Text, starts: Array, ends: Array, expander: Expander, arrays: dict[str, Array]
) -> tuple[Array, Array]:
    """Which tokens training never saw, and the signed size of the affix that each token sheds, or 0."""
    unseen = ~np.isin(text.hashed(starts, ends), arrays["tokens"][0])
    rows, sizes, affixes = _splits(text, starts, ends, np.flatnonzero(unseen), expander)
    odds = log_odds(arrays["affixes"], _features(text, starts, ends, rows, sizes, affixes, arrays))
    likely = np.flatnonzero((odds > _LOG_ODDS_TO_SPLIT) & ~np.isin(affixes, arrays["unreliable_affixes"]))
    likely = likely[np.argsort(odds[likely], kind="stable")]
    affix_sizes = np.zeros(len(starts), dtype=np.int64)
    affix_sizes[rows[likely]] = sizes[likely]  # a token's likeliest split is written last
    return unseen, affix_sizes
