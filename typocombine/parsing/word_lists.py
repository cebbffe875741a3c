"""Sentences that are given as lists of words."""

import unicodedata
from collections.abc import Sequence

import numpy as np
import polars as pl

from typocombine.errors import InputError
from typocombine.ud import limits
from typocombine.ud.treebank import Treebank, from_forms

_NAME = "the lists of words"


def from_words(sentences: Sequence[Sequence[str]]) -> Treebank:
    for number, words in enumerate(sentences, 1):
        if not 0 < len(words) <= limits.SENTENCE_WORDS:
            raise InputError(f"sentence {number} has {len(words):,} words; it may have 1 to {limits.SENTENCE_WORDS:,}")
    lengths = np.array([len(words) for words in sentences])
    forms = pl.Series([unicodedata.normalize("NFC", word) for words in sentences for word in words], dtype=pl.String)
    treebank = from_forms(_NAME, forms, lengths, np.arange(1, len(forms) + 1))
    for row in forms.str.contains(r"^$|^\s|\s$|[\t\n\r]").arg_true():
        raise InputError(f"sentence {treebank.sentence_of[row] + 1}: {forms[row]!r} cannot be a word of CoNLL-U")
    lines = pl.concat_list(
        pl.format("# sent_id = {}", pl.int_range(1, len(sentences) + 1)),
        "# text = " + pl.lit(treebank.by_sentence(forms)).list.join(" "),
    )
    return treebank.with_comments(pl.select(lines).to_series())
