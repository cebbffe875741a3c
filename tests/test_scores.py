from xml.etree import ElementTree

import numpy as np
import pytest
from helpers import annotated, official_scores, sample, saved, sentence
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import typocombine as tc
from typocombine.evaluation.intervals import difference, gain, gain_by_length
from typocombine.evaluation.scores import METRICS, Scores
from typocombine.ud.tokens import texts

GOLD = sentence("The/DET/2/det", "dog/NOUN/3/nsubj", "bit/VERB/0/root", "<b>&/NOUN/3/obj")
SYSTEM = sentence("The/DET/2/det", "dog/ADJ/3/obl", "bit/VERB/0/root", "<b>&/NOUN/2/obj")


@st.composite
def analysis_of(draw, text):
    """The text cut into tokens and sentences at random."""
    sentences = [[text[0]]]
    for character in text[1:]:
        cut = draw(st.sampled_from(["none", "token", "token", "token", "sentence"]))
        if cut == "none":
            sentences[-1][-1] += character
        elif cut == "token":
            sentences[-1].append(character)
        else:
            sentences.append([character])
    return "".join(draw(annotated(tokens)) for tokens in sentences)


@settings(max_examples=250)
@given(st.text("abA", min_size=1, max_size=10).flatmap(lambda text: st.tuples(analysis_of(text), analysis_of(text))))
def test_every_metric_equals_the_official_scorer_on_random_analyses(tmp_path_factory, pair):
    gold, system = (saved(tmp_path_factory.getbasetemp() / name, text) for name, text in zip("gs", pair, strict=True))
    assert tc.score(gold, system).as_dict() == pytest.approx(official_scores(gold, system))


@pytest.mark.parametrize("raw", [False, True])
def test_every_metric_equals_the_official_scorer_on_real_output(french, real, cli, raw):
    gold = real("French-Sequoia", "dev")
    cli("parse", french, saved("raw.txt", " ".join(texts(tc.read(gold)))) if raw else gold, "-o", "system.conllu")
    found = cli("score", gold, "system.conllu", "--json").json
    assert found == pytest.approx(official_scores(gold, "system.conllu"))
    assert 50 < found["MLAS"] < found["BLEX"] < found["LAS"] < 95 and (found["Words"] < 100) == raw


def test_different_words_show_the_first_difference(cli):
    message = cli(
        "score", saved("g.conllu", GOLD * 2), saved("s.conllu", GOLD + GOLD.replace("dog", "cat")), status=2
    ).err
    assert "g.conllu, line 7 has 'dog" in message and "s.conllu, line 7 has 'cat" in message
    assert "s.conllu has ended" in cli("score", "g.conllu", saved("s.conllu", GOLD), status=2).err


def counted(correct, lengths):
    return Scores(np.repeat(np.column_stack([correct, lengths, lengths])[:, None], len(METRICS), axis=1))


def test_the_interval_of_a_gain_matches_scipys_paired_bootstrap():
    rng = np.random.default_rng(1)
    lengths = rng.integers(5, 70, 300)
    before = rng.binomial(lengths, 0.7)
    after = np.clip(before + rng.integers(-2, 4, 300), 0, lengths)
    found = difference(counted(before, lengths), counted(after, lengths), "LAS")

    def statistic(a, b, n, axis=-1):
        return 100 * (b - a).sum(axis) / n.sum(axis)

    expected = stats.bootstrap(
        (before, after, lengths), statistic, paired=True, method="percentile", rng=rng
    ).confidence_interval
    assert (found.value, found.low, found.high) == pytest.approx(
        (statistic(before, after, lengths), *expected), abs=0.06
    )
    bands = gain_by_length([counted(before, lengths)], [counted(after, lengths)], "LAS")
    long = lengths > 50
    assert bands.row(-1)[:2] == ("over 50", long.sum())
    assert bands["gain"][-1] == pytest.approx(statistic(before[long], after[long], lengths[long]))


def test_seeds_that_disagree_widen_the_interval():
    lengths = np.full(500, 20)
    baseline, better, worse = (counted(lengths - wrong, lengths) for wrong in (5, 3, 6))
    assert gain([baseline] * 3, [better] * 3, "LAS").low > 0
    assert gain([baseline] * 3, [better, worse, worse], "LAS").low < 0


def test_error_analysis(cli):
    gold, system, train = saved("g", GOLD), saved("s", SYSTEM), saved("t", sentence("the/DET/2/det", "bit/NOUN/0/root"))
    tables = tc.errors_of(gold, system, train=train, baseline=gold)
    assert tables["by tag"].row(0) == ("NOUN", 2, 50, 50, 0)
    assert tables["by vocabulary"].rows() == [("known", 2, 100, 100, 100), ("unknown", 2, 50, 50, 0)]
    assert tables["by arc length"]["arc length", "words"].rows() == [("root", 1), ("1", 3)]
    assert (tables["tag confusions"].rows(), tables["relation confusions"].rows()) == (
        [("NOUN", "ADJ", 1)],
        [("nsubj", "obl", 1)],
    )
    assert (tables["sentences fixed"].height, tables["sentences broken"]["before", "after"].rows()) == (0, [(4, 2)])
    assert "By relation" in cli("score", gold, system, "--errors").out


def test_arc_diagrams_mark_the_errors_and_keep_text_as_text(cli):
    cli("draw", saved("g", GOLD), saved("s", SYSTEM), "-o", "tree.svg")
    shown = list(ElementTree.parse("tree.svg").getroot().itertext())
    assert "<b>&" in shown and sorted(text for text in shown if text.startswith("×")) == ["× ADJ", "× obj", "× obl"]
    resplit = sentence("Thedog/NOUN/0/root") + sentence("bit/VERB/0/root", "<b>&/NOUN/1/obj")
    assert "Thedog" in tc.draw("g", saved("s", resplit)).svg
    assert "no sentence 99" in cli("draw", sample("Irish"), "-s", 99, "-o", "tree.svg", status=2).err
