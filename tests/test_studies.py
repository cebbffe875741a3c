import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from helpers import children, is_running, on_linux, sample, saved, start, wait_for

import typocombine as tc
from typocombine.experiments import store
from typocombine.experiments.design import read_design
from typocombine.experiments.grid import plan
from typocombine.ud.library import SAMPLE
from typocombine.workers import on_cores

GRID = """
targets = ["maltese"]
auxiliaries = ["italian", "english", "irish", "turkish", ["italian", "irish"]]
seeds = [1, 2]
passes = 2
"""
RUNS = 14
ON_LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
}


def stored():
    return {path.name: path.stat().st_mtime_ns for path in Path("runs/store").glob("*.json")}


def scores(folder):
    return pl.read_csv(f"{folder}/results.csv").drop("seconds")


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    return tc.study(saved(folder / "grid.toml", GRID), workers=1, treebanks=tc.Library(SAMPLE, workspace=folder))


def test_a_study_gives_a_tidy_table_a_latex_table_and_a_report(reference):
    table = scores(reference.folder)
    assert table.height == reference.runs == RUNS and set(table["kind"]) == {"baseline", "single", "set", "everything"}
    alone, mixed = (table.filter(auxiliary=name, seed=2) for name in ("none", "UD_Irish-Sample"))
    assert mixed["gain_LAS"].item() == pytest.approx(mixed["LAS"].item() - alone["LAS"].item(), abs=1e-4)
    assert mixed["marsagram-linear/cosine"].item() == pytest.approx(
        tc.distances("mt,ga", method="marsagram-linear", splits="main", treebanks=SAMPLE)[0, 2], abs=1e-4
    )
    assert np.ptp(table.filter(kind="single")["auxiliary_words"].to_numpy()) < 20  # within a sentence of each other
    assert (reference.folder / "table.tex").read_text().startswith("\\begin{tabular}")
    assert "Noise between seeds" in (reference.folder / "report.html").read_text()
    assert tc.correlate(reference.folder / "results.csv").correlations.equals(reference.analysis.correlations)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('targets = ["maltese"]\nseed = [1]', "line 2: unknown key 'seed'; nearest: seeds"),
        ('targets = ["maltese"]\nseeds = ["one"]', "line 2: seeds = 'one'"),
        ('targets = ["maltese"]\nstrategies = ["merge"]', "line 2: unknown strategy 'merge'; choose from: balanced"),
        ('targets = ["maltese"]\nauxiliaries = ["italian", "turkisch"]', "nearest: Turkish"),
        ("targets = [“maltese”]", "straight quotation marks"),
        ('auxiliaries = ["italian"]', "targets is missing"),
        (
            f'targets = "maltese"\nseeds = {list(range(1000))}\ntarget_sizes = {list(range(1, 200))}',
            "the limit is 100,000",
        ),
    ],
    ids=range(7),
)
def test_a_mistake_is_named_before_anything_trains(cli, text, message):
    assert message in cli("study", saved("s.toml", text), "--sample", status=2).err
    assert not stored()


def test_a_dry_run_reads_a_windows_file_and_trains_nothing(cli):
    counted = cli(
        "study", saved("s.toml", "\ufeff" + GRID.replace("\n", "\r\n")), "--sample", "--dry-run", "--json"
    ).json
    assert (counted["runs"], counted["stored"], stored()) == (RUNS, 0, {}) and counted["estimated_seconds"] > 0


@on_linux
def test_a_killed_study_resumes_and_repeats_nothing(cli, reference):
    with start("study", saved("grid.toml", GRID), "--sample", "--workers", 2) as process:
        wait_for(lambda: len(stored()) >= 2)
        workers = children(process)
        process.kill()
    wait_for(lambda: not any(map(is_running, workers)), 30)
    before = stored()
    assert workers and len(before) < RUNS
    assert cli("study", "grid.toml", "--sample", "--workers", 1, "--json").json["stored"] == len(before)
    assert before.items() <= stored().items() and scores("runs/grid").equals(scores(reference.folder))


def test_runs_are_shared_and_reused_only_while_nothing_has_changed(cli):
    own, design = saved("own.conllu", sample("Irish").read_text()), 'targets = "own.conllu"\npasses = 1\n'

    def already_stored(text):
        return tc.study(saved("s.toml", text), dry_run=True, treebanks=SAMPLE).stored

    cli("study", saved("first.toml", design), "--sample")
    assert already_stored(design + "seeds = [1, 2]") == 1
    assert already_stored(design.replace("1", "2")) == already_stored(design + "seeds = 2") == 0
    (path,) = Path("runs/store").iterdir()
    saved(path, path.read_text().replace('"seconds": ', '"seconds": 1'))
    assert f"{path} is damaged" in cli("study", "first.toml", "--sample").err
    assert already_stored(design) == 1
    saved(own, own.read_text().replace("\tobj\t", "\tobl\t"))
    assert already_stored(design) == 0


def test_a_failed_run_is_reported_and_stops_no_other(cli, monkeypatch):
    def perform(trial, real=store.perform):
        return 1 / 0 if "Irish" in trial.label else real(trial)

    monkeypatch.setattr(store, "perform", perform)
    design = saved("s.toml", 'targets = "maltese"\nauxiliaries = ["irish", "turkish"]\npasses = 1')
    assert (
        "Irish-Sample, seed 1 failed: ZeroDivisionError"
        in cli("study", design, "--sample", "--workers", 1, status=1).out
    )
    assert scores("runs/s")["auxiliary"].to_list() == ["none", "UD_Turkish-Sample"]


def test_a_job_whose_process_dies_fails_alone():
    results = dict(on_cores(eval, ["__import__('os')._exit(9)", "1 + 1", "2 + 2", "3 + 3"], 2))
    assert "died" in str(results.pop("__import__('os')._exit(9)")) and sorted(results.values()) == [2, 4, 6]


def test_two_processes_share_a_workspace(reference):
    design = saved("grid.toml", GRID)
    with (
        start("study", design, "--sample", "--workers", 1) as first,
        start("study", design, "--sample", "--workers", 1) as second,
    ):
        errors = [process.communicate(timeout=300)[1] for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), errors
    assert len(stored()) == RUNS and scores("runs/grid").equals(scores(reference.folder))


def test_a_dask_cluster_survives_a_killed_worker(reference, tmp_path_factory):
    from distributed import LocalCluster

    elsewhere = tmp_path_factory.mktemp("workers")
    with LocalCluster(n_workers=0, **ON_LOOPBACK) as cluster:
        command = [
            sys.executable,
            "-m",
            "distributed.cli.dask_worker",
            cluster.scheduler_address,
            "--nthreads=1",
            "--no-nanny",
            "--no-dashboard",
            "--host=127.0.0.1",
        ]
        environment = os.environ | {"OMP_NUM_THREADS": "1"}
        workers = [
            subprocess.Popen(command, cwd=elsewhere, env=environment, stderr=subprocess.DEVNULL) for _ in range(2)
        ]
        try:
            wait_for(lambda: len(cluster.scheduler.workers) == 2)
            with start(
                "study", saved("grid.toml", GRID), "--sample", "--scheduler", cluster.scheduler_address
            ) as process:
                wait_for(lambda: stored() or process.poll() is not None)
                workers[0].kill()
                assert len(stored()) < RUNS
                errors = process.communicate(timeout=300)[1]
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert process.returncode == 0, errors
    assert scores("runs/grid").equals(scores(reference.folder)) and not list(elsewhere.rglob("*.json"))


def test_a_cluster_with_no_workers_says_so():
    from distributed import LocalCluster

    with (
        LocalCluster(n_workers=0, **ON_LOOPBACK) as cluster,
        start("study", saved("grid.toml", GRID), "--sample", "--scheduler", cluster.scheduler_address) as process,
    ):
        said = next((line for line in process.stderr if "no workers" in line), None)
        process.kill()
    assert said and not stored()


def test_cross_validation_of_a_tagger_with_a_lexicon():
    design = """
        targets = "irish"
        folds = 3
        tagger_only = true
        lexicon = "other-sentences"
        target_sizes = [60]
        size_unit = "words"
        passes = 30
    """
    table = tc.study(saved("s.toml", design), workers=1, treebanks=SAMPLE).analysis.results
    assert table["fold"].to_list() == [1, 2, 3] and table["UPOS"].min() > 85 and table["LAS"].max() == 0
    assert table["target_words"].is_between(60, 80).all()


def test_learning_curves_with_the_routes_that_need_no_trees():
    design = """
        targets = "maltese"
        auxiliaries = [["italian", "english"]]
        target_sizes = [2, 8, 32]
        zero_trees = true
        passes = 3
        strategies = "concatenate"
    """
    done = tc.study(saved("s.toml", design), workers=1, treebanks=SAMPLE)
    assert done.analysis.curves.filter(kind="zero-trees")["auxiliary", "sentences"].rows() == [
        ("delexicalised", 0),
        ("relexicalised", 0),
    ]
    assert "How many annotated sentences" in (done.folder / "report.html").read_text()


def planned(text, library=None):
    return plan(library or tc.Library(SAMPLE), read_design(saved("s.toml", text))).trials


def test_a_mix_is_compared_with_a_baseline_of_as_many_updates():
    trials = planned(
        'targets = "maltese"\nauxiliaries = ["irish", "turkish"]\nstrategies = ["balanced", "concatenate"]'
    )
    alone, mixed = (
        {
            (trial.specification.settings.updates, trial.specification.settings.batch_words)
            for cell, trial in trials.items()
            if (cell.kind == "baseline") == is_alone
        }
        for is_alone in (True, False)
    )
    assert alone == mixed and len(alone) > 1


def test_treebanks_of_one_name_are_told_apart():
    for folder, language in (("alpha", "Irish"), ("beta", "Turkish"), ("gamma", "English")):
        saved(f"{folder}/train.conllu", sample(language).read_text())
    trials = planned('targets = "alpha/train.conllu"\nauxiliaries = ["beta/train.conllu", "gamma/train.conllu"]')
    lent = [trial.specification.mix.auxiliaries for trial in trials.values()]
    assert [[Path(t.sentences["file"][0]).parent.name for t in found] for found in lent] == [[], ["beta"], ["gamma"]]


def test_a_tiny_treebank_sets_no_others_budget_and_what_is_left_out_is_named(ud, caplog):
    tc.write(tc.read(sample("Irish")).take(range(9)), "tiny.conllu")
    saved("UD_Lithuanian-Own/lt_own-ud-train.conllu", sample("Turkish").read_text())
    design = 'targets = "UD_Lithuanian-ALKSNIS"\nauxiliaries = ["tiny.conllu", "UD_Latvian-LVTB", "UD_Lithuanian-Own/"]'
    words = {
        cell.auxiliary: t.specification.mix.treebank.size - t.specification.mix.target.size
        for cell, t in planned(design, tc.Library(ud)).items()
    }
    assert words.keys() == {"none", "tiny", "UD_Latvian-LVTB"} and words["UD_Latvian-LVTB"] >= 10_000
    assert "UD_Lithuanian-Own, of its own language" in caplog.text
