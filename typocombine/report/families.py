"""The colour and the marker of each family and genus, which are the same in every figure."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, cycle, islice

from typocombine.report.chart import COLOURS, GREY
from typocombine.typology.lineage import LEVELS, NOT_FAMILIES, group_of
from typocombine.ud.catalogue import catalogue

_COLOURS = (*COLOURS, "#B2182B", "#0F9DB8", "#7A8B00", "#8C510A", "#D6249F")
_MARKERS = "os^DvP<X>"  # a group has a shape too, so that colour is never alone
_OWN_MARKER, _OTHER_MARKER = "*", "p"
# These most often meet in a small figure, so each has a colour that the others of its level lack.
_LEADING = {
    "family": "Indo-European Uralic Afro-Asiatic Turkic Austronesian Sino-Tibetan Japanese Korean Tai-Kadai Tupian "
    "Niger-Congo Dravidian",
    "genus": "Germanic Romance Slavic Finnic Celtic Baltic Greek Semitic Indic Ugric Iranian Italic",
}


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    weight: str = "normal"


@cache
def _known() -> dict[str, Look]:
    """For UD's families and genera, no two alike. The first of each level shares its colour with no other of it."""
    looks = {group: Look(GREY, marker) for group, marker in zip(("", *NOT_FAMILIES.values()), "hosD^", strict=True)}
    for level in LEVELS:
        named = {getattr(metadata, level): group_of(metadata, level) for metadata in catalogue().values()}
        ordered = [named[name] for name in (*_LEADING[level].split(), *sorted(named)) if name]
        colours = chain(_COLOURS[:1], cycle(_COLOURS[1:]))
        for number, group in enumerate([group for group in dict.fromkeys(ordered) if group not in looks]):
            colour, markers = next(colours), islice(cycle(_MARKERS), number, number + len(_MARKERS))
            free = [look for marker in markers if (look := Look(colour, marker)) not in looks.values()]
            looks[group] = free[0] if free else Look(colour, _OTHER_MARKER)
    return looks


def look_of(group: str, is_own: bool = False) -> Look:
    """The user's own file, which they will be looking for, is a star with its name in bold."""
    look = _known().get(group) or Look(_COLOURS[1 + zlib.crc32(group.encode()) % (len(_COLOURS) - 1)], _OTHER_MARKER)
    return Look(look.colour, _OWN_MARKER, "bold") if is_own else look


@dataclass(frozen=True)
class Leaves:
    """The labelled things of a figure: treebanks or languages."""

    labels: Sequence[str]
    groups: Sequence[str]
    own: Sequence[bool]

    @property
    def looks(self) -> list[Look]:
        return list(map(look_of, self.groups, self.own))

    @property
    def legend(self) -> dict[str, Look]:
        sizes = Counter(filter(None, self.groups))
        ordered = sorted(sizes, key=lambda group: (group in NOT_FAMILIES.values(), -sizes[group], group))
        return {group: look_of(group) for group in ordered} | ({"own file": look_of("", True)} if any(self.own) else {})
