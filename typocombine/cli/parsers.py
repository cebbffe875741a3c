"""The commands that parse, review and draw trees."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import typocombine as tc
from typocombine.cli.options import Effort, Json, Keywords, Seed, Workers, given, in_panel, output
from typocombine.cli.terminal import export, note, show
from typocombine.cli.training_options import Device

_text = in_panel("Raw text")


def parse(
    model: Annotated[Path, Argument(help="A model's folder, or a zip of it.")],
    source: Annotated[Path, Argument(metavar="INPUT", help="CoNLL-U, or raw text (.txt); - for standard input.")],
    reading: Keywords,
    path: Annotated[Path, output("A .conllu file. Default: standard output.")] = Path("-"),
    raw: Annotated[
        bool | None, Option("--raw/--conllu", help="What the input is, whatever its name.", show_default=False)
    ] = None,
    sentence_per_line: Annotated[bool, _text("--sentence-per-line", help="Each line is one sentence.")] = False,
    pretokenized: Annotated[bool, _text("--pretokenized", help="Each line is one sentence, cut at spaces.")] = False,
    token_ranges: Annotated[bool, _text("--token-ranges", help="Write character offsets into MISC.")] = False,
    fill: Annotated[bool, Option("--fill", help="Keep every filled cell, and predict the rest in agreement.")] = False,
    confidence: Annotated[
        bool, Option("--confidence", help="Write into MISC the chance that each head and relation are right.")
    ] = False,
    device: Device = None,
) -> None:
    """Parse CoNLL-U or raw text."""
    layout = {"sentence_per_line": sentence_per_line, "pretokenized": pretokenized, "token_ranges": token_ranges}
    options = given(raw=raw, fill=fill, confidence=confidence, device=device, **layout)
    tc.parse(model, source, output=path, **options, **reading)
    if str(path) != "-":
        note(f"Wrote {path}")


def review(
    source: Annotated[str, Argument(metavar="FILE", help="A .conllu file, a folder of them, or a treebank.")],
    library: Keywords,
    network: Keywords,
    top: Annotated[int, Option(min=0, help="How many words to list; 0 for all.")] = 30,
    effort: Effort = "quick",
    seed: Seed = 1,
    workers: Workers = None,
    path: Annotated[Path | None, output("A .csv file.")] = None,
    as_json: Json = False,
) -> None:
    """List the annotations that are likeliest to be wrong."""
    table = tc.review(source, top=top or None, effort=effort, seed=seed, workers=workers, **library, **network)
    if path or as_json:
        export(table, path, as_json)
    else:
        show(table.drop("file") if Path(source).is_file() else table)


def draw(
    gold: Annotated[Path, Argument(metavar="TREES", help="A CoNLL-U file.")],
    path: Annotated[Path, output("A .svg, .pdf or .png file.")],
    reading: Keywords,
    system: Annotated[Path | None, Argument(help="A system's trees, drawn below with their errors marked.")] = None,
    sentences: Annotated[
        list[int] | None, Option("--sentence", "-s", help="A sentence's number, from 1. Default: the first ten.")
    ] = None,
    doubtful_below: Annotated[
        float | None, Option(min=0, max=1, help="Mark arcs whose Confidence in MISC is lower. Default: 0.7.")
    ] = None,
) -> None:
    """Draw trees as arc diagrams."""
    tc.draw(gold, system, sentences=sentences or (), doubtful_below=doubtful_below, **reading).save(path)
    note(f"Wrote {path}")
