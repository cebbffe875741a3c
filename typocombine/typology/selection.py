"""Choosing the treebanks or languages to compare, and resampling their sentences."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress

import numpy as np
from scipy import sparse

from typocombine.arrays import Array, offsets
from typocombine.errors import InputError
from typocombine.typology.counting import SUBSAMPLES, count_blocks
from typocombine.typology.profiler import every_block, main_split_of, profile_all, profile_every_split
from typocombine.typology.profiles import Profiles, incidence, stack
from typocombine.ud.catalogue import Metadata
from typocombine.ud.finished import Needs
from typocombine.ud.library import Library
from typocombine.ud.reader import collect
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank


def is_named_for_language(metadata: Metadata) -> bool:
    """As UD's treebanks are. Only these are pooled, and labelled with their language."""
    return metadata.name.startswith("UD_") and bool(metadata.language)


@dataclass(frozen=True, eq=False)
class Subjects:
    metadata: Sequence[Metadata]
    profiles: Profiles


@dataclass(frozen=True, eq=False)
class Selection:
    """Treebanks side by side, each on its own or pooled with the others of its language."""

    library: Library
    sources: Sequence[Source]
    by_language: bool = False
    sentences: int | None = None
    """Compare equal samples of this many sentences."""
    seed: int = 1
    known: Profiles | None = None
    """The sources' profiles, where the caller already has them."""
    texts: Mapping[int, Treebank] = field(default_factory=dict)
    """The sentences of any row that is not to be read from its files."""
    all_splits: bool = False
    """Count every split, held-out data included, with a row of `known` for each subsample."""
    needs: Needs = "trees"
    rules_only: bool = False
    """No method will ask for trigrams or spelling, so the atlas need not load them."""

    def __post_init__(self) -> None:
        if self.sentences is not None and self.sentences < 1:
            raise InputError("--sentences must be at least 1")

    @cached_property
    def row_names(self) -> list[str]:
        """The row that each source counts towards. A user's own file always keeps its own."""
        return [
            source.metadata.language if self.by_language and is_named_for_language(source.metadata) else source.name
            for source in self.sources
        ]

    @cached_property
    def members(self) -> list[list[Source]]:
        """The sources behind each row."""
        found: dict[str, list[Source]] = {}
        for name, source in zip(self.row_names, self.sources, strict=True):
            found.setdefault(name, []).append(source)
        return list(found.values())

    @cached_property
    def metadata(self) -> list[Metadata]:
        names = dict.fromkeys(self.row_names)
        return [replace(sources[-1].metadata, name=name) for name, sources in zip(names, self.members, strict=True)]

    @cached_property
    def own(self) -> list[bool]:
        """Whether each row is the user's own, as opposed to UD's."""
        return [not (is_named_for_language(first.metadata) and first.metadata.family) for first, *_ in self.members]

    @cached_property
    def labels(self) -> list[str]:
        """What a figure calls each row: its language, with the treebank where that alone is ambiguous."""
        rows_of = Counter(metadata.language for metadata in self.metadata)
        return [
            metadata.name
            if not is_named_for_language(metadata)
            else metadata.language
            if rows_of[metadata.language] == 1
            else f"{metadata.language} ({metadata.name.partition('-')[2]})"
            for metadata in self.metadata
        ]

    def neighbours(self, distances: Array, row: int) -> list[int]:
        """The nearest row of each other language, nearest first. A row of no known language is one of its own."""
        languages = [metadata.language or metadata.name for metadata in self.metadata]
        nearest = {languages[row]: row}
        for other in np.argsort(distances[row], kind="stable").tolist():
            nearest.setdefault(languages[other], other)
        return list(nearest.values())[1:]

    def counted_part(self, source: Source) -> Source:
        return source if self.all_splits else main_split_of(source)

    @cached_property
    def has_text_at_hand(self) -> bool:
        return all(p.is_file() for s in self.sources for paths in self.counted_part(s).files.values() for p in paths)

    @cached_property
    def _counted(self) -> Profiles:
        if self.known:
            return self.known
        if self.all_splits:
            return profile_every_split(self.library, self.sources, self.needs, rules_only=self.rules_only)
        return profile_all(self.library, self.sources)

    @property
    def _rows_per_source(self) -> int:
        return SUBSAMPLES if self.all_splits else 1

    @cached_property
    def _by_row(self) -> Profiles:
        """The counts, each under the name of its row."""
        names = tuple(name for name in self.row_names for _ in range(self._rows_per_source))
        return replace(self._counted, names=names)

    @cached_property
    def whole(self) -> Profiles:
        """Each row, before any sample is taken."""
        return self._by_row.pooled(self._by_row.names)

    @cached_property
    def subsamples(self) -> Profiles | None:
        """The counts behind the rows, `SUBSAMPLES` at a time. None for the atlas's main splits, which lack them."""
        if self.has_text_at_hand and (self.sentences is not None or not self.all_splits):
            counted = (count_blocks(self._blocks(row), m.name, SUBSAMPLES) for row, m in enumerate(self.metadata))
            return stack(list(counted))
        if not self.all_splits or self.sentences is None:
            return self._by_row if self.all_splits else None
        totals = dict(zip(self.whole.names, self.whole.size("sentences"), strict=True))
        return thinned(self._by_row, self.sentences, self.seed, np.array([totals[n] for n in self._by_row.names]))

    @cached_property
    def profiles(self) -> Profiles:
        if self.sentences is None:
            return self.whole
        if self.subsamples is None:
            return thinned(self.whole, self.sentences, self.seed)
        return self.subsamples.pooled(self.subsamples.names)

    def keeping(self, rows: Array, *, with_counts: bool) -> "Selection":
        names = {metadata.name for metadata, kept in zip(self.metadata, rows, strict=True) if kept}
        kept = np.array([name in names for name in self.row_names])
        counts = np.flatnonzero(np.repeat(kept, self._rows_per_source)).tolist()
        known = self._counted.take(counts) if with_counts else None
        return replace(self, sources=list(compress(self.sources, kept)), known=known)

    def beside(self, others: Sequence[Source]) -> "Selection":
        """With more treebanks, and each on its own. What has been counted is not read again: it may be a pipe."""
        added = [replace(self, sources=others, known=None)._counted] if others else []
        return replace(self, sources=[*self.sources, *others], by_language=False, known=stack([self._counted, *added]))

    def _blocks(self, row: int) -> Iterator[Treebank]:
        if row in self.texts:
            return iter([self.texts[row]])
        sources = map(self.counted_part, self.members[row])
        blocks = (block for source in sources for block in every_block(self.library, source, self.needs))
        return blocks if self.sentences is None else iter([collect(blocks).sample(self.seed, sentences=self.sentences)])

    def first_text(self, row: int) -> Treebank | None:
        """The first few megabytes of a row's sentences, if any are at hand."""
        for source in self.members[row]:
            for split, paths in self.counted_part(source).files.items():
                if source.metadata.has_text and all(path.is_file() for path in paths):
                    return next(self.library.blocks(source, split, needs=self.needs), None)
        return None

    def resamplings(self, subsamples: Profiles, replicates: int) -> Iterator[sparse.csr_array]:
        """[row, subsample]: how often each is drawn, with replacement, from among those of its own treebank."""
        rng, filled = np.random.default_rng(self.seed), np.flatnonzero(subsamples.size())
        treebank_of = filled // SUBSAMPLES
        sizes = np.bincount(treebank_of)
        rows = {metadata.name: row for row, metadata in enumerate(self.metadata)}
        row_of = np.array([rows[subsamples.names[one]] for one in filled])
        for _ in range(replicates):
            drawn = filled[offsets(sizes)[treebank_of] + rng.integers(sizes[treebank_of])]
            yield incidence(row_of, drawn, (len(rows), len(subsamples)))


def thinned(profiles: Profiles, sentences: int, seed: int, out_of: Array | None = None) -> Profiles:
    """Without the text, keep each counted event with the chance that its sentence would have been drawn.

    `out_of` is the number of sentences that each row's sample is drawn from: by default, its own.
    """
    rng = np.random.default_rng(seed)
    share = np.minimum(sentences / (profiles.size("sentences") if out_of is None else out_of), 1)

    def thin(matrix: sparse.csr_array, exact_columns: int = 0) -> sparse.csr_array:
        chance, kept = np.repeat(share, np.diff(matrix.indptr)), matrix.copy()
        expected = np.round(matrix.data * chance).astype(np.int64)
        kept.data = np.where(matrix.indices < exact_columns, expected, rng.binomial(matrix.data, chance))
        kept.eliminate_zeros()
        return kept

    sizes = profiles.tally("sizes").shape[1]
    return replace(profiles, rule_counts=thin(profiles.rule_counts), tallies=thin(profiles.tallies, sizes))
