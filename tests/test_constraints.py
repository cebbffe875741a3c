from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from helpers import heads, sample, sentence
from hypothesis import given
from hypothesis import strategies as st
from udtools.validator import Validator

import typocombine as tc
from typocombine.parsing import constraints
from typocombine.parsing.constraints import Constraints
from typocombine.ud.reader import from_text


def level_3_errors(treebank):
    tc.write(treebank, "checked.conllu")
    state = Validator(lang="ud", level=3, output=None).validate_files(["checked.conllu"])
    return Counter(found.testid for found in state.error_tracker if found.is_error() and found.level == 3)


def unconstrained(model):
    return replace(model, parser=replace(model.parser, constraints=Constraints()))


@pytest.mark.parametrize("language", ["English", "Irish", "Turkish"])
def test_even_a_parse_of_a_foreign_text_passes_level_3(model, language):
    loaded, text = tc.load(model), tc.read(sample(language))
    free, bound = unconstrained(loaded).annotate(text), loaded.annotate(text)
    assert level_3_errors(free).total() > 10 and not level_3_errors(bound)
    assert (bound.heads == free.heads).mean() > 0.8
    assert len(tc.read("checked.conllu")) == len(text)  # the reader refuses cycles and second roots


def test_a_valid_sentence_is_left_alone(model):
    loaded, text = tc.load(model), tc.read(sample("Italian"))
    free = unconstrained(loaded).annotate(text)
    assert not level_3_errors(free) and free.words.equals(loaded.annotate(text).words)


UD = sentence("a/NOUN/2/nsubj", "b/VERB/0/root", "c/NOUN/2/obj", "d/ADP/5/case", "e/NOUN/3/conj", "./PUNCT/2/punct")


@pytest.mark.parametrize(
    ("words", "difference"),
    [
        ("a/NOUN/2/obj b/VERB/0/root c/NOUN/2/obj", {"only_one": ["subject"]}),
        ("a/NOUN/2/nsubj b/VERB/0/root c/VERB/2/csubj", {"only_one": ["object"]}),
        ("a/NOUN/3/nsubj:outer c/NOUN/3/nsubj b/VERB/0/root", {}),
        ("a/NOUN/2/conj b/NOUN/0/root", {"head_first": ["appos", "fixed", "flat", "goeswith"]}),
        ("a/NOUN/2/nsubj b/VERB/0/root ./PUNCT/1/punct", {"projective_punctuation": False}),
        ("a/NOUN/2/obl b/NOUN/3/obj c/VERB/0/root", {"no_obliques_on_nominals": False}),
    ],
)
def test_a_treebank_loses_only_the_rule_that_it_breaks(words, difference):
    usual, other = Constraints.kept_by(from_text(UD)), sentence(*words.split())
    assert Constraints.kept_by(from_text(UD + other)) == replace(usual, **difference)
    assert Constraints.kept_by(from_text(UD * 50 + sentence("a/NOUN/0/root", "b/NOUN/1/obl") * 50 + other)) == usual


def test_a_scheme_with_function_words_as_heads_is_parsed_as_it_is_annotated():
    words = "Ana/PROPN/2/nsubj goes/VERB/0/root to/ADP/2/case town/NOUN/3/nmod gives/VERB/2/conj"
    gold = from_text(sentence(*words.split(), "Bo/PROPN/5/obj", "tea/NOUN/5/obj", "that/NOUN/7/det"))
    tc.write(gold.take([0] * 30), "own.conllu")
    parsed = tc.train("own.conllu", effort="quick", init="random", passes=10).annotate(gold)
    assert parsed.words.equals(gold.words)


@given(st.integers(2, 9).flatmap(heads))
def test_crossing_arcs_are_those_that_a_search_finds(tree):
    treebank = from_text(sentence(*(f"w/X/{head}/{'dep' if head else 'root'}" for head in tree)))
    spans, words = [sorted((word, head)) for word, head in enumerate(tree, 1)], np.flatnonzero(tree)
    expected = [any(a < c < b < d or c < a < d < b for c, d in spans) for a, b in (spans[word] for word in words)]
    assert constraints._crosses(treebank, words).tolist() == expected


def test_constraints_are_saved_with_the_model(model):
    assert tc.load(model).parser.constraints == Constraints.kept_by(tc.read(sample("Italian"))) != Constraints()
