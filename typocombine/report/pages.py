"""The HTML reports. Each is one page that loads nothing."""

import json

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from typocombine.evaluation.breakdown import breakdown, fixed_and_broken
from typocombine.evaluation.scores import Comparison
from typocombine.experiments.analysis import Analysis
from typocombine.experiments.findings import COMBINED, Findings
from typocombine.report import score_figures
from typocombine.report.arcs import Picture, arc_diagrams
from typocombine.report.chart import Chart
from typocombine.report.tables import asides, readable
from typocombine.typology.methods import DEFAULT_METHOD
from typocombine.ud.treebank import Treebank
from typocombine.version import __version__

_CHANGED_SENTENCES = 3
_DRAWN_WORDS = 25
_MOST_PLOTS = 30


def _render(template: str, **content: object) -> str:
    def svg(figure: Chart | Picture) -> Markup:
        return Markup(figure._repr_svg_())

    environment = Environment(
        loader=PackageLoader("typocombine.report"), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters |= {
        "readable": readable,
        "asides": asides,
        "svg": svg,
        "json": lambda value: json.dumps(value, indent=1, ensure_ascii=False),
    }
    return environment.get_template(template).render(version=__version__, **content)


def run_page(
    target: str,
    findings: Findings,
    train: Treebank | None,
    notes: list[str],
    ranked_by: str,
    ranking: pl.DataFrame,
    dendrogram: Chart,
    data: pl.DataFrame,
) -> str:
    """`train` tells known words from unknown ones. Cross-validation has none."""
    first, gold = {system: outcomes[0] for system, outcomes in findings.outcomes.items()}, findings.gold
    compared = findings.without_auxiliaries, COMBINED
    predictions = {system: outcome.predictions for system, outcome in first.items() if outcome.predictions}
    changed = fixed_and_broken(gold, *(first[system].test for system in compared))

    def drawn(rows: pl.DataFrame) -> list[tuple[dict[str, object], Picture]]:
        def picture(at: list[int]) -> Picture:
            return arc_diagrams(
                [(gold.take(at), predictions[system].take(at), f"gold above, {system} below") for system in compared]
            )

        return [
            (row, picture([row["sentence"]]))
            for row in rows.filter(pl.col("words") <= _DRAWN_WORDS).head(_CHANGED_SENTENCES).to_dicts()
        ]

    return _render(
        "run.html",
        title=score_figures.short(target),
        findings=findings,
        notes=notes,
        ranked_by=ranked_by,
        ranking=ranking,
        data=data,
        dendrogram=dendrogram,
        by_length=score_figures.gain_by_length(findings.by_length),
        curves=score_figures.training_curves(
            {system: [o.curve for o in seeds] for system, seeds in findings.outcomes.items()}
        ),
        errors=breakdown(Comparison(gold, predictions[findings.winner]), train.words["form"] if train else None),
        changed={"fixed": drawn(changed["fixed"]), "broke": drawn(changed["broken"])},
        signatures={system: outcome.signature for system, outcome in first.items()},
    )


def study_page(title: str, analysis: Analysis, notes: list[str], design: object) -> str:
    distance = f"{DEFAULT_METHOD}/cosine"
    plotted = (
        analysis.pairs.partition_by("group")[:_MOST_PLOTS] if distance in analysis.distances and analysis.gains else []
    )
    curves = analysis.curves.partition_by("target", "parser")[:_MOST_PLOTS] if analysis.curves.height else []
    return _render(
        "study.html",
        title=title,
        analysis=analysis,
        notes=notes,
        design=design,
        scatters=[
            score_figures.scatter(pairs, distance, analysis.gains[0], pairs["group"][0])
            for pairs in plotted
            if pairs.height > 1
        ],
        heatmap=score_figures.gain_heatmap(analysis.means, analysis.gains[0])
        if analysis.gains and analysis.means.height
        else None,
        curves=[score_figures.learning_curve(curve) for curve in curves],
    )
