"""Bringing trees within their constraints by local search, compiled by numba.

Each step changes one word's head, relation and tag, so as to remove conflicts at the least cost in labels that are
expected to be right. Few sentences have a conflict, and most of those need one step.

A sentence's `tree` is [3, word]: each word's head, relation and tag. A root is its own head. A negative probability
forbids a choice, which is how given annotation stays as it is.
"""

import numpy as np

from typocombine.arrays import Array
from typocombine.parsing.compiled import compiled
from typocombine.parsing.constraints import Tables

HEAD, RELATION, TAG = range(3)
_TAG_WEIGHT = 0.5  # beside a labelled arc
_LONGEST_SENTENCE = 300  # the search costs up to the fourth power of the length


@compiled
def _cross(word: int, head: int, other: int, other_head: int) -> bool:
    """A root's arc comes from before the sentence."""
    head, other_head = -1 if head == word else head, -1 if other_head == other else other_head
    a, b, c, d = min(word, head), max(word, head), min(other, other_head), max(other, other_head)
    return a < c < b < d or c < a < d < b


@compiled
def _conflicts(tree: Array, word: int, head: int, relation: int, tag: int, rules: Tables) -> int:
    """How many broken constraints the word would have a part in, with this head, relation and tag."""
    count = int(rules.unfit_tag[relation, tag])
    if head != word:
        count += rules.unfit_dependent[tree[TAG, head], tree[RELATION, head], relation]
        count += rules.head_first[relation] and head > word
    role, projective = rules.role[relation], rules.projective[relation]
    for other in range(tree.shape[1]):
        if other == word:
            continue
        other_head, other_relation = tree[HEAD, other], tree[RELATION, other]
        if other_head == word:
            count += rules.unfit_dependent[tag, relation, other_relation]
        elif other_head == head:
            count += role > 0 and rules.role[other_relation] == role
        elif projective or rules.projective[other_relation]:
            count += _cross(word, head, other, other_head)
    return count


@compiled
def _is_below(tree: Array, word: int, ancestor: int) -> bool:
    while word != ancestor and tree[HEAD, word] != word:
        word = tree[HEAD, word]
    return word == ancestor


@compiled
def _step(tree: Array, arcs: Array, scored: Array, relations: Array, tags: Array, rules: Tables) -> bool:
    """Make the cheapest change that removes conflicts, if there is one."""
    best, least = (-1, 0, 0, 0), np.inf
    for word in range(tree.shape[1]):
        old_head, old_relation, old_tag = tree[HEAD, word], tree[RELATION, word], tree[TAG, word]
        before = _conflicts(tree, word, old_head, old_relation, old_tag, rules)
        if not before:
            continue
        slot_of = np.full(len(arcs), -1)
        for slot in range(scored.shape[1] - 1, -1, -1):
            slot_of[scored[word, slot]] = slot
        value = arcs[word, old_head] * relations[word, max(slot_of[old_head], 0), old_relation]
        value += _TAG_WEIGHT * tags[word, old_tag]
        for head in range(tree.shape[1]):
            if head != old_head and (arcs[word, head] < 0 or _is_below(tree, head, word)):
                continue
            for relation in range(relations.shape[2]):
                # Under a head whose relations were not scored, a word can only keep the one that it has.
                chance = relations[word, max(slot_of[head], 0), relation]
                if chance < 0 or (slot_of[head] < 0 and relation != old_relation):
                    continue
                for tag in range(tags.shape[1]):
                    if tags[word, tag] < 0 or (tag != old_tag and rules.unfit_tag[relation, tag]):
                        continue
                    cost = value - arcs[word, head] * chance - _TAG_WEIGHT * tags[word, tag]
                    if min(cost, cost / before) < least:
                        removed = before - _conflicts(tree, word, head, relation, tag, rules)
                        if removed > 0 and cost / removed < least:
                            best, least = (word, head, relation, tag), cost / removed
    if best[0] >= 0:
        tree[HEAD, best[0]], tree[RELATION, best[0]], tree[TAG, best[0]] = best[1:]
    return best[0] >= 0


@compiled
def in_conflict(trees: Array, lengths: Array, rules: Tables) -> Array:
    """Which of the padded [sentence, 3, word] trees break a constraint."""
    found = np.zeros(len(trees), dtype=np.bool_)
    for sentence, length in enumerate(lengths):
        tree = trees[sentence, :, :length]
        for word in range(length if length <= _LONGEST_SENTENCE else 0):
            if _conflicts(tree, word, tree[HEAD, word], tree[RELATION, word], tree[TAG, word], rules):
                found[sentence] = True
                break
    return found


@compiled
def repair(
    trees: Array, lengths: Array, arcs: Array, scored: Array, relations: Array, tags: Array, rules: Tables
) -> None:
    """Change `trees` in place. Every step removes a conflict, so the search ends.

    For each sentence and word: `arcs` has each head's probability, `scored` a few heads with the present one first,
    `relations` each relation's probability under each of those, and `tags` each tag's probability.
    """
    for s, length in enumerate(lengths):
        while _step(trees[s, :, :length], arcs[s], scored[s], relations[s], tags[s], rules):
            pass
