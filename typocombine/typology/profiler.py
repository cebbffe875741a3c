"""Where a treebank's profile comes from: the atlas, the workspace's cache, or its text."""

import contextlib
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl

from typocombine import progress
from typocombine.errors import InputError
from typocombine.typology.atlas import as_target, current_atlas
from typocombine.typology.counting import count, count_blocks
from typocombine.typology.profiles import FORMAT_VERSION, Profiles, load_profiles, stack
from typocombine.ud.catalogue import RELEASE
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import training_part

log = logging.getLogger(__name__)
STABLE_WORDS = 2_000
_MAX_THREADS = 8  # each holds a block of text, and more would only wait for Python's lock


def in_atlas(source: Source) -> bool:
    return not source.local and source.name in current_atlas().origins


def _from_text(library: Library, source: Source) -> Profiles:
    source = library.fetch(source, source.main_split)
    fingerprint = library.fingerprint(source)
    path = library.workspace / "features" / f"{fingerprint}.v{FORMAT_VERSION}.npz"
    # A cached profile would hide how many sentences were skipped.
    cacheable = fingerprint is not None and not library.skip_invalid
    if cacheable and path.exists():
        try:
            return replace(load_profiles(path), names=(source.name,))
        except InputError as error:
            log.warning("%s; counting %s again", error, source.name)
    profile = count_blocks(library.blocks(source), source.name)
    if cacheable:
        with contextlib.suppress(OSError):  # a read-only or full workspace costs only the cache
            profile.save(path)
    return profile


def profile_all(
    library: Library, sources: Sequence[Source], *, use_atlas: bool = True, pairs_only: bool = False
) -> Profiles:
    """One row for each source, in order, from its main split.

    `pairs_only` is far quicker from the atlas, where a caller counts only order patterns, with default options.
    """
    listed = [row for row, source in enumerate(sources) if use_atlas and in_atlas(source)]
    counted = sorted(set(range(len(sources))) - set(listed))
    parts = [_from_atlas([sources[row].name for row in listed], pairs_only)] if listed else []
    pool = ThreadPoolExecutor(min(pl.thread_pool_size(), _MAX_THREADS))
    try:
        results = pool.map(lambda row: _from_text(library, sources[row]), counted)
        parts += progress.track(results, "Profiling treebanks", len(counted)) if counted else []
    finally:
        pool.shutdown(cancel_futures=True)
    profiles = stack(parts)
    return profiles.take(np.argsort(listed + counted).tolist()) if listed and counted else profiles


def _from_atlas(names: list[str], pairs_only: bool) -> Profiles:
    profiles = current_atlas().pairs if pairs_only else current_atlas().profiles
    return profiles.take([profiles.names.index(name) for name in names])


def profile_target(library: Library, source: Source, *, pairs_only: bool = False) -> Profiles:
    """A target is profiled from what it trains on, never from what it is tested on."""
    if in_atlas(source) and library.release == RELEASE:
        name = as_target(source.name)
        profile = _from_atlas([name if name in current_atlas().pairs.names else source.name], pairs_only)
        return replace(profile, names=(source.name,))
    source = library.fetch(source, source.main_split)
    if source.main_split == "train":
        return _from_text(library, source)
    return count(training_part(library.read(source), source.main_split), source.name)
