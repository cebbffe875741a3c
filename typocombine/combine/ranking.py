"""Ranking the treebanks that could be added to a target."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np
import polars as pl

from typocombine.combine import learned
from typocombine.combine.candidates import CandidatePool, lacks_profile, stand_ins
from typocombine.errors import InputError, choose, some_of
from typocombine.typology.explain import shared_traits
from typocombine.typology.methods import DEFAULT_METHOD, METHODS, Method
from typocombine.typology.metrics import METRICS, distances_to_target, is_defined, require_defined
from typocombine.typology.names import Name, expand, with_distinct_names
from typocombine.typology.profiler import STABLE_WORDS
from typocombine.typology.vectors import Options, Vectors
from typocombine.ud.catalogue import Metadata
from typocombine.ud.library import Library
from typocombine.ud.schemes import require_one_scheme
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank

log = logging.getLogger(__name__)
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
    same_language: bool = True
    """Whether other treebanks of the target's language are candidates."""

    def admit(self, metadata: Metadata, words: int, target: Metadata) -> bool:
        if not self.same_language and metadata.same_language(target):
            return False
        return metadata.is_licensed(self.licence) and self.min_words <= words <= (self.max_words or words)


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


def _note_left_out(sources: Iterable[Source], why: str) -> None:
    if names := [source.name for source in sources]:
        log.info("left out %s: %s", why, some_of(names))


def _is_target(candidate: Source, target: Source | Metadata) -> bool:
    if isinstance(target, Metadata):
        return False
    is_its_download = not candidate.local and candidate.metadata.catalogue_name == target.metadata.catalogue_name
    return candidate.identity == target.identity or is_its_download


def _offered(
    library: Library, target: Source | Metadata, among: Sequence[Name | Source], method: Method
) -> tuple[dict[Source, bool], dict[Source, list[Source]]]:
    """Each candidate with whether it was named, and the stand-ins of those whose profiles must be estimated."""
    sources, named = expand(library, among, for_profiles=False)
    sources = with_distinct_names(sources, beside=[target] if isinstance(target, Source) else [])
    others = {s: by_name for s, by_name in zip(sources, named.tolist(), strict=True) if not _is_target(s, target)}
    _note_left_out((s for s, by_name in others.items() if by_name and not s.metadata.has_text), "with no text")
    offered = {s: n for s, n in others.items() if s.metadata.has_text and (n or method.covers(s.metadata))}
    # A group's members are estimated even once downloaded, so that a second run ranks as the first did.
    asked = offered | ({target: True} if isinstance(target, Source) else {})
    uncounted = (s for s, by_name in asked.items() if lacks_profile(s) and not (by_name and library.at_hand(s)))
    estimates = {source: stand_ins(library, source) for source in uncounted}
    unknown = [source for source, kin in estimates.items() if not kin and not asked[source]]
    _note_left_out(unknown, "with no treebank of their language in the atlas (--among NAME downloads one)")
    return {s: n for s, n in offered.items() if s not in unknown}, {s: kin for s, kin in estimates.items() if kin}


def _comparable(pool: CandidatePool, offered: dict[Source, bool], method: Method, given: list[Source]) -> CandidatePool:
    """The pool without the target's copies, and without those of a group that have no trees or another scheme."""
    is_named = np.array([offered[source] for source in pool.candidates])
    unfit = {"with no trees": pool.candidate_profiles.lack_trees & ~is_named}
    if isinstance(pool.target, Source) and method.needs != "language":
        chosen = {source.identity for source in given}
        unfit[f"as copies of {pool.target.name}"] = pool.copies() & [s.identity not in chosen for s in pool.candidates]
        if method.needs == "trees":
            own, schemes = pool.target_profile.schemes[0], pool.candidate_profiles.schemes
            clashes = np.array([{own, scheme} == {"UD", "SUD"} for scheme in schemes])
            for row in np.flatnonzero(clashes & (is_named | clashes.all())).tolist():
                require_one_scheme({pool.target.name: own, pool.candidates[row].name: schemes[row]})
            unfit[f"as not in {own}"] = clashes
    for why, rows in unfit.items():
        _note_left_out(compress(pool.candidates, rows), why)
    if not (kept := ~np.any(list(unfit.values()), axis=0)).any():
        raise InputError(f"no candidate for {pool.target.name} is left: each is a copy of it, or has no trees")
    return pool.keeping(kept)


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
    """Treebanks without text are left out. So are small or indescribable ones, unless asked for by name.

    So are copies of the target, unless they come as a `Source`, which the caller has chosen already.
    """
    describing = RANKERS[ranker_for(method, metric, options, sentences)]
    metric = metric or describing.metric
    metadata = target.metadata if isinstance(target, Source) else target
    offered, estimates = _offered(library, target, among, describing)
    if not offered:
        raise InputError(f"there is no other treebank with text to rank for {metadata.name}")
    if isinstance(target, Source) and target in estimates and training_data is None and describing.needs != "language":
        kin = some_of([source.name for source in estimates[target]])
        log.warning("%s is not in the atlas, so it is estimated from %s until it is fetched", target.name, kin)
    pairs_only = method != "marsagram-all" and options == Options() and sentences is None
    pool = CandidatePool(library, target, training_data, list(offered), sentences, pairs_only, estimates)
    pool = _comparable(pool, offered, describing, [source for source in among if isinstance(source, Source)])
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
    if method == LEARNED:
        known = {DEFAULT_METHOD: vectors}
        predicted = learned.shipped().predict(learned.evidence(pool, pool.lent_words, known)[rows - 1])
        table = table.hstack(predicted).sort("predicted_gain", "treebank", descending=[True, False])
    else:
        table = table.sort("distance", "treebank")
    return Ranking(pool, method, metric, table.with_row_index("rank", offset=1), vectors)
