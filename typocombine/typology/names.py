"""From the names of treebanks, languages, families, genera and sets to their treebanks."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from typocombine.arrays import Array
from typocombine.errors import InputError, NoTreebankError, UnknownNameError, some_of, unknown_name
from typocombine.storage import protect
from typocombine.typology.profiler import STABLE_WORDS, in_atlas
from typocombine.ud.catalogue import name_key
from typocombine.ud.library import Library
from typocombine.ud.reader import first_forms
from typocombine.ud.sources import Source, require_licence

log = logging.getLogger(__name__)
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


def _group(name: Name, offered: list[Source]) -> list[Source]:
    """The members of a family or a genus."""
    kind, _, group = name_key(str(name)).rpartition(":")
    levels = [level for level in ("family", "genus") if kind in ("", level)]
    return [s for s in offered if group and any(name_key(getattr(s.metadata, level)) == group for level in levels)]


def _named_set(library: Library, key: str) -> list[Source]:
    members = NAMED_SETS[key]
    if library.root is None and (absent := [member for member in members if member not in library.sources]):
        log.warning("%s: UD %s does not hold %s", key, library.release, some_of(absent))
        members = [member for member in members if member not in absent]
    return [library.resolve(member) for member in members]


def _expand(library: Library, name: Name, whole_languages: bool, for_profiles: bool) -> tuple[list[Source], bool]:
    """The treebanks that a name stands for, and whether it named them one by one."""
    key, offered = name_key(str(name)), available(library) if for_profiles else list(library.sources.values())
    if key == "all":
        return offered, False
    if key in NAMED_SETS:
        return _named_set(library, key), True
    if whole_languages and isinstance(name, str) and (kin := library.resolver.in_language(name)):
        return [source for source in kin if source in offered] or kin, True
    try:
        return [library.resolve(name, prefer={s.name for s in offered} if for_profiles else ())], True
    except UnknownNameError as error:
        if members := _group(name, offered):
            return members, False
        if isinstance(error, NoTreebankError):
            raise
        names = {n for s in library.sources.values() for n in (s.name, s.name.removeprefix("UD_"), s.metadata.language)}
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
    protect(*(path for source in sources for path in source.local_paths))
    return with_distinct_names(sources), np.array([named for _, named in found.values()])


def with_distinct_names(sources: Sequence[Source], beside: Sequence[Source] = ()) -> list[Source]:
    """A treebank that shares its name with another, here or `beside`, is called by its path. Downloads keep theirs."""
    identities = defaultdict(set)
    for source in (*sources, *beside):
        identities[source.name].add(source.identity)
    settled = {source.identity: source for source in beside}
    clashes = {name for name, found in identities.items() if len(found) > 1}
    kept_beside = {source.name for source in beside}
    return [
        settled.get(s.identity)
        or (s.named(str(s.path)) if s.name in clashes and (s.local or s.name in kept_beside) else s)
        for s in sources
    ]


def _can_lend(source: Source) -> tuple[bool, bool]:
    """Whether a treebank has text, and whether it has enough words to learn from."""
    if not source.local:
        return source.metadata.has_text, source.metadata.words.get(source.main_split, STABLE_WORDS) >= STABLE_WORDS
    forms = first_forms(source.files[source.main_split], STABLE_WORDS)
    return source.metadata.has_text and 2 * forms.count("_") <= len(forms), len(forms) >= STABLE_WORDS


def _lending(group: Name, members: list[Source], target: Source, licence: str | None) -> list[Source]:
    """A group that has only tiny treebanks keeps them."""
    others = {member: _can_lend(member) for member in members if member.identity != target.identity}
    allowed = [s for s, (has_text, _) in others.items() if has_text and s.metadata.is_licensed(licence)]
    kept = [member for member in allowed if others[member][1]] or allowed
    if left_out := [member.name for member in others if member not in kept]:
        why = f"with {'another licence, ' if licence else ''}no text or under {STABLE_WORDS:,} words"
        log.info("%s: left out %d %s: %s", group, len(left_out), why, some_of(left_out))
    return kept


def auxiliaries_for(
    library: Library, names: Sequence[Name], target: Source, *, licence: str | None = None
) -> list[Source]:
    """Each treebank once, under a name that neither the target nor another of them has.

    One that is named is kept, or refused for its licence. A group or a set lends only its members that can serve.
    """
    found: dict[object, Source] = {}
    for name in names:
        members, named = _expand(library, name, whole_languages=False, for_profiles=False)
        if named and name_key(str(name)) not in NAMED_SETS:
            require_licence(members, licence)
        else:
            members = _lending(name, members, target, licence)
        for source in members:
            found.setdefault(source.identity, source)
    if names and not found:
        raise InputError(f"{', '.join(map(str, names))} holds no treebank that can be added to {target.name}")
    protect(*(path for source in found.values() for path in source.local_paths))
    return with_distinct_names(list(found.values()), beside=[target])
