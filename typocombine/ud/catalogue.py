"""What is known about UD's treebanks and languages, and the names that they go by."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

RELEASE = "2.16"
SPLITS = ("train", "dev", "test")
UNKNOWN = "unknown"
_DATA = Path(__file__).parent / "data"
_FORMER_NAMES = {"UD_Czech-PDTC": ("UD_Czech-PDT", "Czech-PDT", "cs_pdt")}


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
    """The size of each split in the release; empty for a treebank that the catalogue does not know."""
    tag: str = ""

    @property
    def treebank_names(self) -> list[str]:
        short = self.name.removeprefix("UD_")
        code = [f"{self.lcode}_{short.partition('-')[2].lower()}"] if self.lcode and short != self.name else []
        return [self.name, short, *code, *_FORMER_NAMES.get(self.name, ())]

    @property
    def language_names(self) -> list[str]:
        return [name for name in (self.language, self.lcode, self.iso3) if name]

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


def _table(name: str) -> Iterator[dict[str, str]]:
    with (_DATA / name).open(encoding="utf-8", newline="") as file:
        yield from csv.DictReader(file, delimiter="\t")


@cache
def catalogue() -> dict[str, Metadata]:
    return {
        row["treebank"]: Metadata(
            row["treebank"],
            **{key: row[key] for key in ("language", "lcode", "iso3", "family", "genus", "licence", "tag")},
            genres=tuple(row["genres"].split()),
            has_text=row["includes_text"] == "yes",
            words={split: int(row[f"{split}_words"]) for split in SPLITS},
        )
        for row in _table("treebanks.tsv")
    }


@cache
def released_files() -> dict[str, dict[str, str]]:
    """Each treebank's file names, with their git blob SHA-1."""
    files: dict[str, dict[str, str]] = {}
    for row in _table("files.tsv"):
        files.setdefault(row["treebank"], {})[row["file"]] = row["git_blob_sha1"]
    return files


@cache
def _by_name() -> dict[str, Metadata]:
    return {name_key(name): metadata for metadata in catalogue().values() for name in metadata.treebank_names}


def find_treebank(name: str) -> Metadata | None:
    return _by_name().get(name_key(name))


def metadata_for(name: str, file_prefix: str = "") -> Metadata:
    """The catalogue's metadata or, for a treebank that it does not know, that of the language in its name."""
    if known := find_treebank(name) or find_treebank(file_prefix):
        return replace(known, name=name)
    language = name_key(name.removeprefix("UD_").partition("-")[0]) if name.startswith("UD_") else ""
    lcode = file_prefix.partition("_")[0]
    for kin in catalogue().values():
        if name_key(kin.language) == language or (not language and kin.lcode == lcode):
            return Metadata(name, kin.language, kin.lcode, kin.iso3, kin.family, kin.genus)
    return Metadata(name, language.title(), lcode if language else "")
