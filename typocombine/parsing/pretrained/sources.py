"""Which treebanks the networks are pretrained on, and how their languages are dealt into shares."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import polars as pl

from typocombine import progress
from typocombine.combine.corpora import Corpus
from typocombine.combine.overlap import ID_KINDS, TELLING_WORDS, TEXT_KEYS, aligned_pairs, sentence_keys
from typocombine.errors import InputError
from typocombine.parsing.pretrained.index import spelling
from typocombine.ud.catalogue import SPLITS
from typocombine.ud.library import Library
from typocombine.ud.reader import collect_sample
from typocombine.ud.sources import Source
from typocombine.ud.treebank import Treebank, concat, universal

log = logging.getLogger(__name__)
_OPEN_LICENCES = r"CC BY(-SA)? [\d.]+|CC0.*|PD|MIT"
"""They allow commercial use, and weights under CC BY-SA 4.0 honour all of them."""
_MOST_WORDS = 80_000
_FEWEST_LETTERS = 20  # a shorter sentence can recur by chance
_PARALLEL_SHARE = 0.1
_ANY_LANGUAGE, _NEAREST_SPELLING = 0.1, 2
"""What company counts for, beside 1 for a language of the same genus."""


@dataclass(frozen=True, eq=False)
class Selection:
    corpora: list[Corpus]
    left_out: dict[str, str]
    """Each other treebank, and why."""


def _read(library: Library, source: Source) -> tuple[Treebank, pl.DataFrame]:
    """A sample of all splits with only what is universal, and the keys of all of the sentences."""
    source, keys = library.fetch(source, *SPLITS), []

    def noted(block: Treebank) -> Treebank:
        keys.append(sentence_keys(block).with_columns(treebank=pl.lit(source.name)))
        return block

    sample = collect_sample((noted(b) for split in source.files for b in library.blocks(source, split)), _MOST_WORDS)
    sample = sample.without("lemma", "xpos", "feats", "deps").with_columns(deprel=universal(pl.col("deprel")))
    return sample, pl.concat(keys)


def _contents(keys: pl.DataFrame) -> pl.DataFrame:
    """Rows of a sentence's `row`, its `treebank`, and a `content` that only its copies and translations share."""
    keys = keys.with_row_index("row").with_columns(shape=pl.when(pl.col("length") >= 2 * TELLING_WORDS).then("shape"))
    long = keys.unpivot([*TEXT_KEYS, "shape"], index=["row", "treebank"], value_name="content").drop("variable")
    return long.filter(pl.col("content").str.len_chars() >= _FEWEST_LETTERS)


def _parallel_treebanks(keys: pl.DataFrame, shared: pl.DataFrame) -> set[str]:
    """Those that say that they are parallel, share many sentences with another, or align with one by their ids."""
    declared = pl.col("parallel_id").is_not_null() | pl.col("family_id").is_not_null()
    treebanks = keys.with_row_index("row").group_by("treebank")
    shares = treebanks.agg(share=(declared | pl.col("row").is_in(shared["row"].implode())).mean())
    found = set(shares.filter(pl.col("share") > _PARALLEL_SHARE)["treebank"])
    for kind in ID_KINDS:
        sample = keys.filter(pl.col(kind).rank("dense").over("treebank") <= 2000)
        found |= set(
            aligned_pairs(sample, sample, kind).filter(pl.col("treebank") != pl.col("treebank_right"))["treebank"]
        )
    return found


def _flaw(source: Source, sample: Treebank) -> str | None:
    if not re.fullmatch(_OPEN_LICENCES, source.metadata.licence):
        return "licence"
    if "bible" in source.metadata.genres:
        return "parallel"
    if not source.metadata.language:
        return "language unknown"
    try:
        sample.require_text().require_trees().require_tags().require_universal_relations()
    except InputError:
        return "no text, or not UD v2"
    return None


def select(library: Library) -> Selection:
    """Treebanks that cannot be used are read too, since they show which of the others are parallel."""
    sources = [source for source in library.sources.values() if source.metadata.has_text]
    left_out = {source.name: "no text" for source in library.sources.values() if not source.metadata.has_text}
    samples, frames = {}, []
    for source in progress.track(sources, "Reading treebanks", len(sources)):
        sample, keys = _read(library, source)
        frames.append(keys)
        if flaw := _flaw(source, sample):
            left_out[source.name] = flaw
        else:
            samples[source] = sample
    keys = pl.concat(frames)
    shared = _contents(keys).filter(pl.col("treebank").n_unique().over("content") > 1)
    parallel, recurring, corpora = _parallel_treebanks(keys, shared), shared["content"].unique().implode(), []
    for source, sample in samples.items():
        if source.name in parallel:
            left_out[source.name] = "parallel"
            continue
        twins = _contents(sentence_keys(sample).with_columns(treebank=0)).filter(pl.col("content").is_in(recurring))
        kept = sample.filter(~np.isin(np.arange(len(sample)), twins["row"].to_numpy()))
        corpora.append(Corpus(source.metadata, kept, len(sample) - len(kept)))
    return Selection(corpora, dict(sorted(left_out.items())))


def deal_languages(corpora: list[Corpus], shares: int) -> dict[str, int]:
    """Spread each genus, and languages that are spelled alike, so that a language's network knows its neighbours.

    Greedily: each language, the largest first, joins the share in which it has the least company.
    """
    texts, lineages = defaultdict(list), {}
    for corpus in corpora:
        texts[corpus.metadata.language].append(corpus.treebank)
        lineages[corpus.metadata.language] = f"{corpus.metadata.family} {corpus.metadata.genus}"
    pooled = [concat(treebanks) for treebanks in texts.values()]
    words, spellings = np.array([text.size for text in pooled]), np.array([spelling(text) for text in pooled])
    genera = np.array(list(lineages.values()))
    # By rank, so that a language with no close kin keeps its nearest neighbours too. Rank 0 is the language itself.
    nearness = np.argsort(np.argsort(-spellings @ spellings.T, axis=1, kind="stable"), axis=1)
    affinity = _ANY_LANGUAGE + (genera[:, None] == genera) + _NEAREST_SPELLING / np.maximum(nearness, 1)
    dealt = np.zeros(len(pooled), dtype=int)
    for language in np.argsort(-words, kind="stable"):
        company = np.bincount(dealt, affinity[language] * np.sqrt(words), shares + 1)[1:]
        dealt[language] = 1 + company.argmin()
    return dict(sorted(zip(texts, dealt.tolist(), strict=True)))
