"""Choosing the treebanks or languages to compare, and resampling their sentences."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from typocombine.arrays import offsets
from typocombine.errors import InputError
from typocombine.typology.counting import count
from typocombine.typology.profiler import profile_all
from typocombine.typology.profiles import Profiles, stack
from typocombine.ud.catalogue import Metadata
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank, concat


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

    def __post_init__(self) -> None:
        if self.sentences is not None and self.sentences < 1:
            raise InputError("--sentences must be at least 1")

    @cached_property
    def row_names(self) -> list[str]:
        """The row that each source counts towards. A user's own file always keeps its own."""
        return [
            source.metadata.language if self.by_language and source.name.startswith("UD_") else source.name
            for source in self.sources
        ]

    @cached_property
    def metadata(self) -> list[Metadata]:
        return list(
            {
                name: replace(s.metadata, name=name) for name, s in zip(self.row_names, self.sources, strict=True)
            }.values()
        )

    @cached_property
    def labels(self) -> list[str]:
        """What a figure calls each row: its language, with the treebank where that alone is ambiguous."""
        languages = [metadata.language for metadata in self.metadata]
        return [
            metadata.name
            if not metadata.name.startswith("UD_")
            else metadata.language
            if languages.count(metadata.language) == 1
            else f"{metadata.language} ({metadata.name.partition('-')[2]})"
            for metadata in self.metadata
        ]

    @property
    def has_text_at_hand(self) -> bool:
        return all(self.library.at_hand(source) for source in self.sources)

    @cached_property
    def treebank_profiles(self) -> Profiles:
        return self.known or profile_all(self.library, self.sources, use_atlas=not self.has_text_at_hand)

    @cached_property
    def profiles(self) -> Profiles:
        if self.sentences is not None and self.has_text_at_hand:
            return self._by_sentence.pooled(self._by_sentence.names)
        whole = self.treebank_profiles.pooled(self.row_names)
        return whole if self.sentences is None else thinned(whole, self.sentences, self.seed)

    def text(self, row: int) -> Treebank | None:
        """The sentences behind a row, where they are at hand."""
        if row in self.texts:
            return self.texts[row]
        sources = [s for s, name in zip(self.sources, self.row_names, strict=True) if name == self.metadata[row].name]
        if not all(self.library.at_hand(source) for source in sources):
            return None
        treebank = concat([self.library.read(source) for source in sources])
        return treebank if self.sentences is None else treebank.sample(self.seed, sentences=self.sentences)

    @cached_property
    def _by_sentence(self) -> Profiles:
        texts = ((self.text(row), metadata.name) for row, metadata in enumerate(self.metadata))
        return stack([count(text, name, by_sentence=True) for text, name in texts if text]).deduplicated()

    def resamples(self, replicates: int, *, rules_only: bool) -> Iterator[Subjects]:
        """The same rows, each with its sentences drawn anew, with replacement."""
        rng, sentences = np.random.default_rng(self.seed), self._by_sentence
        if rules_only:
            sentences = replace(sentences, tallies=sentences.tally("sizes"))
        rows = {metadata.name: row for row, metadata in enumerate(self.metadata)}
        row_of = np.array([rows[name] for name in sentences.names])
        bounds, every = offsets(np.bincount(row_of)), np.arange(len(row_of))
        starts, sizes = bounds[row_of], np.diff(bounds)[row_of]
        for _ in range(replicates):
            times_drawn = np.bincount(starts + rng.integers(sizes), minlength=len(every))
            yield Subjects(self.metadata, sentences.weighted(sparse.csr_array((times_drawn, every, bounds)), rows))


def thinned(profiles: Profiles, sentences: int, seed: int) -> Profiles:
    """Without the text, keep each counted event with the chance that its sentence would have been drawn."""
    rng, share = np.random.default_rng(seed), np.minimum(sentences / profiles.size("sentences"), 1)

    def thin(matrix: sparse.csr_array, exact_columns: int = 0) -> sparse.csr_array:
        chance, kept = np.repeat(share, np.diff(matrix.indptr)), matrix.copy()
        expected = np.round(matrix.data * chance).astype(np.int64)
        kept.data = np.where(matrix.indices < exact_columns, expected, rng.binomial(matrix.data, chance))
        kept.eliminate_zeros()
        return kept

    sizes = profiles.tally("sizes").shape[1]
    return replace(profiles, rule_counts=thin(profiles.rule_counts), tallies=thin(profiles.tallies, sizes))
