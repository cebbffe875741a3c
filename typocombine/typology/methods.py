"""The table of methods. Each turns treebanks into vectors."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Literal, Protocol

import numpy as np
import polars as pl
from scipy import sparse

from typocombine.arrays import Array, factorize
from typocombine.errors import InputError
from typocombine.typology import uriel
from typocombine.typology.lineage import family_of
from typocombine.typology.patterns import Counts, PatternCounter
from typocombine.typology.profiles import TRIGRAM_TAGS, Profiles, incidence
from typocombine.typology.reliability import shipped_weights
from typocombine.typology.rules import Rules
from typocombine.typology.vectors import Options, Vectors, relative
from typocombine.ud.catalogue import Metadata

DEFAULT_METHOD = "marsagram-linear"
"""The reference study's: the default of `features`, and what ranking describes a candidate by."""
DISTANCE_METHOD = "weighted-head-dependent"
"""The default of every typology verb that measures a distance. docs/methods.md shows why."""


class Describable(Protocol):
    """The treebanks or languages to describe. A method that needs only `metadata` never has text counted."""

    @property
    def metadata(self) -> Sequence[Metadata]: ...

    @property
    def profiles(self) -> Profiles: ...


@dataclass(frozen=True)
class Method:
    vectors: Callable[[Describable, Options], Vectors]
    needs: Literal["trees", "tags", "language"] = "trees"
    metric: str = "cosine"
    covers: Callable[[Metadata], object] = lambda metadata: True
    """Whether a treebank can be described at all. Default selections leave out those that cannot."""
    punctuation: bool = True
    """Whether typology counts it, unless the user says."""
    adds_up: bool = True
    """Whether the counts of two texts together are the sums of their own."""


def _words(profiles: Profiles, options: Options) -> Array:
    return profiles.size() - (0 if options.punctuation else profiles.size("punctuation"))


@lru_cache(maxsize=1)  # resampling asks about the same rules again and again
def _counter(rules: Rules, options: Options) -> PatternCounter:
    rules = rules if options.subtypes else rules.without_subtypes()
    return PatternCounter(rules if options.punctuation else rules.without_punctuation())


def _patterns(
    count: Callable[[PatternCounter, sparse.csr_array], Counts], subjects: Describable, options: Options
) -> Vectors:
    profiles = subjects.profiles
    for row in np.flatnonzero(profiles.lack_trees):
        raise InputError(f"{profiles.names[row]}: the file has no trees; of the methods, pos-trigrams needs only tags")
    counter = _counter(profiles.rules, options)
    counts = count(counter, profiles.rule_counts)
    words = _words(profiles, options)
    return relative(profiles.names, counts.matrix, words, lambda c: counter.pattern(counts.keys[c]), options.min_count)


def _weighted_sides(subjects: Describable, options: Options) -> Vectors:
    plain, table = _patterns(PatternCounter.sides, subjects, options), shipped_weights()
    # A subtype has the weight of its relation.
    names = (re.sub(r"[:@].*(?=_(precedes|follows)_)", "", str(plain.feature(c))) for c in range(plain.values.shape[1]))
    return plain.weighted(np.array([table.get(name, 1.0) for name in names]))


def _pos_trigrams(subjects: Describable, options: Options) -> Vectors:
    def trigram(column: int) -> str:
        return "_".join(TRIGRAM_TAGS[tag] for tag in np.unravel_index(column, (len(TRIGRAM_TAGS),) * 3))

    profiles = subjects.profiles
    counts = profiles.tally("trigrams" if options.punctuation else "trigrams_no_punct")
    return relative(profiles.names, counts, _words(profiles, options), trigram, options.min_count)


def _spelling(subjects: Describable, options: Options) -> Vectors:
    counts = subjects.profiles.tally("spelling")
    return relative(subjects.profiles.names, counts, counts.sum(axis=1), "bucket_{}".format, options.min_count)


def _genealogy(subjects: Describable, options: Options) -> Vectors:
    """One feature each for the family, the genus and the language. What is unknown is shared with none."""
    lineages = [
        (
            family_of(metadata) or metadata.language or metadata.name,
            metadata.genus or metadata.language or metadata.name,
            metadata.language or metadata.name,
        )
        for metadata in subjects.metadata
    ]
    columns, groups = factorize(pl.Series([" > ".join(lineage[:n]) for lineage in lineages for n in (1, 2, 3)]))
    values = incidence(np.arange(len(columns)) // 3, columns).astype(np.float64)
    return Vectors(tuple(metadata.name for metadata in subjects.metadata), values, groups.__getitem__)


METHODS = {
    "marsagram-linear": Method(partial(_patterns, PatternCounter.precede)),
    "marsagram-all": Method(partial(_patterns, PatternCounter.properties), adds_up=False),
    "head-dependent": Method(partial(_patterns, PatternCounter.sides)),
    "weighted-head-dependent": Method(_weighted_sides, metric="root-cosine", punctuation=False),
    "verb-object": Method(partial(_patterns, PatternCounter.object_sides)),
    "pos-trigrams": Method(_pos_trigrams, needs="tags", metric="klcpos3"),
    "spelling": Method(_spelling, needs="tags", metric="root-cosine", covers=lambda metadata: metadata.has_text),
    "lang2vec-syntax": Method(lambda s, _: uriel.syntax(s.metadata), needs="language", covers=uriel.uriel_code),
    "lang2vec-family": Method(lambda s, _: uriel.family(s.metadata), needs="language", covers=uriel.uriel_code),
    "genealogy": Method(_genealogy, needs="language"),
}
