"""Profiles: the counts that every method is computed from, one row for each body of text.

A row may be a sentence, a treebank or a language. Counts add up, so pooling and resampling are both a
product with a matrix of weights.
"""

import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from typocombine.arrays import Array, offsets, scramble
from typocombine.errors import InputError
from typocombine.storage import atomic_file
from typocombine.typology.rules import Rules, concat_rules, rules_of
from typocombine.ud.inventory import TAGS
from typocombine.ud.treebank import Treebank

FORMAT_VERSION = 1
TRIGRAM_TAGS = [*TAGS, "#"]  # with the sentence boundary
TRIGRAMS = len(TRIGRAM_TAGS) ** 3
SPELLING_BUCKETS = 8192
_SPELLING_WORDS = 2000  # sampled from each block: enough to tell scripts and orthographies apart
_SIZES = ("sentences", "words", "punctuation", "words_in_trees", "blank_forms")
_WIDTHS = {"sizes": len(_SIZES), "trigrams": TRIGRAMS, "trigrams_no_punct": TRIGRAMS, "spelling": SPELLING_BUCKETS}
_STARTS = dict(zip(_WIDTHS, offsets(np.array(list(_WIDTHS.values()))).tolist(), strict=False))


@dataclass(frozen=True, eq=False)
class Profiles:
    names: tuple[str, ...]
    rules: Rules
    rule_counts: sparse.csr_array
    tallies: sparse.csr_array
    """Side by side: the sizes, UPOS trigrams with and without punctuation, and hashed character trigrams."""

    def __len__(self) -> int:
        return len(self.names)

    def tally(self, kind: str) -> sparse.csr_array:
        return self.tallies[:, _STARTS[kind] : _STARTS[kind] + _WIDTHS[kind]]

    @cached_property
    def _sizes(self) -> Array:
        return np.asarray(self.tally("sizes").toarray())

    def size(self, kind: str = "words") -> Array:
        return self._sizes[:, _SIZES.index(kind)]

    @property
    def lack_trees(self) -> Array:
        return np.asarray(self.size("words_in_trees") < self.size())

    def take(self, rows: Sequence[int]) -> "Profiles":
        counts = self.rule_counts[rows]
        used = np.flatnonzero(np.bincount(counts.indices))
        return Profiles(
            tuple(self.names[row] for row in rows), self.rules.take(used), counts[:, used], self.tallies[rows]
        )

    def weighted(self, weights: sparse.sparray, names: Iterable[str]) -> "Profiles":
        """New rows, each a weighted sum of the present ones."""
        weights = sparse.csr_array(weights)
        return Profiles(tuple(names), self.rules, weights @ self.rule_counts, weights @ self.tallies)

    def pooled(self, names: Sequence[str]) -> "Profiles":
        """Add up the rows that are given the same name."""
        pools = {name: row for row, name in enumerate(dict.fromkeys(names))}
        return self.weighted(incidence(np.array([pools[n] for n in names]), np.arange(len(self))), pools)

    def deduplicated(self) -> "Profiles":
        rules, position = self.rules.distinct()
        merge = incidence(np.arange(len(position)), position, (len(position), len(rules)))
        return replace(self, rules=rules, rule_counts=self.rule_counts @ merge)

    def save(self, path: Path, *, compressed: bool = False) -> None:
        arrays = {"heads": self.rules.heads, "lengths": self.rules.lengths, "members": self.rules.members}
        for name, matrix in (("rule", self.rule_counts), ("tally", self.tallies)):
            matrix = matrix.sorted_indices()
            # Steps between columns are small numbers, which pack far better than the columns.
            steps = np.diff(matrix.indices, prepend=0)
            arrays |= {f"{name}_rows": np.diff(matrix.indptr), f"{name}_steps": steps, f"{name}_counts": matrix.data}
        narrow = {key: a.astype(np.min_scalar_type(-int(abs(a).max(initial=0)) - 1)) for key, a in arrays.items()}
        labels: dict[str, Any] = {
            "format_version": np.array(FORMAT_VERSION),
            "names": self.names,
            "symbols": self.rules.symbols,
        }
        with atomic_file(path) as scratch, scratch.open("wb") as file:
            (np.savez_compressed if compressed else np.savez)(file, allow_pickle=False, **labels, **narrow)


def load_profiles(path: Path) -> Profiles:
    try:
        with np.load(path) as stored:
            if (version := int(stored["format_version"])) != FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}, and this typocombine reads {FORMAT_VERSION}")

            def integers(key: str) -> Array:
                return np.asarray(stored[key], dtype=np.int64)

            def matrix(name: str, width: int) -> sparse.csr_array:
                rows = integers(f"{name}_rows")
                content = integers(f"{name}_counts"), np.cumsum(integers(f"{name}_steps")), offsets(rows)
                return sparse.csr_array(content, shape=(len(rows), width))

            rules = Rules(stored["symbols"].tolist(), integers("heads"), integers("lengths"), integers("members"))
            names = tuple(stored["names"].tolist())
            return Profiles(names, rules, matrix("rule", len(rules)), matrix("tally", sum(_WIDTHS.values())))
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError):
        raise InputError(f"{path} is damaged") from None


def incidence(rows: Array, columns: Array, shape: tuple[int, int] | None = None) -> sparse.csr_array:
    """How often each (row, column) pair occurs."""
    return sparse.csr_array((np.ones(len(rows), dtype=np.int64), (rows, columns)), shape=shape)


def stack(many: Sequence[Profiles]) -> Profiles:
    if len(many) == 1:
        return many[0]
    # Side by side and one below the other, without the copies that scipy's block_diag would make.
    starts, counts = offsets(np.array([len(profiles.rules) for profiles in many])), [p.rule_counts for p in many]
    shifted = [
        sparse.csr_array((part.data, part.indices + start, part.indptr), (part.shape[0], starts[-1]))
        for part, start in zip(counts, starts, strict=False)
    ]
    return Profiles(
        tuple(name for profiles in many for name in profiles.names),
        concat_rules([profiles.rules for profiles in many]),
        sparse.vstack(shifted, format="csr"),
        sparse.vstack([profiles.tallies for profiles in many], format="csr"),
    )


def _trigrams(tags: Array, sentence_of: Array) -> Array:
    """Each word's tag between its neighbours' tags."""
    boundary = len(TAGS)
    padded = np.full(len(tags) + sentence_of.max(initial=0) + 2, boundary)
    at = np.arange(len(tags)) + sentence_of + 1
    padded[at] = tags
    return np.asarray(np.ravel_multi_index((padded[at - 1], tags, padded[at + 1]), (boundary + 1,) * 3))


def _spelling(treebank: Treebank) -> tuple[Array, Array]:
    """The buckets of the character trigrams of evenly spaced words, and the rows of those words."""
    rows = np.arange(0, treebank.size, treebank.size // _SPELLING_WORDS + 1)
    forms = treebank.words["form"].gather(rows).to_list()
    points = np.frombuffer(("<" + ">\n<".join(forms).lower() + ">").encode("utf-32-le"), dtype="<u4").astype(np.int64)
    is_break = points == ord("\n")
    word, points = np.cumsum(is_break)[~is_break], points[~is_break]
    inside = word[:-2] == word[2:]
    trigrams = (points[:-2] << 42 | points[1:-1] << 21 | points[2:])[inside]
    return (scramble(trigrams) % np.uint64(SPELLING_BUCKETS)).astype(np.int64), rows[word[2:][inside]]


def count(treebank: Treebank, name: str, *, by_sentence: bool = False) -> Profiles:
    """Profile a treebank as one row, or as one row for each sentence."""
    treebank.require_tags()
    if treebank.has("head"):
        treebank.require_trees()
    rows = len(treebank) if by_sentence else 1
    tags, sentence_of, everything = treebank.tags, treebank.sentence_of, np.arange(treebank.size)
    is_punctuation = tags == TAGS.index("PUNCT")
    is_blank = (treebank.words["form"] == "_").to_numpy()
    counted = [treebank.offsets[:-1], everything, *map(np.flatnonzero, (is_punctuation, treebank.heads >= 0, is_blank))]
    content = everything[~is_punctuation]
    buckets, spelled = _spelling(treebank)
    events = [  # each a column, and the word that counts towards it
        *((np.full(len(words), column), words) for column, words in enumerate(counted)),
        (_STARTS["trigrams"] + _trigrams(tags, sentence_of), everything),
        (_STARTS["trigrams_no_punct"] + _trigrams(tags[content], sentence_of[content]), content),
        (_STARTS["spelling"] + buckets, spelled),
    ]

    def tally(columns: Array, words: Array, width: int) -> sparse.csr_array:
        if by_sentence:
            return incidence(sentence_of[words], columns, (rows, width))
        return sparse.csr_array(np.bincount(columns, minlength=width)[None])

    every_rule, heads = rules_of(treebank)
    rules, position = every_rule.distinct()
    columns, words = (np.concatenate(part) for part in zip(*events, strict=True))
    return Profiles(
        (name,) * rows, rules, tally(position, heads, len(rules)), tally(columns, words, sum(_WIDTHS.values()))
    )


def count_blocks(blocks: Iterable[Treebank], name: str) -> Profiles:
    """Profile a file of any size as one row, holding only its distinct rules."""

    def total(parts: list[Profiles]) -> Profiles:
        return parts[0] if len(parts) == 1 else stack(parts).pooled([name] * len(parts)).deduplicated()

    parts: list[Profiles] = []
    for block in blocks:
        parts.append(count(block, name))
        # Merging only once the new rules outnumber the merged ones keeps the total work linear.
        if sum(len(part.rules) for part in parts[1:]) > 4 * len(parts[0].rules):
            parts = [total(parts)]
    return total(parts)
