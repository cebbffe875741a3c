"""Options that several commands share. A command takes a whole bundle by naming one parameter after it."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from typocombine.errors import InputError
from typocombine.storage import check_output, guarded

Keywords = dict[str, Any]

Target = Annotated[
    str, Argument(help="A language, a treebank's name, a .conllu file or a treebank's folder.", show_default=False)
]
Sources = Annotated[
    list[str] | None,
    Argument(
        help="Languages, treebanks, files, families, genera, or the sets eu, pud, reference and all. Default: all.",
        show_default=False,
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
With = Annotated[list[str] | None, Option("--with", metavar="A,B", help="Use these auxiliary treebanks.")]
Among = Annotated[list[str] | None, Option(metavar="A,B", help="Choose only among these treebanks or groups.")]
Top = Annotated[int | None, Option(min=1, help="How many of the best-ranked treebanks to use.")]
Shares = Annotated[
    str | None, Option(metavar="60,40", help="Each auxiliary's part of the mix, in their order. Default: equal.")
]
RankerFile = Annotated[Path | None, Option("--ranker", help="A learned ranker of your own, from fit-ranker.")]
Licence = Annotated[
    str | None, Option("--licence", "--license", help="Only this licence, such as 'CC BY-SA', or 'commercial'.")
]
Effort = Annotated[str, Option(help="quick, standard or best.")]
Seed = Annotated[int, Option(help="A seed repeats a run.")]
Workers = Annotated[int | None, Option(min=1, help="Trainings side by side. Default: one for each core.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an earlier result of this command.")]
Metric = Annotated[
    str | None, Option(help="cosine, euclidean, root-cosine or klcpos3. Default: the method's own, mostly cosine.")
]
METHOD_NAMES = (
    "marsagram-linear, marsagram-all, head-dependent, weighted-head-dependent, verb-object, pos-trigrams, spelling, "
    "lang2vec-syntax, lang2vec-family or genealogy"
)
Ranker = Annotated[str | None, Option(help=f"learned (the default), {METHOD_NAMES}.")]


def output(what: str) -> Any:
    return Option("--output", "-o", help=what, show_default=False)


Conllu = Annotated[Path, output("A .conllu file.")]


def given(**options: object) -> Keywords:
    """An option that was left out leaves the API its own default."""
    return {name: value for name, value in options.items() if value is not None}


def numbers(text: str | None, option: str) -> list[float]:
    try:
        return [float(part.rstrip("% ")) for part in text.split(",")] if text else []
    except ValueError:
        raise InputError(f"{option} takes numbers with commas between them, such as 60,40") from None


def in_panel(panel: str) -> Callable[..., Any]:
    return functools.partial(Option, rich_help_panel=panel)


_BUNDLES: dict[str, Callable[..., Keywords]] = {}


def bundle(options: Callable[..., Keywords]) -> Callable[..., Keywords]:
    """Offers a function's parameters to every command that has a parameter of the function's name."""
    _BUNDLES[options.__name__] = options
    return options


def bundled(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command with each bundle's parameter replaced by the bundle's own, for typer to read."""
    own = inspect.signature(command).parameters
    bundles = {name: bundled(_BUNDLES[name]) for name in own if name in _BUNDLES}
    parts = {name: inspect.signature(make).parameters for name, make in bundles.items()}
    parameters = [p for name, p in own.items() if name not in bundles] + [
        p for part in parts.values() for p in part.values()
    ]

    @guarded
    @functools.wraps(command)
    def call(**values: Any) -> Any:
        if values.get("path"):  # what commands call their --output
            check_output(values["path"])
        made = {name: make(**{key: values.pop(key) for key in parts[name]}) for name, make in bundles.items()}
        return command(**values, **made)

    call.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
