"""The atlas: counts from UD's treebanks, shipped in the package so that typology needs no download.

Ranking reads each treebank's main split. Typology reads every split, which format 2 added in files of their own.
"""

import csv
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from io import StringIO
from pathlib import Path

import numpy as np
from scipy import sparse

from typocombine import progress
from typocombine.arrays import Array
from typocombine.errors import DamagedError, InputError
from typocombine.storage import atomic_folder, read_text, write_text
from typocombine.typology.counting import SUBSAMPLES, as_annotated, count, count_blocks
from typocombine.typology.patterns import PatternCounter
from typocombine.typology.profiles import TALLY_WIDTH, Profiles, load_profiles, stack
from typocombine.typology.word_order import MOMENTS, RATIOS, count_orders
from typocombine.ud.catalogue import RELEASE, released_files
from typocombine.ud.library import Library
from typocombine.ud.sources import Source, git_blob_sha1
from typocombine.ud.splits import training_part
from typocombine.ud.treebank import Treebank

FORMAT_VERSION = 2
ATLAS_SETTING = "TYPOCOMBINE_ATLAS"
RELEASE_FILE = "RELEASE"
"""In a treebank's folder, names the release of a treebank that is not of the same one as the rest."""
UNVERIFIED = "unverified"
SHIPPED = Path(__file__).parent / "atlas_data"
_RULES, _PAIRS, _ORIGINS = "rules.npz", "pairs.npz", "origins.tsv"
_SUBSAMPLE_RULES, _SUBSAMPLE_TALLIES, _ORDERS = "subsample_rules.npz", "subsample_tallies.npz", "word_order.npz"


def as_target(name: str) -> str:
    """The row for the part that a treebank without a train file trains on."""
    return f"{name} (training part)"


@dataclass(frozen=True)
class Atlas:
    folder: Path

    @cached_property
    def origins(self) -> dict[str, dict[str, str]]:
        """For each treebank: its release, its main split and that split's size, and all that was counted."""
        rows = csv.DictReader(StringIO(read_text(self.folder / _ORIGINS)), delimiter="\t")
        return {row["treebank"]: row for row in rows}

    @property
    def has_all_splits(self) -> bool:
        stated = next(iter(self.origins.values()), {}).get("format_version", "1")
        if stated not in ("1", "2"):
            raise InputError(f"{self.folder} has format version {stated}, and this typocombine reads {FORMAT_VERSION}")
        return stated != "1"

    @cached_property
    def pairs(self) -> Profiles:
        """The main splits with their rules cut into pairs, which serve every method but marsagram-all."""
        return load_profiles(self.folder / _PAIRS)

    @cached_property
    def profiles(self) -> Profiles:
        """The main splits."""
        return replace(load_profiles(self.folder / _RULES), tallies=self.pairs.tallies)

    @cached_property
    def _subsample_rules(self) -> Profiles:
        return load_profiles(self.folder / _SUBSAMPLE_RULES)

    @cached_property
    def _subsample_tallies(self) -> sparse.csr_array:
        return load_profiles(self.folder / _SUBSAMPLE_TALLIES).tallies

    def subsamples(self, names: Sequence[str], *, rules_only: bool) -> Profiles:
        """Every split, with a row for each subsample. `rules_only` spares loading any tally but the sizes."""
        whole = self._subsample_rules
        firsts = np.array([whole.names.index(name) for name in names])
        whole = whole if rules_only else replace(whole, tallies=self._subsample_tallies)
        return whole.take((firsts[:, None] + np.arange(SUBSAMPLES)).ravel().tolist())

    @cached_property
    def orders(self) -> dict[str, Array]:
        """Each treebank's word-order counts, over every split."""
        if not self.has_all_splits:
            raise InputError(f"{self.folder} has no word-order counts; `typocombine treebanks atlas` builds it anew")
        try:
            with np.load(self.folder / _ORDERS) as stored:
                columns = [stored["ratios"].tolist().index(ratio) for ratio in RATIOS]
                moments = stored["moments"].reshape(len(stored["names"]), -1, MOMENTS)[:, columns]
                return dict(zip(stored["names"].tolist(), moments, strict=True))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error, NotImplementedError):
            raise DamagedError(f"{self.folder / _ORDERS} is damaged") from None


@cache
def _open(folder: Path) -> Atlas:
    return Atlas(folder)


def current_atlas() -> Atlas:
    return _open(Path(os.environ.get(ATLAS_SETTING) or SHIPPED))


def _hashes(source: Source) -> dict[str, str]:
    return {path.name: git_blob_sha1(path) for paths in source.files.values() for path in paths}


def release_of(source: Source, otherwise: str = UNVERIFIED) -> str:
    """The tag of a treebank on disk: the catalogue's if the files' hashes agree, or else what its folder states."""
    if source.name in released_files() and _hashes(source).items() <= released_files()[source.name].items():
        return source.metadata.tag
    stated = source.path.with_name(RELEASE_FILE)
    return read_text(stated).strip() if stated.is_file() else otherwise


def _origin(source: Source, release: str, splits: dict[str, Treebank]) -> dict[str, object]:
    files, main = _hashes(source), splits[source.main_split]
    return {
        "treebank": source.name,
        "release": release_of(source, release),
        "split": source.main_split,
        "sentences": len(main),
        "words": main.size,
        "all_sentences": sum(map(len, splits.values())),
        "all_words": sum(split.size for split in splits.values()),
        "files": " ".join(files),
        "git_blob_sha1": " ".join(files.values()),
        "format_version": FORMAT_VERSION,
    }


def _save_main_splits(whole: Profiles, folder: Path) -> None:
    pairs, counts = PatternCounter(whole.rules.without_subtypes()).as_pairs(whole.rule_counts)
    replace(whole, rules=pairs, rule_counts=counts).save(folder / _PAIRS, compressed=True)
    replace(whole, tallies=whole.tallies[:, :0]).save(folder / _RULES, compressed=True)


def _save_subsamples(whole: Profiles, folder: Path) -> None:
    # Most rules occur once. In the order of their first use, and then of their content, they pack a third smaller.
    by_rule, rules = sparse.csc_array(whole.rule_counts), whole.rules
    order = np.lexsort((rules.members[rules.offsets[:-1]], rules.heads, by_rule.indices[by_rule.indptr[:-1]]))
    sizes = whole.tally("sizes")
    sizes.resize(len(whole), TALLY_WIDTH)
    in_order = Profiles(whole.names, rules.take(order), whole.rule_counts[:, order], sizes)
    in_order.save(folder / _SUBSAMPLE_RULES, compressed=True)
    tallies = replace(whole, rules=rules.take(order[:0]), rule_counts=whole.rule_counts[:, :0])
    tallies.save(folder / _SUBSAMPLE_TALLIES, compressed=True)


def build_atlas(library: Library, folder: Path, label: str | None, overwrite: bool) -> Atlas:
    """Count every treebank of a library. `label` is the release of files that are not the catalogue's."""
    release = label or (UNVERIFIED if library.release == RELEASE else f"r{library.release}")
    mains, subsamples, orders, origins = [], [], {}, []
    with atomic_folder(folder, _ORIGINS, overwrite) as scratch:
        for listed in progress.track(library.sources.values(), "Counting treebanks", len(library.sources)):
            source = library.fetch(listed, *listed.files)
            splits = {split: library.read(source, split) for split in source.files}
            main, annotated = splits[source.main_split], list(as_annotated(splits.values()))
            mains.append(count(main, source.name))
            if source.main_split != "train" and len(main) > 2:
                mains.append(count(training_part(main, source.main_split), as_target(source.name)))
            subsamples.append(count_blocks(annotated, source.name, SUBSAMPLES))
            orders[source.name] = count_orders(annotated)
            origins.append(_origin(source, release, splits))
        _save_main_splits(stack(mains).deduplicated(), scratch)
        _save_subsamples(stack(subsamples).deduplicated(), scratch)
        np.savez_compressed(scratch / _ORDERS, names=list(orders), ratios=RATIOS, moments=list(orders.values()))
        lines = ["\t".join(origins[0]), *("\t".join(map(str, origin.values())) for origin in origins)]
        write_text(scratch / _ORIGINS, "\n".join(lines) + "\n")
    return Atlas(folder)
