"""Families and genera. UD files four kinds of language among its families that share no ancestor."""

from dataclasses import replace

from typocombine.typology.uriel import language_without_treebank
from typocombine.ud.catalogue import Metadata, catalogue, name_key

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


def described(metadata: Metadata, name: str, language: str, family: str) -> Metadata:
    """With whichever of these the user has given. A language that UD knows brings its codes, family and genus."""
    known = catalogue().values()
    if language:
        kin = next((m for m in known if name_key(language) in map(name_key, m.language_names)), None)
        kin = kin or language_without_treebank(language) or Metadata("", language)
        fields = ("language", "lcode", "iso3", "family", "genus")
        metadata = replace(metadata, **{field: getattr(kin, field) for field in fields})
    if family and name_key(family) != name_key(metadata.family):
        spelled = next((m.family for m in known if name_key(m.family) == name_key(family)), family)
        metadata = replace(metadata, family=spelled, genus="")
    return replace(metadata, name=name or metadata.name)
