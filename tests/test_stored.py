"""What release 0.1.0 stored: two models with tiny networks, a run and a study."""

import json
import tarfile
from pathlib import Path

import polars as pl
import pytest

import typocombine as tc
from typocombine.experiments.store import Store
from typocombine.ud.library import SAMPLE


@pytest.fixture(autouse=True)
def stored(workspace):
    with tarfile.open(Path(__file__).parent / "stored" / "release-0.1.0.tar.xz") as archive:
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
