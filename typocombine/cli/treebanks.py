"""The `treebanks` commands."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import typocombine as tc
from typocombine.cli.library_options import TagMap
from typocombine.cli.options import Json, Keywords, Overwrite, Sources, output
from typocombine.cli.terminal import note, say, show, show_json


def list_(library: Keywords, names: Sources = None, as_json: Json = False) -> None:
    """List the treebanks on offer, with their sizes and licences."""
    show(tc.treebanks(names or (), **library), as_json)


def fetch(
    names: Annotated[list[str], Argument(help="Languages, treebanks, families, genera or sets.")],
    library: Keywords,
    as_json: Json = False,
) -> None:
    """Download treebanks into the workspace. TYPOCOMBINE_MIRROR names a mirror."""
    show(tc.fetch(names, **library), as_json)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def check(
    file: Annotated[Path, Argument(help="A CoNLL-U file.")], tag_map: TagMap = None, as_json: Json = False
) -> None:
    """List all of a file's problems at once, and say what it can be used for."""
    health = tc.check(file, tag_map=tag_map)
    if as_json:
        show_json(asdict(health))
    else:
        for line in (*map(str, health.problems), *(f"{remark} (a remark)" for remark in health.remarks)):
            say(line)
        counts = ((len(health.problems), "problem"), (len(health.remarks), "remark"))
        found = ", ".join(_counted(*count) for count in counts if count[0]) or "no problems"
        sound = f"{_counted(health.sentences, 'sentence')}, {_counted(health.words, 'word')}"
        say(f"{health.file}: {found}. Sound: {sound}; filled: {', '.join(health.columns).upper() or 'FORM only'}")
        say(f"{health.finished:,} finished, {health.sentences - health.finished:,} unfinished. {health.summary}")
    if health.problems:
        note(f"error: {health.problems[0]}" + f" (and {len(health.problems) - 1} more)" * (len(health.problems) > 1))
        raise Exit(2)


def atlas(
    folder: Annotated[Path, output("The atlas's folder. TYPOCOMBINE_ATLAS makes typocombine use it.")],
    library: Keywords,
    label: Annotated[str | None, Option(help="The release to record for files that are not those of 2.16.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Count a UD release into an atlas."""
    from typocombine.typology.atlas import build_atlas

    built = build_atlas(library["treebanks"], folder, label, overwrite)
    note(f"Counted {len(built.origins):,} treebanks into {folder}")
