"""Which treebanks are candidates for a target. A note names those that are left out."""

import logging
from collections.abc import Iterable, Sequence
from itertools import compress

import numpy as np

from typocombine.combine.candidates import CandidatePool, lacks_profile, stand_ins
from typocombine.errors import InputError, some_of
from typocombine.typology.methods import Method
from typocombine.typology.names import Name, expand, with_distinct_names
from typocombine.ud.catalogue import Metadata
from typocombine.ud.library import Library
from typocombine.ud.schemes import require_one_scheme
from typocombine.ud.sources import Source

log = logging.getLogger(__name__)


def _note_left_out(sources: Iterable[Source], why: str) -> None:
    if names := [source.name for source in sources]:
        log.info("left out %s: %s", why, some_of(names))


def _is_target(candidate: Source, target: Source | Metadata) -> bool:
    if isinstance(target, Metadata):
        return False
    is_its_download = not candidate.local and candidate.metadata.catalogue_name == target.metadata.catalogue_name
    return candidate.identity == target.identity or is_its_download


def offered_for(
    library: Library, target: Source | Metadata, among: Sequence[Name | Source], method: Method
) -> tuple[dict[Source, bool], dict[Source, list[Source]]]:
    """Each candidate with whether it was named, and the stand-ins of those whose profiles must be estimated."""
    sources, named = expand(library, among, for_profiles=False)
    sources = with_distinct_names(sources, beside=[target] if isinstance(target, Source) else [])
    others = {s: by_name for s, by_name in zip(sources, named.tolist(), strict=True) if not _is_target(s, target)}
    _note_left_out((s for s, by_name in others.items() if by_name and not s.metadata.has_text), "with no text")
    offered = {s: n for s, n in others.items() if s.metadata.has_text and (n or method.covers(s.metadata))}
    # A group's members are estimated even once downloaded, so that a second run ranks as the first did.
    asked = offered | ({target: True} if isinstance(target, Source) else {})
    uncounted = (s for s, by_name in asked.items() if lacks_profile(s) and not (by_name and library.at_hand(s)))
    estimates = {source: stand_ins(library, source) for source in uncounted}
    unknown = [source for source, kin in estimates.items() if not kin and not asked[source]]
    _note_left_out(unknown, "with no treebank of their language in the atlas (--among NAME downloads one)")
    return {s: n for s, n in offered.items() if s not in unknown}, {s: kin for s, kin in estimates.items() if kin}


def comparable(pool: CandidatePool, offered: dict[Source, bool], method: Method, given: list[Source]) -> CandidatePool:
    """The pool without the target's copies, and without those of a group that have no trees or another scheme."""
    is_named = np.array([offered[source] for source in pool.candidates])
    unfit = {"with no trees": pool.candidate_profiles.lack_trees & ~is_named}
    if isinstance(pool.target, Source) and method.needs != "language":
        chosen = {source.identity for source in given}
        unfit[f"as copies of {pool.target.name}"] = pool.copies() & [s.identity not in chosen for s in pool.candidates]
        if method.needs == "trees":
            own, schemes = pool.target_profile.schemes[0], pool.candidate_profiles.schemes
            clashes = np.array([{own, scheme} == {"UD", "SUD"} for scheme in schemes])
            for row in np.flatnonzero(clashes & (is_named | clashes.all())).tolist():
                require_one_scheme({pool.target.name: own, pool.candidates[row].name: schemes[row]})
            unfit[f"as not in {own}"] = clashes
    for why, rows in unfit.items():
        _note_left_out(compress(pool.candidates, rows), why)
    if not (kept := ~np.any(list(unfit.values()), axis=0)).any():
        raise InputError(f"no candidate for {pool.target.name} is left: each is a copy of it, or has no trees")
    return pool.keeping(kept)
