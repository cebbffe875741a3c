"""Languages by their ISO 639 names and codes, and the treebanks that are in them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from typocombine.ud.catalogue import Metadata, language_in, name_key

if TYPE_CHECKING:
    from iso639 import Lang

STANDARD_MEMBERS = {
    "ara": "arb", "aze": "azj", "bua": "bxr", "est": "ekk", "fas": "pes", "grn": "gug", "kom": "kpv",
    "lav": "lvs", "mlg": "plt", "mon": "khk", "msa": "zsm", "nep": "npi", "nor": "nob", "ori": "ory",
    "orm": "gaz", "pus": "pbu", "sqi": "als", "swa": "swh", "uzb": "uzn", "yid": "ydd", "zho": "cmn",
}  # fmt: skip
"""For a macrolanguage, the member that UD's treebanks or the written standard represent."""


def iso_language(name: str) -> "Lang | None":
    """By its English name, or by its code in any part of the standard, withdrawn ones included."""
    from iso639 import Lang
    from iso639.exceptions import DeprecatedLanguageValue, InvalidLanguageValue

    for spelling in (name.strip().lower(), name.strip(), name_key(name).title()):
        with suppress(InvalidLanguageValue):
            try:
                language = Lang(spelling)
            except DeprecatedLanguageValue as withdrawn:
                language = Lang(withdrawn.change_to)
            if language.pt3:  # groups of languages have none
                return language
    return None


def english_name(language: "Lang") -> str:
    return str(language.name).partition(" (")[0]


@cache
def _current(code: str) -> str:
    """UD keeps codes that ISO has since merged into others."""
    return language.pt3 if code and (language := iso_language(code)) else code


def _codes(language: "Lang") -> Iterator[set[str]]:
    """The codes under which UD may file a language, the most exact first."""
    yield {language.pt3}
    yield {language.pt1}
    if macrolanguage := language.macro():
        yield {macrolanguage.pt3}
    elif language.pt3 in STANDARD_MEMBERS:  # Malay is not Indonesian, though ISO counts that among its members
        yield {STANDARD_MEMBERS[language.pt3]}
    else:
        yield {member.pt3 for member in language.individuals()}


def named_in_ud(name: str, treebanks: Sequence[Metadata]) -> list[int]:
    """The positions of a language's treebanks, by a name or a code that some release of UD has used for it."""
    key = name_key(name)
    if found := [row for row, one in enumerate(treebanks) if key in map(name_key, one.language_names)]:
        return found
    renamed = {one.language for one in treebanks if key in (name_key(language_in(n)) for n in one.official_names)}
    return [row for row, one in enumerate(treebanks) if one.language in renamed]


def named_in_iso(language: "Lang", treebanks: Sequence[Metadata], known: Sequence[Metadata]) -> list[int]:
    """The positions of a language's treebanks. Its macrolanguage's serve only if none of `known` is its own."""

    def among(some: Sequence[Metadata], codes: set[str]) -> list[int]:
        filed = ({_current(one.iso3), one.lcode, one.member} - {""} for one in some)
        return [row for row, own in enumerate(filed) if own & codes]

    for codes in _codes(language):
        if (found := among(treebanks, codes)) or among(known, codes):
            return found
    return []
