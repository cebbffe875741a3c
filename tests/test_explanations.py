import re

import conllu
import numpy as np
import polars as pl
import pytest
from helpers import sample, saved, sentence
from scipy.spatial.distance import squareform

import typocombine as tc
from typocombine.typology.patterns import Pattern
from typocombine.typology.wording import in_words
from typocombine.ud.inventory import RELATIONS, TAGS
from typocombine.ud.library import SAMPLE


@pytest.mark.parametrize(
    ("pattern", "words"),
    [
        (("precede", "NOUN", "ADP-case", "VERB-acl"), "adposition before adnominal clause, in the noun phrase"),
        (("follows", "VERB", "PRON-obj"), "pronominal object after verb"),
        (("precede", "NOUN", "*", "ADJ-acl:relcl"), "adnominal clause (adjective, relative) after noun"),
        (("unicity", "VERB", "NOUN-nsubj"), "at most one nominal subject in the clause"),
    ],
)
def test_wording(pattern, words):
    assert in_words(Pattern(*pattern)) == words


def test_no_two_patterns_are_worded_alike():
    members = [f"{tag}-{relation}" for tag in TAGS for relation in RELATIONS]
    assert len({in_words(Pattern("precedes", "VERB", member)) for member in members}) == len(members)


def test_compare_gives_counts_marked_words_and_ids(cli):
    before = sentence("a/DET/3/det", "red/ADJ/3/amod", "door/NOUN/0/root", comments=["sent_id = en-7"])
    after = sentence("la/DET/2/det", "porta/NOUN/0/root", "rossa/ADJ/2/amod", comments=["sent_id = it-2"])
    text = cli("compare", saved("en.conllu", 4 * before), saved("it.conllu", 3 * after + before)).out
    assert "adjective after noun: 0% against 75%" in text and "it: 3 times, 250.0 per 1,000 words" in text
    assert "la [porta] [rossa]  (sent_id it-2)" in text and "a [red] [door]  (sent_id en-7)" in text


@pytest.mark.parametrize("method", ["weighted-head-dependent", "marsagram-all", "pos-trigrams"])
def test_the_marked_words_bear_the_patterns_tags(method):
    sentences = {tokens.metadata["sent_id"]: tokens for tokens in conllu.parse(sample("Italian").read_text())}
    table = tc.compare("italian", "turkish", top=300, method=method, treebanks=SAMPLE).table
    shown = table.drop_nulls("example_a")["pattern", "example_a", "sent_id_a"].rows()
    assert len(shown) > 5
    for pattern, example, sent_id in shown:
        parts = pattern.replace("*", pattern.split("_")[0]).split("_")
        parts = parts[2:] if "precede" in parts else parts[::-1] if "follows" in parts else parts
        tags = [part.partition("-")[0] for part in parts if part.partition("-")[0] in TAGS]
        marked = list(zip(re.findall(r"\[(.+?)\]", example), tags, strict=True))
        words = iter((token["form"], token["upos"]) for token in sentences[sent_id])
        assert all(word in words for word in marked)  # in this order


def test_contributions_make_up_the_distance():
    contributions = tc.compare("mt", "tr_pud", top=100_000).table["contribution"]
    assert contributions.sum() == pytest.approx(100) and contributions.is_sorted(descending=True)


def test_a_languages_own_treebanks_give_the_scale(cli):
    apart = squareform(tc.distances("fi_tdt,fi_ftb,fi_pud,fi_ood").drop("treebank").to_numpy())
    for spread in (tc.compare("fi_pud", "mt").spread, tc.explain("fi_pud,mt,hu", by_language=True).spread):
        assert spread["language", "treebanks"].rows() == [("Finnish", 4)]
        assert spread["mean_apart", "most_apart"].row(0) == pytest.approx((apart.mean(), apart.max()))
    assert f"4 treebanks of Finnish lie {apart.mean():.4f} apart" in cli("compare", "fi_pud", "mt").out


def test_clusters_and_axes_are_explained_by_what_divides_them(cli):
    names = "es_pud,pt_pud,it_pud,fr_pud,hi_pud,ja_pud"
    found = tc.explain(names)
    first = found.clusters.filter(cluster=1)
    assert set(first["members"][0]) == {"Hindi", "Japanese"} and first["support"][0] == 1
    rates = tc.features(names, method="head-dependent", punctuation=False).filter(pattern="ADP_case_follows_NOUN")
    inside = rates.filter(pl.col("treebank").str.contains("Hindi|Japanese"))["value"].mean()
    assert first.filter(meaning="adposition after noun")["inside"].item() == pytest.approx(inside)
    ends = dict(found.axes.filter(axis=1)["meaning", "towards"].rows())
    assert (ends["adposition before noun"], ends["adposition after noun"]) == ("left", "right")
    (labels,) = [{text.get_text(): text.get_position()[0] for text in a.texts} for a in tc.language_map(names).axes]
    assert labels["Spanish"] < 0 < labels["Hindi"]
    assert "more: adposition after noun" in cli("explain", names).out
    assert np.isfinite([row["inside"] for row in cli("explain", names, "--json").json["clusters"]]).all()
