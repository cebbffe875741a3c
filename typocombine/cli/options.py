"""Options that several commands share. A command takes a whole bundle by naming one parameter after it."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from typocombine.errors import InputError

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
    "marsagram-linear, marsagram-all, head-dependent, verb-object, pos-trigrams, spelling, lang2vec-syntax, "
    "lang2vec-family or genealogy"
)
Ranker = Annotated[str | None, Option(help=f"learned (the default), {METHOD_NAMES}.")]


def output(what: str) -> Any:
    return Option("--output", "-o", help=what, show_default=False)


Conllu = Annotated[Path, output("A .conllu file.")]


def given(**options: object) -> Keywords:
    """An option that was left out leaves the API its own default."""
    return {name: value for name, value in options.items() if value is not None}


def _in_panel(panel: str) -> Callable[..., Any]:
    return functools.partial(Option, rich_help_panel=panel)


_data, _counting, _training = map(_in_panel, ("Treebanks", "Counting", "Training"))


def tolerance(
    skip_invalid: Annotated[bool, _data("--skip-invalid", help="Drop invalid sentences, and count them.")] = False,
    tag_map: Annotated[Path | None, _data(help="Two columns that map your own tags to UPOS.")] = None,
) -> Keywords:
    return {"skip_invalid": skip_invalid, "tag_map": tag_map}


def reading(tolerance: Keywords) -> Keywords:
    from typocombine import Library

    return {"treebanks": Library(**tolerance)}


def library(
    tolerance: Keywords,
    treebanks: Annotated[Path | None, _data(help="Use this folder or release archive, and download nothing.")] = None,
    sample: Annotated[bool, _data("--sample", help="Use the tiny model-labelled treebanks in the package.")] = False,
    release: Annotated[str | None, _data(help="The UD release to download. Default: 2.16.")] = None,
    workspace: Annotated[Path | None, _data(help="Holds treebanks/, features/ and runs/. Default: here.")] = None,
) -> Keywords:
    from typocombine.ud.catalogue import RELEASE
    from typocombine.ud.library import SAMPLE, Library

    if sample + (treebanks is not None) + (release is not None) > 1:
        raise InputError("--sample, --treebanks and --release each say where treebanks come from; give one of them")
    root = SAMPLE if sample else treebanks
    return {"treebanks": Library(root, workspace=workspace, release=release or RELEASE, **tolerance)}


def counting(
    library: Keywords,
    metric: Metric = None,
    subtypes: Annotated[bool, _counting("--subtypes", help="Keep relation subtypes, as in nmod:poss.")] = False,
    no_punct: Annotated[bool, _counting("--no-punct", help="Leave punctuation out.")] = False,
    sentences: Annotated[int | None, _counting(min=1, help="Compare equal samples of this many sentences.")] = None,
    min_count: Annotated[int, _counting(min=1, help="Ignore patterns that a treebank shows fewer times.")] = 1,
) -> Keywords:
    return library | {
        "metric": metric,
        "subtypes": subtypes,
        "punctuation": not no_punct,
        "sentences": sentences,
        "min_count": min_count,
    }


def how(
    counting: Keywords,
    method: Annotated[str, Option(help=f"{METHOD_NAMES}.")] = "marsagram-linear",
    by_language: Annotated[bool, _counting("--by-language", help="Pool each language's treebanks.")] = False,
    include_small: Annotated[bool, _counting("--include-small", help="Keep treebanks of under 2,000 words.")] = False,
) -> Keywords:
    return counting | {"method": method, "by_language": by_language, "include_small": include_small}


def training(
    library: Keywords,
    effort: Effort = "standard",
    parser: Annotated[str, _training(help="compact or stanza.")] = "compact",
    strategy: Annotated[str, _training(help="How treebanks are mixed: balanced or concatenate.")] = "balanced",
    passes: Annotated[int | None, _training(min=1, help="Passes over the target, in place of the effort's.")] = None,
    encoder: Annotated[str | None, _training(help="A Hugging Face encoder for Stanza, such as MLRS/BERTu.")] = None,
    lexicon: Annotated[Path | None, _training(help="Words and their possible tags.")] = None,
) -> Keywords:
    return library | {
        "effort": effort,
        "parser": parser,
        "strategy": strategy,
        "passes": passes,
        "encoder": encoder,
        "lexicon": lexicon,
    }


_BUNDLES: dict[str, Callable[..., Keywords]] = {
    bundle.__name__: bundle for bundle in (tolerance, reading, library, counting, how, training)
}


def bundled(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command with each bundle's parameter replaced by the bundle's own, for typer to read."""
    own = inspect.signature(command).parameters
    bundles = {name: bundled(_BUNDLES[name]) for name in own if name in _BUNDLES}
    parts = {name: inspect.signature(bundle).parameters for name, bundle in bundles.items()}
    parameters = [p for name, p in own.items() if name not in bundles] + [
        p for part in parts.values() for p in part.values()
    ]

    @functools.wraps(command)
    def call(**values: Any) -> Any:
        made = {name: bundle(**{key: values.pop(key) for key in parts[name]}) for name, bundle in bundles.items()}
        return command(**values, **made)

    call.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in parameters])  # type: ignore[attr-defined]
    call.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return call
