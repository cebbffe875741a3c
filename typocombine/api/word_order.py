"""How often each order occurs, beside WALS."""

from dataclasses import dataclass
from typing import Unpack

import numpy as np
import polars as pl

from typocombine.api.inputs import Names
from typocombine.api.selecting import TOO_SMALL, SelectionOptions, refuse_unknown, select, to_leave_out
from typocombine.arrays import Array
from typocombine.errors import InputError, choose
from typocombine.typology.profiler import STABLE_WORDS, word_orders
from typocombine.typology.selection import Selection
from typocombine.typology.wals import beside_wals
from typocombine.typology.word_order import BY_NOMINAL, NOMINALS, order_table, words_of


def without_trees(name: str) -> InputError:
    return InputError(f"{name}: word order is counted from trees with UD's relations, and it has none, or SUD's")


def _pooled(selection: Selection) -> Array:
    """[row, ratio, moment]."""
    moments, names = word_orders(selection.library, selection.sources), np.array(selection.row_names)
    return np.array([moments[names == metadata.name].sum(axis=0) for metadata in selection.metadata])


def orders_of(selection: Selection, nominals: str) -> pl.DataFrame:
    """Of a selection whose profiles have been counted."""
    for source in (source for source in selection.sources if source.local and not source.path.is_file()):
        raise InputError(f"{source.name}: this reads its input twice, which a pipe does not allow; name a file")
    return _table(selection, _pooled(selection), nominals)


def _table(selection: Selection, moments: Array, nominals: str) -> pl.DataFrame:
    choose("nominals", nominals, NOMINALS)
    table = order_table([metadata.name for metadata in selection.metadata], moments, nominals)
    # WALS describes full noun phrases, and says nothing of where pronouns stand.
    return beside_wals(table, selection.metadata, but=BY_NOMINAL if nominals == "pronouns" else ())


@dataclass(frozen=True, eq=False)
class WordOrders:
    selection: Selection
    table: pl.DataFrame
    small: Array


def word_orders_of(sources: Names, nominals: str, options: SelectionOptions) -> WordOrders:
    selection, by_name = select(sources, options)
    moments = _pooled(selection)
    for row in np.flatnonzero(by_name & (words_of(moments) == 0)):
        raise without_trees(selection.metadata[row].name)
    least = 1 if options.get("include_small") else STABLE_WORDS
    why = "with no UD trees" if options.get("include_small") else TOO_SMALL
    if (dropped := to_leave_out(selection, words_of(moments) < least, by_name, why)) is not None:
        selection, moments = selection.keeping(~dropped, with_counts=False), moments[~dropped]
    return WordOrders(selection, _table(selection, moments, nominals), words_of(moments) < STABLE_WORDS)


def word_order(sources: Names = (), *, nominals: str = "all", **options: Unpack[SelectionOptions]) -> pl.DataFrame:
    """Columns `treebank`, `feature`, `share`, its 95% interval `low` to `high`, `count`, `wals` and `differs`.

    `nominals` is `all`, `nouns` or `pronouns`: which subjects, objects and complements of adpositions count.
    """
    refuse_unknown(options, SelectionOptions)
    return word_orders_of(sources, nominals, options).table
