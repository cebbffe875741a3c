"""Ranking the treebanks that could be added to a target."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.combine.candidates import CandidatePool
from typocombine.combine.eligibility import comparable, offered_for
from typocombine.combine.evidence import evidence
from typocombine.combine.learned import USUAL_WORDS, Fit, Situation, entropy, ranker_at
from typocombine.combine.proposal import SET_SIZE, Proposal, shares_for, varied
from typocombine.errors import InputError, choose, some_of
from typocombine.typology.explain import shared_traits
from typocombine.typology.methods import DEFAULT_METHOD, METHODS
from typocombine.typology.metrics import METRICS, distances_to_target, is_defined, require_defined, resampled_distances
from typocombine.typology.names import Name
from typocombine.typology.profiler import STABLE_WORDS
from typocombine.typology.uriel import uriel_code
from typocombine.typology.vectors import Options, Vectors
from typocombine.ud.catalogue import Metadata
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank

log = logging.getLogger(__name__)
LEARNED = "learned"
DEFAULT_RANKER = LEARNED
_REPLICATES = 40
RANKERS = {**METHODS, LEARNED: METHODS[DEFAULT_METHOD]}
"""Each ranker, with the method that describes what a candidate shares with the target."""


@dataclass(frozen=True)
class Filters:
    licence: str | None = None
    """`commercial`, or the start of a licence's name."""
    min_words: int = 0
    max_words: int | None = None
    same_language: bool = True
    """Whether other treebanks of the target's language are candidates."""

    def admit(self, metadata: Metadata, words: int, target: Metadata) -> bool:
        if not self.same_language and metadata.same_language(target):
            return False
        return metadata.is_licensed(self.licence) and self.min_words <= words <= (self.max_words or words)


@dataclass(frozen=True)
class Purpose:
    """The training that the learned ranker is to predict for, and the ranker's file if it is the user's own."""

    effort: str = "standard"
    has_encoder: bool = False
    ranker: str | Path | None = None


@dataclass(frozen=True, eq=False)
class Ranking:
    pool: CandidatePool
    method: str
    metric: str
    table: pl.DataFrame
    """Best first. `row` is each candidate's place in the pool, and `score` is the learned ranker's."""
    vectors: Vectors
    known_vectors: dict[str, Vectors]
    """By method, so that none is counted twice."""
    fit: Fit | None
    effort: str

    def best(self, top: int) -> list[Source]:
        return [self.pool.candidates[row - 1] for row in self.table["row"].head(top)]

    @property
    def target_words(self) -> int:
        """That gains are predicted for. A target with no trees yet is taken to be getting some."""
        return USUAL_WORDS if self.pool.target_profile.lack_trees[0] else self.pool.target_words

    def proposal(self, size: int | None = None) -> Proposal:
        """The learned ranker decides the size and the shares, unless it is given the size. Then they are equal."""
        members = self.table[varied(self.table, size or SET_SIZE)]
        is_free = self.fit and not size
        shares = shares_for(members["score"].to_numpy()) if is_free else np.full(members.height, 1 / members.height)
        members, forecast = members.head(len(shares)), {}
        if self.fit:
            score, calibration = members["score"].to_numpy()[None] @ shares, self.fit.calibration(self.effort)
            forecast = calibration.forecast(score, entropy(shares), self.target_words).row(0, named=True)
        return Proposal([self.pool.candidates[row - 1] for row in members["row"]], shares.tolist(), forecast)

    def _scores(self, replicates: int) -> Array:
        """[1 + replicate, candidate of the pool], the better the higher."""
        if self.fit is None:
            return -resampled_distances(self.vectors, self.metric, replicates)
        terms = evidence(self.pool, self.pool.lent_words, self.fit.weights, self.known_vectors, replicates)
        return self.fit.scores(terms).reshape(1 + replicates, -1)

    def _rank_intervals(self) -> dict[str, Array]:
        """How far each rank moves when the target's counts are resampled. The interval always holds the rank."""
        if self.vectors.counts is None:
            return {}
        scores = self._scores(_REPLICATES)[1:, self.table["row"].to_numpy() - 1]
        ranks = 1 + np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
        low, high = np.percentile(ranks, [2.5, 97.5], axis=0, method="nearest")
        own = self.table["rank"].to_numpy()
        return {"rank_low": np.minimum(low, own), "rank_high": np.maximum(high, own)}

    def described(self, top: int | None, proposal: Proposal | None) -> pl.DataFrame:
        mix = dict(zip((s.name for s in proposal.sources), proposal.shares, strict=True)) if proposal else {}
        share = pl.col("treebank").replace_strict(mix, default=None, return_dtype=pl.Float64)
        table = self.table.select("rank").with_columns(**self._rank_intervals()).hstack(self.table.drop("rank"))
        table = table.with_columns(in_set=share.is_not_null(), share_of_mix=share).head(top or table.height)
        traits = pl.Series(shared_traits(self.vectors, table["row"].to_list()), dtype=pl.List(pl.String))
        return table.drop("row", "score", strict=False).with_columns(shares=traits)

    def ordered(self) -> "Ranking":
        """The best first, where the table is in any order."""
        table = self.table
        if self.fit:
            scores = self._scores(0)[0, table["row"].to_numpy() - 1]
            forecast = self.fit.calibration(self.effort).forecast(scores, 0, self.target_words)
            table = table.with_columns(*forecast, score=scores)
        order = -pl.col("score") if self.fit else pl.col("distance")
        return replace(self, table=table.sort(order, "treebank").with_row_index("rank", offset=1))


def _unused_options(method: str, metric: str | None, options: Options, sentences: int | None) -> list[str]:
    """The options that were given, and could not change this ranker's order."""
    needs = "defaults" if method == LEARNED else choose("method", method, RANKERS).needs
    acts = {
        "--metric": metric is None or needs != "defaults",
        "--subtypes": not options.subtypes or needs == "trees",
        "--no-punct": options.punctuation or (needs in ("trees", "tags") and method != "spelling"),
        "--min-count": options.min_count == 1 or needs in ("trees", "tags"),
        "--sentences": sentences is None or needs != "language",
    }
    return [option for option, fine in acts.items() if not fine]


def ranker_for(
    method: str | None,
    metric: str | None = None,
    options: Options = Options(),  # noqa: B008 (frozen)
    sentences: int | None = None,
) -> str:
    """The ranker that was asked for, or else the first default on which every option acts."""
    if metric:
        choose("metric", metric, METRICS)
    if not (unused := ", ".join(_unused_options(method or DEFAULT_RANKER, metric, options, sentences))):
        return method or DEFAULT_RANKER
    if method:
        raise InputError(f"{unused} would not change the {method} ranking, as it would that of {DEFAULT_METHOD}")
    log.info("ranking by %s, since the %s ranker takes no %s", DEFAULT_METHOD, DEFAULT_RANKER, unused)
    return DEFAULT_METHOD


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
    purpose: Purpose = Purpose(),
) -> Ranking:
    """Treebanks without text are left out. So are small or indescribable ones, unless asked for by name.

    So are copies of the target, unless they come as a `Source`, which the caller has chosen already.
    """
    if ranker_for(method, metric, options, sentences) != LEARNED and purpose.ranker:
        raise InputError(f"--ranker replaces the {LEARNED} ranker, and this ranking is by {method}")
    has_trees = training_data is None or training_data.has("head")
    described_by = method if method != LEARNED else DEFAULT_METHOD if has_trees else "spelling"
    describing, fit = METHODS[described_by], None
    metric = metric or describing.metric
    metadata = target.metadata if isinstance(target, Source) else target
    if method == LEARNED:
        situation = Situation(has_trees, bool(uriel_code(metadata)), purpose.has_encoder)
        fit = ranker_at(purpose.ranker).fit_for(metadata.language, situation)
    offered, estimates = offered_for(library, target, among, describing)
    if not offered:
        raise InputError(f"there is no other treebank with text to rank for {metadata.name}")
    if isinstance(target, Source) and target in estimates and training_data is None and describing.needs != "language":
        kin = some_of([source.name for source in estimates[target]])
        log.warning("%s is not in the atlas, so it is estimated from %s until it is fetched", target.name, kin)
    pairs_only = method != "marsagram-all" and options == Options() and sentences is None
    pool = CandidatePool(library, target, training_data, list(offered), sentences, pairs_only, estimates)
    pool = comparable(pool, offered, describing, [source for source in among if isinstance(source, Source)])
    by_name = np.array([offered[source] for source in pool.candidates])
    vectors, profiles = describing.vectors(pool, options), pool.candidate_profiles
    small = profiles.size() < STABLE_WORDS
    kept = by_name | ((~small | small.all()) & is_defined(vectors, metric)[1:])
    kept &= 2 * profiles.size("blank_forms") <= profiles.size()
    kept &= [filters.admit(s.metadata, n, metadata) for s, n in zip(pool.candidates, pool.lent_words, strict=True)]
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
            "estimated": [pool.is_estimated(row) for row in rows.tolist()],
            "row": rows,
        }
    )
    if vectors.observed is not None:
        table = table.with_columns(observed=vectors.observed[rows])
    return Ranking(pool, method, metric, table, vectors, {described_by: vectors}, fit, purpose.effort).ordered()
