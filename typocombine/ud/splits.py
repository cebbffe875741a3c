"""A target's train, dev and test data. Those that it lacks are held out by a fixed seed."""

from dataclasses import dataclass, replace

import numpy as np

from typocombine.errors import InputError
from typocombine.ud import notes
from typocombine.ud.catalogue import SPLITS
from typocombine.ud.finished import Needs
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank, concat

_SEED = 2016
_HELD_OUT_SHARE = 0.1


@dataclass(frozen=True, eq=False)
class Splits:
    train: Treebank
    dev: Treebank
    test: Treebank

    @property
    def held_out(self) -> Treebank:
        return concat([self.dev, self.test])


def hold_out(treebank: Treebank, parts: int) -> list[Treebank]:
    """What remains, then `parts` tenths. Parallel treebanks of one size hold out the same sentences."""
    if len(treebank) <= parts:
        raise InputError(f"{treebank.name} has too few sentences ({len(treebank)}) to hold out dev and test data")
    size = max(1, round(len(treebank) * _HELD_OUT_SHARE))
    order = np.random.default_rng(_SEED).permutation(len(treebank))
    *held, rest = np.split(order, size * np.arange(1, parts + 1))
    return [treebank.take(np.sort(chosen)) for chosen in (rest, *held)]


def training_part(main: Treebank, split: str) -> Treebank:
    """What a target trains on, given its main split alone."""
    return hold_out(main, SPLITS.index(split))[0]


def read_splits(library: Library, source: Source, needs: Needs = "trees", *, for_scoring: bool = True) -> Splits:
    """The finished sentences of each file, with the main split as `train`. A part that is missing is empty.

    For scoring, a dev or test file that has no finished sentence yet counts as missing.
    """
    source = library.fetch(source, *SPLITS)
    found = {split: library.read(source, split, needs=needs) for split in source.files}
    main = found.pop(source.main_split)
    wanted = ["upos", "head"] if needs == "trees" else ["upos"]
    for split, part in list(found.items()):
        if for_scoring and any(main.has(column) and not part.has(column) for column in wanted):
            notes.give(f"{part.name}: none of its {len(part):,} sentences is finished, so it is left out")
            del found[split]
    return Splits(main, **dict.fromkeys(("dev", "test"), main.take([])) | found)


def with_held_out(splits: Splits) -> Splits:
    """A tenth of `train` for each part that is missing."""
    missing = [split for split in ("dev", "test") if not len(getattr(splits, split))]
    train, *held = hold_out(splits.train, len(missing))
    return replace(splits, train=train, **dict(zip(missing, held, strict=True)))


def load_splits(library: Library, source: Source, *, for_scoring: bool, needs: Needs = "trees") -> Splits:
    """Without `for_scoring`, a train file stays whole, and a dev or test part that it lacks is empty."""
    found = read_splits(library, source, needs, for_scoring=for_scoring)
    splits = found if source.main_split == "train" and not for_scoring else with_held_out(found)
    held = {split: len(part) for split, part in (("dev", splits.dev), ("test", splits.test)) if len(part)}
    if held and not for_scoring:
        used, counts = len(splits.train), " and ".join(f"{count:,} as {split} data" for split, count in held.items())
        notes.give(f"{source.name}: using {used:,} of {used + sum(held.values()):,} sentences; holding out {counts}")
    return splits


def folds(splits: Splits, count: int) -> list[Splits]:
    """Cross-validation over all of a treebank: each fold is the test data once, and the next is its dev."""
    whole = concat([splits.train, splits.dev, splits.test])
    if len(whole) < count:
        raise InputError(f"{whole.name} has too few sentences ({len(whole)}) for {count} folds")
    fold_of = np.random.default_rng(_SEED).permutation(len(whole)) % count
    roles = [(fold_of - fold) % count for fold in range(count)]
    return [Splits(whole.filter(role > 1), whole.filter(role == 1), whole.filter(role == 0)) for role in roles]
