"""The atlas: profiles of UD's treebanks, shipped in the package so that typology needs no download."""

import csv
import os
from dataclasses import dataclass, replace
from functools import cache, cached_property
from io import StringIO
from pathlib import Path

from typocombine import progress
from typocombine.storage import atomic_folder, read_text, write_text
from typocombine.typology.counting import count
from typocombine.typology.patterns import PatternCounter
from typocombine.typology.profiles import Profiles, load_profiles, stack
from typocombine.ud.catalogue import RELEASE, released_files
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import training_part

ATLAS_SETTING = "TYPOCOMBINE_ATLAS"
RELEASE_FILE = "RELEASE"
"""In a treebank's folder, names the release of a treebank that is not of the same one as the rest."""
SHIPPED = Path(__file__).parent / "atlas_data"
_RULES, _PAIRS, _ORIGINS = "rules.npz", "pairs.npz", "origins.tsv"


def as_target(name: str) -> str:
    """The row for the part that a treebank without a train file trains on."""
    return f"{name} (training part)"


@dataclass(frozen=True)
class Atlas:
    folder: Path

    @cached_property
    def origins(self) -> dict[str, dict[str, str]]:
        """For each treebank: the release, split and files that were counted, and their size."""
        rows = csv.DictReader(StringIO(read_text(self.folder / _ORIGINS)), delimiter="\t")
        return {row["treebank"]: row for row in rows}

    @cached_property
    def pairs(self) -> Profiles:
        """The profiles with their rules cut into pairs, which serve every method but marsagram-all."""
        return load_profiles(self.folder / _PAIRS)

    @cached_property
    def profiles(self) -> Profiles:
        return replace(load_profiles(self.folder / _RULES), tallies=self.pairs.tallies)


@cache
def _open(folder: Path) -> Atlas:
    return Atlas(folder)


def current_atlas() -> Atlas:
    return _open(Path(os.environ.get(ATLAS_SETTING) or SHIPPED))


def _origin(source: Source, release: str, profile: Profiles) -> dict[str, object]:
    from typocombine.ud.download import git_blob_sha1

    files = {path.name: git_blob_sha1(path) for path in source.files[source.main_split]}
    is_released = files.items() <= released_files().get(source.name, {}).items()
    stated = source.files[source.main_split][0].with_name(RELEASE_FILE)
    release = read_text(stated).strip() if stated.is_file() else release
    return {
        "treebank": source.name,
        "release": source.metadata.tag if is_released else release,
        "split": source.main_split,
        "sentences": profile.size("sentences")[0],
        "words": profile.size()[0],
        "files": " ".join(files),
        "git_blob_sha1": " ".join(files.values()),
    }


def build_atlas(library: Library, folder: Path, label: str | None, overwrite: bool) -> Atlas:
    """Count every treebank of a library. `label` is the release of files that are not the catalogue's."""
    release = label or ("unverified" if library.release == RELEASE else f"r{library.release}")
    rows, origins = [], []
    with atomic_folder(folder, _ORIGINS, overwrite) as scratch:
        for listed in progress.track(library.sources.values(), "Counting treebanks", len(library.sources)):
            source = library.fetch(listed, listed.main_split)
            treebank = library.read(source)
            rows.append(count(treebank, source.name))
            origins.append(_origin(source, release, rows[-1]))
            if source.main_split != "train" and len(treebank) > 2:
                rows.append(count(training_part(treebank, source.main_split), as_target(source.name)))
        whole = stack(rows).deduplicated()
        pairs, counts = PatternCounter(whole.rules.without_subtypes()).as_pairs(whole.rule_counts)
        replace(whole, rules=pairs, rule_counts=counts).save(scratch / _PAIRS, compressed=True)
        replace(whole, tallies=whole.tallies[:, :0]).save(scratch / _RULES, compressed=True)
        lines = ["\t".join(origins[0]), *("\t".join(map(str, origin.values())) for origin in origins)]
        write_text(scratch / _ORIGINS, "\n".join(lines) + "\n")
    return Atlas(folder)
