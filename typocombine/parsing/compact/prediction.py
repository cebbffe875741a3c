"""Tags and trees from the networks' scores. Whatever the input has filled in binds the rest."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
import torch

from typocombine.arrays import Array, codes, strings
from typocombine.parsing.compact.repair import HEAD, RELATION, TAG, in_conflict, repair
from typocombine.parsing.compact.scores import Scores, chance_of, scores_of
from typocombine.parsing.compact.tagging import Tagger, softmax
from typocombine.parsing.compact.trees import best_trees
from typocombine.parsing.confidence import Evidence
from typocombine.parsing.constraints import external_tag
from typocombine.parsing.filling import filled
from typocombine.ud.inventory import TAGS
from typocombine.ud.treebank import Treebank, universal

if TYPE_CHECKING:
    from typocombine.parsing.compact.parser import CompactParser

_SCORED_HEADS = 3  # under which a repair weighs every relation
_FORBIDDEN = np.float32(-1)


def _one_hot(labels: Array, size: int) -> Array:
    """-1 stands for the last place."""
    return np.asarray(labels[..., None] % size == np.arange(size))


@dataclass(frozen=True, eq=False)
class _Given:
    """What the input says of each word's arc and tag. A label that the parser lacks is -1, and binds nothing else."""

    parser: "CompactParser"
    treebank: Treebank

    @cached_property
    def has_relation(self) -> Array:
        return (self.treebank.words["deprel"] != "_").to_numpy()

    @cached_property
    def relations(self) -> Array:
        names, given = self.parser.names["deprel"], self.treebank.words["deprel"]
        exact = codes(given, names)
        return np.where(exact >= 0, exact, codes(pl.select(universal(pl.lit(given))).to_series(), names))

    @cached_property
    def has_tag(self) -> Array:
        return (self.treebank.words["upos"] != "_").to_numpy()

    @cached_property
    def tags(self) -> Array:
        return codes(
            self.treebank.words.select(external_tag(pl.col("feats")).fill_null(pl.col("upos"))).to_series(), TAGS
        )

    @cached_property
    def is_root(self) -> Array:
        named = self.treebank.words["deprel"].is_in(["root", *self.parser.root_relations]).to_numpy()
        return np.asarray((self.treebank.heads == 0) | ((self.treebank.heads < 0) & named))

    def possible_arcs(self, rows: Array) -> Array | None:
        """[sentence, word, head], or None where the input says nothing."""
        heads, has_relation, is_root = self.treebank.heads[rows], self.has_relation[rows], self.is_root[rows]
        if (heads < 0).all() and not has_relation.any():
            return None
        to_root = np.eye(rows.shape[1], dtype=bool)
        possible = np.where(
            heads[..., None] > 0, _one_hot(heads - 1, rows.shape[1]), ~(to_root & has_relation[..., None])
        )
        return np.where(is_root[..., None], to_root, possible)


@dataclass(frozen=True, eq=False)
class _Decoder:
    """Minimum Bayes risk decoding, which gives the most arcs that are expected to be right, and then repair."""

    parser: "CompactParser"
    given: _Given
    tagger: Tagger

    @cached_property
    def _is_root_relation(self) -> Array:
        return np.isin(self.parser.names["deprel"], self.parser.root_relations)

    @cached_property
    def _upos(self) -> Array:
        """The parser's UPOS labels as positions in TAGS."""
        return codes(pl.Series(self.parser.names.get("upos", []), dtype=pl.String), TAGS)

    def _arcs(self, scores: Scores) -> Array:
        possible = self.given.possible_arcs(scores.rows)
        if possible is None:
            return scores.arcs()
        arcs, relations = scores.arcs(possible), self.given.relations[scores.rows]
        # By Bayes' rule, a given relation favours the heads under which it is likely.
        seeking = (relations >= 0) & (possible.sum(axis=-1) > 1)
        if len(sentences := np.flatnonzero(seeking.any(axis=1))):
            for head in range(arcs.shape[-1]):
                chances = scores.relations(np.full(relations[sentences].shape, head), sentences)
                arcs[sentences, :, head] *= np.where(seeking[sentences], chance_of(chances, relations[sentences]), 1)
            arcs /= np.maximum(arcs.sum(axis=-1, keepdims=True), np.float32(1e-30))
        # No number of other arcs may outweigh a given one.
        return np.where(possible, arcs, np.float32(-arcs.shape[-1]))

    def _relations(self, scores: Scores, heads: Array, sentences: Array | None = None) -> Array:
        """[sentence, word, relation], with a last place for a relation that the parser lacks."""
        rows = scores.rows if sentences is None else scores.rows[sentences]
        is_root = heads == np.arange(rows.shape[1])
        fits = is_root[..., None] == self._is_root_relation
        found = np.full((*rows.shape, fits.shape[-1] + 1), _FORBIDDEN / 2)  # chosen only if no relation fits
        found[..., :-1] = np.where(fits, scores.relations(heads, sentences), _FORBIDDEN)
        if (given := self.given.has_relation[rows]).any():
            found[given] = np.where(_one_hot(self.given.relations[rows[given]], found.shape[-1]), 1, _FORBIDDEN)
        return found

    def _tag_chances(self, rows: Array, logits: dict[str, Array]) -> Array:
        """[sentence, word, tag]: the chance of each tag that could be held against the word's relation."""
        found = np.full((*rows.shape, len(TAGS) + 1), _FORBIDDEN)
        if "upos" in logits:
            chances = softmax(logits["upos"])
            found[..., self._upos] = np.where(chances > 0, chances, _FORBIDDEN)
        given = self.given.has_tag[rows]
        found[given] = np.where(_one_hot(self.given.tags[rows[given]], found.shape[-1]), 1, _FORBIDDEN)
        return found

    def _repair(self, scores: Scores, sentences: Array, trees: Array, arcs: Array, tags: Array) -> Array:
        """The trees within their constraints. All arguments but the scores are of these sentences only."""
        heads = trees[:, HEAD]
        ranked = np.argsort(-arcs - 2 * _one_hot(heads, arcs.shape[-1]), axis=-1, kind="stable")
        scored = np.ascontiguousarray(ranked[..., :_SCORED_HEADS])
        relations = np.stack([self._relations(scores, each, sentences) for each in np.moveaxis(scored, -1, 0)], axis=2)
        # The root stays the root, and no other word becomes one.
        to_root = np.eye(heads.shape[1], dtype=bool)
        arcs = np.where(to_root & (heads != np.arange(heads.shape[1]))[..., None], _FORBIDDEN, arcs)
        repair(trees, arcs, scored, relations, tags, self.parser.rules)
        return trees

    def decode(self, scores: Scores, logits: dict[str, Array]) -> tuple[dict[str, Array], Array]:
        """Each column's [sentence, word] labels, and the chance of each labelled arc."""
        rows, chosen, arcs = scores.rows, self.tagger.choose(logits), self._arcs(scores)
        heads = best_trees(arcs)
        relations = self._relations(scores, heads)
        tags = self._upos[chosen["upos"]] if "upos" in chosen else self.given.tags[rows]
        external = self.tagger.external_tags[chosen["feats"]] if "feats" in chosen else np.full(rows.shape, -1)
        tags = np.where(external >= 0, external, np.where(self.given.has_tag[rows], self.given.tags[rows], tags))
        trees = np.stack([heads, relations.argmax(axis=-1), tags % (len(TAGS) + 1)], axis=1)

        if len(broken := np.flatnonzero(in_conflict(trees, self.parser.rules))):
            chances = self._tag_chances(rows[broken], {column: found[broken] for column, found in logits.items()})
            is_fixed = external[broken] >= 0  # an expression keeps the tag that its features give it
            chances[is_fixed] = np.where(_one_hot(external[broken][is_fixed], chances.shape[-1]), 1, _FORBIDDEN)
            trees[broken] = self._repair(scores, broken, trees[broken], arcs[broken], chances)
            relations[broken] = self._relations(scores, trees[broken, HEAD], broken)
            if (retagged := trees[:, TAG] != tags % (len(TAGS) + 1)).any():
                upos = logits["upos"].copy()
                upos[retagged] = self._upos == trees[:, TAG][retagged, None]
                chosen = self.tagger.choose(logits | {"upos": upos})
        heads = trees[:, HEAD]
        chosen |= {"head": np.where(heads == np.arange(rows.shape[1]), 0, heads + 1), "deprel": trees[:, RELATION]}
        return chosen, chance_of(arcs, heads) * chance_of(relations, trees[:, RELATION])


@torch.inference_mode()
def predict(parser: "CompactParser", treebank: Treebank, encoded: Array | None) -> Evidence:
    tagger = Tagger(parser, treebank)
    decoder = _Decoder(parser, _Given(parser, treebank), tagger) if "deprel" in parser.names else None
    predicted = {
        column: np.zeros(treebank.size, np.int64) for column in [*tagger.columns, *["head", "deprel"] * bool(decoder)]
    }
    chances = np.ones(treebank.size, dtype=np.float32)
    for scores in scores_of(parser, treebank, encoded):
        logits = tagger.logits(scores)
        if decoder:
            chosen, chances[scores.rows] = decoder.decode(scores, logits)
        else:
            chosen = tagger.choose(logits)
        for column, labels in chosen.items():
            predicted[column][scores.rows] = labels

    columns = {column: strings(parser.names[column], predicted[column]) for column in tagger.columns}
    if decoder:
        # `dep` is for a target of one-word sentences, which has shown no relation but the root's.
        columns |= {
            "head": pl.Series(predicted["head"]),
            "deprel": strings([*parser.names["deprel"], "dep"], predicted["deprel"]),
        }
    return Evidence(filled(treebank, (found.alias(column) for column, found in columns.items())), chances)
