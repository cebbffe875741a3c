"""The command that scores."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import typocombine as tc
from typocombine.cli.options import (
    Json,
    Keywords,
)
from typocombine.cli.terminal import say, show, show_json


def score(
    gold: Annotated[Path, Argument(help="The gold CoNLL-U file.")],
    system: Annotated[Path, Argument(help="The system's CoNLL-U file.")],
    reading: Keywords,
    errors: Annotated[
        bool, Option("--errors", help="Add accuracy by tag, relation and length, and the commonest confusions.")
    ] = False,
    train: Annotated[
        Path | None, Option(help="The training file or the model, to tell known words from unknown.")
    ] = None,
    baseline: Annotated[
        Path | None, Option(help="Another system's file: add the gain over it, and what was fixed and broken.")
    ] = None,
    tags_only: Annotated[bool, Option("--tags-only", help="Accept files without trees.")] = False,
    as_json: Json = False,
) -> None:
    """Score a system's output as the CoNLL 2018 shared task did."""
    from typocombine.api.inputs import treebank_of

    files = [treebank_of(path, **reading) for path in (gold, system)]
    scores = tc.score(*files, tags_only=tags_only)
    tables = tc.errors_of(*files, train=train, baseline=baseline, **reading) if errors or train or baseline else {}
    if as_json:
        analysis = {"errors": {name: table.to_dicts() for name, table in tables.items()}} if tables else {}
        show_json(scores.as_dict() | analysis)
        return
    show(scores.table())
    if scores.full_labels is not None:
        say("\nThe official LAS ignores what follows a colon in a relation. FullLAS compares whole labels.")
    for name, table in tables.items():
        say(f"\n{name.capitalize()}:\n")
        show(table)
