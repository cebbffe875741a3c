"""One valid CoNLL-U file out of several treebanks, for any other trainer."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from typocombine.combine.corpora import Corpus
from typocombine.errors import InputError
from typocombine.ud import notes, validity
from typocombine.ud.finished import is_filled
from typocombine.ud.schemes import scheme_of, without_subtypes
from typocombine.ud.tokens import spelled_texts
from typocombine.ud.treebank import Treebank, concat

log = logging.getLogger(__name__)
# Rewritten below, or true only of the file that the sentence leaves.
_STALE_COMMENTS = r"^#\s*((sent_id|text|source_treebank)\s*=|sent_id|global\.|newdoc|newpar)"


def valid_part(treebank: Treebank, *, skip_invalid: bool = False) -> Treebank:
    """Refuses what UD's validator would, or skips the sentences that hold it."""
    is_valid, problems = validity.validate(treebank, scheme_of(treebank))
    if is_valid.all():
        return treebank
    if not (skip_invalid and is_valid.any()):
        raise InputError(f"{next(problems)}; `treebanks check` lists all such cells")
    notes.skipped(treebank.name, int((~is_valid).sum()))
    return treebank.filter(is_valid)


def publishable(treebanks: dict[str, Treebank]) -> Treebank:
    """Named treebanks as one that passes UD's validator at level 2, each sentence recording its source.

    Each must be a `valid_part`. SUD passes in all but its relations.
    """
    for treebank in treebanks.values():
        treebank.require_trees().require_tags()
        if not is_filled(treebank, "deprel").all():
            treebank.require_universal_relations()
    # The validator wants an enhanced graph for every sentence or for none.
    whole = validity.mended(concat(list(treebanks.values())).without("deps"))

    names = [re.sub(r"[\s/]+", "_", name) for name in treebanks]
    sources = pl.concat(pl.repeat(name, len(t), eager=True) for name, t in zip(names, treebanks.values(), strict=True))
    stated, spelled = whole.metadata("text"), spelled_texts(whole)
    frame = whole.sentences.with_columns(
        source=sources,
        own_id=whole.metadata("sent_id").str.replace_all(r"[\s/]+", "_"),
        text=stated.zip_with(stated.str.replace_all(r"\s+", " ").eq_missing(spelled), spelled),
    )
    number = pl.int_range(1, pl.len() + 1).over("source").cast(pl.String)
    frame = frame.with_columns(id=pl.col("source") + ":" + pl.coalesce("own_id", number))
    while frame["id"].is_duplicated().any():
        repeat = pl.int_range(1, pl.len() + 1).over("id")
        frame = frame.with_columns(id=pl.when(repeat > 1).then(pl.format("{}.{}", "id", repeat)).otherwise("id"))
    # A parallel id may stand only once in a file, and translations share theirs.
    kept = (
        pl.element()
        .filter(~pl.element().str.contains(_STALE_COMMENTS))
        .str.replace(r"^#\s*parallel_id", "# source_parallel_id")
    )
    comments = pl.concat_list(
        "# sent_id = " + pl.col("id"),
        "# source_treebank = " + pl.col("source"),
        "# text = " + pl.col("text"),
        pl.col("comments").list.eval(kept.str.normalize("NFC").str.strip_chars_end()),
    )
    one_line_each = comments.list.eval(pl.element().str.replace_all("\r", " "))
    return whole.with_comments(frame.select(one_line_each).to_series())


def _universal_part(auxiliary: Corpus, target: Treebank) -> Treebank:
    treebank = without_subtypes(auxiliary.treebank)
    columns = [c for c in ("xpos", "feats", *["lemma"] * (not target.has("lemma"))) if treebank.has(c)]
    blanked = [column.upper() for column in columns]
    blanked += ["relation subtypes"] * (treebank.relations[1] != auxiliary.treebank.relations[1])
    if blanked:
        log.info("%s: left out its %s; --keep-columns keeps them", auxiliary.metadata.name, ", ".join(blanked))
    return treebank.without(*columns)


def as_merged(corpora: Sequence[Corpus], *, keep_columns: bool = False, skip_invalid: bool = False) -> list[Corpus]:
    """The target, then the auxiliaries, as they are written. These lose their language-specific columns."""
    target, *auxiliaries = corpora
    parts = [target.treebank]
    for auxiliary in auxiliaries:
        parts.append(auxiliary.treebank if keep_columns else _universal_part(auxiliary, target.treebank))
    valid = (valid_part(part, skip_invalid=skip_invalid) for part in parts)
    return [replace(corpus, treebank=treebank) for corpus, treebank in zip(corpora, valid, strict=True)]
