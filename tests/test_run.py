import json
import re
import signal
from pathlib import Path

import pytest
from helpers import children, is_running, is_valid, official_scores, on_linux, sample, saved, start, wait_for

import typocombine as tc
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


def test_an_auxiliary_helps_a_small_real_target(ud, real):
    tc.write(tc.read(real("Maltese-MUDT", "train")).sample(0, sentences=60), "small-train.conllu")
    for split in ("dev", "test"):
        saved(f"small-{split}.conllu", real("Maltese-MUDT", split).read_text())
    result = tc.run("small-train.conllu", among="it_pud,ko_pud,es_pud", top=2, effort="quick", passes=16, treebanks=ud)
    assert "UD_Korean-PUD" not in result.content["auxiliaries"] and result.verdict.startswith("The auxiliaries help")
    assert result.content["gain_by_length"][-1]["length"] == "over 50"


def test_verify_races_the_candidates(monkeypatch):
    monkeypatch.setattr("typocombine.parsing.compact.settings._TUNED_WORDS", 20)  # few passes
    table = tc.recommend("maltese", verify=True, workers=1, treebanks=SAMPLE)
    assert table["rounds"].to_list() == [2, 2, 1, 1] and table["measured_gain"][0] >= table["measured_gain"][1]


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
