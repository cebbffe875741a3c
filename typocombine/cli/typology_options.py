"""The options that say how treebanks are counted, compared and drawn."""

import re
from typing import Annotated

from typer import Option

from typocombine.cli.options import METHOD_NAMES, Keywords, Metric, bundle, given, in_panel
from typocombine.errors import InputError

_counting, _own, _figure = in_panel("Counting"), in_panel("Your own files"), in_panel("Figure")
_PER_INCH = {"in": 1, "cm": 2.54, "mm": 25.4}
Linkage = Annotated[str | None, Option(help="average (the default), ward or complete.")]
Replicates = Annotated[int, Option(min=0, help="Resamplings for cluster support.")]
ColourBy = Annotated[str | None, _figure("--colour-by", "--color-by", help="family (the default) or genus.")]
Title = Annotated[str | None, _figure(help="A heading.")]


@bundle
def counting(
    library: Keywords,
    metric: Metric = None,
    subtypes: Annotated[bool, _counting("--subtypes", help="Keep relation subtypes, as in nmod:poss.")] = False,
    punct: Annotated[
        bool | None,
        _counting("--punct/--no-punct", help="Count punctuation. Default: yes, but for weighted-head-dependent."),
    ] = None,
    sentences: Annotated[int | None, _counting(min=1, help="Compare equal samples of this many sentences.")] = None,
    min_count: Annotated[
        int | None, _counting(min=1, help="Ignore patterns that a treebank shows fewer times.")
    ] = None,
) -> Keywords:
    chosen = given(
        metric=metric, subtypes=subtypes or None, punctuation=punct, sentences=sentences, min_count=min_count
    )
    return library | chosen


@bundle
def selecting(
    by_language: Annotated[bool, _counting("--by-language", help="Pool each language's treebanks.")] = False,
    include_small: Annotated[bool, _counting("--include-small", help="Keep treebanks of under 2,000 words.")] = False,
    name: Annotated[list[str] | None, _own(help="What to call your file. Repeat it for each file, in order.")] = None,
    language: Annotated[list[str] | None, _own(help="Its language, by name or code.")] = None,
    family: Annotated[list[str] | None, _own(help="Its family, if UD does not know the language.")] = None,
) -> Keywords:
    flags = given(by_language=by_language or None, include_small=include_small or None)
    return flags | given(name=name, language=language, family=family)


@bundle
def how(
    counting: Keywords,
    selecting: Keywords,
    method: Annotated[
        str | None, Option(help=f"{METHOD_NAMES}. Default: weighted-head-dependent; for `features`, marsagram-linear.")
    ] = None,
    splits: Annotated[str | None, _counting(help="all (the default), or main: train, else dev, else test.")] = None,
) -> Keywords:
    return counting | selecting | given(method=method, splits=splits)


def _inches(size: str) -> tuple[float, float]:
    if not (found := re.fullmatch(r"(\d*\.?\d+) *[x×,] *(\d*\.?\d+) *(in|cm|mm)?", size.strip().lower())):
        raise InputError(f"--size takes a width and a height, as in 7x9 (inches) or 16x20cm, and not {size!r}")
    return float(found[1]) / _PER_INCH[found[3] or "in"], float(found[2]) / _PER_INCH[found[3] or "in"]


@bundle
def figure(
    title: Title = None,
    size: Annotated[str | None, _figure(help="Width and height: 7x9 in inches, or 16x20cm.")] = None,
    dpi: Annotated[int | None, _figure(help="The resolution of a PNG. Default: 150.")] = None,
    colour_by: ColourBy = None,
) -> Keywords:
    return given(title=title, size=None if size is None else _inches(size), dpi=dpi, colour_by=colour_by)
