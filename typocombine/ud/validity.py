"""What can be read, but keeps a file from passing UD's validator at level 2."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import polars as pl

from typocombine.arrays import Array, ranges
from typocombine.ud.inventory import RELATIONS
from typocombine.ud.schemes import Scheme, base_of
from typocombine.ud.treebank import ANNOTATION, FOREIGN_RELATION, MISPLACED_ROOT, Problem, Treebank

_FEATURE = re.compile(r"([A-Z][A-Za-z0-9]*(?:\[[a-z0-9]+\])?)=([A-Z0-9][A-Za-z0-9]*(?:,[A-Z0-9][A-Za-z0-9]*)*)")
_DEFAULT_SPACING = "SpaceAfter=Yes"
_ONCE_IN_MISC = ("SpaceAfter", "Lang", "Translit", "LTranslit", "Gloss", "LId", "LDeriv", "Ref")
# Python's idea of white space, which the validator uses, includes four separators that Unicode's does not.
_SPACE = r"[\s\x1c-\x1f]"
_STRAY_SPACE = rf"^{_SPACE}|{_SPACE}$|{_SPACE}{_SPACE}|\r"


@dataclass(frozen=True)
class Violation:
    words: Array
    """Whether each word breaks the rule."""
    cause: Callable[[int], str]
    """Says how, given the word's row."""


@lru_cache(maxsize=2**14)
def _sorted_features(bundle: str) -> str:
    """In UD's order. A bundle that is malformed stays as it is."""
    if bundle == "_" or _features_fault(bundle):
        return bundle
    pairs = (feature.split("=") for feature in bundle.split("|"))
    features = (f"{name}={','.join(sorted(set(values.split(',')), key=str.lower))}" for name, values in pairs)
    return "|".join(sorted(features, key=str.lower))


def mended(treebank: Treebank) -> Treebank:
    """With what UD's validator wants and changes no meaning: NFC, features in order, no `SpaceAfter=Yes`."""
    bundles = {bundle: _sorted_features(bundle) for bundle in treebank.words["feats"].unique()}
    kept = pl.col("misc").str.split("|").list.filter(pl.element() != _DEFAULT_SPACING).list.join("|").replace("", "_")
    text = pl.col("form", "lemma", "xpos", "misc").str.normalize("NFC")
    words, extras = (frame.with_columns(text).with_columns(kept) for frame in (treebank.words, treebank.extras))
    return replace(treebank, words=words.with_columns(pl.col("feats").replace(bundles)), extras=extras)


@lru_cache(maxsize=2**14)
def _features_fault(bundle: str) -> str | None:
    features = [] if bundle == "_" else bundle.split("|")
    if malformed := [feature for feature in features if not _FEATURE.fullmatch(feature)]:
        return f"FEATS has {malformed[0][:40]!r}, and a feature must be written like Case=Nom"
    if len({feature.partition("=")[0] for feature in features}) < len(features):
        return f"FEATS {bundle[:60]!r} has one feature twice; write its values like Case=Acc,Nom"
    return None


def _subtype_fault(label: str) -> str | None:
    if base_of(label) in RELATIONS and not re.fullmatch(r"[a-z]+(:[a-z]+)?", label):
        return f"the relation {label[:40]!r} may have only one subtype, of the letters a to z"
    return None


def _misc_faults(misc: pl.Series) -> Iterator[Violation]:
    spacing = misc.str.replace_all(r"(^|\|)SpaceAfter=(No|Yes)(\||$)", "|")
    is_odd = spacing.str.contains(r"(^|\|)SpaceAfter=|NoSpaceAfter=Yes").to_numpy()
    yield Violation(is_odd, lambda row: f"MISC {misc[row][:40]!r} must say SpaceAfter=No, or nothing of spaces")
    yield _matching(misc, _STRAY_SPACE, "has a stray space or line end")
    twice = "|".join(rf"(^|\|){key}(=[^|]*)?\|(.*\|)?{key}(=|\||$)" for key in _ONCE_IN_MISC)
    yield _matching(misc, twice, "has one attribute twice")


def _by_value(column: pl.Series, fault: Callable[[str], str | None]) -> Violation:
    """Judges each distinct value once."""
    causes = {value: cause for value in column.unique() if (cause := fault(value))}
    return Violation(column.is_in(list(causes)).to_numpy(), lambda row: causes[column[row]])


def _matching(column: pl.Series, pattern: str, cause: str) -> Violation:
    def described(row: int) -> str:
        return f"{column.name.upper()} {column[row][:40]!r} {cause}"

    return Violation(column.str.contains(pattern).to_numpy(), described)


def _violations(treebank: Treebank, scheme: Scheme | None) -> Iterator[Violation]:
    words = treebank.words
    if scheme != "SUD":
        yield Violation(treebank.has_foreign_relation, lambda row: FOREIGN_RELATION.format(deprel=words["deprel"][row]))
        yield _by_value(words["deprel"], _subtype_fault)
    yield Violation(treebank.has_misplaced_root, lambda _: MISPLACED_ROOT)
    yield _by_value(words["feats"], _features_fault)
    yield from _misc_faults(words["misc"])
    yield _matching(words["xpos"], _SPACE, "holds a space")
    for column in ("form", "lemma"):
        yield _matching(words[column], _STRAY_SPACE, "has a stray space or line end")
    if (spans := treebank.extras.filter(pl.col("id").str.contains("-"))).height:
        yield from _in_multiword_tokens(treebank, spans)


def _in_multiword_tokens(treebank: Treebank, spans: pl.DataFrame) -> Iterator[Violation]:
    """A fault of a range's own line is put down to its first word."""
    firsts = treebank.offsets[spans["sentence"].to_numpy()] + spans["after"].to_numpy()
    is_annotated = pl.any_horizontal(pl.col(ANNOTATION).replace("Typo=Yes", "_") != "_")
    for faulty, cause in (
        (spans["form"].str.contains(_SPACE).to_numpy(), "holds a space"),
        (spans.select(is_annotated).to_series().to_numpy(), "has annotation, which belongs to its words"),
        (np.any([fault.words for fault in _misc_faults(spans["misc"])], axis=0), "has a fault in MISC"),
    ):
        yield _at(treebank, firsts[faulty], f"the multiword token that begins here {cause}")
    inner = ranges(firsts, spans["id"].str.extract(r"-(\d+)").cast(pl.Int64).to_numpy() - spans["after"].to_numpy())
    is_joined = treebank.words["misc"].gather(inner).str.contains("SpaceAfter=No").to_numpy()
    yield _at(treebank, inner[is_joined], "SpaceAfter=No belongs to the multiword token, and not to one of its words")


def _at(treebank: Treebank, rows: Array, cause: str) -> Violation:
    return Violation(np.isin(np.arange(treebank.size), rows), lambda _: cause)


def validate(treebank: Treebank, scheme: Scheme | None) -> tuple[Array, Iterator[Problem]]:
    """Whether each sentence keeps every rule, and how the others do not. SUD may keep its own relations."""
    violations = list(_violations(treebank, scheme))
    problems = (treebank.problem(row, v.cause(row)) for v in violations for row in map(int, np.flatnonzero(v.words)))
    return ~treebank.any_word(np.any([violation.words for violation in violations], axis=0)), problems
