import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import conllu
import polars as pl
import pytest
import torch
from helpers import COMMAND, chain, limited, on_linux, sample, saved, sentence
from polars.testing import assert_frame_equal

import typocombine as tc
from typocombine import progress
from typocombine.parsing.compact import context, fitting
from typocombine.parsing.compact.layers import Linear
from typocombine.parsing.compact.settings import settings_for
from typocombine.parsing.config import TrainingConfig
from typocombine.parsing.fingerprints import is_among
from typocombine.parsing.word_lists import from_words
from typocombine.ud.library import SAMPLE
from typocombine.ud.tokens import texts
from typocombine.ud.treebank import to_text
from typocombine.workers import on_cores

QUICK = {"effort": "quick", "passes": 20, "treebanks": SAMPLE}


def forms(sentences):
    return [[token["form"] for token in words] for words in sentences]


def test_a_model_learns_every_column_and_is_plain_data(model):
    scores = tc.score(sample("Italian"), tc.parse(model, sample("Italian")))
    assert min(scores[metric] for metric in ("UPOS", "UFeats", "Lemmas", "LAS", "BLEX")) > 95
    assert {path.suffix for path in model.iterdir()} == {".json", ".safetensors", ".md"}
    assert json.loads((model / "model.json").read_text())["format_version"] == 3
    assert len({path.stat().st_mode for path in model.iterdir()}) == 1


def test_a_seed_repeats_a_run_to_the_byte(model):
    for seed in (1, 2):
        tc.train("italian", output=f"seed{seed}", seed=seed, **QUICK)
    weights = [(Path(folder) / "compact.safetensors").read_bytes() for folder in (model, "seed1", "seed2")]
    assert weights[0] == weights[1] != weights[2]


def test_an_ensemble_parses_the_same_after_saving():
    trained = tc.train("turkish", output="m", effort="best", passes=2, treebanks=SAMPLE)
    assert len(trained.parser.networks) > 1
    assert to_text(tc.parse(trained, sample("Irish"))) == to_text(tc.parse("m", sample("Irish")))


def test_gold_annotation_in_the_input_cannot_change_a_parse(model):
    gold, loaded = tc.read(sample("English")), tc.load(model)  # a foreign text, on which a leak would show
    bare = gold.without("lemma", "upos", "xpos", "feats", "head", "deprel")
    wrong = gold.with_columns(
        lemma=pl.lit("x"), upos=pl.lit("SYM"), xpos=pl.lit("Q"), feats=pl.lit("Case=Dat"), deps=pl.lit("0:root")
    )
    assert len({to_text(loaded.annotate(treebank)) for treebank in (gold, bare, wrong)}) == 1


def test_a_parse_does_not_depend_on_the_other_sentences(model):
    gold, loaded = tc.read(sample("English")), tc.load(model)
    assert "".join(to_text(loaded.annotate(gold.take([n]))) for n in range(len(gold))) == to_text(loaded.annotate(gold))


@pytest.mark.parametrize("strategy", ["balanced", "concatenate"])
def test_nothing_of_an_auxiliary_appears_in_the_output(strategy):
    auxiliary = saved(
        "aux.conllu", sample("Italian").read_text().replace("\tADJ\t_", "\tPART\tP").replace("\tamod", "\tclf:x")
    )
    trained = tc.train("maltese", auxiliary, strategy=strategy, effort="quick", passes=2, treebanks=SAMPLE)
    parsed, own = tc.parse(trained, auxiliary), tc.read(sample("Maltese"))
    for column in ("lemma", "upos", "xpos", "feats", "deprel"):
        assert set(parsed.words[column]) <= set(own.words[column])


def test_a_500_word_sentence_parses_and_one_past_the_limit_is_refused(model, cli):
    cli("parse", model, saved("long.conllu", chain(1) + chain(500) + chain(2000)), "-o", "out.conllu")
    assert (tc.read("out.conllu").require_universal_relations().heads == 0).sum() == 3
    assert "the limit is 2,000" in cli("parse", model, saved("longer.conllu", chain(2001)), status=2).err
    assert "limit of 2,000 words" in cli("parse", model, saved("longer.txt", "cane " * 2500), status=2).err


@pytest.mark.parametrize("text", [chain(1), chain(200) + chain(3)])
def test_the_smallest_and_oddest_treebanks_train(text):
    trained = tc.train(saved("odd.conllu", text), effort="quick", passes=2)
    assert (
        tc.parse(trained, sample("Irish")).require_trees().require_universal_relations().size
        == tc.read(sample("Irish")).size
    )
    assert forms(trained("w0 w1"))[0][0] == "w0"


def test_a_model_is_never_overwritten_unasked_and_damage_is_named(model, cli):
    shutil.copytree(model, "m")
    assert "--overwrite" in cli("train", "irish", "--sample", "-o", "m", status=2).err
    saved("precious/notes.txt", "mine")
    assert "something else" in cli("train", "irish", "--sample", "-o", "precious", "--overwrite", status=2).err
    cli("train", "irish", "--sample", "--passes", 1, "-o", "m", "--overwrite")
    assert not tc.parse("m", sample("Irish")).has("lemma")
    for name in ("compact.safetensors", "model.json"):
        saved(f"m/{name}", Path("m", name).read_bytes()[:-20])
        assert name in cli("parse", "m", sample("Irish"), status=2).err


def test_a_newer_format_is_refused(model, cli):
    shutil.copytree(model, "m")
    saved("m/model.json", Path("m/model.json").read_text().replace('"format_version": 3', '"format_version": 99'))
    assert "format version 99" in cli("parse", "m", sample("Irish"), status=2).err


@on_linux
def test_a_full_disk_leaves_no_model_and_no_half_file(model):
    done = limited(["train", "irish", "--sample", "--passes", 1, "-o", "out/m"], 120, RLIMIT_FSIZE=200_000)
    assert done.returncode == 1 and "Traceback" not in done.stderr and not list(Path("out").iterdir())
    saved("out/old.conllu", "as it was")
    done = limited(["parse", model, sample("Irish"), "-o", "out/old.conllu"], 120, RLIMIT_FSIZE=5_000)
    assert done.returncode == 1 and [path.read_text() for path in Path("out").iterdir()] == ["as it was"]


def test_a_missing_extra_gives_the_install_command(model):
    program = """
from importlib.machinery import PathFinder
find = PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in ("torch", "numba", "safetensors") else find(name, *rest)
import typocombine.__main__
"""
    design = saved("s.toml", 'targets = "maltese"')
    for arguments in (["run", "maltese", "--sample"], ["parse", model, sample("Irish")], ["study", design, "--sample"]):
        done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True)
        assert done.returncode == 2 and 'pip install ".[train]"' in done.stderr


def test_standard_input_is_told_apart_by_its_content(model):
    for given in ("Il cane dorme.", sentence("Il/_/_/_", "cane/_/_/_", "dorme/_/_/_", "./_/_/_")):
        done = subprocess.run([*COMMAND, "parse", model, "-"], input=given, capture_output=True, text=True)
        assert forms(conllu.parse(done.stdout)) == [["Il", "cane", "dorme", "."]]


def test_maltese_quality_and_clitics(ud, real):
    trained, dev = tc.train("maltese", effort="quick", treebanks=ud), tc.read(real("Maltese-MUDT", "dev"))
    assert tc.score(dev, trained.annotate(dev))["LAS"] > 77.5
    from_text = tc.score(dev, trained(" ".join(texts(dev))))
    assert from_text["Words"] > 99.7 and from_text["Sentences"] > 85
    for mark in "'’":
        words = ["Il-", "kelb", "tal-", "ġar", f"ta{mark}", "Marija", "ġie", f"b{mark}", "ħeffa", "."]
        assert forms(trained(f"Il-kelb tal-ġar ta{mark} Marija ġie b{mark}ħeffa.")) == [words]


def test_tags_without_trees_train_a_tagger_and_a_lexicon_guides_it(cli):
    tc.write(tc.read(sample("Irish")).without("head", "deprel"), "tagged.conllu")
    lexicon = saved("lexicon.csv", "\ufeffzzz;ADJ\r\nqqq;VERB\r\n")
    assert "tagger alone" in cli("train", "tagged.conllu", "--effort", "quick", "--lexicon", lexicon, "-o", "m").err
    cli("parse", "m", "tagged.conllu", "-o", "out.conllu")
    assert cli("score", "tagged.conllu", "out.conllu", "--tags-only", "--json").json["UPOS"] > 98
    assert not tc.read("out.conllu").has("head")
    assert [token["upos"] for token in tc.load("m")("Zzz an qqq")[0]][::2] == ["ADJ", "VERB"]


def test_self_training_learns_from_more_text_but_not_from_held_out_text():
    text = saved(
        "more.txt",
        " ".join([*texts(tc.read(sample("Maltese", "test"))), "\n\nŻiemel abjad jiekol tuffieħa ħamra kuljum."]),
    )
    trained = tc.train("maltese", self_training=text, effort="quick", passes=4, treebanks=SAMPLE)
    new = from_words([["Żiemel", "abjad", "jiekol", "tuffieħa", "ħamra", "kuljum", "."]])
    assert is_among(new, trained.seen).all() and not is_among(tc.read(sample("Maltese", "test")), trained.seen).any()
    with pytest.raises(tc.InputError, match="every sentence"):
        tc.train("maltese", self_training=sample("Maltese", "test"), effort="quick", passes=1, treebanks=SAMPLE)


def test_a_parse_is_the_same_on_any_number_of_threads(model, monkeypatch):
    monkeypatch.setattr("typocombine.parsing.compact.prediction._WORDS_FOR_A_THREAD", 10)
    found, before = set(), torch.get_num_threads()
    for threads in (1, 3, before):
        torch.set_num_threads(threads)
        found.add(to_text(tc.parse(model, sample("Irish"), confidence=True)))
    assert len(found) == 1


def test_padding_reaches_no_word_of_an_lstm():
    lstm, lengths = torch.nn.LSTM(5, 4, bidirectional=True), [7, 1, 4]
    words, present = torch.randn(7, 3, 5), (torch.arange(7)[:, None] < torch.tensor(lengths)).float()
    with torch.inference_mode():
        for run in (context._gated, context._packed):
            together = run(lstm, words, present)
            for place, length in enumerate(lengths):
                assert torch.allclose(together[:length, place], lstm(words[:length, place])[0], atol=1e-6)


def test_filling_and_doubts_do_not_depend_on_the_other_sentences(model, monkeypatch):
    gold, loaded = tc.read(saved("g.conllu", sample("English").read_text() + chain(1) + chain(2))), tc.load(model)
    headless = gold.without("head")
    together = to_text(loaded.annotate(headless, fill=True)), loaded.parser.doubts(gold)
    monkeypatch.setattr("typocombine.parsing.compact.scores._BATCH_WORDS", 1)
    assert to_text(loaded.annotate(headless, fill=True)) == together[0]
    assert_frame_equal(loaded.parser.doubts(gold), together[1], abs_tol=1e-3)


def test_a_large_product_is_the_same_in_parsing_as_in_training():
    layer, words = Linear(128, 47), torch.randn(30, 100, 128)
    with torch.inference_mode():
        parsing = layer(words.clone().transpose(0, 1))
    assert torch.allclose(parsing, layer(words.transpose(0, 1)), atol=1e-5)


def test_an_ensemble_is_the_same_on_any_number_of_cores(monkeypatch):
    files = []
    for processes in (1, 2):
        monkeypatch.setattr(fitting, "_processes", lambda _, count=processes: count)
        reports = []
        with progress.listening(lambda *report, reports=reports: reports.append(report)):
            tc.train("turkish", output=f"on{processes}", effort="best", passes=1, treebanks=SAMPLE)
        files.append({path.name: path.read_bytes() for path in Path(f"on{processes}").iterdir()})
        assert reports == sorted(reports) and reports[-1] == ("Training", 1)
    assert files[0] == files[1]


@pytest.mark.parametrize("cores, processes", [(1, 1), (2, 3), (4, 5), (64, 5)])
def test_an_ensemble_fills_the_cores_unless_it_is_one_job_among_others(monkeypatch, cores, processes):
    monkeypatch.setattr("typocombine.workers.cores", lambda: cores)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 64)
    config = TrainingConfig(effort="best")
    spec = SimpleNamespace(config=config, settings=settings_for(config, 20_000, 1))
    assert fitting._processes(spec) == processes
    assert list(on_cores(lambda _: fitting._processes(spec), ["job"], 1)) == [("job", 1)]
