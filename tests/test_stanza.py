"""Stanza's real tagger and parser, at a tiny size."""

import os

import polars as pl
import pytest
from helpers import is_valid, sample, start

import typocombine as tc
from typocombine.parsing.config import EFFORTS, TrainingConfig
from typocombine.parsing.stanza.fitting import _sizes
from typocombine.parsing.stanza.settings import settings_for
from typocombine.ud.treebank import concat

ENCODER = os.environ.get("TYPOCOMBINE_TEST_ENCODER")


def test_stanza_trains_with_an_auxiliary_and_parses_without_leaks(cli):
    cli(
        "train",
        "maltese",
        "--sample",
        "--with",
        "italian",
        "--parser",
        "stanza",
        "--effort",
        "quick",
        "--passes",
        40,
        "-o",
        "m",
    )
    gold, own = tc.read(sample("Maltese", "dev")), tc.read(sample("Maltese"))
    wrong = gold.with_columns(lemma=pl.lit("x"), upos=pl.lit("SYM"), feats=pl.lit("Case=Dat"))
    parsed = tc.load("m").annotate(concat([gold, wrong, tc.read(sample("Italian"))]))
    tc.write(parsed.take(range(len(gold))), "out.conllu")
    assert is_valid("out.conllu") and tc.score(gold, "out.conllu")["LAS"] > 50
    assert parsed.words[: gold.size].equals(parsed.words[gold.size : 2 * gold.size])
    assert not parsed.extras.is_empty()
    for column in ("lemma", "upos", "xpos", "feats", "deprel"):
        assert set(parsed.words[column]) <= {*own.words[column], "dep"}


@pytest.mark.skipif(not ENCODER, reason="TYPOCOMBINE_TEST_ENCODER names a Hugging Face encoder to download")
def test_stanza_with_an_encoder(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # beside other tests, threads would mostly wait for each other
    options = ["--parser", "stanza", "--effort", "quick", "--passes", 8, "--encoder", ENCODER]
    process = start("train", "english", "--sample", *options, "-o", "m")
    notes = process.communicate()[1]
    assert process.returncode == 0 and "Warning" not in notes, notes
    trained = tc.load("m")
    assert trained.signature["settings"]["encoder"] == ENCODER
    assert ENCODER.encode() in (trained.parser.folder / "stanza-parser.pt").read_bytes()
    assert tc.score(sample("English"), tc.parse(trained, sample("English")))["UPOS"] > 40


def test_what_each_parser_cannot_do_is_refused_at_once(cli):
    assert (
        "--init goes with"
        in cli("train", "irish", "--sample", "--parser", "stanza", "--init", "ud", "-o", "m", status=2).err
    )
    assert (
        "only the compact"
        in cli("train", "irish", "--sample", "--parser", "stanza", "--reads", "tags", "-o", "m", status=2).err
    )


def test_passes_bound_the_steps_at_every_effort():
    for effort in EFFORTS:
        settings = settings_for(TrainingConfig("stanza", effort, passes=2, init="random"), 20_000, 1)
        assert _sizes("parser", settings, 20)["max_steps"] * settings.batch_words == 40_000
    assert _sizes("parser", settings_for(TrainingConfig("stanza", "best", init="random"), 20_000, 1), 20) == {}


def test_a_word_seen_once_stays_rare_though_the_mix_repeats_the_target(monkeypatch):
    cutoffs = []

    def record(part, folder, options, device):
        forms = tc.read(folder / "own").words["form"]
        cutoffs.append(options["word_cutoff"] / forms.unique_counts().min())
        return ""

    monkeypatch.setattr("typocombine.parsing.stanza.fitting.run_stanza", record)
    for auxiliaries in ([], ["italian"]):
        tc.train("irish", auxiliaries, parser="stanza", effort="quick", treebanks=tc.Library.sample())
    assert len(cutoffs) == 4 and len(set(cutoffs)) == 1
