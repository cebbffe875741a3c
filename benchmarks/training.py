"""Training and parsing on Maltese, beside UDPipe 1 with its default settings."""

import json
from pathlib import Path

from systems import SEEDS
from timing import AVX2, Cost, cli, heading, joined, measure, python, row, split_file, spread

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


def training(treebanks: Path, scratch: Path) -> None:
    train, test = (split_file(treebanks, "Maltese-MUDT", split) for split in ("train", "test"))
    udpipe_model, parsed, data = str(scratch / "udpipe"), scratch / "parsed.conllu", ["--treebanks", treebanks]
    measure(cli("run", "maltese", "--sample", "--passes", 1, "--workers", 1))  # numba compiles once after an install
    udpipe = measure(python(_UDPIPE_TRAIN.format(train=str(train), model=udpipe_model)))

    def udpipe_parse(source: Path) -> Cost:
        bare = scratch / "bare.conllu"
        tc.write(tc.read(source).without("upos", "xpos", "head", "deprel"), bare)
        return measure(python(_UDPIPE_PARSE.format(model=udpipe_model, source=str(bare), output=str(parsed))))

    def report(name: str, costs: list[Cost], scores: list[dict[str, float]]) -> None:
        cpu = sum(cost.cpu for cost in costs) / len(costs)
        figures = (
            spread([found[metric] for found in scores]) if scores else "" for metric in ("UPOS", "UAS", "LAS", "MLAS")
        )
        row(name, *figures, round(cpu, 1), f"{udpipe.cpu / cpu:.2f}", round(max(cost.megabytes for cost in costs)))

    heading("Training", "UPOS", "UAS", "LAS", "MLAS", "CPU seconds", "Times as fast", "Peak MB")
    small_peer = udpipe_parse(test)
    report("UDPipe 1", [udpipe], [tc.score(test, parsed).as_dict()])
    for effort, seeds in (("quick", SEEDS), ("standard", SEEDS[:1])):
        models = [scratch / f"{effort}{seed}" for seed in seeds]
        costs = [
            measure(cli("train", "maltese", *data, "--effort", effort, "--seed", s, "-o", m))
            for s, m in zip(seeds, models, strict=True)
        ]
        report(
            f"`train --effort {effort}`", costs, [tc.score(test, tc.parse(model, test)).as_dict() for model in models]
        )
    limited = [*AVX2, *cli("train", "maltese", *data, "--effort", "quick", "-o", "model")]
    report("`train --effort quick`, AVX2 only", [measure(limited, repeats=3)], [])
    whole_job = measure(cli("run", "maltese", "--workers", 2, *data))
    report("`run`, ranking included", [whole_job], [])
    verified = measure(cli("recommend", "maltese", "--verify", "--workers", 1, "--json", *data))
    report(f"`recommend --verify`, {len(json.loads(verified.output))} candidates", [verified], [])
    print(f"\n{whole_job.output}")

    heading("Parsing", "Words", "CPU seconds", "Words per second", "Times as fast", "Peak MB")
    every = sorted(train.parent.glob("*.conllu"))
    large = joined(every * 12, scratch / "large.conllu")
    words, peer = tc.read(large).size, udpipe_parse(large)
    (scratch / "raw.txt").write_text("\n".join(texts(tc.read(large))), encoding="utf-8")

    def parsing(name: str, size: int, cost: Cost, peer_rate: float = words / peer.cpu) -> None:
        rate = size / cost.cpu
        row(name, f"{size:,}", round(cost.cpu, 1), f"{rate:,.0f}", f"{rate / peer_rate:.1f}", round(cost.megabytes))

    def parse(source: Path, repeats: int = 3) -> Cost:
        return measure(cli("parse", scratch / "quick1", source, "-o", parsed), repeats=repeats)

    parsing("UDPipe 1", words, peer)
    parsing("`parse`", words, parse(large))
    limited = [*AVX2, *cli("parse", scratch / "quick1", large, "-o", parsed)]
    parsing("`parse`, AVX2 only", words, measure(limited, repeats=3))
    parsing("`parse`", 3 * words, parse(joined([large] * 3, scratch / "larger.conllu"), repeats=1))
    parsing("`parse`, raw text", words, parse(scratch / "raw.txt"))
    call = python(_CALL.format(model=str(scratch / "quick1"), source=str(scratch / "raw.txt")))
    parsing("A model called on raw text", words, measure(call))
    few = tc.read(test).size
    parsing("UDPipe 1", few, small_peer, few / small_peer.cpu)
    parsing("`parse`", few, parse(test), few / small_peer.cpu)
    seconds = float(measure(python(_TOKENIZER.format(train=str(train)))).output)
    print(f"\nOf a training, the tokenizer takes {seconds:.2f} s.")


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
