"""A model's card, a model in a zip, and a model in spaCy."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest
import spacy
from helpers import sample, saved
from huggingface_hub import ModelCard
from spacy.matcher import DependencyMatcher

import typocombine as tc
from typocombine.parsing.card import implied_licence


@pytest.mark.parametrize(
    ("licences", "implied", "term"),
    [
        (["MIT", "CC BY 4.0"], "CC BY 4.0", "Credit"),
        (["CC BY-SA 3.0", "CC BY 4.0", "CC0 1.0"], "CC BY-SA 4.0", "same licence"),
        (["CC BY-NC-SA 4.0", "CC BY-SA 4.0"], "CC BY-NC-SA 4.0", "No commercial use"),
        (["CC BY-NC-ND 4.0"], "other", "do not share"),
        (["CC BY-SA 4.0", "LGPL-LR"], "other", "LGPL-LR applies"),
        (["unknown"], "other", "not known"),
    ],
)
def test_the_strictest_terms_of_the_sources_apply(licences, implied, term):
    name, terms = implied_licence(licences)
    assert name == implied and term in " ".join(terms)


def test_the_card_names_the_sources_and_a_continued_model_inherits_them(cli):
    saved("UD_Irish-<b>Own/ga_own-ud-train.conllu", sample("Irish").read_text())
    saved("UD_Irish-<b>Own/README.md", "License: CC BY-NC-SA 4.0\n")
    options = ["--sample", "--effort", "quick", "--passes", 1]
    assert "No commercial use" in cli("train", "maltese", "--with", "UD_Irish-<b>Own/", *options, "-o", "m").err
    front, text = ModelCard.load("m/README.md").data, Path("m/README.md").read_text()
    assert (front.language, front.license) == ("mt", "cc-by-nc-sa-4.0") and "<b>" not in text
    card = json.loads(Path("m/model.json").read_text())["card"]
    assert [source["licence"] for source in card["sources"]] == ["MIT", "CC BY-NC-SA 4.0", "CC BY-SA 4.0"]
    dev = sample("Maltese", "dev")
    assert card["scores"]["metrics"]["LAS"] == pytest.approx(tc.score(dev, tc.parse("m", dev))["LAS"], abs=0.01)
    assert "No commercial use" in cli("train", "english", "--init", "m", *options, "-o", "next").err

    saved("m/README.md", text + "My own words.")
    assert tc.load("m").card == card
    cli("train", "maltese", *options, "-o", "m", "--overwrite")
    assert Path("m/README.edited.md").read_text().endswith("My own words.")


def test_merging_what_forbids_derivatives_is_warned_of(cli):
    saved("UD_Irish-Own/ga_own-ud-train.conllu", sample("Irish").read_text())
    saved("UD_Irish-Own/README.md", "License: CC BY-NC-ND 4.0\n")
    assert "UD_Irish-Own forbids sharing" in cli("merge", "maltese", "UD_Irish-Own/", "--sample", "-o", "m.conllu").err


def test_a_model_is_read_from_a_zip(model, cli):
    expected = cli("parse", model, sample("Italian")).out
    for name, place in (("inside", (model,)), ("around", (model.parent, model.name))):
        assert cli("parse", shutil.make_archive(name, "zip", *place), sample("Italian")).out == expected
    with zipfile.ZipFile("other.zip", "w") as zipped:
        zipped.writestr("notes.txt", "")
    assert "must hold one model.json" in cli("parse", "other.zip", sample("Italian"), status=2).err


def test_a_model_is_a_spacy_pipeline(model):
    nlp = spacy.blank("xx")
    nlp.add_pipe("typocombine", config={"model": str(model)})
    text = "  Il cane dorme nella casa.\n\nLa donna  legge il libro. "
    doc = nlp(text)
    assert doc.text == text and [sentence.text.strip()[:8] for sentence in doc.sents] == ["Il cane ", "La donna"]
    reads = next(token for token in doc if token.text == "legge")
    assert (reads.lemma_, reads.pos_, reads.dep_, reads.morph.get("Tense")) == ("leggere", "VERB", "ROOT", ["Pres"])
    assert next(token for token in doc if token.text == "nella").head.text == "casa"
    matcher = DependencyMatcher(nlp.vocab)
    subject = {"LEFT_ID": "verb", "REL_OP": ">", "RIGHT_ID": "subject", "RIGHT_ATTRS": {"DEP": "nsubj"}}
    matcher.add("subjects", [[{"RIGHT_ID": "verb", "RIGHT_ATTRS": {"POS": "VERB"}}, subject]])
    assert [doc[found[1]].text for _, found in matcher(doc)] == ["cane", "donna"]
    assert "nsubj" in spacy.displacy.render(doc, jupyter=False)

    nlp.to_disk("pipeline")
    again = list(spacy.load("pipeline").pipe(["", text, " "]))
    assert again[1].to_json() == doc.to_json() and [again[0].text, again[2].text] == ["", " "]
