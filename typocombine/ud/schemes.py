"""Annotation schemes: UD v2, its first version, whose labels were renamed, and SUD, whose trees differ."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal

import numpy as np
import polars as pl

from typocombine.errors import InputError
from typocombine.ud.inventory import RELATIONS
from typocombine.ud.treebank import Treebank, universal

log = logging.getLogger(__name__)
Scheme = Literal["UD", "SUD", "own"]

# From UD's "Changes from v1" guidelines. `neg` is `det` on a determiner, and `remnant` has no counterpart.
V1_REASON = "since UD v2 renamed these labels of v1"
V1_TAGS = {"CONJ": "CCONJ"}
V1_RELATIONS = {
    "auxpass": "aux:pass",
    "csubjpass": "csubj:pass",
    "dobj": "obj",
    "foreign": "flat:foreign",
    "mwe": "fixed",
    "name": "flat:name",
    "neg": "advmod",
    "nsubjpass": "nsubj:pass",
}
_COMMON_SHARE = 0.02
_EXPECTED = 3  # occurrences, below which their absence may be chance
_ONLY_SUD = {"comp", "mod", "subj", "udep", "unk"}
_ONLY_UD = {
    "acl", "advcl", "advmod", "amod", "aux", "case", "ccomp", "cop", "csubj", "iobj", "mark", "nmod", "nsubj", "obj",
    "obl", "xcomp", *V1_RELATIONS,
}  # fmt: skip


def base_of(label: str) -> str:
    """A relation without its subtype, or SUD's deep feature: `comp:obj@T` -> `comp`."""
    return label.partition("@")[0].partition(":")[0]


def scheme_of_labels(counts: Iterable[tuple[str, int]]) -> Scheme | None:
    """The scheme that most of the telling labels belong to, so that a typo decides nothing. None if none tells."""
    votes: dict[Scheme, int] = {"UD": 0, "SUD": 0, "own": 0}
    for label, count in counts:
        if (base := base_of(label)) in _ONLY_SUD:
            votes["SUD"] += count
        elif base in _ONLY_UD:
            votes["UD"] += count
        elif base not in RELATIONS and base != "_":
            votes["own"] += count
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def label_counts(treebank: Treebank) -> Iterator[tuple[str, int]]:
    positions, labels = treebank.relations
    return zip(labels, np.bincount(positions).tolist(), strict=True)


def scheme_of(treebank: Treebank) -> Scheme | None:
    return scheme_of_labels(label_counts(treebank))


def without_subtypes(treebank: Treebank) -> Treebank:
    """SUD keeps its own, since `comp:obj` and `comp:aux` are different relations."""
    return treebank if scheme_of(treebank) == "SUD" else treebank.with_columns(deprel=universal(pl.col("deprel")))


def note_absent_labels(target: Treebank, auxiliary: Treebank, name: str) -> None:
    """A common tag or relation of the target that the auxiliary never uses points to other conventions."""
    absent = []
    for ours, theirs in zip(_inventories(target), _inventories(auxiliary), strict=True):
        shares = {label: count / target.size for label, count in ours.items() if label not in (*theirs, "_")}
        absent += sorted(
            label for label, share in shares.items() if share >= max(_COMMON_SHARE, _EXPECTED / auxiliary.size)
        )
    if absent:
        log.info("%s has no %s, which the target uses often", name, " or ".join(absent))


def _inventories(treebank: Treebank) -> tuple[Counter[str], Counter[str]]:
    relations: Counter[str] = Counter()
    for label, count in label_counts(treebank):
        relations[base_of(label)] += count
    return Counter(dict(treebank.words["upos"].value_counts().iter_rows())), relations


def require_one_scheme(named: Mapping[str, Treebank | Scheme | None]) -> None:
    """SUD beside UD is refused: its trees hang from function words, so no renaming would make the two agree."""
    first: dict[Scheme | None, str] = {}
    for name, one in named.items():
        first.setdefault(scheme_of(one) if isinstance(one, Treebank) else one, name)
    if "SUD" in first and "UD" in first:
        raise InputError(
            f"{first['SUD']} is annotated in SUD and {first['UD']} in UD, and the two schemes cannot be mixed; "
            "use the SUD or the UD version of every treebank"
        )
    if "own" in first and (other := "UD" if "UD" in first else "SUD") in first:
        log.warning("most relations of %s are not those of %s, which %s follows", first["own"], other, first[other])


def as_v2(treebank: Treebank) -> tuple[Treebank, dict[str, str]]:
    """UD v1's renamed labels as v2's, and the renamings that were made."""
    renamed = {
        label: V1_RELATIONS[base] if base == label else label.replace(base, base_of(V1_RELATIONS[base]), 1)
        for label in treebank.relations[1]
        if (base := base_of(label)) in V1_RELATIONS
    }
    tags = {old: new for old, new in V1_TAGS.items() if (treebank.tags < 0).any() and old in treebank.words["upos"]}
    if not (renamed or tags) or scheme_of(treebank) in ("SUD", "own"):
        return treebank, {}
    is_negative_determiner = (pl.col("deprel") == "neg") & (pl.col("upos") == "DET")
    deprel = pl.when(is_negative_determiner).then(pl.lit("det")).otherwise(pl.col("deprel").replace(renamed))
    return treebank.with_columns(deprel=deprel, upos=pl.col("upos").replace(tags)), renamed | tags
