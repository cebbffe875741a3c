"""The commands that say why treebanks lie where they do."""

from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import typocombine as tc
from typocombine.cli.options import Json, Keywords, Sources, Target
from typocombine.cli.terminal import say, show, show_json
from typocombine.cli.typology_options import Linkage, Replicates

if TYPE_CHECKING:
    import polars as pl

_LISTED_MEMBERS = 20


def _show_fields(result: object) -> None:
    show_json({name: value.to_dicts() if hasattr(value, "to_dicts") else value for name, value in vars(result).items()})


def _side(row: dict[str, Any], side: str) -> str:
    count, share, value = (row[f"{column}_{side}"] for column in ("count", "share", "value"))
    if count is None:  # a flag, not a count
        return f"{value:.0f}"
    in_order = "" if share is None else f", {share:.0f}% of the two orders"
    return f"{count:,} time{'s' * (count != 1)}, {1000 * value:.1f} per 1,000 words{in_order}"


def _say_spread(spread: "pl.DataFrame") -> None:
    for row in spread.iter_rows(named=True):
        apart = f"{row['mean_apart']:.4f} apart on average, and {row['most_apart']:.4f} at most"
        say(f"For scale, the {row['treebanks']} treebanks of {row['language']} lie {apart}")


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
        _show_fields(contrast)
        return
    say(f"{contrast.a} against {contrast.b}: distance {contrast.distance:.4f} by {contrast.settings}")
    if contrast.observed:
        say("lang2vec observed {:.0%} and {:.0%} of the two vectors, and guessed the rest".format(*contrast.observed))
    _say_spread(contrast.spread)
    for row in contrast.table.iter_rows(named=True):
        shares = [row["share_a"], row["share_b"]]
        rivals = " against ".join("no cases" if share is None else f"{share:.0f}%" for share in shares)
        say(f"\n{row['meaning']}" + f": {rivals}" * (shares != [None, None]))
        say(f"  {row['contribution']:.1f}% of the distance; {row['pattern']}")
        for name, side in ((contrast.a, "a"), (contrast.b, "b")):
            say(f"  {name}: {_side(row, side)}")
            if example := row[f"example_{side}"]:
                say(f"    {example}" + (f"  (sent_id {sent_id})" if (sent_id := row[f"sent_id_{side}"]) else ""))


def explain(
    how: Keywords,
    sources: Sources = None,
    top: Annotated[int, Option(min=1, help="How many clusters to explain, the clearest first.")] = 10,
    linkage: Linkage = None,
    replicates: Replicates = 100,
    as_json: Json = False,
) -> None:
    """Say what holds clusters together, what the map's axes mean, and how far one language's treebanks differ."""
    found = tc.explain(sources or (), top=top, linkage=linkage, replicates=replicates, **how)
    if as_json:
        _show_fields(found)
        return
    scale, unit = (1000, "rate per 1,000 words") if found.is_counted else (100, "percentage")
    say(f"By {found.settings}.\n\nClusters, with each pattern's {unit} inside and outside")
    for traits in found.clusters.partition_by("cluster"):
        members, support = traits["members"][0].to_list(), traits["support"][0]
        more = f" and {len(members) - _LISTED_MEMBERS} more" * (len(members) > _LISTED_MEMBERS)
        say(
            f"\n{', '.join(members[:_LISTED_MEMBERS])}{more}" + ("" if support is None else f" (support {support:.0%})")
        )
        for meaning, inside, outside in traits.select("meaning", "inside", "outside").drop_nulls().rows():
            rates = f"{scale * inside:.1f} against {scale * outside:.1f}"
            say(f"  {'more' if inside > outside else 'less'}: {meaning}, {rates}")
    say("\nThe map's axes: what grows towards each end\n")
    show(found.axes.drop("pattern"))
    if found.spread.height:
        say("\nOne language's own treebanks, which differ by genre and annotation, beside the nearest other here\n")
        show(found.spread.rename({"differ_most_in": "differ most in"}), below=["differ most in"])
