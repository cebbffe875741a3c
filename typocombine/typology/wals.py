"""WALS's dominant word orders, as lang2vec's data holds them, set beside the counted ones."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from typocombine.typology.uriel import related_codes, table_of
from typocombine.typology.word_order import CLAUSE_ORDERS, PAIRS
from typocombine.ud.catalogue import Metadata

_MEMBERS = {
    "SV": "SUBJECT_{}_VERB",
    "OV": "OBJECT_{}_VERB",
    "AdpN": "ADPOSITION_{}_NOUN",
    "AdjN": "ADJECTIVE_{}_NOUN",
    "NumN": "NUMERAL_{}_NOUN",
    "DemN": "DEMONSTRATIVE_WORD_{}_NOUN",
    "GenN": "POSSESSOR_{}_NOUN",
    "RelN": "RELATIVE_{}_NOUN",
}
_CHAPTERS = [
    *(
        {order: "S_" + members.format("BEFORE"), PAIRS[order][0]: "S_" + members.format("AFTER")}
        for order, members in _MEMBERS.items()
    ),
    {order: f"S_{order}" for order in CLAUSE_ORDERS},
]
"""The rival orders of each of WALS's chapters, with URIEL's flag for each."""
MIXED = "mixed"


def dominant_orders(metadata: Metadata) -> dict[str, str]:
    """WALS's value for each of our features. URIEL flags several orders where WALS finds none dominant."""
    rows, flags, values = table_of("features", "S_", source="WALS")
    found: dict[str, str] = {}
    for code in (code for code in related_codes(metadata) if code in rows):
        flagged = {flags[column] for column in np.flatnonzero(values[rows[code]] == 1)}
        for chapter in _CHAPTERS:
            if orders := [order for order, flag in chapter.items() if flag in flagged]:
                found = dict.fromkeys(chapter, orders[0] if len(orders) == 1 else MIXED) | found
    return found


def beside_wals(table: pl.DataFrame, subjects: Sequence[Metadata], but: Sequence[str] = ()) -> pl.DataFrame:
    """Adds `wals`, and `differs`: whether the order is the commonest here and not WALS's, or the reverse."""
    rows = [(metadata.name, *entry) for metadata in subjects for entry in dominant_orders(metadata).items()]
    wals = pl.DataFrame(rows, dict.fromkeys(("treebank", "feature", "wals"), pl.String), orient="row")
    share, is_clause = pl.col("share"), pl.col("feature").is_in(CLAUSE_ORDERS)
    # A tie is settled in WALS's favour, since it speaks against neither order.
    is_dominant = pl.col("wals") == pl.col("feature")
    rival = pl.when(is_clause).then(share.filter(is_clause).max().over("treebank")).otherwise(0.5)
    of_wals = share.filter(is_clause & is_dominant).max().over("treebank")
    beats_wals = pl.when(is_clause).then((share == rival) & (share > of_wals)).otherwise(share > rival)
    differs = pl.when(is_dominant).then(share < rival).otherwise(beats_wals)
    joined = table.join(
        wals.filter(~pl.col("feature").is_in(but)), on=["treebank", "feature"], how="left", maintain_order="left"
    )
    return joined.with_columns(differs=pl.when(pl.col("wals") != MIXED).then(differs))
