"""Keeping copies and translations of dev and test sentences out of training data."""

import polars as pl

from typocombine.ud.tokens import spelled_texts
from typocombine.ud.treebank import Treebank

# In a parallel family, a sentence and its translations share part of their id. Other treebanks reuse ids
# such as `1` by chance. Each family has the file names of its members, and that part of the id.
_PARALLEL_FAMILIES = {
    "pud": ("", r"(?:^|[^a-z0-9])([nw]0[1-5]\d{6})(?:\D|$)"),  # known by its ids, whatever the file is called
    "atis": ("_atis-ud-", r"(.+)"),
    "cairo": ("_cairo-ud-", r"(\d+)(?:s1)?$"),
    "hk": ("_hk-ud-", r"(.+)"),
    "lines": ("_lines-ud-", r"(doc.+)"),
    "partut": ("_partut-ud-", r"(\d+)$"),
    "ptnk": ("_ptnk-ud-", r"-(.+)-"),
    "turkic": ("(az|ky|tr|uz)_tuecl-ud-", r"([^.]+)"),
}


def _letters(text: pl.Series) -> pl.Series:
    """Copies differ in case, spacing and punctuation. A sentence with no letters is compared whole."""
    letters = text.str.to_lowercase().str.replace_all(r"[^\p{L}\p{M}\p{N}]", "")
    return "text " + letters.zip_with(letters != "", text)


def _identities(treebank: Treebank) -> list[pl.Series]:
    """Several keys for each sentence, any one of which it shares with its copies and translations."""
    ids, files = treebank.metadata("sent_id"), treebank.sentences["file"]
    words = treebank.by_sentence(treebank.words["form"]).list.join(" ")
    return [
        *map(_letters, (spelled_texts(treebank), words, treebank.metadata(r"(?:text_eng?|text\[eng?\]|english_text)"))),
        "parallel " + treebank.metadata("(?:source_)?parallel_id").str.extract(r"^([^/]+/[^/]+|.+)"),
        *(
            f"{family} " + ids.str.extract(shared).set(~files.str.contains(members), None)
            for family, (members, shared) in _PARALLEL_FAMILIES.items()
        ),
    ]


class HeldOut:
    """A target's dev and test sentences, as far as it takes to recognise them elsewhere."""

    def __init__(self, treebank: Treebank) -> None:
        keys = _identities(treebank) if len(treebank) else [pl.Series(dtype=pl.String)]
        self._keys = pl.concat(keys).drop_nulls().unique().implode()

    def remove_from(self, treebank: Treebank) -> Treebank:
        found = pl.any_horizontal(key.is_in(self._keys).fill_null(False) for key in _identities(treebank))
        return treebank.filter(~pl.select(found).to_series().to_numpy())
