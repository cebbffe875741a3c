"""From the names of treebanks, languages, families, genera and sets to their treebanks."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from typocombine.arrays import Array
from typocombine.errors import UnknownNameError, unknown_name
from typocombine.typology.profiler import in_atlas
from typocombine.ud.catalogue import name_key
from typocombine.ud.library import Library
from typocombine.ud.sources import Source

_PUD = (
    "Arabic Chinese Czech English Finnish French German Hindi Icelandic Indonesian Italian Japanese Korean "
    "Polish Portuguese Russian Spanish Swedish Thai Turkish"
)
_EU_PUD = "Czech English Finnish French German Italian Polish Portuguese Spanish Swedish"
_EU_OTHERS = (
    "Bulgarian-BTB Croatian-SET Danish-DDT Dutch-Alpino Estonian-EDT Greek-GDT Hungarian-Szeged Irish-IDT "
    "Latvian-LVTB Lithuanian-ALKSNIS Maltese-MUDT Romanian-RRT Slovak-SNK Slovenian-SSJ"
)


def _set_of(pud: str, others: str = "") -> list[str]:
    return sorted([f"UD_{language}-PUD" for language in pud.split()] + [f"UD_{name}" for name in others.split()])


NAMED_SETS = {"pud": _set_of(_PUD), "eu": _set_of(_EU_PUD, _EU_OTHERS), "reference": _set_of(_PUD, _EU_OTHERS)}
Name = str | Path


def available(library: Library) -> list[Source]:
    """Every treebank whose profile can be had without a download."""
    return [source for source in library.sources.values() if source.local or in_atlas(source)]


def _expand(library: Library, name: Name, whole_languages: bool, for_profiles: bool) -> tuple[list[Source], bool]:
    """The treebanks that a name stands for, and whether it named them one by one."""
    key, offered = name_key(str(name)), available(library) if for_profiles else list(library.sources.values())
    if key == "all":
        return offered, False
    if key in NAMED_SETS:
        return [library.resolve(member) for member in NAMED_SETS[key]], True
    if whole_languages and (kin := [s for s in offered if key in map(name_key, s.metadata.language_names)]):
        return kin, True
    kind, _, group = key.rpartition(":")
    levels = [level for level in ("family", "genus") if kind in ("", level)]
    members = [s for s in offered if group and any(name_key(getattr(s.metadata, level)) == group for level in levels)]
    try:
        return [library.resolve(name, prefer={s.name for s in offered} if for_profiles else ())], True
    except UnknownNameError:
        if members:
            return members, False
        names = {n for s in library.sources.values() for n in (s.name, s.name[3:], s.metadata.language)}
        groups = {group for s in offered for group in (s.metadata.family, s.metadata.genus)}
        raise unknown_name("language or treebank", str(name), sorted({*names, *groups, *NAMED_SETS} - {""})) from None


def expand(
    library: Library, names: Sequence[Name | Source], *, whole_languages: bool = False, for_profiles: bool = True
) -> tuple[list[Source], Array]:
    """The treebanks of names, paths, families, genera and named sets, and which were asked for by name."""
    found: dict[object, tuple[Source, bool]] = {}
    for name in names or ["all"]:
        if isinstance(name, Source):
            sources, named = [name], True
        else:
            sources, named = _expand(library, name, whole_languages, for_profiles)
        for source in sources:
            key = source.identity
            found[key] = (source, named or (key in found and found[key][1]))
    sources = [source for source, _ in found.values()]
    taken = [source.name for source in sources]
    for row, source in enumerate(sources):
        if taken.count(source.name) > 1 and source is not library.sources.get(source.name):
            path = source.files[source.main_split][0]
            sources[row] = replace(source, metadata=replace(source.metadata, name=str(path)))
    return sources, np.array([named for _, named in found.values()])
