"""Scores on the test files of the five targets, and Stanza beside the compact parser."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from timing import cli, heading, measure, row, split_file, spread
from training import SEEDS, recommended

import typocombine as tc
from typocombine.experiments.pool import cores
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
    scores, cpu = (
        [tc.score(test, tc.parse(model, test)) for model in models],
        sum(cost.cpu for cost in costs) / len(costs),
    )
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


def targets(treebanks: Path, scratch: Path) -> None:
    heading("Target", "Training", *METRICS, "Seconds", "Gain in LAS, or peak MB")
    raw = {}
    for target in TARGETS:
        folder, seeds = scratch / target, SEEDS if target == TARGETS[0] else SEEDS[:1]
        measure(
            cli("run", target, "--treebanks", treebanks, "--workspace", scratch, "--seeds", len(seeds), "-o", folder)
        )
        result = json.loads((folder / "result.json").read_text(encoding="utf-8"))
        las = next(found for found in result["scores"] if found["metric"] == "LAS")
        gain = "{gain:+.2f} ({gain_low:+.2f} to {gain_high:+.2f}); ".format(**las) + ", ".join(result["auxiliaries"])
        for system, runs in result["runs"].items():
            figures = (spread([run["test"][metric] for run in runs]) for metric in METRICS)
            row(
                target,
                f"standard, {system}",
                *figures,
                round(sum(run["seconds"] for run in runs) / len(runs)),
                gain if system == "combined" else "",
            )
        raw[target] = _from_raw_text(folder / "model", split_file(treebanks, target, "test"))
        _trained(treebanks, scratch, target, "quick", ["--effort", "quick"], seeds)
    measure(cli("train", "French-Sequoia", "--treebanks", treebanks, "--effort", "quick", "-o", scratch / "french"))
    raw["French-Sequoia (quick)"] = _from_raw_text(scratch / "french", split_file(treebanks, "French-Sequoia", "test"))
    heading("From raw text", "Words", "Sentences", "UPOS", "LAS")
    for target, figures in raw.items():
        row(target, *figures)


def best(treebanks: Path, scratch: Path) -> None:
    heading("Target", "Training", *METRICS, "CPU seconds", "Peak MB")
    _trained(
        treebanks,
        scratch,
        TARGETS[0],
        "best",
        ["--effort", "best", "--with", recommended("maltese", treebanks, scratch)],
        SEEDS,
    )


def stanza(treebanks: Path, scratch: Path) -> None:
    heading("Target", "Training", *METRICS, "CPU seconds", "Peak MB")
    auxiliary = recommended("maltese", treebanks, scratch).partition(",")[0]
    for name, mix in (("alone", []), (f"with {auxiliary}", ["--with", auxiliary])):
        options = ["--parser", "stanza", "--effort", "quick", *mix]
        _trained(treebanks, scratch, TARGETS[0], f"Stanza, {name}", options, SEEDS[:1])
