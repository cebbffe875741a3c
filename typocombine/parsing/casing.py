"""Words in capitals, respelled as the treebank usually has them, since a parser takes capitals for a name."""

import numpy as np
import polars as pl

from typocombine.ud.treebank import Treebank

_SHORTEST_EMPHASIS = 4  # a shorter word in capitals is more often an abbreviation


def usual_case(treebank: Treebank, known_words: pl.Series) -> pl.Series:
    """The forms to parse. In a sentence that is all capitals each word is respelled, and elsewhere only a known one."""
    forms = treebank.words["form"]
    has_lower = forms.str.contains(r"\p{Ll}").to_numpy()
    in_capitals = forms.str.contains(r"\p{Lu}").to_numpy() & ~has_lower
    # Some treebanks are written in capitals themselves.
    if not in_capitals.any() or 2 * known_words.str.contains(r"\p{Ll}").sum() < len(known_words):
        return forms
    rows, sentence_of = np.flatnonzero(in_capitals), treebank.sentence_of
    is_long = forms[rows].str.len_chars().to_numpy() > 1
    is_shouted = ~treebank.any_word(has_lower) & (np.bincount(sentence_of[rows], is_long, minlength=len(treebank)) > 1)
    words = pl.DataFrame(
        {"form": forms[rows], "shouted": is_shouted[sentence_of[rows]], "first": treebank.ids[rows] == 1}
    )

    form, known = pl.col("form"), known_words.implode()
    lower = form.str.to_lowercase()
    title = form.str.head(1) + lower.str.slice(1)
    as_name = ~lower.is_in(known) & title.is_in(known)
    as_abbreviation = ~lower.is_in(known) & form.is_in(known)
    emphasised = lower.is_in(known) & ~form.is_in(known) & (form.str.len_chars() >= _SHORTEST_EMPHASIS)
    respelled = pl.when(as_name | pl.col("first")).then(title).otherwise(lower)
    usual = pl.when((pl.col("shouted") & ~as_abbreviation) | emphasised).then(respelled).otherwise(form)
    return forms.clone().scatter(rows, words.select(usual).to_series())
