"""The commands for languages with no trees."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import typocombine as tc
from typocombine.cli.options import (
    Among,
    Conllu,
    Effort,
    Json,
    Keywords,
    Licence,
    Overwrite,
    Seed,
    Top,
    With,
    given,
    output,
)
from typocombine.cli.terminal import note, show


def transfer(
    target: Annotated[
        str,
        Argument(help="CoNLL-U with UPOS tags, whose trees are ignored. With --encoder, raw text too."),
    ],
    folder: Annotated[Path, output("The folder for the two models and the parsed text.")],
    library: Keywords,
    network: Keywords,
    sources: With = None,
    among: Among = None,
    top: Top = None,
    effort: Effort = "standard",
    seed: Seed = 1,
    licence: Licence = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Parse text with what other languages' trees teach."""
    choice = given(among=among, top=top, licence=licence) | network
    used = tc.transfer(
        target, sources or (), output=folder, effort=effort, seed=seed, overwrite=overwrite, **choice, **library
    )
    show(used, as_json)
    note(f"Saved delexicalised/, parsed.conllu and relexicalised/ in {folder}")


def project(
    translation: Annotated[Path, Argument(help="CoNLL-U, or one sentence a line with spaces between the words.")],
    sources: Annotated[list[Path], Argument(help="Parsed or gold CoNLL-U files of the same sentences.")],
    path: Conllu,
    reading: Keywords,
    alignments: Annotated[
        list[Path] | None,
        Option("--alignments", "-a", help="A Pharaoh file; once for each source. Default: run eflomal."),
    ] = None,
) -> None:
    """Carry trees onto a translation across word alignments."""
    projected = tc.project(translation, sources, alignments=alignments or (), output=path, **reading)
    note(f"Wrote {len(projected.treebank):,} sentences to {path}; dropped {projected.dropped:,} that got no whole tree")
