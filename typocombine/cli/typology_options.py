"""The options that say how treebanks are counted and compared."""

from typing import Annotated

from typer import Option

from typocombine.cli.options import METHOD_NAMES, Keywords, Metric, bundle, in_panel

_counting = in_panel("Counting")


@bundle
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


@bundle
def how(
    counting: Keywords,
    method: Annotated[str, Option(help=f"{METHOD_NAMES}.")] = "marsagram-linear",
    by_language: Annotated[bool, _counting("--by-language", help="Pool each language's treebanks.")] = False,
    include_small: Annotated[bool, _counting("--include-small", help="Keep treebanks of under 2,000 words.")] = False,
) -> Keywords:
    return counting | {"method": method, "by_language": by_language, "include_small": include_small}
