"""Scores on the test files of the five targets, and Stanza beside the compact parser."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import cli, heading, measure, row, split_file, spread
from training import SEEDS, recommended
from typocombine.experiments.pool import cores

import typocombine as tc
from typocombine.parsing.compact.settings import seconds_for
from typocombine.parsing.protocol import Recipe
from typocombine.ud.tokens import texts

TARGETS = ("Maltese-MUDT", "Hungarian-Szeged", "Irish-IDT", "Lithuanian-ALKSNIS", "Afrikaans-AfriBooms")
METRICS = ("UPOS", "UAS", "LAS", "MLAS", "BLEX")


def _trained(
    treebanks: Path, scratch: Path, target: str, name: str, options: list[object], seeds: tuple[int, ...]
) -> float:
    """Print the row of one way to train, and return its mean CPU time."""
    test, models = split_file(treebanks, target, "test"), [scratch / f"{target} {name} {seed}" for seed in seeds]
    commands = [
        cli("train", target, "--treebanks", treebanks, *options, "--seed", s, "-o", m)
        for s, m in zip(seeds, models, strict=True)
    ]
    with ThreadPoolExecutor(cores()) as pool:
        costs = list(pool.map(measure, commands))
    scores = [tc.score(test, tc.parse(model, test)) for model in models]
    cpu = sum(cost.cpu for cost in costs) / len(costs)
    row(
        target,
        name,
        *(spread([found[metric] for found in scores]) for metric in METRICS),
        round(cpu),
        round(max(cost.megabytes for cost in costs)),
    )
    return cpu


def _from_raw_text(model: Path, test: Path) -> list[float]:
    """The test sentences run together on one line, so that layout gives no sentence away."""
    scores = tc.score(test, tc.load(model)(" ".join(texts(tc.read(test)))))
    return [scores[metric] for metric in ("Words", "Sentences", "UPOS", "LAS")]


def _target(treebanks: Path, scratch: Path, target: str) -> Path:
    """Print a target's rows, and return the model that `run` saved."""
    folder = scratch / target
    measure(cli("run", target, "--treebanks", treebanks, "--workspace", scratch, "--seeds", len(SEEDS), "-o", folder))
    result = json.loads((folder / "result.json").read_text(encoding="utf-8"))
    las = next(found for found in result["scores"] if found["metric"] == "LAS")
    gain = "{gain:+.2f} ({gain_low:+.2f} to {gain_high:+.2f}); ".format(**las) + ", ".join(result["auxiliaries"])
    _trained(treebanks, scratch, target, "quick", ["--effort", "quick"], SEEDS)
    for system, runs in result["runs"].items():
        figures = (spread([run["test"][metric] for run in runs]) for metric in METRICS)
        seconds = round(sum(run["seconds"] for run in runs) / len(runs))
        row(target, f"standard, {system}", *figures, seconds, gain if system == "combined" else "")
    return folder / "model"


def targets(treebanks: Path, scratch: Path) -> None:
    heading("Target", "Training", *METRICS, "Seconds", "Peak MB, or gain in LAS")
    models = {target: _target(treebanks, scratch, target) for target in TARGETS}
    models["French-Sequoia"] = french = scratch / "french"
    measure(cli("train", "French-Sequoia", "--treebanks", treebanks, "--effort", "quick", "-o", french))
    heading("From raw text", "Words", "Sentences", "UPOS", "LAS")
    for target, model in models.items():
        row(target, *_from_raw_text(model, split_file(treebanks, target, "test")))


def best(treebanks: Path, scratch: Path) -> None:
    heading("Target", "Training", *METRICS, "CPU seconds", "Peak MB")
    options = ["--effort", "best", "--with", recommended("maltese", treebanks, scratch)]
    _trained(treebanks, scratch, TARGETS[0], "best", options, SEEDS)


def stanza(treebanks: Path, scratch: Path) -> None:
    heading("Target", "Training", *METRICS, "CPU seconds", "Peak MB")
    auxiliary = recommended("maltese", treebanks, scratch).partition(",")[0]
    words = tc.read(split_file(treebanks, TARGETS[0], "train")).size
    for name, mix, expansion in (("alone", [], 1), (f"with {auxiliary}", ["--with", auxiliary], 2.5)):
        options = ["--parser", "stanza", "--effort", "quick", *mix]
        cpu = _trained(treebanks, scratch, TARGETS[0], f"Stanza, {name}", options, SEEDS[:1])
        passes = max(n for n in range(1, 999) if seconds_for(Recipe(passes=n), words, expansion) < cpu)
        _trained(treebanks, scratch, TARGETS[0], f"{passes} passes, {name}", ["--passes", passes, *mix], SEEDS[:1])
