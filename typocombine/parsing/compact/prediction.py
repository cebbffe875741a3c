"""Tags and trees from trained networks. Whatever the input has filled in binds the rest."""

from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import torch

from typocombine.arrays import Array, strings
from typocombine.parsing.compact.tagging import Tagger
from typocombine.parsing.confidence import Evidence
from typocombine.parsing.filling import filled
from typocombine.ud.treebank import Treebank

if TYPE_CHECKING:
    from typocombine.parsing.compact.parser import CompactParser

from typocombine.parsing import runtime
from typocombine.parsing.compact.decoding import Decoder
from typocombine.parsing.compact.given import Given
from typocombine.parsing.compact.scores import Scorer, batches

_WORDS_FOR_A_THREAD = 5_000


def predict(parser: "CompactParser", treebank: Treebank, encoded: Array | None, threads: int) -> Evidence:
    """Each batch is worked out on one thread, so the result is the same with any number of them."""
    scorer, tagger = Scorer(parser, treebank, encoded), Tagger(parser, treebank)
    decoder = Decoder(parser, Given(parser, treebank), tagger) if "deprel" in parser.names else None
    predicted = {column: np.zeros(treebank.size, np.int64) for column in (*tagger.columns, "head", "deprel")}
    chances = np.ones(treebank.size, dtype=np.float32)

    @torch.inference_mode()
    def predict_batch(sentences: Array) -> None:
        scores = scorer.scores(sentences)
        if decoder:
            chosen, of_arcs = decoder.decode(scores, tagger.logits(scores))
            scores.store(chances, of_arcs)
        else:
            chosen = tagger.choose(tagger.logits(scores))
        for column, labels in chosen.items():
            scores.store(predicted[column], labels)

    runtime.for_each(predict_batch, batches(treebank), min(threads, treebank.size // _WORDS_FOR_A_THREAD))
    columns = [strings(parser.names[column], predicted[column]).alias(column) for column in tagger.columns]
    if decoder:
        # `dep` is for a target of one-word sentences, which has shown no relation but the root's.
        relations = strings([*parser.names["deprel"], "dep"], predicted["deprel"])
        columns += [pl.Series("head", predicted["head"]), relations.alias("deprel")]
    return Evidence(filled(treebank, columns), chances)
