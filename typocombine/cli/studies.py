"""The commands for studies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import typocombine as tc
from typocombine.cli.options import Json, Keywords, Overwrite, Workers, output
from typocombine.cli.terminal import note, say, show, show_json
from typocombine.cli.training_options import Device
from typocombine.progress import duration

if TYPE_CHECKING:
    from typocombine.experiments.analysis import Analysis

_ROWS = 12


def _summarise(analysis: "Analysis", as_json: bool, metadata: Keywords) -> None:
    tables = {
        name: getattr(analysis, name)
        for name in ("scores", "correlations", "picks", "proposals", "margins", "seed_noise", "worth")
    }
    if as_json:
        show_json(metadata | {name: table.to_dicts() for name, table in tables.items()})
        return
    tables["correlations"] = analysis.overall_correlations
    for name, table in tables.items():
        if table.height:
            cut = f" (the first {_ROWS} of {table.height})" if table.height > 2 * _ROWS else ""
            say(f"{name.replace('_', ' ').capitalize()}{cut}:\n")
            show(table.head(_ROWS) if cut else table)
            say()


def study(
    file: Annotated[Path, Argument(help="A TOML file with lists of targets, auxiliaries and seeds.")],
    library: Keywords,
    folder: Annotated[Path | None, output("The folder for the tables and the report. Default: runs/NAME.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only count the runs and estimate their time.")] = False,
    workers: Workers = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on the Dask cluster of this scheduler.")
    ] = None,
    device: Device = None,
    as_json: Json = False,
) -> None:
    """Run a grid of trainings, resuming where it stopped, and correlate distance with gain."""
    try:
        done = tc.study(
            file,
            output=folder,
            dry_run=dry_run,
            workers=workers,
            scheduler=scheduler,
            device=device or "auto",
            **library,
        )
    except KeyboardInterrupt:
        note("Stopped. Finished runs are stored, and the same command does the rest.")
        raise
    metadata: Keywords = {
        "runs": done.runs,
        "stored": done.stored,
        "estimated_seconds": round(done.estimated_seconds),
        "failures": done.failures,
    }
    if done.analysis:
        _summarise(done.analysis, as_json, metadata)
    elif as_json:
        show_json(metadata)
    if not as_json:
        rest = f"roughly {duration(done.estimated_seconds)} for the rest" if dry_run else f"{len(done.failures)} failed"
        say("\n".join([*done.failures, f"{done.runs:,} runs; {done.stored:,} stored already; {rest}"]))
        if done.folder:
            say(f"Report: {done.folder / 'report.html'}")
    if done.failures:
        raise Exit(1)


def correlate(
    scores: Annotated[
        Path, Argument(help="A CSV with the columns target, auxiliary (empty for the baseline), and LAS or MLAS.")
    ],
    library: Keywords,
    folder: Annotated[Path | None, output("A folder for the tables and the report.")] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Correlate distance with gain in your own scores, from any parser."""
    _summarise(tc.correlate(scores, output=folder, overwrite=overwrite, **library), as_json, {})


def fit_ranker(
    results: Annotated[list[Path], Argument(help="The results.csv files of studies.")],
    path: Annotated[Path | None, output("A .json file for the ranker.")] = None,
    as_json: Json = False,
) -> None:
    """Fit the learned ranker, and judge it on languages left out of the fit."""
    show(tc.fit_ranker(results, output=path), as_json)
