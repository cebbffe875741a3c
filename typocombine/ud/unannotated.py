"""The words of a file that has no annotation, cut well enough to tell how its language is spelled."""

import re

import numpy as np
import polars as pl

from typocombine.errors import InputError
from typocombine.ud.library import Library
from typocombine.ud.lines import read_text_blocks, starts_like_conllu
from typocombine.ud.sources import Source, is_conllu
from typocombine.ud.treebank import Treebank, from_forms

_WORD_LINE = re.compile(r"^\d+\t", re.M)
_ANNOTATED_LINE = re.compile(r"^\d+\t(?![^\t\n]*\t[^\t\n]*(\t_){5}\t)", re.M)
"""Or a broken one, which the reader will refuse. A lemma alone is no annotation here."""


def unannotated_text(library: Library, source: Source) -> Treebank | None:
    """The first block of a lone file of raw text, or of CoNLL-U with words alone, all tagged X. None for any other."""
    paths = source.local_paths
    if len(paths) != 1 or not (path := paths[0]).is_file():  # a pipe could not be read twice
        return None
    text = next(read_text_blocks(path), "")
    if is_conllu(path) or starts_like_conllu(text, path):
        if _ANNOTATED_LINE.search(text) or not _WORD_LINE.search(text):
            return None
        forms = next(library.stream(path, words_only=True)).words["form"]
    else:
        forms = pl.Series([text]).str.extract_all(r"[\p{L}\p{M}\p{N}]+|\S").explode().drop_nulls()
    if not len(forms):
        raise InputError(f"{path} holds no text")
    words = from_forms(source.name, forms, np.ones(len(forms), np.int64), np.zeros(len(forms), np.int64))
    return words.with_columns(upos=pl.lit("X"))
