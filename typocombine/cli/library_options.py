"""The options that say where treebanks come from, and how they are read."""

from pathlib import Path
from typing import Annotated

from typocombine.cli.options import Keywords, bundle, in_panel
from typocombine.errors import InputError

_data = in_panel("Treebanks")
TagMap = Annotated[Path | None, _data(help="A table that maps your own tags to UPOS.")]


@bundle
def tolerance(
    skip_invalid: Annotated[bool, _data("--skip-invalid", help="Drop invalid sentences, and count them.")] = False,
    tag_map: TagMap = None,
) -> Keywords:
    return {"skip_invalid": skip_invalid, "tag_map": tag_map}


@bundle
def reading(tolerance: Keywords) -> Keywords:
    from typocombine import Library

    return {"treebanks": Library(**tolerance)}


@bundle
def library(
    tolerance: Keywords,
    treebanks: Annotated[Path | None, _data(help="Use this folder or release archive, and download nothing.")] = None,
    sample: Annotated[bool, _data("--sample", help="Use the tiny model-labelled treebanks in the package.")] = False,
    release: Annotated[str | None, _data(help="The UD release to use. Default: 2.16.")] = None,
    workspace: Annotated[Path | None, _data(help="Holds treebanks/, features/ and runs/. Default: here.")] = None,
) -> Keywords:
    from typocombine.ud.library import SAMPLE, Library

    if sample + (treebanks is not None) + (release is not None) > 1:
        raise InputError("--sample, --treebanks and --release each say where treebanks come from; give one of them")
    root = SAMPLE if sample else treebanks
    return {"treebanks": Library(root, workspace=workspace, release=release, **tolerance)}
