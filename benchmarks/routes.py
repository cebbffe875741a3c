"""The routes for a language with no trees: their scores, and how their cost grows."""

import json
from pathlib import Path

from systems import SEEDS
from timing import cli, heading, joined, measure, row, split_file, spread

import typocombine as tc
from typocombine.ud.splits import load_splits

# For each target, the three PUD treebanks that it is projected from.
PROJECTIONS = {
    "Indonesian": ("English", "Spanish", "Polish"),
    "Swedish": ("English", "German", "Czech"),
    "Italian": ("English", "Spanish", "French"),
}


def transfer(treebanks: Path, scratch: Path) -> None:
    test, models = split_file(treebanks, "Maltese-MUDT", "test"), ("delexicalised", "relexicalised")
    for seed in SEEDS:
        options = ["--treebanks", treebanks, "--seed", seed, "-o", scratch / str(seed), "--json"]
        cost = measure(cli("transfer", "maltese", *options))
    sources = ", ".join(source["treebank"] for source in json.loads(cost.output))
    heading(f"Maltese test with gold UPOS, in {cost.cpu:.0f} s, from {sources}", "UAS", "LAS")
    for model in models:
        scores = [tc.score(test, tc.parse(scratch / str(seed) / model, test)) for seed in SEEDS]
        row(model, *(spread([found[metric] for found in scores]) for metric in ("UAS", "LAS")))


def projection(treebanks: Path, scratch: Path) -> None:
    """Every PUD treebank holds out the same sentences, so no test sentence is seen in any language."""
    library = tc.Library(treebanks, workspace=scratch)
    heading("Target", "Route", "Sentences kept", "UPOS", "LAS", "LAS on dev")
    for target, sources in PROJECTIONS.items():
        splits = {
            name: load_splits(library, library.resolve(f"{name}-PUD"), for_scoring=True) for name in (target, *sources)
        }
        own, files = splits[target], {name: scratch / f"{name}.conllu" for name in splits}
        for name, found in splits.items():
            tc.write(
                found.train.without("lemma", "upos", "xpos", "feats", "head", "deprel", "deps")
                if name == target
                else found.train,
                files[name],
            )
        for chosen in (*([source] for source in sources), sources):
            kept = len(
                tc.project(
                    files[target], [files[name] for name in chosen], output=scratch / "projected.conllu"
                ).treebank
            )
            model = tc.train(scratch / "projected.conllu", effort="quick")
            test, dev = (tc.score(part, model.annotate(part)) for part in (own.test, own.dev))
            row(target, "projected from " + ", ".join(chosen), kept, test["UPOS"], test["LAS"], dev["LAS"])
        model = tc.train(
            joined([files[name] for name in sources], scratch / "sources.conllu"),
            effort="quick",
            reads="tags",
            passes=3,
        )
        row(
            target,
            "delexicalised, the same three, gold UPOS",
            "",
            "",
            *(tc.score(part, model.annotate(part))["LAS"] for part in (own.test, own.dev)),
        )


def growth(treebanks: Path, scratch: Path) -> None:
    source, target = (split_file(treebanks, f"{name}-PUD", "test") for name in ("English", "Swedish"))
    links = scratch / "diagonal.txt"
    lengths = zip(tc.read(source).lengths, tc.read(target).lengths, strict=True)
    links.write_text("".join(" ".join(f"{n}-{n}" for n in range(min(pair))) + "\n" for pair in lengths))
    teacher, tagged = scratch / "teacher.conllu", tc.read(target)
    tc.write(tc.read(source).take(range(200)), teacher)
    heading("Route", "Input", "CPU seconds", "Peak MB")
    for times in (1, 10):
        files = [joined([path] * times, scratch / f"{times}-{path.name}") for path in (target, source, links)]
        cost = measure(cli("project", *files[:2], "-a", files[2], "-o", "out.conllu"))
        row("`project`", f"{times * len(tagged):,} sentences", cost.cpu, round(cost.megabytes))
    for size in (100, 1000):
        tc.write(tagged.take(range(size)), scratch / "tagged.conllu")
        cost = measure(cli("transfer", scratch / "tagged.conllu", "--with", teacher, "--effort", "quick", "-o", "out"))
        row("`transfer --effort quick`", f"{size:,} sentences", cost.cpu, round(cost.megabytes))
