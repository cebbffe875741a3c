"""Studies: running a grid, analysing scores, and fitting the learned ranker."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from typocombine.api.inputs import Name, Names, Treebanks, library_of, listed
from typocombine.combine.learned import Ranker
from typocombine.combine.ranking import LEARNED
from typocombine.errors import InputError, TypocombineError
from typocombine.experiments import ranker_fitting
from typocombine.experiments.analysis import Analysis, covered
from typocombine.experiments.choices import SINGLE
from typocombine.experiments.design import read_design
from typocombine.experiments.grid import plan
from typocombine.experiments.picks import DEPTH
from typocombine.experiments.results import results_table
from typocombine.experiments.score_table import read_scores
from typocombine.experiments.store import Store
from typocombine.parsing.backends import backend
from typocombine.parsing.specification import announce, wall_seconds
from typocombine.report.tables import to_latex, write_csv
from typocombine.storage import atomic_folder, guarded, refuse_existing, write_text
from typocombine.workers import cores

_RESULTS = "results.csv"
_LEARNED = {LEARNED: (True, True), f"{LEARNED}, language unknown": (True, False), f"{LEARNED}, raw text": (False, True)}
"""Whether it is given the target's trees, and its language."""
_MEASURED = "measured on the other split"
"""No ranker, but a yardstick for them: it trains on every candidate, and errs only by noise."""


@dataclass(frozen=True, eq=False)
class Study:
    runs: int
    stored: int
    """The runs that the store held already."""
    estimated_seconds: float
    """For the others, on this machine's cores."""
    folder: Path | None = None
    analysis: Analysis | None = None
    """None after a dry run."""
    failures: list[str] = field(default_factory=list)

    def _repr_html_(self) -> str | None:
        return self.analysis.scores._repr_html_() if self.analysis else None


def _publish(analysis: Analysis, folder: Path, overwrite: bool, title: str, notes: list[str], design: object) -> None:
    from typocombine.report.pages import study_page

    with atomic_folder(folder, _RESULTS, overwrite) as scratch:
        write_csv(analysis.results, scratch / _RESULTS)
        for name in ("correlations", "picks", "proposals", "margins"):
            if (table := getattr(analysis, name)).height:
                write_csv(table.with_columns(pl.col(pl.Float64).round(4)), scratch / f"{name}.csv")
        correlated = analysis.overall_correlations.drop("group", "pairs")
        write_text(scratch / "table.tex", to_latex(correlated if correlated.height else analysis.scores))
        write_text(scratch / "report.html", study_page(title, analysis, notes, design))


@guarded
def study(
    file: Name,
    *,
    output: Name | None = None,
    dry_run: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    device: str = "auto",
    treebanks: Treebanks = None,
) -> Study:
    """Run the grid of a TOML file. Runs that the workspace holds already, from any study, are not repeated."""
    design, library = read_design(Path(file)), library_of(treebanks)
    if library.root is None and design.treebanks:
        library = library.rooted_at(design.treebanks)
    folder = Path(output) if output else library.workspace / "runs" / (Path(file).stem.strip(".") or "study")
    refuse_existing(folder, _RESULTS, overwrite=True)  # a study's own files are made anew from the store
    for parser in [] if scheduler or dry_run else design.parsers:
        backend(parser).require()
    grid, store = plan(library, design, device), Store(library.workspace)
    pending, runs = store.pending(grid.trials.values()), len({trial.key for trial in grid.trials.values()})
    specifications = [trial.specification for trial in pending]
    seconds = wall_seconds(specifications, workers or cores())
    if dry_run:
        return Study(runs, runs - len(pending), seconds)
    if not scheduler:
        announce(specifications, workers or cores())
    errors = store.complete(pending, workers=workers, scheduler=scheduler)
    failures = [f"{trial.label} failed: {errors[trial.key]}" for trial in pending if trial.key in errors]
    if len(failures) == runs:
        raise TypocombineError(f"every run failed. The first: {failures[0]}")
    analysis = Analysis(results_table(library, grid, store))
    _publish(analysis, folder, True, Path(file).stem, failures, design.model_dump(exclude={"treebanks"}))
    return Study(runs, runs - len(pending), seconds, folder, analysis, failures)


@guarded
def correlate(
    scores: Name, *, output: Name | None = None, overwrite: bool = False, treebanks: Treebanks = None
) -> Analysis:
    """Analyse a CSV of scores from any parser, or a study's results.csv, as a study's own would be."""
    analysis = Analysis(read_scores(library_of(treebanks), Path(scores)))
    if output:
        _publish(analysis, Path(output), overwrite, Path(scores).stem, [], None)
    return analysis


def _judged(ranker: Ranker, analysis: Analysis, mixes: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """A group with too few candidates for a top three teaches the ranker, but does not judge it."""
    singles = mixes.filter(kind=SINGLE).filter(pl.len().over("group") > DEPTH)
    if not singles.height:
        return
    forecasts = {
        name: ranker_fitting.left_out_forecasts(ranker, singles, has_trees=trees, knows_language=language)
        for name, (trees, language) in _LEARNED.items()
    }
    pairs = forecasts[LEARNED].with_columns((-table["score"]).alias(name) for name, table in forecasts.items())
    for split, gain, elsewhere in (("dev", "dev_gain_LAS", "gain_LAS"), ("test", "gain_LAS", "dev_gain_LAS")):
        measured = pairs.with_columns(-pl.col(elsewhere).alias(_MEASURED))
        table = analysis.picks_by(gain, measured, [*_LEARNED, _MEASURED, *analysis.distances])
        coverage = {name: covered(found, gain) for name, found in forecasts.items()}
        yield table.select(
            pl.lit(mixes["has_encoder"][0]).alias("encoder"),
            pl.lit(mixes["effort"][0]).alias("effort"),
            pl.lit(split).alias("split"),
            pl.all(),
            covered=pl.col("ranker").replace_strict(coverage, default=None, return_dtype=pl.Float64),
        )


@guarded
def fit_ranker(results: Names, *, output: Name | None = None) -> pl.DataFrame:
    """Fit the learned ranker to studies' results.csv files, and judge it beside the other methods.

    It is fitted on dev gains, and each target is judged by a fit that left its language out.
    """
    tables = [read_scores(library_of(None), Path(path)) for path in listed(results)]
    if not tables or any(not {"dev_gain_LAS", "target_words", "genre_overlap"} <= set(t.columns) for t in tables):
        raise InputError("a ranker is fitted to the results.csv files of studies with auxiliaries")
    runs = pl.concat(tables, how="diagonal_relaxed").with_columns(
        pl.col("effort").replace("", "quick"), has_encoder=pl.col("encoder") != ""
    )  # format 1 does not name the effort
    studied = {}
    for (has_encoder, effort), rows in runs.partition_by("has_encoder", "effort", as_dict=True).items():
        analysis = Analysis(rows)
        entropy = pl.when(kind=SINGLE).then(0.0).otherwise("entropy" if "entropy" in rows else None)
        mixes = analysis.means.with_columns(pl.col("group") + f", {effort}", has_encoder=has_encoder, entropy=entropy)
        studied[analysis] = mixes.drop_nulls(["dev_gain_LAS", "entropy"])
    ranker = ranker_fitting.fit_ranker(pl.concat(studied.values(), how="diagonal_relaxed"))
    if output:
        ranker.save(Path(output))
    judged = [table for analysis, mixes in studied.items() for table in _judged(ranker, analysis, mixes)]
    return pl.concat(judged) if judged else pl.DataFrame()
