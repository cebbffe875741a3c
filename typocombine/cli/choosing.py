"""The commands that choose auxiliaries and combine them with a target."""

from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import typocombine as tc
from typocombine.cli.options import (
    Among,
    Conllu,
    Json,
    Keywords,
    Licence,
    Ranker,
    RankerFile,
    Target,
    Workers,
    given,
)
from typocombine.cli.terminal import note, say, show

if TYPE_CHECKING:
    import polars as pl


def _proposal(table: "pl.DataFrame") -> str:
    members, first = table.filter("in_set"), table.row(0, named=True)
    expected = "set_gain" in first and "{set_gain:+.1f} LAS (95% interval {set_low:+.1f} to {set_high:+.1f})".format(
        **first
    )
    if not members.height:
        return f"Proposed set: none. The best one is expected to add {expected}; `run` would measure it."
    shares = ",".join(f"{100 * share:.0f}" for share in members["share_of_mix"])
    options = f"--with {','.join(members['treebank'])}" + f" --shares {shares}" * (
        members["share_of_mix"].n_unique() > 1
    )
    return f"Proposed set: {options}" + (f"\nExpected gain: {expected}" if expected else "")


def recommend(
    target: Target,
    counting: Keywords,
    network: Keywords,
    method: Ranker = None,
    ranker: RankerFile = None,
    language: Annotated[str | None, Option(help="The language of a file of your own.")] = None,
    effort: Annotated[
        str | None, Option(help="The effort to predict gains for. Default: standard; quick with --verify.")
    ] = None,
    among: Among = None,
    top: Annotated[int | None, Option(min=1, help="How many to list. Default: 10; 8 with --verify.")] = None,
    licence: Licence = None,
    min_words: Annotated[int, Option(min=0, help="Only treebanks that lend at least this many words.")] = 0,
    max_words: Annotated[int | None, Option(min=1, help="Only treebanks that lend at most this many.")] = None,
    verify: Annotated[bool, Option("--verify", help="Try the candidates in short trainings on dev.")] = False,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Rank the treebanks that could be added to a target."""
    filters: Keywords = {"among": among or (), "licence": licence, "min_words": min_words, "max_words": max_words}
    table = tc.recommend(
        target,
        method=method,
        top=top if verify else None,
        verify=verify,
        workers=workers,
        **given(ranker=ranker, language=language, effort=effort),
        **filters,
        **counting,
        **network,
    )
    whole, table = table, table.head(top or 10)
    if as_json:
        show(table, as_json)
        return
    size = f" ({table['target_words'][0]:,} words)" if "target_words" in table else ""
    say(f"Auxiliaries for {target}{size}, by {'gain in LAS on dev' if verify else table['method'][0]}:\n")
    hidden = ("method", "language", "in_set", "share_of_mix", "target_words", "^set_.*$")
    show(table.drop(*hidden, strict=False), below=("genres", "shares"))
    if table["estimated"].any():
        say("\nEstimated: a treebank that is not in the atlas is described by its language's other treebanks.")
    if not verify:
        say(f"\n{_proposal(whole)}")
    elif table["measured_low"][0] <= 0:
        say("\nNo candidate helped beyond noise in these short trainings.")


def merge(
    target: Target,
    auxiliaries: Annotated[list[str], Argument(help="The treebanks to add.")],
    path: Conllu,
    library: Keywords,
    keep_columns: Annotated[
        bool, Option("--keep-columns", help="Keep the auxiliaries' XPOS, FEATS and relation subtypes.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write the target's training data and the auxiliaries as one valid treebank."""
    sources = tc.merge(target, auxiliaries, output=path, keep_columns=keep_columns, **library).sources
    if str(path) == "-":
        licences = sources.select("treebank", "licence").iter_rows()
        note("Licences: " + "; ".join(f"{name}: {licence}" for name, licence in licences))
    else:
        show(sources, as_json)
        note(f"Wrote {path}. Each part stays under its own licence.")
