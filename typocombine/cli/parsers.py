"""The commands that parse, and draw trees."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import typocombine as tc
from typocombine.cli.options import (
    Keywords,
    output,
)
from typocombine.cli.terminal import note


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
