"""The dynamic programs, against networkx and brute force."""

import itertools

import networkx as nx
import numpy as np
import pytest
import torch
from helpers import heads
from hypothesis import given
from hypothesis import strategies as st

from typocombine.parsing.compact.heads import TreeScores, marginals
from typocombine.parsing.compact.losses import tree_loss
from typocombine.parsing.compact.trees import best_trees, previous_siblings, projective_marginals, projectivize


def graph(tree):
    return nx.DiGraph([("root" if head == word else head, word) for word, head in enumerate(tree)])


def is_tree(tree):
    return sum(head == word for word, head in enumerate(tree)) == 1 and nx.is_arborescence(graph(tree))


def is_projective(tree):
    yields = [nx.descendants(graph(tree), word) | {word} for word in range(len(tree))]
    return all(max(words) - min(words) + 1 == len(words) for words in yields)


def sibling(tree, word):
    between = [
        other
        for other in range(len(tree))
        if tree[other] == tree[word] and min(word, tree[word]) < other < max(word, tree[word])
    ]
    return min(between, key=lambda other: abs(other - word), default=word)


@given(st.integers(1, 14), st.integers(0, 2**31), st.booleans())
def test_the_decoder_finds_what_networkx_finds(size, seed, with_ties):
    rng = np.random.default_rng(seed)
    scores = (rng.integers(3, size=(size, size)) if with_ties else rng.normal(size=(size, size))).astype(np.float32)
    tree = best_trees(scores[None], np.array([len(scores)]))[0].tolist()
    edges = nx.DiGraph()
    for word, head in itertools.product(range(size), repeat=2):  # a costly root arc is used only once
        edges.add_edge("root" if word == head else head, word, weight=float(scores[word, head]) - 1000 * (word == head))
    best = nx.maximum_spanning_arborescence(edges).size("weight") + 1000
    assert is_tree(tree) and scores[range(size), tree].sum() == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("size", range(1, 6))
def test_marginals_equal_a_sum_over_all_projective_trees(size):
    weights = np.random.default_rng(size).random((2, 1, size + 1, size + 1)).astype(np.float32)
    expected, words = np.zeros(weights.shape), np.arange(size)
    for tree in filter(is_projective, filter(is_tree, itertools.product(range(size), repeat=size))):
        siblings = [sibling(tree, word) for word in words]
        assert previous_siblings(np.array(tree), np.zeros(size, dtype=int)).tolist() == siblings
        weight = weights[0, 0, words, tree].prod() * weights[1, 0, words, siblings].prod()
        expected[0, 0, words, tree] += weight
        expected[1, 0, words, siblings] += weight
    assert np.allclose(projective_marginals(weights, np.array([size])), expected / expected[0, 0, 0].sum(), atol=1e-5)


@given(st.integers(1, 9).flatmap(heads))
def test_lifting_gives_a_projective_tree_and_leaves_one_alone(numbered):
    tree = [head - 1 if head else word for word, head in enumerate(numbered)]
    lifted = projectivize(np.array(tree), np.array([0, len(tree)])).tolist()
    assert is_tree(lifted) and is_projective(lifted) and (lifted == tree) == is_projective(tree)
    assert all(head == word or word in nx.descendants(graph(tree), head) for word, head in enumerate(lifted))


def test_a_sentence_whose_chart_underflows_is_pushed_down_as_much_as_up():
    """Every word is sure of a head on the far side, and no projective tree has many of those arcs."""
    length, words = 100, torch.arange(100)
    factors = torch.zeros(3, 1, length, length)
    factors[:, 0, words, (words + length // 2) % length] = 20
    assert marginals(factors, np.array([length]))[0].sum() < 1
    scores = TreeScores(factors.requires_grad_(), torch.zeros(1, length, 1), torch.zeros(0), torch.zeros(0))
    chain = (words - 1).clamp(min=0)
    gold = torch.stack([chain, words, chain])[:, None, :, None]
    tree_loss(scores, gold, torch.ones(length, 1), np.array([length]), 1).backward()
    assert factors.grad.sum(dim=-1).abs().max() < 1e-4 and (factors.grad.gather(3, gold) < 0).all()
