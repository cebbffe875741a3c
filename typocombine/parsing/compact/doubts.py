"""How strongly a parser doubts the annotation that sentences have, and what it would put in its place.

The doubt about a cell is a log likelihood ratio: that of the word's annotation if this cell were a slip, drawn evenly
from its possible values, to that of the annotation as it stands.
"""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import torch

from typocombine.arrays import Array, codes, strings
from typocombine.parsing.compact.scores import Scorer, batches, chance_of
from typocombine.parsing.compact.tagging import softmax
from typocombine.ud.treebank import Treebank

if TYPE_CHECKING:
    from typocombine.parsing.compact.parser import CompactParser

_LEAST_CHANCE = 1e-7  # also that of a label that the parser never saw


def _surprisal(chances: Array, annotated: Array) -> Array:
    return np.asarray(-np.log(np.maximum(chance_of(chances, annotated) * (annotated >= 0), _LEAST_CHANCE)))


def _best_other(chances: Array, annotated: Array) -> Array:
    return np.asarray(np.where(annotated[..., None] == np.arange(chances.shape[-1]), -1, chances).argmax(axis=-1))


def _table(column: str, doubt: Array, suggestions: pl.Series) -> pl.DataFrame:
    return pl.DataFrame({"row": np.arange(len(doubt)), "column": column, "doubt": doubt, "suggestion": suggestions})


@torch.inference_mode()
def doubts(parser: "CompactParser", gold: Treebank, encoded: Array | None) -> pl.DataFrame:
    tag_names, relation_names = parser.names["upos"], parser.names.get("deprel", [])
    tags, relations = codes(gold.words["upos"], tag_names), codes(gold.words["deprel"], relation_names)
    heads = np.where(gold.heads > 0, gold.heads, gold.ids) - 1
    of_tag, of_head, of_relation, untagged_arc, relation_elsewhere = np.zeros((5, gold.size))
    other_tag, other_head, other_relation = np.zeros((3, gold.size), dtype=np.int64)

    for scores in map(Scorer(parser, gold.without("upos"), encoded).scores, batches(gold)):
        rows, chances = scores.rows, softmax(scores.tag_logits("upos"))
        scores.store(of_tag, _surprisal(chances, tags[rows]))
        scores.store(other_tag, _best_other(chances, tags[rows]))
        if relation_names:
            arcs, chances = scores.arcs(), scores.relations(heads[rows])
            scores.store(untagged_arc, _surprisal(arcs, heads[rows]) + _surprisal(chances, relations[rows]))
    of_tag -= np.log(len(tag_names))
    if not relation_names:
        return _table("upos", of_tag, strings(tag_names, other_tag))

    # Trees are judged with their tags in sight, so that the parser's own tagging errors raise no doubts.
    for scores in map(Scorer(parser, gold, encoded).scores, batches(gold)):
        rows, arcs, chances = scores.rows, scores.arcs(), scores.relations(heads[scores.rows])
        scores.store(of_head, _surprisal(arcs, heads[rows]))
        scores.store(other_head, _best_other(np.where(scores.present[:, None], arcs, -1), heads[rows]))
        scores.store(of_relation, _surprisal(chances, relations[rows]))
        scores.store(other_relation, _best_other(chances, relations[rows]))
        scores.store(relation_elsewhere, _surprisal(scores.relations(arcs.argmax(axis=-1)), relations[rows]))
    of_arc, head_ids = of_head + of_relation, np.where(other_head + 1 == gold.ids, 0, other_head + 1)
    return pl.concat(
        [
            _table("upos", of_tag + of_arc - untagged_arc, strings(tag_names, other_tag)),
            _table(
                "head",
                of_arc - relation_elsewhere - np.log(gold.lengths[gold.sentence_of]),
                pl.Series(head_ids).cast(pl.String),
            ),
            _table("deprel", of_relation - np.log(len(relation_names)), strings(relation_names, other_relation)),
        ]
    )
