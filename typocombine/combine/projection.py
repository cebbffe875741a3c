"""Carrying tags and trees across word alignments by direct correspondence (Hwa et al. 2005)."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from typocombine.combine.parallel import Links
from typocombine.errors import InputError
from typocombine.ud.finished import is_finished
from typocombine.ud.treebank import Treebank, universal

ROOT = -1
_NEIGHBOURS = 3


@dataclass(frozen=True, slots=True)
class Arc:
    """A word's annotation. `head` counts from 0; it is None under a placeholder that could not be collapsed."""

    head: int | None
    upos: str
    relation: str


Sentence = list[Arc | None]
"""None for a word that nothing is known of yet."""


def _source_sentences(source: Treebank) -> Iterable[list[Arc]]:
    rows = source.words.select(pl.col("head") - 1, "upos", universal(pl.col("deprel"))).rows()
    for start, end in zip(source.offsets[:-1].tolist(), source.offsets[1:].tolist(), strict=True):
        yield [Arc(*row) for row in rows[start:end]]


def _project(source: list[Arc], links: Links, forms: list[str]) -> Sentence:
    heads = [ROOT if arc.head is None else arc.head for arc in source]
    children: dict[int, list[int]] = defaultdict(list)
    for word, head in enumerate(heads):
        children[head].append(word)
    top_down = list(children[ROOT])
    for word in top_down:
        top_down += children[word]

    # One to many: the longest of the words stands for the source word, and the others hang from it.
    # Many to one: the highest source word claims the target word, and the others' dependents follow it.
    linked: dict[int, list[int]] = defaultdict(list)
    for word, translation in links:
        linked[word].append(translation)
    stands_for: dict[int, int] = {}
    claimed_by: dict[int, int] = {}
    projected: Sentence = [None] * len(forms)
    for word in top_down:
        free = [translation for translation in linked[word] if translation not in claimed_by]
        if free:
            stands_for[word] = max(free, key=lambda translation: len(forms[translation]))
            claimed_by |= dict.fromkeys(free, word)
        elif heads[word] in (claimed_by[translation] for translation in linked[word]):
            children[heads[word]] += children.pop(word, [])

    # An unaligned source word is a placeholder. As a leaf it vanishes, and an only child takes its place.
    relation = {word: source[word].relation for word in top_down}
    carrier: dict[int, int | None] = {}
    for word in reversed(top_down):
        below = [child for child in children[word] if child in carrier]
        if word in stands_for:
            carrier[word] = word
        elif len(below) == 1:
            carrier[word], below = carrier[below[0]], []
            if (raised := carrier[word]) is not None:
                relation[raised] = relation[word]
        elif below:
            carrier[word] = None
        for child in below:
            if (dependent := carrier[child]) is not None:
                projected[stands_for[dependent]] = Arc(
                    stands_for.get(word), source[dependent].upos, relation[dependent]
                )
    if (root := carrier.get(top_down[0])) is not None:
        projected[stands_for[root]] = Arc(ROOT, source[root].upos, "root")
    for translation, word in claimed_by.items():
        if translation != stands_for[word]:
            projected[translation] = Arc(stands_for[word], "X", "dep")
    return projected


def _is_whole(sentence: Sentence) -> bool:
    return any(sentence) and all(arc is None or arc.head is not None for arc in sentence)


def _leads_to(sentence: Sentence, word: int | None, ancestor: int) -> bool:
    while word is not None and word not in (ROOT, ancestor):
        arc = sentence[word]
        word = arc.head if arc else None
    return word == ancestor


def _vote(versions: Sequence[Sentence]) -> Sentence | None:
    """Start from the whole tree that the others agree with most, and take each better-backed arc that fits."""
    arcs = [[arc for arc in options if arc] for options in zip(*versions, strict=True)]
    votes = [Counter(arc.head for arc in options if arc.head is not None) for options in arcs]
    whole = [version for version in versions if _is_whole(version)]
    if not whole:
        return None
    tree = list(
        max(whole, key=lambda version: sum(vote[arc.head] for arc, vote in zip(version, votes, strict=True) if arc))
    )
    for word in list(range(len(tree))) * 2:  # twice, since an arc may fit only once another has moved
        current = tree[word]
        for head, backing in votes[word].most_common():
            is_root = current is not None and current.head == ROOT
            if is_root or (current and backing <= votes[word][current.head]):
                break
            if head is not None and head != ROOT and tree[head] and not _leads_to(tree, head, word):
                tree[word] = next(arc for arc in arcs[word] if arc.head == head)
                break
    for word, chosen in enumerate(tree):
        if chosen:
            upos = Counter(arc.upos for arc in arcs[word] if arc.upos != "X") or Counter(["X"])
            relations = Counter(arc.relation for arc in arcs[word] if arc.head == chosen.head)
            tree[word] = Arc(chosen.head, upos.most_common(1)[0][0], relations.most_common(1)[0][0])
    return tree


class _Habits:
    """How each word form is annotated where it is aligned: its tag, its relation, and its head's side and tag."""

    def __init__(self) -> None:
        self._seen: dict[str, Counter[tuple[str, str, int, str]]] = defaultdict(Counter)

    def learn(self, sentence: Sentence, forms: list[str]) -> None:
        for word, arc in enumerate(sentence):
            if arc and arc.head not in (None, ROOT) and arc.relation != "dep" and (head := sentence[arc.head or 0]):
                self._seen[forms[word]][arc.upos, arc.relation, 1 if (arc.head or 0) > word else -1, head.upos] += 1

    def _usual(self, form: str) -> tuple[str, str, int, str]:
        if all(unicodedata.category(character)[0] == "P" for character in form):
            return "PUNCT", "punct", 1, "VERB"
        return self._seen[form].most_common(1)[0][0] if self._seen.get(form) else ("X", "dep", -1, "")

    def completed(self, sentence: Sentence, forms: list[str]) -> list[Arc]:
        """An unaligned word does as its form usually does, under the nearest aligned word that suits."""
        anchors = {word: arc for word, arc in enumerate(sentence) if arc}
        root = next(word for word, arc in anchors.items() if arc.head == ROOT)
        whole = []
        for word, arc in enumerate(sentence):
            if arc is None or arc.relation == "dep":
                upos, relation, side, head_tag = self._usual(forms[word])
                nearest = sorted(anchors, key=lambda other: ((other - word) * side <= 0, abs(other - word)))
                suited = next((other for other in nearest[:_NEIGHBOURS] if anchors[other].upos == head_tag), nearest[0])
                head = arc.head if arc else root if upos == "PUNCT" and word == len(forms) - 1 else suited
                arc = Arc(head, arc.upos if arc and upos == "X" else upos, relation)
            whole.append(arc)
        return whole


def project(target: Treebank, sources: Sequence[tuple[Treebank, list[Links]]]) -> Treebank:
    """The target's sentences that got a tree. One that keeps a placeholder from every source is left out."""
    all_forms = target.by_sentence(target.words["form"].str.to_lowercase()).to_list()
    parallel = zip(
        *(zip(_source_sentences(source), links, is_finished(source), strict=True) for source, links in sources),
        strict=True,
    )
    habits, trees = _Habits(), []
    for forms, translations in zip(all_forms, parallel, strict=True):
        versions = [_project(source, links, forms) for source, links, is_done in translations if is_done]
        for version in versions:
            habits.learn(version, forms)
        trees.append(_vote(versions) if versions else None)
    arcs = [arc for tree, forms in zip(trees, all_forms, strict=True) if tree for arc in habits.completed(tree, forms)]
    if not arcs:
        raise InputError(f"no sentence of {target.name} got a whole tree; are the alignments those of these files?")
    kept = target.filter(np.array([tree is not None for tree in trees])).without("lemma", "xpos", "feats", "deps")
    return kept.with_columns(
        head=pl.Series([arc.head for arc in arcs]) + 1,
        upos=pl.Series([arc.upos for arc in arcs]),
        deprel=pl.Series([arc.relation for arc in arcs]),
    )
