"""The colour and the marker of each family and genus, which are the same in every figure."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from typocombine.report.chart import COLOURS, GREY
from typocombine.typology.lineage import LEVELS, NOT_FAMILIES, group_of
from typocombine.ud.catalogue import catalogue

_COLOURS = (*COLOURS, "#B2182B", "#0F9DB8", "#7A8B00", "#8C510A", "#D6249F")
_MARKERS = "os^DvP<X>"  # a group has a shape too, so that colour is never alone
_OWN_MARKER = "*"
# These most often meet in a small figure, so each has a colour that the others lack.
_LEADING = (
    "Indo-European", "Uralic", "Afro-Asiatic", "Turkic", "Austronesian", "Sino-Tibetan",
    "Japanese", "Korean", "Tai-Kadai", "Tupian", "Niger-Congo", "Dravidian",
)  # fmt: skip


@dataclass(frozen=True)
class Look:
    colour: str
    marker: str
    weight: str = "normal"


@cache
def _known() -> dict[str, Look]:
    """UD's families, then its genera with the largest first. Indo-European shares its colour with no family."""
    sizes = [Counter(group_of(metadata, level) for metadata in catalogue().values()) for level in LEVELS]
    ranked = [group for size in sizes for group in sorted(size, key=lambda group: (-size[group], group))]
    first, *groups = dict.fromkeys(group for group in (*_LEADING, *ranked) if group not in NOT_FAMILIES.values())
    looks = {first: Look(_COLOURS[0], _MARKERS[0]), "": Look(GREY, "h")}
    for number, group in enumerate(groups):
        turn, colour = divmod(number, len(_COLOURS) - 1)
        looks[group] = Look(_COLOURS[1 + colour], _MARKERS[(1 + colour + turn) % len(_MARKERS)])
    return looks | {group: Look(GREY, marker) for group, marker in zip(NOT_FAMILIES.values(), "osD^", strict=True)}


def look_of(group: str, is_own: bool = False) -> Look:
    """The user's own file, which they will be looking for, is a star with its name in bold."""
    look = _known().get(group) or Look(_COLOURS[1 + zlib.crc32(group.encode()) % (len(_COLOURS) - 1)], "p")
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
