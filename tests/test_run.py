import json
import re
import signal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import children, is_running, is_valid, official_scores, on_linux, sample, saved, start, wait_for

import typocombine as tc
from typocombine.evaluation.intervals import gain
from typocombine.evaluation.scores import METRICS, Scores
from typocombine.experiments.findings import judgement
from typocombine.experiments.run import SEEDS
from typocombine.ud.library import SAMPLE


def test_the_sample_runs_end_to_end(cli):
    done = cli("run", "maltese", "--sample", "--effort", "quick", "--passes", 2, "--init", "random", "-o", "out")
    assert "only show the workflow" in done.out and "MLAS" in done.out
    assert {path.name for path in Path("out").iterdir()} == {
        "report.html",
        "result.json",
        "model",
        "baseline.conllu",
        "combined.conllu",
    }
    result, gold = json.loads(Path("out/result.json").read_text()), sample("Maltese", "test")
    for system, runs in result["runs"].items():
        assert runs[0]["test"] == pytest.approx(official_scores(gold, f"out/{system}.conllu")) and is_valid(
            f"out/{system}.conllu"
        )

    def mean(system, split):
        return sum(run[split]["LAS"] for run in result["runs"][system]) / 2

    assert result["saved"] == {
        "system": max(("baseline", "combined"), key=lambda system: mean(system, "dev")),
        "seed": 1,
    }
    assert result["scores"][2]["gain"] == pytest.approx(mean("combined", "test") - mean("baseline", "test"))
    assert cli("parse", "out/model", gold).out == Path(f"out/{result['saved']['system']}.conllu").read_text()
    page = Path("out/report.html").read_text()
    for part in (
        "Ranking",
        "Dendrogram",
        "Gain by sentence length",
        "Training curves",
        "By relation",
        result["runs"]["baseline"][0]["signature"]["train"],
    ):
        assert part in page
    assert page.count("<svg") >= 3 and not re.search(r"""<(script|link|img)|(src|href)=["'](?!#)""", page)
    assert "--overwrite" in cli("run", "maltese", "--sample", "-o", "out", status=2).err


def test_a_small_file_is_cross_validated_and_the_saved_model_learns_from_all_of_it():
    own = saved("<script>x.conllu", sample("English").read_text().replace("the", "<script>"))
    result = tc.run(own, "turkish", effort="quick", passes=2, init="random", workers=1, treebanks=SAMPLE)
    folder, sentences = Path("runs/script-x"), len(tc.read(own))
    assert result.folder == folder and (folder / "gold.conllu").read_text() == own.read_text()
    for system, (outcome,) in result.content["runs"].items():
        assert outcome["test"] == pytest.approx(official_scores(own, folder / f"{system}.conllu"))
        assert outcome["signature"]["train"] != tc.read(own).digest
    assert tc.load(folder / "model").signature["train"] == tc.read(own).digest
    assert f"Judged on {sentences} sentences by 5-fold cross-validation" in result.verdict
    assert result.from_raw_text["system"].to_list() == ["baseline", "combined"]
    assert "<script" not in (folder / "report.html").read_text()


@pytest.fixture
def small(real):
    """Sixty sentences of Maltese, with all of its dev and test data."""
    tc.write(tc.read(real("Maltese-MUDT", "train")).sample(0, sentences=60), "small-train.conllu")
    for split in ("dev", "test"):
        saved(f"small-{split}.conllu", real("Maltese-MUDT", split).read_text())
    return "small-train.conllu"


def test_an_auxiliary_helps_a_small_real_target(ud, small):
    options = {"effort": "quick", "init": "random", "seeds": 1, "workers": 1}
    result = tc.run(small, among="it_pud,ko_pud,es_pud", top=2, treebanks=ud, **options)
    assert "UD_Korean-PUD" not in result.content["auxiliaries"] and result.verdict.startswith("The auxiliaries help")
    assert result.content["gain_by_length"][-1]["length"] == "over 50"


def test_a_copy_of_the_training_data_is_no_help_but_pretraining_is(small):
    result = tc.run(small, saved("copy.conllu", Path(small).read_text()), effort="quick", workers=1)
    las = result.scores.row(2, named=True)
    assert result.verdict.startswith("This set of auxiliaries adds nothing further") and abs(las["auxiliary_gain"]) < 1
    assert las["pretraining_gain_low"] > 2 and "Judged on 518 test sentences" in result.verdict
    assert las["gain"] == pytest.approx(las["pretraining_gain"] + las["auxiliary_gain"])


@pytest.mark.parametrize(("name", "floor"), [("Maltese-MUDT", 81.5), ("Hungarian-Szeged", 78)])
def test_the_default_effort_reaches_its_floor_on_dev(ud, real, name, floor):
    assert tc.score(real(name, "dev"), tc.parse(tc.train(name, treebanks=ud), real(name, "dev")))["LAS"] > floor


def test_a_licence_that_was_ruled_out_is_refused_by_name(ud, cli):
    refused = cli("run", "maltese", "--with", "Greek-GDT", "--licence", "commercial", "--treebanks", ud, status=2)
    assert "Greek-GDT" in refused.err and "NC" in refused.err


def test_seeds_alone_are_rarely_called_help():
    """On scores like those of 50 training sentences, where a seed shifts LAS by half a point."""
    rng = np.random.default_rng(0)
    lengths, hardness = rng.integers(5, 40, 300), rng.beta(6, 5, 300)

    def trained(true_gain=0.0):
        right = np.round(lengths * (hardness + rng.normal(0, 0.06, 300) + rng.normal(true_gain, 0.35) / 100))
        return Scores(np.repeat(np.column_stack([right, lengths, lengths])[:, None], len(METRICS), axis=1))

    def rate(seeds, true_gain):
        found = [
            gain([trained() for _ in range(seeds)], [trained(true_gain) for _ in range(seeds)], "LAS")
            for _ in range(40)
        ]
        return np.mean([judgement(estimate, None) == "help" for estimate in found])

    assert rate(1, 0) <= 0.05 and rate(SEEDS, 0) <= 0.05 and rate(SEEDS, 2) > 0.6


def test_verify_puts_the_helpful_candidate_first_and_drops_the_others(real, small):
    italian = tc.read(real("Italian-PUD", "test")).take(range(300))
    tc.write(tc.read(real("Maltese-MUDT", "train")).take(range(300)), "more.conllu")
    for number in (1, 2):  # chains, which teach only wrong trees
        heads = pl.Series(italian.ids - 1)
        chains = italian.with_columns(
            head=heads, deprel=pl.when(heads == 0).then(pl.lit("root")).otherwise(pl.lit("nmod"))
        )
        tc.write(chains.take(range(number, 300, 2)), f"wrong{number}.conllu")
    table = tc.recommend(small, among="wrong1.conllu,more.conllu,wrong2.conllu", verify=True, workers=1)
    assert table["treebank"][0] == "more" and table["rounds"].to_list() == [2, 2, 1]
    assert table["measured_low"][0] > 2 and table["measured_gain"][1:].max() < 1


def has_torch(pid):
    return "libtorch" in Path(f"/proc/{pid}/maps").read_text()


@on_linux
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_leaves_no_result_and_no_process(how):
    with start("run", "maltese", "--sample", "--passes", 5000, "--workers", 2, "-o", "runs/out") as process:
        workers = wait_for(lambda: len(found := children(process)) > 2 and sum(map(has_torch, found)) == 2 and found)
        process.send_signal(getattr(signal, how))
        assert "Traceback" not in process.communicate(timeout=60)[1]
    wait_for(lambda: not any(map(is_running, workers)), 30)
    assert not Path("runs/out").exists()
    assert how == "SIGKILL" or not list(Path("runs").iterdir())
