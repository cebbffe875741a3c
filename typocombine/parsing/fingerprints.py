"""Hashes of sentences, by which weights remember what they have seen without holding any text."""

import hashlib

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.combine.overlap import TELLING_WORDS, tree_shapes, word_keys
from typocombine.ud.treebank import Treebank

_FEWEST_WORDS = 6  # a shorter sentence can recur anywhere


def _each_hash(keys: pl.Series) -> Array:
    """The same on every machine and in every release, which polars' own hash is not."""
    digests = b"".join(hashlib.blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.frombuffer(digests, dtype="<u8")


def _hashes(keys: pl.Series) -> Array:
    return np.unique(_each_hash(keys.drop_nulls()))


def is_among(treebank: Treebank, fingerprints: Array) -> Array:
    """Whether each sentence has one of these word fingerprints."""
    return np.isin(_each_hash(word_keys(treebank).fill_null("")), fingerprints)


def word_fingerprints(treebank: Treebank) -> Array:
    return _hashes(word_keys(treebank).filter(treebank.lengths >= _FEWEST_WORDS))


def shape_fingerprints(treebank: Treebank) -> Array:
    """Of a quarter of the trees, which is enough to give away a treebank in another script."""
    shapes = _hashes(tree_shapes(treebank).filter(treebank.lengths >= TELLING_WORDS))
    return np.asarray(shapes[shapes % 4 == 0])
