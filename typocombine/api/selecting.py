"""From names and keyword arguments to the treebanks that a typology verb looks at."""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import TypedDict

import numpy as np

from typocombine.api.inputs import Name, Names, Treebanks, library_of, listed
from typocombine.arrays import Array
from typocombine.errors import InputError, some_of, unknown_name
from typocombine.typology.atlas import current_atlas
from typocombine.typology.lineage import described
from typocombine.typology.names import expand
from typocombine.typology.profiler import STABLE_WORDS, in_atlas, main_split_of
from typocombine.typology.selection import Selection, is_named_for_language
from typocombine.ud.catalogue import Metadata
from typocombine.ud.library import Library
from typocombine.ud.sources import Source, is_conllu

log = logging.getLogger(__name__)
TOO_SMALL = f"with under {STABLE_WORDS:,} words (--include-small keeps them)"


class SelectionOptions(TypedDict, total=False):
    """The keyword arguments that say which texts a typology verb looks at. docs/methods.md defines them."""

    by_language: bool
    include_small: bool
    name: str | Sequence[str]
    language: str | Sequence[str]
    family: str | Sequence[str]
    treebanks: Treebanks


def refuse_unknown(options: Mapping[str, object], known: type) -> None:
    if unknown := set(options) - set(known.__annotations__):
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")


def is_from_path(library: Library, source: Source) -> bool:
    return source.local and source is not library.sources.get(source.name)


def is_one_treebank(name: Name, treebanks: Treebanks) -> bool:
    """As opposed to a list, a family or a set."""
    found, named = expand(library_of(treebanks), listed(name))
    return len(found) == 1 and bool(named[0])


def _described(library: Library, sources: list[Source], options: SelectionOptions) -> list[Source]:
    """The first name, language and family go to the first source that was given by its path, and so on."""
    rows, sources = [row for row, source in enumerate(sources) if is_from_path(library, source)], list(sources)
    given = {"name": options.get("name"), "language": options.get("language"), "family": options.get("family")}
    columns = []
    for option, value in given.items():
        values = [value] if isinstance(value, str) else list(value or ())
        if values and len(values) != len(rows):
            raise InputError(f"give --{option} once for each file of your own: {len(rows)} here, and not {len(values)}")
        columns.append([text.strip() for text in values] or [""] * len(rows))
    for row, name, language, family in zip(rows, *columns, strict=True):
        sources[row] = replace(sources[row], metadata=described(sources[row].metadata, name, language, family))
    return sources


def _only_named_files(sources: list[Source], names: Sequence[Name]) -> list[Source]:
    """A file stands for itself, without the dev and test files that a train file brings to a training."""
    files = {Path(name).expanduser().resolve() for name in names if is_conllu(Path(name))}
    return [main_split_of(s) if s.local and s.identity[0] in files else s for s in sources]


def select(
    sources: Names,
    options: SelectionOptions,
    *,
    splits: str = "all",
    covers: Callable[[Metadata], bool] = lambda metadata: True,
) -> tuple[Selection, Array]:
    """The treebanks, and which rows were asked for by name. A group brings only the members that are covered."""
    if splits not in ("all", "main"):
        raise unknown_name("splits", splits, ("all", "main"))
    library, names, by_language = library_of(options.get("treebanks")), listed(sources), options.get("by_language")
    found, named = expand(library, names, whole_languages=bool(by_language))
    found = _only_named_files(_described(library, found, options), names)
    offered = named | np.array([covers(source.metadata) for source in found])
    if not (found := list(compress(found, offered))):
        raise InputError("this method can describe none of these treebanks")

    if splits == "all" and any(map(in_atlas, found)) and not current_atlas().has_all_splits:
        log.warning("this atlas holds main splits only; `typocombine treebanks atlas` builds one with every split")
        splits = "main"
    # Text is counted in subsamples even for its main split alone, so that its trees have support.
    found = found if splits == "all" else list(map(main_split_of, found))
    selection = Selection(library, found, bool(by_language), all_splits=splits == "all" or all(s.local for s in found))
    for metadata, members in zip(selection.metadata, selection.members, strict=True):
        if len(members) > 1 and not (by_language and all(is_named_for_language(s.metadata) for s in members)):
            raise InputError(f"two of these treebanks are called {metadata.name}; --name gives yours another name")
    asked = set(compress(selection.row_names, named[offered]))
    return selection, np.array([metadata.name in asked for metadata in selection.metadata])


def to_leave_out(selection: Selection, unfit: Array, by_name: Array, why: str) -> Array | None:
    """The unfit rows that a group or the default brought in, unless that would leave nothing to compare."""
    if not (dropped := unfit & ~by_name).any() or (~dropped).sum() < 2:
        return None
    log.info("left out %s: %s", why, some_of([metadata.name for metadata in compress(selection.metadata, dropped)]))
    return np.asarray(dropped)
