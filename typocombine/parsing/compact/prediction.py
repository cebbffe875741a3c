"""Tags and trees from trained networks, whose scores are averaged."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import torch
from torch import Tensor

from typocombine.arrays import Array, codes, strings
from typocombine.parsing.compact.features import spellings, to_bags
from typocombine.parsing.compact.heads import ARC, FREE_HEAD, TreeScores, marginals
from typocombine.parsing.compact.representation import Batch
from typocombine.parsing.compact.trees import best_trees
from typocombine.ud.treebank import Treebank

if TYPE_CHECKING:
    from typocombine.parsing.compact.parser import CompactParser

_BATCH_WORDS = 1500


def _mean(tensors: list[Tensor]) -> Tensor:
    return tensors[0] if len(tensors) == 1 else torch.stack(tensors).mean(dim=0)


def _allowed(parser: "CompactParser", forms: pl.Series, column: str) -> tuple[Array, Array] | None:
    """Each word's row in a table of the labels that the lexicon lets it take. The last row lets any."""
    if parser.lexicon is None:
        return None
    listed = parser.lexicon.filter(pl.col("form").is_in(forms.str.to_lowercase().implode()))
    pairs = listed.with_row_index("row").explode("tags")
    table = np.zeros((listed.height + 1, len(parser.names[column]) + 1), dtype=bool)
    table[pairs["row"].to_numpy(), codes(pairs["tags"], parser.names[column])] = True
    table = table[:, :-1]
    return codes(forms.str.to_lowercase(), listed["form"].to_list()), table | ~table.any(axis=1, keepdims=True)


def _grids(treebank: Treebank) -> Iterator[Array]:
    """Each batch's words as [position, sentence]. Its sentences are equally long, so no padding sways a parse."""
    for length in np.unique(treebank.lengths).tolist():
        alike = np.flatnonzero(treebank.lengths == length)
        for batch in np.array_split(alike, min(len(alike), len(alike) * length // _BATCH_WORDS + 1)):
            yield treebank.offsets[batch] + np.arange(length)[:, None]


def _decode(parser: "CompactParser", members: list[TreeScores]) -> tuple[Array, Array]:
    """[position, sentence] HEADs and relations, by minimum Bayes risk: the most arcs expected to be right."""
    factors, crosses = _mean([m.factors for m in members]), _mean([m.crosses for m in members]).sigmoid()
    _, sentences, length, _ = factors.shape
    projective = marginals(factors, np.full(sentences, length))[ARC]
    heads = best_trees(projective.lerp_(factors[FREE_HEAD].softmax(dim=-1), crosses).cpu().numpy())
    chosen = torch.as_tensor(heads, device=factors.device)
    scorers = [network.trees for network in parser.networks if network.trees]
    relations = _mean([s.relations(m, chosen).own for s, m in zip(scorers, members, strict=True)]).cpu().numpy()
    is_root = (heads == np.arange(length)).T
    fits = is_root.reshape(-1, 1) == np.isin(parser.names["deprel"], parser.root_relations)
    return np.where(is_root, 0, heads.T + 1), np.where(fits, relations, -np.inf).argmax(axis=1).reshape(length, -1)


@torch.inference_mode()
def predict(parser: "CompactParser", treebank: Treebank, encoded: Array | None) -> Treebank:
    """`encoded` is [word, the encoder's width], for a parser that has an encoder."""
    networks, reads_tags = parser.networks, "tags" in parser.reads
    bags = to_bags(spellings(treebank, parser.reads), parser.vocabulary, parser.lexicon)
    weights = np.repeat(np.maximum(bags.sizes, 1).astype(np.float32) ** -0.5, bags.sizes)
    types = [network.representation.embed(bags.rows, bags.sizes, weights) for network in networks]
    given_tags = treebank.tags if reads_tags else np.full(treebank.size, -1)
    names = {column: found for column, found in parser.names.items() if column == "deprel" or not reads_tags}
    allowed = {column: _allowed(parser, treebank.words["form"], column) for column in names if column != "deprel"}
    predicted = {column: np.zeros(treebank.size, dtype=np.int64) for column in (*names, "head")}

    def tensor(array: Array) -> Tensor:
        return torch.as_tensor(array, device=networks[0].device)

    for grid in _grids(treebank):
        type_of, vectors = tensor(bags.type_of[grid]), None if encoded is None else tensor(encoded[grid])
        rest = tensor(given_tags[grid]), tensor(np.ones(grid.shape, np.float32)), type_of.new_zeros(grid.shape[1])
        outputs = [net.forward(Batch(t[type_of], *rest, vectors)) for net, t in zip(networks, types, strict=True)]
        for column, limit in allowed.items():
            scores = _mean([tags[column].own for tags, _ in outputs]).cpu().numpy()
            if limit:
                scores = np.where(limit[1][limit[0][grid.ravel()]], scores, -np.inf)
            predicted[column][grid.ravel()] = scores.argmax(axis=1)
        if "deprel" in names:
            predicted["head"][grid], predicted["deprel"][grid] = _decode(parser, [t for _, t in outputs if t])

    columns = {column: strings(labels, predicted[column]) for column, labels in names.items()}
    if "deprel" in names:
        columns["head"] = pl.Series(predicted["head"])
        # A target of one-word sentences has shown no relation but the root's.
        if names["deprel"] == parser.root_relations:
            columns["deprel"] = columns["deprel"].set(columns["head"] > 0, "dep")
    return treebank.with_columns(**columns)
