"""The commands that describe and draw treebanks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import typocombine as tc
from typocombine.cli.options import Json, Keywords, Sources, given, output
from typocombine.cli.terminal import export, note, say, show
from typocombine.cli.typology_options import ColourBy, Linkage, Replicates, Title
from typocombine.errors import InputError
from typocombine.storage import write_text

if TYPE_CHECKING:
    from typocombine.report.atlas_page import Page
    from typocombine.report.chart import Chart

Csv = Annotated[Path | None, output("A CSV file. Default: standard output.")]
Image = Annotated[Path, output("A .svg, .pdf or .png file.")]
Nominals = Annotated[
    str, Option(help="Which subjects, objects and complements of adpositions: all, nouns or pronouns.")
]
_IMAGES = (".svg", ".pdf", ".png")


def _save(chart: "Chart | Page", path: Path) -> None:
    chart.save(path)
    note(f"Wrote {path}")


def _refuse(options: Keywords, purpose: str) -> None:
    """An option that would have no effect is an error."""
    for name in options:
        raise InputError(f"--{name.replace('_', '-').replace('punctuation', 'punct')} is for {purpose}")


def features(how: Keywords, sources: Sources = None, path: Csv = None, as_json: Json = False) -> None:
    """Write each treebank's patterns, with their counts and values."""
    export(tc.features(sources or (), **how), path, as_json)


def distances(how: Keywords, sources: Sources = None, path: Csv = None, as_json: Json = False) -> None:
    """Write the matrix of distances between treebanks."""
    export(tc.distances(sources or (), **how), path, as_json)


def dendrogram(
    how: Keywords,
    figure: Keywords,
    sources: Sources = None,
    path: Annotated[Path | None, output("A .svg, .pdf, .png or .nwk file. Default: Newick on standard output.")] = None,
    linkage: Linkage = None,
    replicates: Replicates = 100,
) -> None:
    """Draw how treebanks cluster."""
    if path and path.suffix.lower() not in (".nwk", ".newick"):
        _save(tc.dendrogram(sources or (), linkage=linkage, replicates=replicates, **how, **figure), path)
        return
    _refuse(figure, "a figure: name a .svg, .pdf or .png file with -o")
    newick = tc.cluster(sources or (), linkage=linkage, replicates=replicates, **how).newick()
    if path:
        write_text(path, newick)
        note(f"Wrote {path}")
    else:
        say(newick.rstrip())


def heatmap(how: Keywords, figure: Keywords, path: Image, sources: Sources = None, linkage: Linkage = None) -> None:
    """Draw the distances as a clustered heat map."""
    _save(tc.heatmap(sources or (), linkage=linkage, **how, **figure), path)


def map_(how: Keywords, figure: Keywords, path: Image, sources: Sources = None) -> None:
    """Draw treebanks on a plane that keeps their distances."""
    _save(tc.language_map(sources or (), **how, **figure), path)


def tanglegram(
    how: Keywords,
    figure: Keywords,
    path: Image,
    sources: Sources = None,
    against: Annotated[str, Option(help="The method of the second tree.")] = "genealogy",
    linkage: Linkage = None,
) -> None:
    """Draw two methods' trees face to face, and measure their agreement."""
    chart = tc.tanglegram(sources or (), against=against, linkage=linkage, **how, **figure)
    _save(chart, path)
    say(f"Agreement (cophenetic correlation): {'undefined' if chart.agreement is None else f'{chart.agreement:.3f}'}")


def word_order(
    library: Keywords,
    selecting: Keywords,
    figure: Keywords,
    sources: Sources = None,
    path: Annotated[Path | None, output("A .csv file, or a .svg, .pdf or .png figure. Default: a table.")] = None,
    nominals: Nominals = "all",
    x: Annotated[str | None, Option("--x", "-x", help="The feature across a figure. Default: OV.")] = None,
    y: Annotated[str | None, Option("--y", "-y", help="The feature up a figure. Default: AdpN.")] = None,
    profile: Annotated[
        str | None, Option(help="Draw this treebank against its neighbours among the sources. Default: a lone source.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Count how often the object comes before the verb, and the other basic orders, beside WALS."""
    names, axes, options = sources or [], given(x=x, y=y), library | selecting | given(nominals=nominals)
    if not path or path.suffix.lower() not in _IMAGES:
        _refuse(figure | axes | given(profile=profile), "a figure: name a .svg, .pdf or .png file with -o")
        table = tc.word_order(names, **options)
        if path or as_json:
            export(table, path, as_json)
        else:  # a plain `low` and `high` would be shown as changes, with signs
            show(table.rename({"low": "share_low", "high": "share_high"}))
        return
    from typocombine.api.selecting import is_one_treebank

    _refuse(given(json=as_json or None), "the table, and not for a figure")
    if not (profile or axes) and len(names) == 1 and is_one_treebank(names[0], library["treebanks"]):
        profile = names.pop()
    if profile:
        _refuse(axes, "two features against each other, and not a profile")
        _save(tc.word_order_profile(profile, names, **options, **figure), path)
    else:
        _save(tc.word_order_plot(names, **axes, **options, **figure), path)


def atlas(
    how: Keywords,
    sources: Sources = None,
    path: Annotated[Path, output("An HTML file. Default: atlas.html.")] = Path("atlas.html"),
    title: Title = None,
    colour_by: ColourBy = None,
    nominals: Nominals = "all",
) -> None:
    """Write one page to search for a language: its neighbours, its place on the map and its word order."""
    _save(tc.atlas_page(sources or (), nominals=nominals, **given(title=title, colour_by=colour_by), **how), path)
