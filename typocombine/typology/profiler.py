"""Where a treebank's profile comes from: the atlas, the workspace's cache, or its text."""

import contextlib
import logging
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from typocombine import progress
from typocombine.arrays import Array
from typocombine.errors import InputError
from typocombine.storage import digest_value, protect
from typocombine.typology.atlas import as_target, current_atlas, release_of
from typocombine.typology.counting import SUBSAMPLES, as_annotated, count, count_blocks
from typocombine.typology.profiles import FORMAT_VERSION, Profiles, load_profiles, stack
from typocombine.typology.word_order import count_orders
from typocombine.ud import notes
from typocombine.ud.catalogue import RELEASE
from typocombine.ud.finished import Needs
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import training_part
from typocombine.ud.treebank import Treebank
from typocombine.workers import shared_out, spare_cores

log = logging.getLogger(__name__)
T = TypeVar("T")
STABLE_WORDS = 2_000
_MOST_CORES = 8  # each holds a block of text
_BYTES_WORTH_PROCESSES = 100_000_000


def _atlas_name(source: Source) -> str:
    """A treebank may have been renamed since the atlas was built."""
    return source.name if source.name in current_atlas().origins else source.metadata.catalogue_name


def in_atlas(source: Source) -> bool:
    return not source.local and _atlas_name(source) in current_atlas().origins


def release_tag(library: Library, source: Source) -> str:
    """Of the counts that typology has for a treebank."""
    if in_atlas(source):
        return current_atlas().origins[_atlas_name(source)]["release"]
    return release_of(source) if source.local else f"r{library.release}"


def main_split_of(source: Source) -> Source:
    return replace(source, files={source.main_split: source.files[source.main_split]})


def every_block(library: Library, source: Source, needs: Needs = "trees") -> Iterator[Treebank]:
    """All of a source's splits, a few megabytes at a time."""
    source = library.fetch(source, *source.files)
    blocks = (block for split in source.files for block in library.blocks(source, split, needs=needs))
    return as_annotated(blocks if needs == "trees" else (block.without("head") for block in blocks))


def _counted(library: Library, source: Source, subsamples: int = 1, needs: Needs = "trees") -> Profiles:
    """All of the splits of a source on disk, through the cache."""
    fingerprints = [library.fingerprint(replace(source, files=dict([split]))) for split in source.files.items()]
    path = library.workspace / "features" / f"{digest_value([*fingerprints, subsamples, needs])}.v{FORMAT_VERSION}.npz"
    if all(fingerprints) and path.exists():
        try:
            return replace(load_profiles(path), names=(source.name,) * subsamples)
        except InputError as error:
            log.warning("%s; counting %s again", error, source.name)
    with notes.recorded() as said:
        profile = count_blocks(every_block(library, source, needs), source.name, subsamples)
    if all(fingerprints) and not said:  # a cached profile would hide what was left out or relabelled
        with contextlib.suppress(OSError):  # a read-only or full workspace costs only the cache
            profile.save(path)
    return profile


def _from_text(library: Library, source: Source) -> Profiles:
    return _counted(library, main_split_of(library.fetch(source, source.main_split)))


def _is_large_and_local(sources: Sequence[Source]) -> bool:
    paths = [path for source in sources for path in source.local_paths]
    is_on_disk = all(source.local for source in sources) and all(path.is_file() for path in paths)
    return is_on_disk and sum(path.stat().st_size for path in paths) > _BYTES_WORTH_PROCESSES


def _in_parallel(job: Callable[[Source], T], sources: Sequence[Source]) -> list[T]:
    """Counting holds Python's lock for a third of its time, so threads hand a large text on to processes."""
    if not sources:
        return []
    protect(*(path for source in sources for path in source.local_paths))  # the guard sees only this thread's reading
    cores = min(pl.thread_pool_size(), spare_cores(), _MOST_CORES, len(sources))
    workers = cores - 1 if _is_large_and_local(sources) else 0
    with shared_out(job, workers) if workers else contextlib.nullcontext(job) as shared:
        pool = ThreadPoolExecutor(cores + workers)
        try:
            return list(progress.track(pool.map(shared, sources), "Profiling treebanks", len(sources)))
        finally:
            pool.shutdown(cancel_futures=True)


def _gathered(
    sources: Sequence[Source], from_atlas: Callable[[list[str]], Profiles], from_text: Callable[[Source], Profiles]
) -> Profiles:
    """The sources' rows in order and under their names, each from the atlas if it is there."""
    listed = [row for row, source in enumerate(sources) if in_atlas(source)]
    counted = sorted(set(range(len(sources))) - set(listed))
    parts = [from_atlas([_atlas_name(sources[row]) for row in listed])] if listed else []
    profiles = stack(parts + _in_parallel(from_text, [sources[row] for row in counted]))
    owners = np.repeat(listed + counted, len(profiles) // len(sources))
    profiles = replace(profiles, names=tuple(sources[row].name for row in owners.tolist()))
    return profiles.take(np.argsort(owners, kind="stable").tolist()) if listed and counted else profiles


def profile_all(library: Library, sources: Sequence[Source], *, pairs_only: bool = False) -> Profiles:
    """One row for each source, in order, from its main split.

    `pairs_only` is far quicker from the atlas, where a caller counts only order patterns, with default options.
    """
    return _gathered(sources, partial(_from_atlas, pairs_only=pairs_only), partial(_from_text, library))


def profile_every_split(library: Library, sources: Sequence[Source], needs: Needs, *, rules_only: bool) -> Profiles:
    """A row for each subsample of each source. Held-out data is among it, so this is for typology alone."""
    return _gathered(
        sources,
        partial(current_atlas().subsamples, rules_only=rules_only),
        lambda source: _counted(library, library.fetch(source, *source.files), SUBSAMPLES, needs),
    )


def word_orders(library: Library, sources: Sequence[Source]) -> Array:
    """[source, ratio, moment], over every split. A source without UD trees has no cases."""

    def of(source: Source) -> Array:
        if in_atlas(source):
            return current_atlas().orders[_atlas_name(source)]
        return count_orders(every_block(library, source))

    return np.array(_in_parallel(of, sources))


def _from_atlas(names: list[str], pairs_only: bool) -> Profiles:
    profiles = current_atlas().pairs if pairs_only else current_atlas().profiles
    return profiles.take([profiles.names.index(name) for name in names])


def profile_target(library: Library, source: Source, *, pairs_only: bool = False) -> Profiles:
    """A target is profiled from what it trains on, never from what it is tested on."""
    if in_atlas(source) and (library.release == RELEASE or not library.at_hand(source)):
        name = as_target(_atlas_name(source))
        profile = _from_atlas([name if name in current_atlas().pairs.names else _atlas_name(source)], pairs_only)
        return replace(profile, names=(source.name,))
    source = library.fetch(source, source.main_split)
    if source.main_split == "train":
        return _from_text(library, source)
    return count(training_part(library.read(source), source.main_split), source.name)
