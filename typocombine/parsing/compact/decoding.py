"""From the scores of a batch to its trees."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from typocombine.arrays import Array, codes
from typocombine.parsing.compact.repair import HEAD, RELATION, TAG, in_conflict, repair
from typocombine.parsing.compact.scores import Scores, chance_of
from typocombine.parsing.compact.tagging import Tagger, softmax
from typocombine.parsing.compact.trees import best_trees
from typocombine.ud.inventory import TAGS

if TYPE_CHECKING:
    from typocombine.parsing.compact.parser import CompactParser

from typocombine.parsing.compact.given import Given
from typocombine.parsing.compact.scores import one_hot

_SCORED_HEADS = 3  # under which a repair weighs every relation
_FORBIDDEN, _GIVEN_WORTH = np.float32(-1), np.float32(4)


def _only(labels: Array, size: int) -> Array:
    """Probabilities that allow no other labels."""
    return np.where(one_hot(labels, size), np.float32(1), _FORBIDDEN)


@dataclass(frozen=True, eq=False)
class Decoder:
    """Minimum Bayes risk decoding, which gives the most arcs that are expected to be right, and then repair."""

    parser: "CompactParser"
    given: Given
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
        possible &= scores.present[:, None]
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
            found[given] = _only(self.given.relations[rows[given]], found.shape[-1])
        return found

    def _held_tags(self, rows: Array, chosen: dict[str, Array]) -> tuple[Array, Array]:
        """The tag that each word's relation must fit, and whether it is settled: by the input, or by an ExtPos."""
        is_given, given = self.given.has_tag[rows], self.given.tags[rows]
        tags = np.where(is_given, given, self._upos[chosen["upos"]]) if "upos" in chosen else given
        external = self.tagger.external_tags[chosen["feats"]] if "feats" in chosen else np.full(rows.shape, -1)
        return np.where(external >= 0, external, tags) % (len(TAGS) + 1), is_given | (external >= 0)

    def _tag_chances(self, tags: Array, is_settled: Array, upos_logits: Array | None) -> Array:
        """[sentence, word, tag]. A tag that the lexicon or a given XPOS rules out has a chance of exactly 0."""
        found = _only(tags, len(TAGS) + 1)
        if upos_logits is not None:
            free, chances = np.full_like(found, _FORBIDDEN), softmax(upos_logits)
            free[..., self._upos] = np.where(chances > 0, chances, _FORBIDDEN)
            found[~is_settled] = free[~is_settled]
        return found

    def _repaired(
        self, scores: Scores, sentences: Array, trees: Array, arcs: Array, relations: Array, tags: Array
    ) -> tuple[Array, Array]:
        """Trees within their constraints, and the chance of each one's relations. The arrays are of these sentences."""
        heads, length = trees[:, HEAD], arcs.shape[-1]
        ranked, left = [heads], np.where(scores.present[sentences, None], arcs, -np.inf)
        while len(ranked) < _SCORED_HEADS:
            np.put_along_axis(left, ranked[-1][..., None], -np.inf, axis=-1)
            ranked.append(left.argmax(axis=-1))
        scored, runners_up = np.stack(ranked, axis=-1), np.concatenate(ranked[1:])
        elsewhere = self._relations(scores, runners_up, np.tile(sentences, _SCORED_HEADS - 1))
        under_scored = np.stack([relations, *np.split(elsewhere, _SCORED_HEADS - 1)], axis=2)
        # No other word becomes the root.
        arcs = np.where(np.eye(length, dtype=bool) & (heads != np.arange(length))[..., None], _FORBIDDEN, arcs)
        # A conflict with a given relation is settled at the cost of a predicted one, not by moving the given one.
        worth = np.where(self.given.has_relation[scores.rows[sentences]], _GIVEN_WORTH, np.float32(1))
        repair(trees, scores.lengths[sentences], arcs * worth[..., None], scored, under_scored, tags, self.parser.rules)
        slots = (scored == trees[:, HEAD, :, None]).argmax(axis=-1)
        return trees, under_scored[*np.indices(slots.shape), slots, trees[:, RELATION]]

    def decode(self, scores: Scores, logits: dict[str, Array]) -> tuple[dict[str, Array], Array]:
        """Each column's [sentence, word] labels, and the chance of each labelled arc."""
        rows, chosen, arcs = scores.rows, self.tagger.choose(logits), self._arcs(scores)
        heads, (tags, is_settled) = best_trees(arcs, scores.lengths), self._held_tags(rows, chosen)
        relations = self._relations(scores, heads)
        trees = np.stack([heads, relations.argmax(axis=-1), tags], axis=1)
        of_relation = chance_of(relations, trees[:, RELATION])

        if len(broken := np.flatnonzero(in_conflict(trees, scores.lengths, self.parser.rules))):
            upos_logits = logits["upos"][broken] if "upos" in logits else None
            tag_chances = self._tag_chances(tags[broken], is_settled[broken], upos_logits)
            trees[broken], of_relation[broken] = self._repaired(
                scores, broken, trees[broken], arcs[broken], relations[broken], tag_chances
            )
            if (retagged := trees[:, TAG] != tags).any():  # XPOS and FEATS follow the new tag
                upos = logits["upos"].copy()
                upos[retagged] = self._upos == trees[:, TAG][retagged, None]
                chosen = self.tagger.choose(logits | {"upos": upos})
        heads = trees[:, HEAD]
        chosen |= {"head": np.where(heads == np.arange(rows.shape[1]), 0, heads + 1), "deprel": trees[:, RELATION]}
        return chosen, chance_of(arcs, heads) * of_relation
