"""The main job, from a name to a folder with a report and a model."""

import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from itertools import count as numbers
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from typocombine.api.inputs import Name, Names, Treebanks, library_of, listed
from typocombine.api.training_options import TrainingOptions, checked_shares, config_of
from typocombine.api.view import REPLICATES, View
from typocombine.combine.corpora import AuxiliaryReader, Target
from typocombine.combine.mixing import STRATEGIES
from typocombine.combine.proposal import Proposal
from typocombine.combine.ranking import Filters, Purpose, Ranking, rank, ranker_for
from typocombine.errors import InputError
from typocombine.experiments.encoder_choice import with_chosen_encoder
from typocombine.experiments.findings import COMBINED, Findings
from typocombine.experiments.run import Fold, compare_systems, data_table, splits_to_judge
from typocombine.parsing.card import Card, card_scores, describe, licence_line
from typocombine.parsing.config import TrainingConfig
from typocombine.parsing.encoders.table import likely_to_help
from typocombine.parsing.model import Model, StoredModel
from typocombine.report.chart import Chart
from typocombine.report.pages import run_page
from typocombine.report.typology_figures import dendrogram
from typocombine.storage import atomic_folder, guarded, write_document, write_text
from typocombine.typology.methods import DISTANCE_METHOD, METHODS
from typocombine.typology.names import auxiliaries_for
from typocombine.typology.selection import Selection
from typocombine.typology.vectors import Options
from typocombine.ud.library import SAMPLE, Library
from typocombine.ud.notes import recorded
from typocombine.ud.sources import Source
from typocombine.ud.tagsets import read_lexicon
from typocombine.ud.treebank import Treebank
from typocombine.ud.writer import write

FORMAT_VERSION = 2
RESULT = "result.json"
SAMPLE_NOTE = "The sample is tiny and model-labelled: its scores only show the workflow, and say nothing more."
_FOLDS_NOTE = "Each fold chose its auxiliaries from its own training sentences; those listed are the saved model's."
_LISTED_CANDIDATES = 15
_RESAMPLED_WORDS = 1_000_000  # beyond which cluster support would hold up the training


@dataclass(frozen=True, eq=False)
class Result:
    folder: Path
    verdict: str
    notes: list[str]
    scores: pl.DataFrame
    """A row for each metric, with every system's score and every gain."""
    steps: pl.DataFrame
    """A row for each system, with what it adds to the one before."""
    from_raw_text: pl.DataFrame
    ranking: pl.DataFrame
    data: pl.DataFrame
    content: dict[str, Any]
    """What result.json holds."""

    def _repr_html_(self) -> str:
        from html import escape

        return "".join(f"<p>{escape(text)}</p>" for text in (self.verdict, *self.notes)) + self.steps._repr_html_()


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
    sources = [target, *ranking.best(_LISTED_CANDIDATES)]
    selection = Selection(pool.library, sources, known=pool.profiles.take(rows), texts={0: train})
    default = View(selection, DISTANCE_METHOD, options=Options(punctuation=METHODS[DISTANCE_METHOD].punctuation))
    view = View(selection, ranking.method, ranking.metric) if ranking.method in METHODS else default
    replicates = REPLICATES if pool.profiles.size()[rows].sum() < _RESAMPLED_WORDS else 0
    return dendrogram(view.tree(replicates=replicates), view.tree_caption())


def _save_winner(findings: Findings, final: Fold, config: TrainingConfig, folder: Path) -> Card:
    """From `models/` to `model/`, with its card."""
    model, judged = Model.load(folder / "models" / findings.winner), findings.outcomes[findings.winner][0].test
    corpora = [final.target.corpus, *(final.auxiliaries if findings.winner == COMBINED else ())]
    continues = (model.signature["start"] or {}).get("name") == "model"
    earlier = [StoredModel.at(Path(str(config.init))).card] if continues else []
    card = describe(
        final.target.source.metadata, corpora, model.signature, card_scores(judged, findings.judged_on), earlier
    )
    replace(model, card=card).save(folder / "model")
    return card


@guarded
def run(
    target: Name,
    auxiliaries: Names = (),
    *,
    shares: Sequence[float] = (),
    among: Names = (),
    top: int | None = None,
    method: str | None = None,
    metric: str | None = None,
    ranker: Name | None = None,
    licence: str | None = None,
    seeds: int | None = None,
    lexicon: Name | None = None,
    workers: int | None = None,
    output: Name | None = None,
    overwrite: bool = False,
    treebanks: Treebanks = None,
    **options: Unpack[TrainingOptions],
) -> Result:
    """Rank auxiliaries (unless they are given), train with and without the best, score, and report.

    The ranker decides how many to take and in what shares, unless `top` asks for so many in equal shares.
    """
    library = library_of(treebanks)
    if library.root == SAMPLE:  # it is there to show the workflow at once
        options.setdefault("effort", "quick")
    config = config_of(library, options)
    method = ranker_for(method, metric)
    if any(count is not None and count < 1 for count in (seeds, top)):
        raise InputError("--seeds and --top must be at least 1")
    if listed(auxiliaries) and listed(among):
        raise InputError("--with names the auxiliaries, and --among lets them be chosen; give one of the two")
    source = library.resolve(target)
    given = auxiliaries_for(library, listed(auxiliaries), source, licence=licence)
    shares = checked_shares(shares, len(given), config)
    reader = AuxiliaryReader(library, STRATEGIES[config.strategy].most_words)

    def ranked(own: Target) -> Ranking:
        return rank(
            library,
            source,
            given or listed(among),
            training_data=own.train,
            method=method,
            metric=metric,
            filters=Filters(licence),
            purpose=Purpose(config.effort, bool(config.encoder), ranker),
        )

    def fold_of(own: Target, proposal: Proposal | None = None) -> Fold:
        if given:
            return Fold(own, reader.gather(own, given), shares)
        proposal = proposal or ranked(own).proposal(top)
        return Fold(own, reader.gather(own, proposal.sources), proposal.shares)

    claimed = nullcontext(Path(output)) if output else _fresh_folder(library, source)
    with claimed as folder, atomic_folder(folder, RESULT, overwrite) as scratch:
        with recorded() as reading_notes:
            splits, fold_splits = splits_to_judge(library, source)
        own = Target.of(source, splits)
        listed_words = read_lexicon(Path(lexicon), own.train) if lexicon else None
        reader.gather(own, given)  # what is wrong with a named treebank is said best by reading it
        config = with_chosen_encoder(config, own, licence)
        ranking = ranked(own)
        equal = [1 / len(given) for _ in given]
        proposal = Proposal(given, shares or equal, {}) if given else ranking.proposal(top)
        final, folds = fold_of(own, proposal), [fold_of(Target.of(source, part)) for part in fold_splits]
        data, figure = data_table(final, folds), _neighbours(ranking, source, own.train)

        findings = compare_systems(final, folds, config, seeds, listed_words, scratch / "models", workers)
        card = _save_winner(findings, final, config, scratch)
        shutil.rmtree(scratch / "models")
        for system, outcomes in findings.outcomes.items():
            write(outcomes[0].predictions or [], scratch / f"{system}.conllu")
        # Nobody else has test data that was held out, or picked from a file in progress.
        if "test" not in source.files or source.main_split == "test" or folds or reading_notes:
            write(findings.gold, scratch / "gold.conllu")

        notes = (
            [SAMPLE_NOTE] * (library.root == SAMPLE) + [licence_line(card)] + [_FOLDS_NOTE] * bool(folds and not given)
        )
        if not options.get("encoder") and (hint := likely_to_help(source.metadata, licence)) and library.root != SAMPLE:
            notes.append(f"{hint}.")
        if proposal.forecast:
            notes.append(f"The ranker {proposal.expectation}.")
        table = ranking.described(max(_LISTED_CANDIDATES, top or 0), proposal)
        content = {
            "target": source.name,
            "auxiliaries": [corpus.metadata.name for corpus in final.auxiliaries],
            "shares": proposal.shares,
            "forecast": proposal.forecast,
            "method": method,
            "metric": ranking.metric,
            "notes": notes,
            **findings.as_dict(),
            "data": data.to_dicts(),
            "ranking": table.to_dicts(),
        }
        page = run_page(source.name, findings, None if folds else own.train, notes, method, table, figure, data)
        write_text(scratch / "report.html", page)
        write_document(scratch / RESULT, FORMAT_VERSION, content)
    return Result(
        folder, findings.verdict, notes, findings.table, findings.by_step, findings.from_raw_text, table, data, content
    )
