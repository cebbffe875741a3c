"""Families and genera. UD files four kinds of language among its families that share no ancestor."""

from dataclasses import replace

from typocombine.ud.catalogue import Metadata, catalogue, name_key
from typocombine.ud.languages import english_name, iso_language, named_in_iso, named_in_ud

LEVELS = ("family", "genus")
NOT_FAMILIES = {
    "Creole": "creole (no family)",
    "Sign Language": "sign language (no family)",
    "Constructed": "constructed (no family)",
    "Code switching": "code-switched (no family)",
}


def family_of(metadata: Metadata) -> str:
    """Empty where it is unknown, or is no family."""
    return "" if metadata.family in NOT_FAMILIES else metadata.family


def group_of(metadata: Metadata, level: str) -> str:
    """What a legend calls a language's family or genus. The family stands in where UD names no genus."""
    if level == "genus" and metadata.genus:
        return f"{metadata.genus} ({metadata.family})"
    return NOT_FAMILIES.get(metadata.family, metadata.family)


def _language(name: str) -> Metadata:
    """What UD knows of a language, or else ISO 639, or else nothing but its name."""
    known = list(catalogue().values())
    if rows := named_in_ud(name, known):
        return known[rows[0]]
    if not (language := iso_language(name)):
        return Metadata("", name)
    rows = named_in_iso(language, known, known)
    return known[rows[0]] if rows else Metadata("", english_name(language), language.pt1, language.pt3)


def described(metadata: Metadata, name: str, language: str, family: str) -> Metadata:
    """With whichever of these the user has given. A language that UD knows brings its codes, family and genus."""
    if language:
        kin = _language(language)
        fields = ("language", "lcode", "iso3", "family", "genus")
        metadata = replace(metadata, **{field: getattr(kin, field) for field in fields})
    if family and name_key(family) != name_key(metadata.family):
        spelled = next((m.family for m in catalogue().values() if name_key(m.family) == name_key(family)), family)
        metadata = replace(metadata, family=spelled, genus="")
    return replace(metadata, name=name or metadata.name)
