"""The commands that train, parse and score."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import typocombine as tc
from typocombine.cli.options import (
    Json,
    Keywords,
    Overwrite,
    Seed,
    Target,
    With,
    output,
)
from typocombine.cli.terminal import note, say, show, show_json


def train(
    target: Target,
    folder: Annotated[Path, output("The folder for the model.")],
    training: Keywords,
    auxiliaries: With = None,
    seed: Seed = 1,
    reads: Annotated[
        str, Option(help="What the parser is given: words, tags (delexicalised) or words+tags.")
    ] = "words",
    self_training: Annotated[
        Path | None, Option("--self-train", help="More text to parse and then learn from.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model: a tokenizer, a tagger, a lemmatiser and a parser."""
    tc.train(
        target,
        auxiliaries or (),
        output=folder,
        seed=seed,
        reads=reads,
        self_training=self_training,
        overwrite=overwrite,
        **training,
    )
    note(f"Saved the model in {folder}")


def parse(
    model: Annotated[Path, Argument(help="A model's folder.")],
    source: Annotated[Path, Argument(metavar="INPUT", help="CoNLL-U, or raw text (.txt); - for standard input.")],
    reading: Keywords,
    path: Annotated[Path, output("A .conllu file. Default: standard output.")] = Path("-"),
    raw: Annotated[
        bool | None, Option("--raw/--conllu", help="What the input is, whatever its name.", show_default=False)
    ] = None,
) -> None:
    """Parse CoNLL-U or raw text."""
    tc.parse(model, source, output=path, raw=raw, **reading)
    if str(path) != "-":
        note(f"Wrote {path}")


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
    for name, table in tables.items():
        say(f"\n{name.capitalize()}:\n")
        show(table)


def draw(
    gold: Annotated[Path, Argument(metavar="TREES", help="A CoNLL-U file.")],
    path: Annotated[Path, output("A .svg file.")],
    reading: Keywords,
    system: Annotated[Path | None, Argument(help="A system's trees, drawn below with their errors marked.")] = None,
    sentences: Annotated[
        list[int] | None, Option("--sentence", "-s", help="A sentence's number, from 1. Default: the first ten.")
    ] = None,
) -> None:
    """Draw trees as arc diagrams."""
    tc.draw(gold, system, sentences=sentences or (), **reading).save(path)
    note(f"Wrote {path}")
