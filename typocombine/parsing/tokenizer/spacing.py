"""The running text that a treebank teaches the tokenizer, with spacing restored where the treebank has none."""

import numpy as np
import polars as pl

from typocombine.parsing.tokenizer.text import UNSPACED
from typocombine.ud.tokens import texts
from typocombine.ud.treebank import Treebank

_CLOSING = r"^[\p{Terminal_Punctuation}\p{Pe}\p{Pf}…%]+$"
_OPENING = r"^[\p{Ps}\p{Pi}¿¡]+$"
# In a treebank with real spacing, most closing marks touch the word before them.
_FEWEST_ATTACHED = 0.05
_RESPACED_SHARE = 0.8


def _respaced(tokens: pl.DataFrame) -> pl.Series:
    """Each sentence as print would space it, going by Unicode's properties: `( l' ami ) .` -> `(l'ami).`"""
    form, following = pl.col("form"), pl.col("form").shift(-1, fill_value="")
    is_quote = form == '"'
    opens_quote = is_quote & (is_quote.cum_sum().over("sentence") % 2 == 1)
    leans_right = form.str.contains(_OPENING + r"|\p{L}['’-]$") | opens_quote
    leans_left = form.str.contains(_CLOSING + r"|^['’-]\p{L}") | (is_quote & ~opens_quote)
    unspaced = form.str.contains(UNSPACED + "$") | form.str.contains(_CLOSING)
    attached = (
        leans_right | leans_left.shift(-1, fill_value=False) | (unspaced & following.str.contains("^" + UNSPACED))
    )
    spelled = tokens.with_columns(form + pl.when(attached).then(pl.lit("")).otherwise(pl.lit(" ")))
    return spelled.group_by("sentence", maintain_order=True).agg(form.str.join("").str.strip_chars_end())["form"]


def running_text(treebank: Treebank, tokens: pl.DataFrame) -> str:
    stated = texts(treebank)
    marks = int(tokens["form"].str.contains(_CLOSING).sum())
    spaced_marks = stated.str.count_matches(r"(^|\s)" + _CLOSING[1:-1]).sum()
    if marks and spaced_marks > (1 - _FEWEST_ATTACHED) * marks and tokens["sentence"].n_unique() == len(treebank):
        # Some sentences stay as they are, since the user's text may be spaced like the treebank's.
        respaced = pl.Series(np.random.default_rng(0).random(len(treebank)) < _RESPACED_SHARE)
        stated = _respaced(tokens).zip_with(respaced, stated)
    # Where the sentences have no spaces within them, the text has none between them.
    is_spaced = 2 * stated.str.contains(" ").sum() > len(treebank) or treebank.size < 2 * len(treebank)
    return (" " if is_spaced else "").join(stated)
