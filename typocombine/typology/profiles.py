"""Profiles: the counts that every method is computed from, one row for each body of text.

A row may be a subsample, a treebank or a language. Counts add up, so pooling and resampling are both a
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
import polars as pl
from scipy import sparse

from typocombine.arrays import Array, factorize, offsets
from typocombine.errors import InputError
from typocombine.storage import atomic_file
from typocombine.typology.rules import Rules, concat_rules
from typocombine.ud.inventory import TAGS
from typocombine.ud.schemes import Scheme, base_of, scheme_of_labels

FORMAT_VERSION = 1
TRIGRAM_TAGS = [*TAGS, "#"]  # with the sentence boundary
TRIGRAMS = len(TRIGRAM_TAGS) ** 3
SPELLING_BUCKETS = 8192
_SIZES = ("sentences", "words", "punctuation", "words_in_trees", "blank_forms")
_WIDTHS = {"sizes": len(_SIZES), "trigrams": TRIGRAMS, "trigrams_no_punct": TRIGRAMS, "spelling": SPELLING_BUCKETS}
TALLY_STARTS = dict(zip(_WIDTHS, offsets(np.array(list(_WIDTHS.values()))).tolist(), strict=False))
TALLY_WIDTH = sum(_WIDTHS.values())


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
        return self.tallies[:, TALLY_STARTS[kind] : TALLY_STARTS[kind] + _WIDTHS[kind]]

    @cached_property
    def _sizes(self) -> Array:
        return np.asarray(self.tally("sizes").toarray())

    def size(self, kind: str = "words") -> Array:
        return self._sizes[:, _SIZES.index(kind)]

    @property
    def lack_trees(self) -> Array:
        return np.asarray(self.size("words_in_trees") < self.size())

    @property
    def schemes(self) -> list[Scheme | None]:
        """The annotation scheme of each row."""
        relation_of, relations = factorize(pl.Series([base_of(s).partition("-")[2] for s in self.rules.symbols]))
        held = (np.ones(len(self.rules.members), dtype=np.int64), relation_of[self.rules.members], self.rules.offsets)
        counts = (self.rule_counts @ sparse.csr_array(held, (len(self.rules), len(relations)))).toarray()
        return [scheme_of_labels(zip(relations[1:], row[1:], strict=True)) for row in counts.tolist()]  # 0 is `*`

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
        with atomic_file(path, durable=False) as scratch, scratch.open("wb") as file:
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
            return Profiles(names, rules, matrix("rule", len(rules)), matrix("tally", TALLY_WIDTH))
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
