"""Studies: running a grid, analysing scores, and fitting the learned ranker."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from typocombine.api.inputs import Name, Names, Treebanks, library_of, listed
from typocombine.errors import InputError, TypocombineError
from typocombine.experiments import picks
from typocombine.experiments.analysis import Analysis
from typocombine.experiments.design import read_design
from typocombine.experiments.grid import plan
from typocombine.experiments.pool import cores
from typocombine.experiments.results import results_table
from typocombine.experiments.score_table import read_scores
from typocombine.experiments.store import Store
from typocombine.parsing.backends import announce, backend, wall_seconds
from typocombine.report.tables import to_latex, write_csv
from typocombine.storage import write_text

_RESULTS = "results.csv"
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


def _require_own(folder: Path) -> None:
    """A study's files are made anew from the store each time, but nobody else's are replaced."""
    if folder.is_file() or ((folder / "report.html").exists() and not (folder / _RESULTS).exists()):
        raise InputError(f"{folder} already exists and holds something else; name another folder")


def _publish(analysis: Analysis, folder: Path, title: str, notes: list[str], design: object) -> None:
    from typocombine.report.pages import study_page

    write_csv(analysis.results, folder / _RESULTS)
    for name, table in (("correlations", analysis.correlations), ("picks", analysis.picks)):
        if table.height:
            write_csv(table.with_columns(pl.col(pl.Float64).round(4)), folder / f"{name}.csv")
    correlated = analysis.overall_correlations.drop("group", "pairs")
    write_text(folder / "table.tex", to_latex(correlated if correlated.height else analysis.scores))
    write_text(folder / "report.html", study_page(title, analysis, notes, design))


def study(
    file: Name,
    *,
    output: Name | None = None,
    dry_run: bool = False,
    workers: int | None = None,
    scheduler: str | None = None,
    treebanks: Treebanks = None,
) -> Study:
    """Run the grid of a TOML file. Runs that the workspace holds already, from any study, are not repeated."""
    design, library = read_design(Path(file)), library_of(treebanks)
    if library.root is None and design.treebanks:
        library = library.rooted_at(design.treebanks)
    folder = Path(output) if output else library.workspace / "runs" / (Path(file).stem.strip(".") or "study")
    _require_own(folder)
    for parser in [] if scheduler or dry_run else design.parsers:
        backend(parser).require()
    grid, store = plan(library, design), Store(library.workspace)
    pending, runs = store.pending(grid.trials.values()), len({trial.key for trial in grid.trials.values()})
    lessons = [lesson for trial in pending for lesson in trial.lessons]
    seconds = wall_seconds(lessons, workers or cores())
    if dry_run:
        return Study(runs, runs - len(pending), seconds)
    if not scheduler:
        announce(lessons, workers or cores())
    errors = store.complete(pending, workers=workers, scheduler=scheduler)
    failures = [f"{trial.lesson.label} failed: {errors[trial.key]}" for trial in pending if trial.key in errors]
    if len(failures) == runs:
        raise TypocombineError(f"every run failed. The first: {failures[0]}")
    analysis = Analysis(results_table(library, grid, store))
    _publish(analysis, folder, Path(file).stem, failures, design.model_dump(exclude={"treebanks"}))
    return Study(runs, runs - len(pending), seconds, folder, analysis, failures)


def correlate(scores: Name, *, output: Name | None = None, treebanks: Treebanks = None) -> Analysis:
    """Analyse a CSV of scores from any parser, or a study's results.csv, as a study's own would be."""
    analysis = Analysis(read_scores(library_of(treebanks), Path(scores)))
    if output:
        _require_own(Path(output))
        if (Path(output) / _RESULTS).exists():
            raise InputError(f"{output} holds results already; name another folder")
        _publish(analysis, Path(output), Path(scores).stem, [], None)
    return analysis


def fit_ranker(results: Names, *, output: Name | None = None) -> pl.DataFrame:
    """Fit the learned ranker to studies' results.csv files, and judge it beside the other methods.

    It is fitted on dev gains, and each target is judged by a fit that left its language out.
    """
    tables = [read_scores(library_of(None), Path(path)) for path in listed(results)]
    if not tables or any("dev_gain_LAS" not in table or "genre_overlap" not in table for table in tables):
        raise InputError("a ranker is fitted to the results.csv files of studies with single auxiliaries")
    analysis = Analysis(pl.concat(tables, how="diagonal_relaxed"))
    ranker, pairs = picks.fit_ranker(analysis.pairs.filter(pl.col("dev_gain_LAS").is_not_null()))
    if output:
        ranker.save(Path(output))
    judged = []
    for split, gain, elsewhere in (("dev", "dev_gain_LAS", "gain_LAS"), ("test", "gain_LAS", "dev_gain_LAS")):
        measured = pairs.with_columns(-pl.col(elsewhere).alias(_MEASURED))
        table = analysis.picks_by(gain, measured, ["learned", _MEASURED, *analysis.distances])
        judged.append(table.select(pl.lit(split).alias("split"), pl.all()))
    return pl.concat(judged)
