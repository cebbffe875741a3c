"""The main job, from a name to a folder with a report and a model."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import count as numbers
from pathlib import Path
from typing import Any

import polars as pl

from typocombine.api.choosing import auxiliaries_of
from typocombine.api.inputs import Name, Names, Treebanks, library_of, listed
from typocombine.api.view import REPLICATES, View
from typocombine.combine.corpora import gather, summary
from typocombine.combine.mixing import strategy_for
from typocombine.combine.ranking import DEFAULT_RANKER, RANKERS, SET_SIZE, Filters, Ranking, rank
from typocombine.errors import InputError, choose
from typocombine.experiments.run import SYSTEMS, experiment
from typocombine.parsing.backends import backend
from typocombine.parsing.protocol import Recipe
from typocombine.report.chart import Chart
from typocombine.report.pages import run_page
from typocombine.report.typology_figures import dendrogram
from typocombine.storage import atomic_folder, write_document, write_text
from typocombine.typology.methods import DEFAULT_METHOD, METHODS
from typocombine.typology.selection import Selection
from typocombine.ud.library import SAMPLE, Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import load_splits
from typocombine.ud.tagsets import read_lexicon
from typocombine.ud.treebank import Treebank
from typocombine.ud.writer import write

FORMAT_VERSION = 1
RESULT = "result.json"
SAMPLE_NOTE = (
    "The sample is tiny, repetitive and model-labelled: its scores only show the workflow, and say nothing more."
)
_ONE_SEED_NOTE = "One seed was run, so the intervals resample sentences only; --seeds 3 adds the noise of training."
_LISTED_CANDIDATES = 15
_RESAMPLED_WORDS = 1_000_000  # beyond which cluster support would hold up the training


@dataclass(frozen=True, eq=False)
class Result:
    folder: Path
    verdict: str
    notes: list[str]
    scores: pl.DataFrame
    ranking: pl.DataFrame
    data: pl.DataFrame
    content: dict[str, Any]
    """What result.json holds."""

    def _repr_html_(self) -> str:
        from html import escape

        return "".join(f"<p>{escape(text)}</p>" for text in (self.verdict, *self.notes)) + self.scores._repr_html_()


@contextmanager
def _fresh_folder(library: Library, target: Source) -> Iterator[Path]:
    """Making the folder claims its name, so that two runs at once get two folders."""
    name = re.sub(r"[^\w-]+", "-", target.name.removeprefix("UD_").lower()).strip("-") or "run"
    for number in numbers(1):
        folder = library.workspace / "runs" / (name if number == 1 else f"{name}-{number}")
        folder.parent.mkdir(parents=True, exist_ok=True)
        with suppress(FileExistsError):
            folder.mkdir()
            break
    try:
        yield folder
    finally:
        with suppress(OSError):  # it goes only if the run has failed and left it empty
            folder.rmdir()


def _neighbours(ranking: Ranking, target: Source, train: Treebank) -> Chart:
    """The target, from its training data alone, among the candidates that rank highest."""
    pool, rows = ranking.pool, [0, *ranking.table["row"].head(_LISTED_CANDIDATES)]
    method = ranking.method if ranking.method in METHODS else DEFAULT_METHOD
    sources = [target, *ranking.best(_LISTED_CANDIDATES)]
    selection = Selection(pool.library, sources, known=pool.profiles.take(rows), texts={0: train})
    view = View(selection, method, ranking.metric)
    replicates = REPLICATES if pool.profiles.size()[rows].sum() < _RESAMPLED_WORDS else 0
    return dendrogram(view.tree(replicates=replicates), view.tree_caption())


def run(
    target: Name,
    auxiliaries: Names = (),
    *,
    among: Names = (),
    top: int = SET_SIZE,
    method: str = DEFAULT_RANKER,
    metric: str | None = None,
    licence: str | None = None,
    parser: str = "compact",
    effort: str = "standard",
    seeds: int = 1,
    passes: int | None = None,
    strategy: str = "balanced",
    encoder: str | None = None,
    lexicon: Name | None = None,
    workers: int | None = None,
    output: Name | None = None,
    overwrite: bool = False,
    treebanks: Treebanks = None,
) -> Result:
    """Rank auxiliaries (unless they are given), train with and without the `top` ones, score, and report."""
    library = library_of(treebanks)
    recipe, mixing = Recipe(parser, effort, 1, passes, encoder), strategy_for(strategy, effort)
    choose("method", method, RANKERS)
    backend(parser).require()
    if min(seeds, top) < 1:
        raise InputError("--seeds and --top must be at least 1")
    if listed(auxiliaries) and listed(among):
        raise InputError("--with names the auxiliaries, and --among lets them be chosen; give one of the two")
    source = library.resolve(target)
    given = auxiliaries_of(library, auxiliaries, source)
    listed_words = read_lexicon(Path(lexicon)) if lexicon else None
    claimed = nullcontext(Path(output)) if output else _fresh_folder(library, source)

    with claimed as folder, atomic_folder(folder, RESULT, overwrite) as scratch:
        splits = load_splits(library, source, for_scoring=True)
        for part in (splits.train, splits.dev, splits.test):
            part.require_text().require_trees().require_tags()
        corpora = gather(library, source, splits, given, mixing) if given else None
        candidates, filters = given or listed(among), Filters(licence)
        ranking = rank(
            library, source, candidates, training_data=splits.train, method=method, metric=metric, filters=filters
        )
        corpora = corpora or gather(library, source, splits, ranking.proposed(top), mixing)
        figure = _neighbours(ranking, source, splits.train)

        recipes = [replace(recipe, seed=seed) for seed in range(1, seeds + 1)]
        done = experiment(corpora, splits, recipes, mixing, listed_words, scratch / "models", workers)
        (scratch / "models" / done.winner).rename(scratch / "model")
        shutil.rmtree(scratch / "models")
        for system in SYSTEMS:
            write(done.outcomes[system][0].predictions or [], scratch / f"{system}.conllu")
        if "test" not in source.files or source.main_split == "test":  # held out here, so nobody else has it
            write(splits.test, scratch / "gold.conllu")

        notes = [SAMPLE_NOTE] * (library.root == SAMPLE)
        notes += [_ONE_SEED_NOTE] * (seeds == 1)
        data, table = summary(corpora), ranking.described(max(_LISTED_CANDIDATES, top), top)
        content = {
            "target": source.name,
            "auxiliaries": [corpus.metadata.name for corpus in corpora[1:]],
            "method": method,
            "metric": ranking.metric,
            "notes": notes,
            **done.as_dict(),
            "data": data.to_dicts(),
            "ranking": table.to_dicts(),
        }
        write_text(scratch / "report.html", run_page(done, notes, f"the {method} ranker", table, figure, data))
        write_document(scratch / RESULT, FORMAT_VERSION, content)
    return Result(folder, done.verdict, notes, done.table, table, data, content)
