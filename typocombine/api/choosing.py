"""Choosing auxiliaries, and merging them with a target."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import polars as pl

from typocombine.api.inputs import Name, Names, Treebanks, library_of, listed
from typocombine.api.view import warn_of_unequal_sizes
from typocombine.combine import corpora, merging
from typocombine.combine.proposal import Proposal
from typocombine.combine.ranking import DEFAULT_RANKER, LEARNED, RANKERS, Filters, Purpose, Ranking, rank, ranker_for
from typocombine.errors import InputError, NoTreebankError, choose
from typocombine.parsing.config import AUTOMATIC, TrainingConfig
from typocombine.parsing.encoders.table import likely_to_help
from typocombine.storage import guarded
from typocombine.typology.lineage import described
from typocombine.typology.methods import METHODS
from typocombine.typology.names import auxiliaries_for
from typocombine.typology.uriel import language_without_treebank, uriel_code
from typocombine.typology.vectors import Options
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import load_splits
from typocombine.ud.treebank import Treebank
from typocombine.ud.unannotated import unannotated_text
from typocombine.ud.writer import write

if TYPE_CHECKING:
    from typocombine.api.training_options import TrainingOptions

log = logging.getLogger(__name__)
_WITHOUT_TEXT = "lang2vec-syntax"
_VERIFIED = 8


def _verified(
    library: Library,
    source: Source,
    ranking: Ranking,
    table: pl.DataFrame,
    workers: int | None,
    options: "TrainingOptions",
    licence: str | None,
) -> pl.DataFrame:
    from typocombine.api.training_options import config_of
    from typocombine.experiments.successive_halving import verify

    config = config_of(library, {"effort": "quick", **options})
    measured = verify(library, source, ranking.best(table.height), config, licence, workers)
    joined = measured.join(
        table.drop("in_set", "share_of_mix", "^(rank|set_).*$"), on="treebank", maintain_order="left"
    )
    return joined.with_row_index("rank", offset=1)


def _summary(ranking: Ranking, proposal: Proposal) -> dict[str, float]:
    """What holds of the whole ranking: the size of the target, and the forecast for the best set."""
    summary = {name.replace("predicted", "set"): value for name, value in proposal.forecast.items()}
    if ranking.vectors.counts is not None:
        summary["target_words"] = ranking.pool.target_words
    return summary


def recommend(
    target: Name,
    *,
    method: str | None = None,
    metric: str | None = None,
    ranker: Name | None = None,
    language: str | None = None,
    among: Names = (),
    top: int | None = None,
    licence: str | None = None,
    min_words: int = 0,
    max_words: int | None = None,
    subtypes: bool = False,
    punctuation: bool | None = None,
    min_count: int = 1,
    sentences: int | None = None,
    verify: bool = False,
    workers: int | None = None,
    treebanks: Treebanks = None,
    **training: "Unpack[TrainingOptions]",
) -> pl.DataFrame:
    """Auxiliaries for a target, best first. `in_set` and `share_of_mix` give the proposed set, which may be empty.

    The target may be raw text. `language` names that of a file of your own. Gains are predicted for the `effort` and
    the `encoder` given. With `verify`, the top candidates are tried in short trainings, and ordered by dev gains.
    """
    if not verify and (unused := set(training) - {"effort", "encoder"}):
        raise InputError(f"--{min(unused)} is for the trainings of --verify")
    effort = TrainingConfig(effort=training.get("effort", "quick" if verify else "standard")).effort
    library, source = library_of(treebanks), None
    try:
        source = library.resolve(target)
        if language:
            source = replace(source, metadata=described(source.metadata, "", language, ""))
        metadata = source.metadata
    except NoTreebankError as error:
        if not (known := language_without_treebank(str(target))):
            raise
        if verify:
            raise InputError(f"--verify trains parsers, and {error}") from None
        metadata, method = known, method or _WITHOUT_TEXT
        log.warning("%s; it is ranked through %s", error, method)
    if punctuation is None:
        punctuation = choose("method", method or DEFAULT_RANKER, RANKERS).punctuation
    options = Options(subtypes, punctuation, min_count)
    method = ranker_for(method, metric, options, sentences)
    text, hint = unannotated_text(library, source) if source else None, likely_to_help(metadata, licence)
    if text and (verify or (method not in (LEARNED, "spelling") and METHODS[method].needs != "language")):
        raise InputError(f"{metadata.name} has no annotation, which {'--verify' if verify else method} needs")
    encoder = training.get("encoder")
    ranking = rank(
        library,
        source or metadata,
        listed(among),
        training_data=text,
        method=method,
        metric=metric,
        options=options,
        filters=Filters(licence, min_words, max_words),
        sentences=sentences,
        purpose=Purpose(effort, bool(hint if encoder == AUTOMATIC else encoder), ranker),
    )
    if ranking.vectors.observed is not None:
        log.warning(
            "%.0f%% of the vector of %s was observed; lang2vec guessed the rest",
            100 * ranking.vectors.observed[0],
            metadata.name,
        )
    if method == "marsagram-all" and sentences is None:
        warn_of_unequal_sizes(ranking.pool.profiles.size())
    if text and method == LEARNED:
        basis = "spelling and lang2vec" if uriel_code(metadata) else "spelling alone (--language adds lang2vec)"
        message = "%s has no annotation, so it is ranked by %s; gains are for when about 100 sentences have trees"
        log.info(message, metadata.name, basis)
    proposal = ranking.proposal()
    table = ranking.described(top or (_VERIFIED if verify else None), proposal if proposal.should_help else None)
    table = table.with_columns(method=pl.lit(method), **{k: pl.lit(v) for k, v in _summary(ranking, proposal).items()})
    if not encoder and hint:
        log.info("%s", hint)
    if not verify or source is None:
        return table
    return _verified(library, source, ranking, table, workers, training, licence)


@dataclass(frozen=True, eq=False)
class Merged:
    treebank: Treebank
    sources: pl.DataFrame
    """Each treebank's size, its licence, and how many sentences were removed as held-out data."""

    def _repr_html_(self) -> str:
        return self.sources._repr_html_()


@guarded
def merge(
    target: Name,
    auxiliaries: Names,
    *,
    output: Name | None = None,
    keep_columns: bool = False,
    treebanks: Treebanks = None,
) -> Merged:
    """The target's training data and the auxiliaries as one valid treebank, for any other trainer."""
    library = library_of(treebanks)
    source = library.resolve(target)
    others = auxiliaries_for(library, listed(auxiliaries), source)
    own = corpora.Target.of(source, load_splits(library, source, for_scoring=False))
    gathered = [own.corpus, *corpora.AuxiliaryReader(library, None).gather(own, others)]
    corpora.announce_removed(gathered)
    gathered = merging.as_merged(gathered, keep_columns=keep_columns, skip_invalid=library.skip_invalid)
    if closed := [c.metadata.name for c in gathered if "ND" in c.metadata.licence.replace(" ", "-").split("-")]:
        log.warning("the licence of %s forbids sharing what is derived from it, such as this merge", ", ".join(closed))
    merged = merging.publishable({corpus.metadata.name: corpus.treebank for corpus in gathered})
    if output:
        write(merged, output)
    return Merged(merged, corpora.summary(gathered))
