"""One valid CoNLL-U file out of several treebanks, for any other trainer."""

import re
from collections.abc import Sequence

import polars as pl

from typocombine.combine.corpora import Corpus
from typocombine.ud.tokens import spelled_texts
from typocombine.ud.treebank import Treebank, concat, universal

# Rewritten below, or true only of the file that the sentence leaves.
_STALE_COMMENTS = r"^#\s*((sent_id|text|source_treebank)\s*=|sent_id|global\.|newdoc|newpar)"


def _sorted_features(bundle: str) -> str:
    return "|".join(sorted(bundle.split("|"), key=str.lower))


def publishable(treebanks: dict[str, Treebank]) -> Treebank:
    """Named treebanks as one that passes UD's validator at level 2, each sentence recording its source."""
    for treebank in treebanks.values():
        treebank.require_trees().require_tags().require_universal_relations()
    # The validator wants an enhanced graph for every sentence or for none.
    whole = concat(list(treebanks.values())).without("deps")
    bundles = {bundle: _sorted_features(bundle) for bundle in whole.words["feats"].unique()}
    whole = whole.with_columns(pl.col("feats").replace_strict(bundles), pl.col("lemma", "misc").str.normalize("NFC"))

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
    return whole.with_comments(frame.select(comments).to_series())


def merge(corpora: Sequence[Corpus], *, keep_columns: bool = False) -> Treebank:
    """The target, then the auxiliaries. These lose their language-specific columns unless told to keep them."""
    target, *auxiliaries = corpora
    treebanks = {target.metadata.name: target.treebank}
    for auxiliary in auxiliaries:
        treebank = auxiliary.treebank
        if not keep_columns:
            unwanted = ["xpos", "feats"] if target.treebank.has("lemma") else ["xpos", "feats", "lemma"]
            treebank = treebank.without(*unwanted).with_columns(deprel=universal(pl.col("deprel")))
        name = auxiliary.metadata.name
        treebanks[f"{name}+" if name in treebanks else name] = treebank
    return publishable(treebanks)
