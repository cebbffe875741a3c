"""Training and parsing on Maltese, beside UDPipe 1 with its default settings."""

import json
from pathlib import Path

from systems import SEEDS
from timing import (
    AVX2,
    ON_EVERY_CORE,
    Cost,
    cli,
    heading,
    joined,
    measure,
    on_every_core,
    python,
    row,
    split_file,
    spread,
)

import typocombine as tc
from typocombine.parsing.pretrained.index import current_index
from typocombine.ud.tokens import texts
from typocombine.ud.treebank import concat

# Without a tokenizer, and without held-out data: UDPipe at its cheapest.
_UDPIPE_TRAIN = """
import ufal.udpipe as udpipe
reader, sentences, sentence = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences(), udpipe.Sentence()
reader.setText(open({train!r}, encoding="utf-8").read())
while reader.nextSentence(sentence):
    sentences.push_back(sentence)
    sentence = udpipe.Sentence()
model = udpipe.Trainer.train("morphodita_parsito", sentences, udpipe.Sentences(), "none", "default", "default")
open({model!r}, "wb").write(model)
"""
_UDPIPE_PARSE = """
import ufal.udpipe as udpipe
model = udpipe.Model.load({model!r})
pipeline = udpipe.Pipeline(model, "conllu", udpipe.Pipeline.DEFAULT, udpipe.Pipeline.DEFAULT, "conllu")
open({output!r}, "w", encoding="utf-8").write(pipeline.process(open({source!r}, encoding="utf-8").read()))
"""
_TOKENIZER = """
import time, typocombine as tc
from typocombine.parsing.tokenizer.tokenizer import Tokenizer
treebank = tc.read({train!r})
Tokenizer.train(treebank.take([0]))
start = time.process_time()
Tokenizer.train(treebank)
print(time.process_time() - start)
"""
_CALL = """
import typocombine as tc
tc.load({model!r})(open({source!r}, encoding="utf-8").read())
"""
_LARGE_WORDS = 1_000_000
_ENSEMBLE_PASSES = 8  # of the 18 that Maltese would get; fewer give start-up a larger share


def _train_udpipe(treebanks: Path, scratch: Path) -> Cost:
    train = split_file(treebanks, "Maltese-MUDT", "train")
    return measure(python(_UDPIPE_TRAIN.format(train=str(train), model=str(scratch / "udpipe"))))


def _parse_with_udpipe(source: Path, scratch: Path, repeats: int = 1) -> Cost:
    """Into `parsed.conllu`."""
    tc.write(tc.read(source).without("upos", "xpos", "head", "deprel"), scratch / "bare.conllu")
    model, bare, parsed = (str(scratch / name) for name in ("udpipe", "bare.conllu", "parsed.conllu"))
    return measure(python(_UDPIPE_PARSE.format(model=model, source=bare, output=parsed)), repeats=repeats)


def _train(treebanks: Path, effort: str, *options: object) -> list[str]:
    return cli("train", "maltese", "--treebanks", treebanks, "--effort", effort, "--overwrite", *options)


def training(treebanks: Path, scratch: Path) -> None:
    train, test = (split_file(treebanks, "Maltese-MUDT", split) for split in ("train", "test"))
    data = ["--treebanks", treebanks]
    measure(cli("run", "maltese", "--sample", "--passes", 1, "--workers", 1))  # numba compiles once after an install
    udpipe = _train_udpipe(treebanks, scratch)

    def report(name: str, costs: list[Cost], scores: list[dict[str, float]]) -> None:
        cpu = sum(cost.cpu for cost in costs) / len(costs)
        figures = (
            spread([found[metric] for found in scores]) if scores else "" for metric in ("UPOS", "UAS", "LAS", "MLAS")
        )
        row(name, *figures, round(cpu, 1), f"{udpipe.cpu / cpu:.2f}", round(max(cost.megabytes for cost in costs)))

    heading("Training", "UPOS", "UAS", "LAS", "MLAS", "CPU seconds", "Times as fast", "Peak MB")
    _parse_with_udpipe(test, scratch)
    report("UDPipe 1", [udpipe], [tc.score(test, scratch / "parsed.conllu").as_dict()])
    for effort, seeds in (("quick", SEEDS), ("standard", SEEDS[:1])):
        models = [scratch / f"{effort}{seed}" for seed in seeds]
        costs = [measure(_train(treebanks, effort, "--seed", s, "-o", m)) for s, m in zip(seeds, models, strict=True)]
        report(
            f"`train --effort {effort}`", costs, [tc.score(test, tc.parse(model, test)).as_dict() for model in models]
        )
    limited = [*AVX2, *_train(treebanks, "quick", "-o", "model")]
    report("`train --effort quick`, AVX2 only", [measure(limited, repeats=3)], [])
    whole_job = measure(cli("run", "maltese", "--workers", 2, *data))
    report("`run`, ranking included", [whole_job], [])
    verified = measure(cli("recommend", "maltese", "--verify", "--workers", 1, "--json", *data))
    report(f"`recommend --verify`, {len(json.loads(verified.output))} candidates", [verified], [])
    print(f"\n{whole_job.output}")
    seconds = float(measure(python(_TOKENIZER.format(train=str(train)))).output)
    print(f"\nOf a training, the tokenizer takes {seconds:.2f} s.")


def ensemble(treebanks: Path, scratch: Path) -> None:
    command = _train(treebanks, "best", "--passes", _ENSEMBLE_PASSES, "-o", "model")
    heading(*ON_EVERY_CORE)
    on_every_core(f"`train --effort best --passes {_ENSEMBLE_PASSES}`", command, measure(command))


def parsing(treebanks: Path, scratch: Path) -> None:
    """Both parsers' models are trained only if `scratch` lacks them."""
    model, test = scratch / "quick1", split_file(treebanks, "Maltese-MUDT", "test")
    if not (scratch / "udpipe").exists():
        _train_udpipe(treebanks, scratch)
    if not model.exists():
        measure(_train(treebanks, "quick", "-o", model))
    large = joined(sorted(test.parent.glob("*.conllu")) * 12, scratch / "large.conllu")
    larger, raw = joined([large] * 3, scratch / "larger.conllu"), scratch / "raw.txt"
    raw.write_text("\n".join(texts(tc.read(large))), encoding="utf-8")

    def parse(source: Path) -> list[str]:
        return cli("parse", model, source, "-o", scratch / "parsed.conllu")

    def report(name: str, words: int, cost: Cost, peer_seconds: float) -> None:
        rate, ratio = f"{words / cost.cpu:,.0f}", f"{peer_seconds / cost.cpu:.1f}"
        row(name, f"{words:,}", cost.cpu, rate, ratio, round(cost.megabytes))

    for limits in ((), AVX2):
        measure([*limits, *parse(test)])  # numba compiles once for each kind of processor
    heading("Parsing", "Words", "CPU seconds", "Words per second", "Times as fast", "Peak MB")
    words, peer = tc.read(large).size, _parse_with_udpipe(large, scratch)
    report("UDPipe 1", words, peer, peer.cpu)
    report("`parse`", words, of_large := measure(parse(large), repeats=3), peer.cpu)
    report("The same, AVX2 only", words, measure([*AVX2, *parse(large)]), peer.cpu)
    report("`parse`, from raw text", words, of_raw := measure(parse(raw)), peer.cpu)
    call = python(_CALL.format(model=str(model), source=str(raw)))
    report("A model called on raw text, giving TokenLists", words, measure(call), peer.cpu)
    report("`parse`", 3 * words, of_larger := measure(parse(larger)), 3 * peer.cpu)
    few, peer = tc.read(test).size, _parse_with_udpipe(test, scratch, repeats=3)
    report("UDPipe 1", few, peer, peer.cpu)
    report("`parse`", few, measure(parse(test), repeats=3), peer.cpu)

    heading(*ON_EVERY_CORE)
    on_every_core(f"`parse`, {words:,} words", parse(large), of_large, repeats=3)
    on_every_core("The same, from raw text", parse(raw), of_raw)
    on_every_core(f"`parse`, {3 * words:,} words", parse(larger), of_larger)


def sizes(treebanks: Path, scratch: Path) -> None:
    """No treebank here has a million words, so that target is many joined, whose vocabulary is the worse case.

    No pretrained network is free of all of its sentences, so it starts at random.
    """
    tc.write(tc.read(split_file(treebanks, "Maltese-MUDT", "train")).sample(0, sentences=50), scratch / "few.conllu")
    library, shares = tc.Library(treebanks), current_index().languages
    chosen = [s for s in library.sources.values() if s.metadata.has_text and shares.get(s.metadata.language) == 1]
    many = concat([library.read(source, split) for source in chosen for split in source.files])
    tc.write(many.without("xpos").sample(0, words=_LARGE_WORDS), scratch / "many.conllu")
    heading("Target", "Effort", "CPU seconds", "Peak MB")
    for name, file in (("50 sentences", "few.conllu"), (f"{_LARGE_WORDS:,} words", "many.conllu")):
        for effort in ("quick", "standard"):
            cost = measure(cli("train", scratch / file, "--effort", effort, "-o", "model"))
            row(name, f"`{effort}`", round(cost.cpu), round(cost.megabytes))
