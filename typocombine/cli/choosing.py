"""The commands that choose auxiliaries and combine them with a target."""

from typing import Annotated

from typer import Argument, Option

import typocombine as tc
from typocombine.cli.options import (
    Among,
    Conllu,
    Json,
    Keywords,
    Licence,
    Ranker,
    Target,
    Workers,
)
from typocombine.cli.terminal import note, say, show


def recommend(
    target: Target,
    counting: Keywords,
    network: Keywords,
    method: Ranker = None,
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
        **filters,
        **counting,
        **network,
    )
    proposed = [] if verify else table.filter("in_set")["treebank"].to_list()
    table = table.head(top or 10)
    if as_json:
        show(table, as_json)
        return
    say(f"Auxiliaries for {target}, by {'gain in LAS on dev' if verify else table['method'][0]}:\n")
    show(table.drop("method", "language", "in_set", strict=False), below=("genres", "shares"))
    if table["estimated"].any():
        say("\nEstimated: a treebank that is not in the atlas is described by its language's other treebanks.")
    if not verify:
        say(f"\nProposed set: --with {','.join(proposed)}")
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
