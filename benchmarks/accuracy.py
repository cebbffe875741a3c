"""Scores on the test files of the five targets, from each start and at each effort."""

from pathlib import Path

from systems import LANGUAGES, TARGETS, Bench, gain_of, mean_of, score_of
from timing import cli, heading, measure, row, split_file

import typocombine as tc

METRICS = ("UPOS", "UAS", "LAS", "MLAS", "BLEX")


def targets(treebanks: Path, scratch: Path) -> None:
    bench = Bench(treebanks, scratch)
    heading("Target", "Training", *METRICS)
    for name in TARGETS:
        target = bench.target(name)
        quick, standard = (bench.specified(target, effort=effort) for effort in ("quick", "standard"))
        random = bench.baselines(target, standard[:1], init="random")
        for training, specs in (("`quick`", quick), ("`standard`, random start", random), ("`standard`", standard)):
            found = bench.outcomes(target, specs)
            row(name, training, *(score_of(found, metric) for metric in METRICS))


def few_sentences(treebanks: Path, scratch: Path) -> None:
    bench = Bench(treebanks, scratch)
    heading("Test LAS at `standard`", *LANGUAGES, "Mean")
    for sentences in (100, 16):
        samples = [bench.target(name, sentences) for name in TARGETS]
        specs = [bench.specified(target) for target in samples]
        pretrained = list(map(bench.outcomes, samples, specs))
        random = [
            bench.outcomes(t, bench.baselines(t, found, init="random")) for t, found in zip(samples, specs, strict=True)
        ]
        means = [sum(map(mean_of, found)) / len(found) for found in (random, pretrained)]
        row(f"{sentences} sentences, random start", *map(score_of, random), means[0])
        row(f"{sentences} sentences, pretrained", *map(score_of, pretrained), means[1])
        row("Gain", *map(gain_of, random, pretrained), f"{means[1] - means[0]:+.2f}")


def best(treebanks: Path, scratch: Path) -> None:
    bench = Bench(treebanks, scratch)
    target = bench.target(TARGETS[0])
    found = bench.outcomes(target, bench.specified(target, *bench.recommended(target), effort="best"))
    heading("Target", "Training", *METRICS, "Seconds")
    row(TARGETS[0], "`best`, with auxiliaries", *(score_of(found, m) for m in METRICS), round(found[0].seconds))


def stanza(treebanks: Path, scratch: Path) -> None:
    test = split_file(treebanks, TARGETS[0], "test")
    heading("Maltese, `quick`", *METRICS, "CPU seconds")
    for parser in ("stanza", "compact"):
        options = ["--treebanks", treebanks, "--parser", parser, "--effort", "quick", "--overwrite"]
        cost = measure(cli("train", TARGETS[0], *options, "-o", scratch / parser))
        scores = tc.score(test, tc.parse(scratch / parser, test))
        row(parser, *(scores[metric] for metric in METRICS), round(cost.cpu))
