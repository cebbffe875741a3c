"""Keeping copies and translations of dev and test sentences out of training data."""

from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import polars as pl

from typocombine.ud.tokens import spelled_texts
from typocombine.ud.treebank import Treebank, concat, universal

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
TEXT_KEYS = ("text", "words", "translation")
ID_KINDS = ("id", "id_numbers")
_PROOFS = (*TEXT_KEYS, "parallel_id", "family_id", "id_and_shape")
"""One of these in common shows two sentences to be copies or translations of each other."""
_MOST_PARAPHRASES = 3  # a translation or an id that stands for more sentences is a placeholder, such as `TODO`
TELLING_WORDS = 10  # from this length on, two sentences hardly ever have the same tree and tags by chance
_TWIN_SHARE = 0.2
_LEAST_CORRELATION, _LEAST_Z = 0.5, 4.5
_KEYS = WeakKeyDictionary[Treebank, pl.DataFrame]()  # a study clears each auxiliary for many targets


def _letters(text: pl.Expr) -> pl.Expr:
    """Copies differ in case, spacing and punctuation. Null where there is nothing else."""
    return text.str.to_lowercase().str.replace_all(r"[^\p{L}\p{M}\p{N}]", "").replace("", None)


def word_keys(treebank: Treebank) -> pl.Series:
    """Each sentence's words, as far as its copies share them."""
    words = pl.lit(treebank.by_sentence(treebank.words["form"]).list.join(" "))
    return pl.select(words=pl.coalesce(_letters(words), words)).to_series()


def tree_shapes(treebank: Treebank) -> pl.Series:
    """Each sentence's tags, heads and relations, which a change of script leaves alone. Null without a tree."""
    arcs = treebank.words.select(pl.concat_str("upos", "head", universal(pl.col("deprel")))).to_series()
    return treebank.by_sentence(arcs).list.join(" ", ignore_nulls=False).alias("shape")


def sentence_keys(treebank: Treebank) -> pl.DataFrame:
    """For each sentence, its `length` and all that it may share with its copies and translations."""
    frame = treebank.sentences.select("length", "file").with_columns(
        word_keys(treebank),
        tree_shapes(treebank),
        text=spelled_texts(treebank),
        line=treebank.words["line"].gather(treebank.offsets[:-1]),
        id=treebank.metadata("sent_id"),
        translation=treebank.metadata(r"(?:text_eng?|text\[eng?\]|english_text)"),
        parallel_id=treebank.metadata("(?:source_)?parallel_id").str.extract(r"^([^/]+/[^/]+|.*[^_\W].*)"),
    )
    stated_id = pl.col("id")
    any_id = pl.coalesce(stated_id, pl.col("line").rank("ordinal").over("file").cast(pl.String))
    family_ids = (
        pl.when(pl.col("file").str.contains(members)).then(f"{family} " + stated_id.str.extract(shared))
        for family, (members, shared) in _PARALLEL_FAMILIES.items()
    )
    frame = frame.select(
        "length",
        "words",
        "shape",
        text=pl.coalesce(_letters(pl.col("text")), "text"),
        translation=_letters(pl.col("translation")),
        parallel_id="parallel " + pl.col("parallel_id"),
        family_id=pl.coalesce(family_ids),
        id_and_shape=stated_id + " " + pl.col("shape"),
        id=any_id,
        # Versions of a treebank often differ in their ids' prefixes alone: `sr-dev-12`, `hr_dev_s12`.
        id_numbers=any_id.str.extract_all(r"train|dev|test|[1-9]\d*").list.join(" ").replace("", None),
    )
    return frame.with_columns(
        pl.when(pl.col("words").n_unique().over(key) <= _MOST_PARAPHRASES).then(key)
        for key in ("translation", "id_and_shape")
    )


def aligned_pairs(left: pl.DataFrame, right: pl.DataFrame, kind: str) -> pl.DataFrame:
    """The pairs of `treebank` and `treebank_right` in which sentences with one id are translations of each other.

    A sentence is about as long as its translation, so their lengths correlate (Gale and Church 1993). Where ids
    coincide by chance they do not, which Fisher's z tests.
    """
    sides = [
        side.drop_nulls(kind).unique(["treebank", kind], keep="none").select("treebank", kind, pl.col("length").log())
        for side in (left, right)
    ]
    pairs = sides[0].join(sides[1], on=kind).group_by("treebank", "treebank_right")
    found = pairs.agg(pl.len(), r=pl.corr("length", "length_right").fill_nan(0).clip(0, 0.99))
    z = pl.col("r").arctanh() * (pl.col("len").clip(3) - 3).sqrt()
    return found.filter(pl.col("r") > _LEAST_CORRELATION, z > _LEAST_Z).select("treebank", "treebank_right")


def _among(values: pl.Series, known: pl.Series) -> pl.Series:
    return values.is_in(known.drop_nulls().implode()).fill_null(False)


class HeldOut:
    """A target's dev and test sentences, as far as it takes to recognise them elsewhere.

    Its `train` sentences add to the evidence that another treebank is a version of the target.
    """

    def __init__(self, held_out: Treebank, train: Treebank | None = None) -> None:
        self._parts = [held_out] if train is None else [held_out, train]

    @cached_property
    def _keys(self) -> pl.DataFrame:
        return sentence_keys(concat(self._parts)).with_columns(treebank=0)

    @cached_property
    def _held(self) -> pl.DataFrame:
        return self._keys.head(len(self._parts[0]))

    def _copies(self, keys: pl.DataFrame) -> pl.Series:
        proofs = pl.concat(self._held[proof] for proof in _PROOFS).unique()
        return pl.select(pl.any_horizontal(_among(keys[proof], proofs) for proof in _PROOFS)).to_series()

    def _twins(self, keys: pl.DataFrame) -> pl.Series:
        """What only the two treebanks as wholes give away: aligned ids, or the same trees in another script."""
        telling, own = (side.filter(pl.col("length") >= TELLING_WORDS)["shape"] for side in (keys, self._keys))
        is_version = _among(telling, own).sum() > _TWIN_SHARE * min(len(telling), len(own))
        twins = _among(keys["shape"], self._held["shape"]) & ((keys["length"] >= TELLING_WORDS) | is_version)
        for kind in ID_KINDS:
            if aligned_pairs(keys.with_columns(treebank=1), self._keys, kind).height:
                twins |= _among(keys[kind], self._held[kind])
                break
        # Ids that begin anew in each file, and short trees, may point to a training sentence just as well.
        return twins & ~_among(keys["id_and_shape"], self._keys["id_and_shape"][self._held.height :])

    def remove_from(self, treebank: Treebank, *, is_target: bool = False) -> Treebank:
        """The target's own training data is trivially a version of the target, so only its copies go."""
        if not len(self._parts[0]) or not len(treebank):
            return treebank
        keys = _KEYS[treebank] = _KEYS[treebank] if treebank in _KEYS else sentence_keys(treebank)
        found = self._copies(keys) if is_target else self._copies(keys) | self._twins(keys)
        return treebank.filter(~np.asarray(found)) if found.any() else treebank
