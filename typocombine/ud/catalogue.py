"""What is known about UD's treebanks and releases, and the names that they go by."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

RELEASE = "2.16"
"""The release whose sizes, licences and checksums are known."""
SPLITS = ("train", "dev", "test")
UNKNOWN = "unknown"
_DATA = Path(__file__).parent / "data"
_NONSTANDARD = ("historical", "dialect", "learner")
_GENERAL_GENRES = {"news", "nonfiction", "fiction", "wiki", "blog", "web"}


@dataclass(frozen=True)
class Metadata:
    name: str
    language: str = ""
    lcode: str = ""
    iso3: str = ""
    family: str = ""
    genus: str = ""
    licence: str = UNKNOWN
    genres: tuple[str, ...] = ()
    has_text: bool = True
    words: dict[str, int] = field(default_factory=dict, hash=False)
    """The size of each split in RELEASE; empty for a treebank that it does not hold."""
    tag: str = ""
    official_names: tuple[str, ...] = ()
    """What each release has called it, the oldest name first. Empty for a treebank that is not UD's."""
    variety: str = ""
    """What sets it apart from the modern, standard and general language, where its genres do not tell."""
    member: str = ""
    """Its own ISO 639-3 code, where UD files several members of a macrolanguage under one language."""

    @property
    def treebank_names(self) -> list[str]:
        names = []
        for name in dict.fromkeys((self.name, *self.official_names)):
            short = name.removeprefix("UD_")
            code = [f"{self.lcode}_{short.partition('-')[2].lower()}"] if self.lcode and short != name else []
            names += [name, short, *code]
        return names

    @property
    def language_names(self) -> list[str]:
        return [name for name in (self.language, self.lcode, self.iso3, self.member) if name]

    @property
    def catalogue_name(self) -> str:
        """Its name in RELEASE, which the atlas uses."""
        return next((name for name in self.official_names if name in catalogue()), self.name)

    @property
    def is_standard(self) -> bool:
        return self.variety not in _NONSTANDARD

    @property
    def is_general(self) -> bool:
        return not self.variety and (not self.genres or not _GENERAL_GENRES.isdisjoint(self.genres))

    def is_licensed(self, wanted: str | None) -> bool:
        """`wanted` is `commercial`, or the start of a licence's name."""
        if name_key(wanted or "") == "commercial":
            return self.licence != UNKNOWN and not re.search(r"\bNC\b|C-UDA", self.licence)
        return name_key(self.licence).startswith(name_key(wanted or ""))

    def same_language(self, other: "Metadata") -> bool:
        return bool(self.language) and self.language == other.language


def name_key(name: str) -> str:
    """Case, and the choice of space, hyphen or underscore, do not matter in a name."""
    return name.strip().casefold().replace("_", " ").replace("-", " ")


def language_in(name: str) -> str:
    """`UD_Old_French-SRCMF` -> `Old French`."""
    return name.removeprefix("UD_").partition("-")[0].replace("_", " ")


def _table(name: str) -> Iterator[dict[str, str]]:
    with (_DATA / name).open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file, delimiter="\t")


def _minor(release: str) -> int:
    return int(release.partition(".")[2])


@cache
def _history() -> dict[str, dict[str, str]]:
    """Every name that a treebank has had, with the `releases` that held it, as spans such as `2.2-2.11 2.13-2.18`."""
    return {row["treebank"]: row for row in _table("releases.tsv")}


@cache
def _minors() -> dict[str, list[int]]:
    """The N of each release 2.N that held a treebank."""
    spans = {name: [span.split("-") for span in row["releases"].split()] for name, row in _history().items()}
    return {name: [n for a, b in spans[name] for n in range(_minor(a), _minor(b) + 1)] for name in spans}


@cache
def _official_names() -> dict[str, tuple[str, ...]]:
    def newest(name: str) -> str:
        return newest(renamed) if (renamed := _history()[name]["renamed_to"]) else name

    by_newest = defaultdict(list)
    for name in sorted(_history(), key=lambda name: _minors()[name][0]):
        by_newest[newest(name)].append(name)
    return {name: tuple(names) for names in by_newest.values() for name in names}


@cache
def _varieties() -> dict[str, dict[str, str]]:
    return {row["treebank"]: row for row in _table("varieties.tsv")}


def _described(name: str, languages: dict[str, str]) -> Metadata:
    variety = _varieties().get(name, {})
    return Metadata(
        name,
        languages.get("language") or language_in(name),
        languages["lcode"],
        languages["iso3"],
        languages["family"],
        languages["genus"],
        official_names=_official_names()[name],
        variety=variety.get("variety", ""),
        member=variety.get("iso3", ""),
    )


@cache
def catalogue() -> dict[str, Metadata]:
    """The treebanks on offer by default: those of RELEASE, and any later one whose checksums are known."""
    return {
        row["treebank"]: replace(
            _described(row["treebank"], row),
            licence=row["licence"],
            tag=row["tag"],
            genres=tuple(row["genres"].split()),
            has_text=row["includes_text"] == "yes",
            words={split: int(row[f"{split}_words"]) for split in SPLITS},
        )
        for row in _table("treebanks.tsv")
    }


@cache
def of_every_release() -> dict[str, Metadata]:
    """A treebank under each of its names. One that was renamed keeps its licence, genres and sizes."""
    found = dict(catalogue())
    for name in (name for name in _history() if name not in found):
        names = _official_names()[name]
        metadata = _described(name, _history()[name if _history()[name]["lcode"] else names[-1]])
        if known := catalogue().get(metadata.catalogue_name):
            inherited = {key: getattr(known, key) for key in ("licence", "genres", "has_text", "words")}
            metadata = replace(metadata, **inherited)
        found[name] = metadata
    return found


def releases_of(name: str) -> str:
    """The releases that hold a treebank under this name, in words."""
    spans = (dict.fromkeys(span.split("-")) for span in _history()[name]["releases"].split())
    return " and ".join(" to ".join(ends) for ends in spans)


def nearest_listed(release: str) -> str:
    """The release itself if its treebanks are known, and otherwise the oldest or the newest whose are."""
    listed = {minor for minors in _minors().values() for minor in minors}
    return f"2.{min(max(_minor(release), min(listed)), max(listed))}"


def in_release(release: str) -> dict[str, Metadata]:
    minor = _minor(nearest_listed(release))
    return {name: of_every_release()[name] for name, minors in _minors().items() if minor in minors}


@cache
def released_files() -> dict[str, dict[str, str]]:
    """Each treebank's file names, with their git blob SHA-1."""
    files: dict[str, dict[str, str]] = {}
    for row in _table("files.tsv"):
        files.setdefault(row["treebank"], {})[row["file"]] = row["git_blob_sha1"]
    return files


@cache
def _by_name() -> dict[str, Metadata]:
    every = of_every_release()
    # Later entries win: the catalogue's over other releases', and a treebank's own name over its other ones.
    found = {name_key(name): metadata for metadata in reversed(every.values()) for name in metadata.treebank_names}
    return found | {name_key(name): metadata for name, metadata in every.items()}


def find_treebank(name: str) -> Metadata | None:
    return _by_name().get(name_key(name))


def metadata_for(name: str, file_prefix: str = "") -> Metadata:
    """The catalogue's metadata or, for a treebank that it does not know, that of the language in its name."""
    if known := find_treebank(name) or find_treebank(file_prefix):
        return replace(known, name=name)
    language = name_key(language_in(name)) if name.startswith("UD_") else ""
    lcode = file_prefix.partition("_")[0]
    for kin in of_every_release().values():
        if name_key(kin.language) == language or (not language and kin.lcode == lcode):
            return Metadata(name, kin.language, kin.lcode, kin.iso3, kin.family, kin.genus)
    return Metadata(name, language.title(), lcode if language else "")
