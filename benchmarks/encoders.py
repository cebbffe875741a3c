"""XLM-R under the compact parser: scores, what combining adds, the routes that it opens, and its cost."""

from pathlib import Path

from systems import LANGUAGES, SEEDS, TARGETS, Bench, gain_of, score_of
from timing import AVX2, cli, heading, measure, python, row, split_file

import typocombine as tc
from typocombine.parsing.encoders.table import MULTILINGUAL
from typocombine.ud.tokens import texts

XLMR = MULTILINGUAL.name
_ENCODE = """
import time, typocombine as tc
from typocombine.parsing.encoders.encoder import find_encoder
encoder, text = find_encoder({name!r}, None), tc.read({path!r}).sample(0, words=5000)
encoder.encode(text.take(range(40)), "cpu", {threads})
start = time.{clock}()
encoder.encode(text, "cpu", {threads})
print(text.size / (time.{clock}() - start))
"""


def _scores(treebanks: Path, scratch: Path, effort: str, seeds: tuple[int, ...]) -> None:
    bench = Bench(treebanks, scratch)
    heading(f"Test LAS at `{effort}`, with XLM-R", "LAS", "MLAS", "Seconds, once encoded")
    for name, language in zip(TARGETS[1:], LANGUAGES[1:], strict=True):
        target = bench.target(name)
        found = bench.outcomes(target, bench.specified(target, seeds=seeds, effort=effort, encoder=XLMR))
        row(language, score_of(found), score_of(found, "MLAS"), round(found[0].seconds))


def standard(treebanks: Path, scratch: Path) -> None:
    _scores(treebanks, scratch, "standard", SEEDS)


def best(treebanks: Path, scratch: Path) -> None:
    _scores(treebanks, scratch, "best", SEEDS[:1])


def few_trees(treebanks: Path, scratch: Path) -> None:
    bench = Bench(treebanks, scratch)
    target, whole = bench.target(TARGETS[1], 100), bench.target(TARGETS[1])
    specs = bench.specified(target, *bench.recommended(target, has_encoder=True), encoder=XLMR)
    alone, combined = (bench.outcomes(target, found) for found in (bench.baselines(target, specs), specs))
    heading("Hungarian", "Test LAS")
    row("100 sentences, XLM-R", score_of(alone))
    row("With the proposed set too", f"{score_of(combined)}; gain {gain_of(alone, combined)}")

    # The text is the rest of the train file, without its annotation.
    few, text, rest = scratch / "few.conllu", scratch / "more.txt", whole.train.sample(0)
    tc.write(target.train, few)
    known = set(texts(target.train))
    text.write_text("\n\n".join(sentence for sentence in texts(rest) if sentence not in known), encoding="utf-8")
    common = {"treebanks": bench.library, "overwrite": True}
    tc.train(few, encoder=XLMR, output=scratch / "teacher", **common)
    student = tc.train(few, self_training=text, teacher=scratch / "teacher", **common)
    row("No encoder, distilled from XLM-R alone", tc.score(target.test, student.annotate(target.test))["LAS"])
    sources = ["Estonian-EDT", "Finnish-TDT", "German-GSD", "Dutch-Alpino"]
    tc.transfer(text, sources, encoder=XLMR, effort="quick", output=scratch / "transfer", **common)
    for model in ("delexicalised", "relexicalised"):
        row(
            f"No trees and no tags: {model}",
            tc.score(target.test, tc.parse(scratch / "transfer" / model, target.test))["LAS"],
        )


def speed(treebanks: Path, scratch: Path) -> None:
    def encoding(name: str, threads: int = 1, limit: tuple[str, ...] = ()) -> str:
        path, clock = str(split_file(treebanks, name, "dev")), "process_time" if threads == 1 else "perf_counter"
        program = python(_ENCODE.format(name=XLMR, path=path, threads=threads, clock=clock))
        return f"{float(measure([*limit, *program], one_thread=threads == 1).output):,.0f}"

    heading("Words encoded a second", "One core", "Two cores", "One core, AVX2 only")
    for name in (TARGETS[1], TARGETS[4]):
        row(name, encoding(name), encoding(name, 2), encoding(name, limit=AVX2))


def cost(treebanks: Path, scratch: Path) -> None:
    heading("`train --encoder auto`, nothing cached", "CPU seconds", "Peak MB", "Test LAS")
    for name in TARGETS[1:]:
        model, test = scratch / f"auto-{name}", split_file(treebanks, name, "test")
        found = measure(cli("train", name, "--treebanks", treebanks, "--encoder", "auto", "-o", model, "--overwrite"))
        row(name, round(found.cpu), round(found.megabytes), tc.score(test, tc.parse(model, test))["LAS"])


def stanza(treebanks: Path, scratch: Path) -> None:
    """Stanza encodes each batch anew, so it gets a small target."""
    bench = Bench(treebanks, scratch)
    target = bench.target(TARGETS[1], 100)
    tc.write(target.train, scratch / "few.conllu")
    test = target.test.sample(0, sentences=100)
    heading("100 Hungarian sentences, XLM-R, `quick`, 10 passes", "LAS on 100 test sentences", "CPU seconds", "Peak MB")
    for parser in ("stanza", "compact"):
        options = ["--parser", parser, "--encoder", XLMR, "--effort", "quick", "--passes", 10, "--overwrite"]
        found = measure(cli("train", scratch / "few.conllu", *options, "-o", scratch / parser))
        row(parser, tc.score(test, tc.parse(scratch / parser, test))["LAS"], round(found.cpu), round(found.megabytes))
