"""The commands that describe and compare treebanks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import typocombine as tc
from typocombine.cli.options import Json, Keywords, Sources, Target, output
from typocombine.cli.terminal import export, note, say, show_json
from typocombine.storage import write_text

if TYPE_CHECKING:
    from typocombine.report.chart import Chart

Csv = Annotated[Path | None, output("A CSV file. Default: standard output.")]
Image = Annotated[Path, output("A .svg, .pdf or .png file.")]
Linkage = Annotated[str | None, Option(help="ward, average or complete. Default: ward; average for klcpos3.")]


def _save(chart: "Chart", path: Path) -> None:
    chart.save(path)
    note(f"Wrote {path}")


def features(how: Keywords, sources: Sources = None, path: Csv = None, as_json: Json = False) -> None:
    """Write each treebank's patterns, with their counts and values."""
    export(tc.features(sources or (), **how), path, as_json)


def distances(how: Keywords, sources: Sources = None, path: Csv = None, as_json: Json = False) -> None:
    """Write the matrix of distances between treebanks."""
    export(tc.distances(sources or (), **how), path, as_json)


def dendrogram(
    how: Keywords,
    sources: Sources = None,
    path: Annotated[Path | None, output("A .svg, .pdf, .png or .nwk file. Default: Newick on standard output.")] = None,
    linkage: Linkage = None,
    replicates: Annotated[int, Option(min=0, help="Resamplings for cluster support, where the text is at hand.")] = 100,
) -> None:
    """Draw how treebanks cluster."""
    if path and path.suffix.lower() not in (".nwk", ".newick"):
        _save(tc.dendrogram(sources or (), linkage=linkage, replicates=replicates, **how), path)
        return
    newick = tc.cluster(sources or (), linkage=linkage, replicates=replicates, **how).newick()
    if path:
        write_text(path, newick)
        note(f"Wrote {path}")
    else:
        say(newick.rstrip())


def heatmap(how: Keywords, path: Image, sources: Sources = None, linkage: Linkage = None) -> None:
    """Draw the distances as a clustered heat map."""
    _save(tc.heatmap(sources or (), linkage=linkage, **how), path)


def map_(how: Keywords, path: Image, sources: Sources = None) -> None:
    """Draw treebanks on a plane that keeps their distances."""
    _save(tc.language_map(sources or (), **how), path)


def tanglegram(
    how: Keywords,
    path: Image,
    sources: Sources = None,
    against: Annotated[str, Option(help="The method of the second tree.")] = "genealogy",
    linkage: Linkage = None,
) -> None:
    """Draw two methods' trees face to face, and measure their agreement."""
    chart = tc.tanglegram(sources or (), against=against, linkage=linkage, **how)
    _save(chart, path)
    say(f"Agreement (cophenetic correlation): {'undefined' if chart.agreement is None else f'{chart.agreement:.3f}'}")


def compare(
    a: Target,
    b: Target,
    how: Keywords,
    top: Annotated[int, Option(min=1, help="How many patterns to list.")] = 10,
    as_json: Json = False,
) -> None:
    """Explain what sets two treebanks apart."""
    contrast = tc.compare(a, b, top=top, **how)
    if as_json:
        show_json({**vars(contrast), "table": contrast.table.to_dicts()})
        return
    say(f"{contrast.a} against {contrast.b}: distance {contrast.distance:.4f} by {how['method']}")
    if contrast.observed:
        say("lang2vec observed {:.0%} and {:.0%} of the two vectors, and guessed the rest".format(*contrast.observed))
    for row in contrast.table.iter_rows(named=True):
        shares = " against ".join(
            "never met" if row[key] is None else f"{row[key]:.0f}%" for key in ("share_a", "share_b")
        )
        rates = f"{1000 * row['value_a']:.0f} against {1000 * row['value_b']:.0f} per 1,000 words"
        if contrast.observed or how["method"] == "genealogy":  # flags, not counts
            rates = f"{row['value_a']:.0f} against {row['value_b']:.0f}"
        has_shares = row["share_a"] is not None or row["share_b"] is not None
        say(f"\n{row['meaning']}: {f'{shares} ({rates})' if has_shares else rates}")
        say(f"  {row['contribution']:.1f}% of the distance; {row['pattern']}")
        for name, example in ((contrast.a, row["example_a"]), (contrast.b, row["example_b"])):
            if example:
                say(f"  {name}: {example}")
