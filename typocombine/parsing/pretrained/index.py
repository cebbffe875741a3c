"""What each pretrained network has seen, and so which of them a target may start from."""

import logging
import os
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from typocombine.arrays import Array
from typocombine.errors import InputError
from typocombine.parsing.fingerprints import shape_fingerprints, word_fingerprints
from typocombine.storage import read_document
from typocombine.ud.catalogue import Metadata
from typocombine.ud.treebank import Treebank

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
PRETRAINED_SETTING = "TYPOCOMBINE_PRETRAINED"
LICENCE = "CC BY-SA 4.0"
SHIPPED = Path(__file__).parent / "networks"
INDEX, FINGERPRINTS = "index.json", "fingerprints.npz"
_CHANCE_SHAPES = 0.02  # lists and formulae have the same trees in any language


def fingerprints(treebank: Treebank) -> dict[str, Array]:
    return {"words": word_fingerprints(treebank), "shapes": shape_fingerprints(treebank)}


def spelling(treebank: Treebank) -> Array:
    """The square roots of the shares of character trigrams, so that a dot product is a root-cosine similarity."""
    from typocombine.typology.counting import spelling_buckets  # SciPy is slow to import
    from typocombine.typology.profiles import SPELLING_BUCKETS

    counts = np.bincount(spelling_buckets(treebank)[0], minlength=SPELLING_BUCKETS)
    return np.asarray(np.sqrt(counts / counts.sum()))


@dataclass(frozen=True, eq=False)
class Index:
    """Languages are dealt into shares, and network `SIZE-N` has seen every share but the Nth."""

    folder: Path

    @cached_property
    def _document(self) -> dict[str, Any]:
        if not (self.folder / INDEX).is_file():
            raise InputError(f"{self.folder} holds no finished pretrained networks; `typocombine pretrain` builds them")
        return read_document(self.folder / INDEX, FORMAT_VERSION)

    @property
    def networks(self) -> dict[str, str]:
        """The hash of each one's files."""
        return dict(self._document["networks"])

    @property
    def languages(self) -> dict[str, int]:
        """Each one's share."""
        return dict(self._document["languages"])

    @property
    def sources(self) -> list[dict[str, Any]]:
        return list(self._document["sources"])

    def network_folder(self, name: str, digest: str) -> Path:
        if self.networks.get(name) != digest:
            raise InputError(
                f"the pretrained networks in {self.folder} are not those that the training was planned with"
            )
        return self.folder / name

    def _array(self, name: str) -> Array:
        with np.load(self.folder / FINGERPRINTS) as stored:
            return np.asarray(stored[name])

    def nearest_language(self, treebank: Treebank) -> str:
        known = self._array("spellings").astype(np.float32)
        similarities = known @ spelling(treebank) / np.linalg.norm(known, axis=1)
        return str(self.sources[int(similarities.argmax())]["language"])

    def _shares_holding(self, treebank: Treebank, shares: list[int]) -> set[int]:
        own = fingerprints(treebank)

        def hits(kind: str, share: int) -> int:
            return int(np.isin(own[kind], self._array(f"{kind}-{share}")).sum())

        return {
            s for s in shares if hits("words", s) or hits("shapes", s) > max(1, _CHANCE_SHAPES * len(own["shapes"]))
        }

    @lru_cache(maxsize=4)  # noqa: B019 (a study asks about one target for each of its runs)
    def share_for(self, metadata: Metadata, treebank: Treebank) -> int | None:
        """The share that holds the target's language, or any of its sentences. None if they lie in several."""
        languages, shares = self.languages, sorted(set(self.languages.values()))
        forbidden = self._shares_holding(treebank, shares)
        if metadata.language in languages:
            forbidden.add(languages[metadata.language])
        if len(forbidden) > 1:
            log.warning("every pretrained network has seen some of %s, so it gets a random start", metadata.name)
            return None
        if forbidden:
            return forbidden.pop()
        nearest = languages[self.nearest_language(treebank)]
        # A nameless file may be in the nearest language. A named one is not, and gains from a network that knows it.
        return shares[(shares.index(nearest) + 1) % len(shares)] if metadata.language else nearest


@cache
def _open(folder: Path) -> Index:
    return Index(folder)


def current_index() -> Index:
    return _open(Path(os.environ.get(PRETRAINED_SETTING) or SHIPPED).resolve())
