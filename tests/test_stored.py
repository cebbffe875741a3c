"""What release 0.1.0 stored: two models with tiny networks, a run, studies and a ranker."""

import json
import tarfile
from pathlib import Path

import polars as pl
import pytest

import typocombine as tc
from typocombine.experiments.store import Store
from typocombine.ud.library import SAMPLE

STORED = Path(__file__).parent / "stored"


@pytest.fixture(autouse=True)
def stored(workspace):
    with tarfile.open(STORED / "release-0.1.0.tar.xz") as archive:
        archive.extractall(filter="data")


@pytest.mark.parametrize(("model", "parsed"), [("run/model", "parsed"), ("reads-tags", "parsed-with-tags")])
def test_a_model_parses_as_it_did_and_can_be_saved_and_continued(model, parsed):
    assert json.loads(Path(model, "model.json").read_text())["format_version"] == 2
    tc.load(model).save("again")
    for folder in (model, "again"):
        assert tc.parse(folder, "new.conllu").words.equals(tc.read(f"{parsed}.conllu").words)
    assert tc.train("new.conllu", init=model, passes=1).parser.shape.hidden == 12


def test_a_run_is_still_known_as_ours(cli):
    options = ["--with", "irish", "--sample", "--effort", "quick", "--passes", 1, "--workers", 1, "-o", "run"]
    assert "--overwrite" in cli("run", "own.conllu", *options, status=2).err
    cli("run", "own.conllu", *options, "--overwrite")
    assert json.loads(Path("run/result.json").read_text())["format_version"] == 2


def test_a_studys_results_and_runs_open_and_are_not_taken_for_new_ones():
    results = pl.read_csv("runs/study/results.csv")
    for key, las in results.select("run", "LAS").rows():
        assert Store(Path()).get(key).test["LAS"] == pytest.approx(las, abs=1e-4)
    opened = tc.correlate("runs/study/results.csv").results
    assert set(results.columns) <= set(opened.columns) and opened["gain_LAS"].equals(results["gain_LAS"])
    assert tc.study("study.toml", dry_run=True, treebanks=SAMPLE).stored == 0


def test_a_ranker_predicts_as_it_did():
    table = tc.recommend("maltese", among="it_pud,ko_pud,es_pud", ranker=STORED / "ranker-format-1.json")
    assert table["language"].to_list() == ["Italian", "Spanish", "Korean"]
    predicted = table.select("predicted_gain", "predicted_low", "predicted_high").row(0)
    assert predicted == pytest.approx((0.29326, -1.01037, 1.30063), abs=1e-5)


def test_a_studys_results_still_fit_a_ranker():
    tc.fit_ranker(STORED / "results-format-1.csv", output="own.json")
    assert tc.recommend("maltese", among="it_pud,ko_pud", ranker="own.json")["language"][0] == "Italian"
