"""Ranking the treebanks that could be added to a target."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.combine import learned
from typocombine.errors import InputError, choose
from typocombine.typology.counting import count
from typocombine.typology.explain import shared_traits
from typocombine.typology.methods import DEFAULT_METHOD, METHODS
from typocombine.typology.metrics import METRICS, distances_to_target, is_defined, require_defined
from typocombine.typology.names import Name, expand
from typocombine.typology.profiler import STABLE_WORDS, profile_all, profile_target
from typocombine.typology.profiles import Profiles, stack
from typocombine.typology.selection import thinned
from typocombine.typology.vectors import Options, Vectors
from typocombine.ud.catalogue import Metadata
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank

LEARNED = "learned"
SET_SIZE = 8
_PER_LANGUAGE = 2  # in a set: on dev, variety was worth more than a third treebank of the best language
DEFAULT_RANKER = LEARNED
RANKERS = {**METHODS, LEARNED: METHODS[DEFAULT_METHOD]}
"""Each ranker, with the method that describes what a candidate shares with the target."""


@dataclass(frozen=True)
class Filters:
    licence: str | None = None
    """`commercial`, or the start of a licence's name."""
    min_words: int = 0
    max_words: int | None = None

    def admit(self, metadata: Metadata, words: int) -> bool:
        return metadata.is_licensed(self.licence) and self.min_words <= words <= (self.max_words or words)


@dataclass(frozen=True, eq=False)
class CandidatePool:
    """A target and the candidates for it. The target is row 0."""

    library: Library
    target: Source | Metadata
    """Only metadata, for a language that has no treebank."""
    training_data: Treebank | None
    """The target's, where the caller has read and split it already."""
    candidates: Sequence[Source]
    sentences: int | None
    pairs_only: bool

    @cached_property
    def metadata(self) -> list[Metadata]:
        return [one.metadata if isinstance(one, Source) else one for one in (self.target, *self.candidates)]

    @cached_property
    def candidate_profiles(self) -> Profiles:
        return profile_all(self.library, self.candidates, pairs_only=self.pairs_only)

    @cached_property
    def profiles(self) -> Profiles:
        if isinstance(self.target, Metadata):
            raise InputError(f"{self.target.name} has no treebank, so only lang2vec's methods can describe it")
        if self.training_data is None:
            own = profile_target(self.library, self.target, pairs_only=self.pairs_only)
        else:
            own = count(self.training_data, self.target.name)
        profiles = stack([own, self.candidate_profiles])
        return profiles if self.sentences is None else thinned(profiles, self.sentences, seed=1)

    @cached_property
    def lent_words(self) -> Array:
        """What each candidate would lend: its files here, or else its main split in the release."""
        counted = zip(self.candidates, self.candidate_profiles.size().tolist(), strict=True)
        return np.array([words if s.local else s.metadata.words.get(s.main_split) or words for s, words in counted])


def _copies_target(source: Source, target: Source | None) -> bool:
    return target is not None and (source.identity == target.identity or source.name == target.name)


@dataclass(frozen=True, eq=False)
class Ranking:
    pool: CandidatePool
    method: str
    metric: str
    table: pl.DataFrame
    """Best first. `row` is each candidate's place in the pool."""
    vectors: Vectors

    def best(self, top: int) -> list[Source]:
        return [self.pool.candidates[row - 1] for row in self.table["row"].head(top)]

    def _in_set(self, size: int) -> pl.Expr:
        nth_of_language = pl.int_range(pl.len()).over("language")
        eligible = (nth_of_language < _PER_LANGUAGE) | pl.col("same_language") | (pl.col("language") == "")
        return eligible & (eligible.cum_sum() <= size)

    def proposed(self, size: int = SET_SIZE) -> list[Source]:
        """The best-ranked candidates, with few of any one foreign language."""
        return [self.pool.candidates[row - 1] for row in self.table.filter(self._in_set(size))["row"]]

    def described(self, top: int | None, set_size: int = SET_SIZE) -> pl.DataFrame:
        table = self.table.with_columns(in_set=self._in_set(set_size))
        table = table if top is None else table.head(top)
        shares = pl.Series(shared_traits(self.vectors, table["row"].to_list()), dtype=pl.List(pl.String))
        return table.drop("row").with_columns(shares=shares)


def rank(
    library: Library,
    target: Source | Metadata,
    among: Sequence[Name | Source] = (),
    *,
    training_data: Treebank | None = None,
    method: str = DEFAULT_RANKER,
    metric: str | None = None,
    options: Options = Options(),  # noqa: B008 (frozen)
    filters: Filters = Filters(),
    sentences: int | None = None,
) -> Ranking:
    """Treebanks without text are left out. So are small or indescribable ones, unless asked for by name."""
    describing, source = choose("method", method, RANKERS), target if isinstance(target, Source) else None
    metric = metric or describing.metric
    choose("metric", metric, METRICS)
    metadata = target.metadata if isinstance(target, Source) else target
    offered = [
        (candidate, named)
        for candidate, named in zip(*expand(library, among), strict=True)
        if candidate.metadata.has_text
        and not _copies_target(candidate, source)
        and (named or describing.covers(candidate.metadata))
    ]
    if not offered:
        raise InputError(f"there is no other treebank with text to rank for {metadata.name}")
    pairs_only = method != "marsagram-all" and options == Options() and sentences is None
    pool = CandidatePool(library, target, training_data, [candidate for candidate, _ in offered], sentences, pairs_only)
    by_name = np.array([named for _, named in offered])
    if (usable := by_name | ~pool.candidate_profiles.lack_trees).any() and not usable.all():
        pool, by_name = replace(pool, candidates=list(compress(pool.candidates, usable))), by_name[usable]
    vectors, profiles = describing.vectors(pool, options), pool.candidate_profiles
    small = profiles.size() < STABLE_WORDS
    kept = by_name | ((~small | small.all()) & is_defined(vectors, metric)[1:])
    kept &= 2 * profiles.size("blank_forms") <= profiles.size()
    kept &= [filters.admit(s.metadata, words) for s, words in zip(pool.candidates, pool.lent_words, strict=True)]
    if not (rows := np.flatnonzero(kept) + 1).size:
        raise InputError(f"no candidate for {metadata.name} passes the filters")

    require_defined(vectors, metric, [0, *rows])
    chosen = [pool.metadata[row] for row in rows]
    table = pl.DataFrame(
        {
            "treebank": [candidate.name for candidate in chosen],
            "language": [candidate.language for candidate in chosen],
            "distance": distances_to_target(vectors, metric)[rows - 1],
            "train_words": [
                c.words.get("train", words) for c, words in zip(chosen, pool.lent_words[rows - 1].tolist(), strict=True)
            ],
            "lent_words": pool.lent_words[rows - 1],
            "genres": pl.Series([list(candidate.genres) for candidate in chosen], dtype=pl.List(pl.String)),
            "licence": [candidate.licence for candidate in chosen],
            "same_language": [candidate.same_language(metadata) for candidate in chosen],
            "small": small[rows - 1],
            "row": rows,
        }
    )
    if vectors.observed is not None:
        table = table.with_columns(observed=vectors.observed[rows])
    if method == LEARNED:
        known = {DEFAULT_METHOD: vectors} if options == Options() else {}
        predicted = learned.shipped().predict(learned.evidence(pool, pool.lent_words, known)[rows - 1])
        table = table.hstack(predicted).sort("predicted_gain", "treebank", descending=[True, False])
    else:
        table = table.sort("distance", "treebank")
    return Ranking(pool, method, metric, table.with_row_index("rank", offset=1), vectors)
