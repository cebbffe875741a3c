"""Real encoders under the compact parser. TYPOCOMBINE_TEST_ENCODER names an English one to download."""

import logging
import os
import sqlite3
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import is_valid, sample, saved, sentence

import typocombine as tc
from typocombine.experiments import encoder_choice
from typocombine.parsing.encoders import quantised
from typocombine.parsing.encoders.encoder import find_encoder
from typocombine.parsing.encoders.table import KnownEncoder
from typocombine.ud.library import SAMPLE
from typocombine.ud.reader import from_text
from typocombine.ud.tokens import texts

ENCODER = os.environ.get("TYPOCOMBINE_TEST_ENCODER")
downloads = pytest.mark.skipif(not ENCODER, reason="TYPOCOMBINE_TEST_ENCODER names a Hugging Face encoder to download")


def words(*forms):
    return from_text(sentence(*(f"{form}/_/_/_" for form in forms)))


@pytest.fixture
def encoded_words(monkeypatch):
    from typocombine.parsing.encoders import transformer

    sizes, encode = [], transformer.encode_words
    monkeypatch.setattr(
        transformer, "encode_words", lambda e, text, *rest: sizes.append(text.size) or encode(e, text, *rest)
    )
    return sizes


@downloads
def test_an_encoder_raises_a_real_score_and_the_model_records_its_revision(real):
    english = tc.read(real("English-PUD", "test"))
    tc.write(english.take(range(40)), "few.conllu")
    unseen = english.take(range(500, 700))
    for name, encoder in (("plain", None), ("encoded", ENCODER)):
        tc.train("few.conllu", effort="quick", encoder=encoder, output=name)
    plain, encoded = (tc.score(unseen, tc.parse(name, unseen)) for name in ("plain", "encoded"))
    assert encoded["LAS"] > plain["LAS"] + 3 and encoded["UPOS"] > plain["UPOS"] + 3
    assert len(tc.load("encoded").signature["encoder"]["revision"]) == 40


@downloads
@pytest.mark.parametrize(("instructions", "tolerance"), [(None, 0.002), ("AVX2", 0.05), ("ALL", 0.05)])
def test_a_words_vector_is_the_mean_of_the_middle_layers_over_its_subwords(monkeypatch, instructions, tolerance):
    from transformers import AutoModel, AutoTokenizer

    from typocombine.parsing.encoders import transformer

    forms, encoder = ["Unbelievably", "tall", "giraffes", "graze", "."], find_encoder(ENCODER, None)
    given = AutoTokenizer.from_pretrained(ENCODER)(forms, is_split_into_words=True, return_tensors="pt")
    with torch.no_grad():
        layers = AutoModel.from_pretrained(ENCODER)(**given, output_hidden_states=True).hidden_states
    mean = torch.cat(layers[encoder.layers // 2 + 1 : encoder.layers + 1]).mean(dim=0).numpy()
    expected = np.array([mean[[n == word for n in given.word_ids()]].mean(axis=0) for word in range(len(forms))])
    if instructions:
        monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", instructions)
    else:
        monkeypatch.setattr(transformer, "has_fast_int8", lambda device: False)
    transformer.load.cache_clear()
    found = encoder.encode(words(*forms), "cpu")
    transformer.load.cache_clear()
    assert np.abs(found - expected).mean() < tolerance * np.abs(expected).mean()


@pytest.mark.skipif(not quantised.has_fast_int8("cpu"), reason="only x86 processors encode in integers")
@pytest.mark.parametrize("kernel", [quantised._VnniProduct, quantised._Avx2Product])
def test_the_largest_integers_multiply_without_overflow(kernel):
    rng = np.random.default_rng(0)
    inputs = rng.choice([-127, 127], size=(19, 256)).astype(np.int8)
    weights = rng.choice([-kernel.weight_limit, kernel.weight_limit], size=(40, 256)).astype(np.int8)
    assert np.array_equal(kernel(weights)(inputs), inputs.astype(int) @ weights.astype(int).T)


@downloads
def test_any_number_of_threads_gives_the_same_vectors():
    encoder, english = find_encoder(ENCODER, None), tc.read(sample("English"))
    assert np.array_equal(encoder.encode(english, "cpu", 1), encoder.encode(english, "cpu", 3))


@downloads
def test_long_sentences_and_words_with_no_subwords_get_vectors():
    vectors = find_encoder(ENCODER, None).encode(words("\u200b", "x" * 900, *["unbelievably", "zq-zq"] * 400), "cpu")
    assert len(vectors) == 802 and np.isfinite(vectors).all() and np.abs(vectors).sum(axis=1).min() > 1


@downloads
def test_a_sentence_is_encoded_once_and_a_damaged_cache_mends_itself(encoded_words):
    encoder, english = find_encoder(ENCODER, Path("features").resolve()), tc.read(sample("English"))
    first = encoder.encode(english.take(range(40)), "cpu")
    assert np.array_equal(encoder.encode(english, "cpu")[: len(first)], first) and sum(encoded_words) <= english.size
    encoded_words.clear()
    encoder.encode(english.take([7, 3]), "cpu")
    (path,) = Path("features").iterdir()
    assert not encoded_words and sqlite3.connect(path).execute("SELECT count(*) FROM sentences").fetchone()[0] > 40
    saved(path, "no database" * 100)
    assert np.allclose(encoder.encode(english.take(range(40)), "cpu"), first, atol=0.1) and not path.exists()


@downloads
def test_a_cache_that_cannot_be_made_costs_only_the_cache(caplog):
    encoder = find_encoder(ENCODER, Path(saved("features", "a file in the folder's place")).resolve())
    assert encoder.encode(words("Cats", "eat"), "cpu").any() and "going on without it" in caplog.text


@downloads
def test_an_encoder_in_a_folder_must_stay_as_it_was(cli):
    from transformers import AutoModel, AutoTokenizer

    for kind in (AutoModel, AutoTokenizer):
        kind.from_pretrained(ENCODER).save_pretrained("own")
    cli("train", "english", "--sample", "--effort", "quick", "--passes", 1, "--encoder", "own", "-o", "m")
    assert is_valid(saved("out.conllu", cli("parse", "m", saved("a.txt", "The cat eats.")).out))
    from typocombine.parsing.encoders.transformer import load

    load.cache_clear()
    saved("own/config.json", Path("own/config.json").read_text() + " ")
    assert "has changed since" in cli("parse", "m", "a.txt", status=2).err


@downloads
def test_auto_passes_over_what_is_unlicensed_or_cannot_be_had(monkeypatch, caplog):
    english = frozenset(["en"])
    table = [("closed", "CC BY-NC 4.0"), ("./absent/folder/x", "MIT"), (ENCODER, "Apache 2.0")]
    monkeypatch.setattr(
        encoder_choice, "ENCODERS", [KnownEncoder(name, 90, licence, english) for name, licence in table]
    )
    options = {"effort": "quick", "passes": 1, "encoder": "auto", "licence": "commercial", "treebanks": SAMPLE}
    with caplog.at_level(logging.INFO, "typocombine"):
        assert tc.train("english", **options).signature["encoder"]["name"] == ENCODER
        assert tc.train("irish", **options).signature["encoder"] is None
    for note in ("closed: its licence", "absent/folder/x", "since it was pretrained on English", "none knows Irish"):
        assert note in caplog.text


@downloads
@pytest.mark.parametrize(("name", "is_chosen"), [("English-PUD", True), ("Korean-PUD", False)])
def test_a_trial_decides_for_a_nameless_file(real, monkeypatch, name, is_chosen):
    monkeypatch.setattr(encoder_choice, "MULTILINGUAL", replace(encoder_choice.MULTILINGUAL, name=ENCODER))
    whole = tc.read(real(name, "test"))
    tc.write(whole.take(range(30)), "mine-train.conllu")
    tc.write(whole.take(range(500, 700)), "mine-dev.conllu")
    trained = tc.train("mine-train.conllu", effort="quick", passes=1, encoder="auto")
    assert bool(trained.signature["encoder"]) == is_chosen


@downloads
def test_transfer_takes_raw_text(real, cli):
    gold = tc.read(sample("English")).take(range(20))
    tc.write(tc.read(real("English-PUD", "test")).take(range(100)), "source.conllu")
    text = saved("story.txt", " ".join(texts(gold)))
    cli("transfer", text, "--with", "source.conllu", "--encoder", ENCODER, "--effort", "quick", "-o", "t")
    assert is_valid("t/parsed.conllu") and tc.score(gold, "t/parsed.conllu")["LAS"] > 70
    assert tc.score(gold, tc.parse("t/relexicalised", text))["LAS"] > 70


def test_without_the_option_one_line_says_when_an_encoder_would_help(cli):
    assert "--encoder auto is likely" in cli("recommend", "hungarian").err
    assert "BERTu" in cli("recommend", "maltese").err
    assert "encoder" not in cli("recommend", "maltese", "--licence", "commercial").err + cli("recommend", "wolof").err


def test_an_encoder_that_cannot_be_had_is_named(cli):
    refused = cli("train", "irish", "--sample", "--encoder", "./absent/folder/x", "-o", "m", status=2)
    assert "absent/folder/x is not a folder" in refused.err
