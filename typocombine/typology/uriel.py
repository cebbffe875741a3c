"""URIEL's language vectors, read from lang2vec's data files. The package itself cannot be imported."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np
from scipy import sparse

from typocombine.arrays import Array
from typocombine.errors import InputError
from typocombine.typology.vectors import Vectors
from typocombine.ud.catalogue import Metadata
from typocombine.ud.languages import STANDARD_MEMBERS, english_name, iso_language

_MACROLANGUAGES = {member: macro for macro, member in STANDARD_MEMBERS.items()}


@cache
def table_of(file: str, prefix: str, source: str | None = None) -> tuple[dict[str, int], list[str], Array]:
    """Each language's row, the features that begin with `prefix`, and their values."""
    with np.load(str(distribution("lang2vec").locate_file(f"lang2vec/data/{file}.npz"))) as stored:
        layer = stored["sources"].tolist().index(source) if source else 0
        kept, values = np.char.startswith(stored["feats"], prefix), stored["data"][:, :, layer]
        rows = {code: row for row, code in enumerate(stored["langs"].tolist())}
        return rows, stored["feats"][kept].tolist(), values if kept.all() else values[:, kept]


def observed_share(code: str) -> float:
    rows, _, averages = table_of("feature_averages", "S_")
    return float((averages[rows[code]] >= 0).mean())


def related_codes(metadata: Metadata) -> list[str]:
    """The language's code, then that of its standard member or of its macrolanguage."""
    related = (metadata.iso3, STANDARD_MEMBERS.get(metadata.iso3), _MACROLANGUAGES.get(metadata.iso3))
    return [code for code in related if code]


def uriel_code(metadata: Metadata) -> str | None:
    """The language's code or, of a macrolanguage and its standard member, the better observed."""
    rows, _, _ = table_of("feature_averages", "S_")
    return max((code for code in related_codes(metadata) if code in rows), key=observed_share, default=None)


def _vectors(subjects: Sequence[Metadata], file: str, prefix: str, *, guessed: bool) -> Vectors:
    rows, features, values = table_of(file, prefix)
    codes = []
    for metadata in subjects:
        if not (code := uriel_code(metadata)):
            cause = "has no vector for its language" if metadata.iso3 else "needs a language, and none is known for it"
            raise InputError(f"{metadata.name}: lang2vec {cause}; use a method that counts, such as marsagram-linear")
        codes.append(code)
    return Vectors(
        tuple(metadata.name for metadata in subjects),
        sparse.csr_array(values[[rows[code] for code in codes]].astype(np.float64)),
        features.__getitem__,
        observed=np.array([observed_share(code) if guessed else 1.0 for code in codes]),
    )


def syntax(subjects: Sequence[Metadata]) -> Vectors:
    return _vectors(subjects, "feature_predictions", "S_", guessed=True)


def family(subjects: Sequence[Metadata]) -> Vectors:
    return _vectors(subjects, "family_features", "F_", guessed=False)


def language_without_treebank(name: str) -> Metadata | None:
    """Any ISO 639 language that URIEL covers, by its English name or its code."""
    if not (language := iso_language(name)):
        return None
    metadata = Metadata(english_name(language), english_name(language), language.pt1, language.pt3)
    return metadata if uriel_code(metadata) else None
