"""Stanza behind the Parser protocol. It reseeds and logs globally, so each step is a process of its own."""

import json
import re
import shutil
import subprocess
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import numpy as np
import polars as pl

from typocombine import progress
from typocombine.errors import InputError, TypocombineError
from typocombine.lifeline import child
from typocombine.parsing.protocol import TAG_COLUMNS, Checkpoint, Lesson
from typocombine.parsing.stanza.settings import Settings, settings_for
from typocombine.ud.reader import collect, stream
from typocombine.ud.treebank import Treebank, concat, universal
from typocombine.ud.writer import write

_CONFIG = "stanza.json"
_DEV_WORDS = 3000
_STEP = re.compile(r"Finished STEP (\d+)/")
_EVALUATION = re.compile(r"step (\d+): train_loss = ([\d.]+), dev_score = ([\d.]+)")


def _model_file(folder: Path, part: str) -> Path:
    return folder / f"stanza-{part}.pt"


def _stanza(
    part: str, folder: Path, options: dict[str, object], on_line: Callable[[str], None] = lambda line: None
) -> None:
    """Run Stanza's `tagger` or `parser`. An option whose value is True is a bare flag."""
    model = _model_file(folder, part)
    common = {
        "lang": "xx",
        "shorthand": "xx_typocombine",
        "no_pretrain": True,
        "save_dir": folder,
        "save_name": model.name,
    }
    arguments = [f"--{key}" if value is True else f"--{key}={value}" for key, value in (common | options).items()]
    is_small = "hidden_dim" in options and "bert_model" not in options  # then threads only wait for each other
    last_lines: deque[str] = deque(maxlen=4)
    module = f"stanza.models.{part}"
    with child(
        "typocombine.parsing.stanza.launcher", module, *arguments, one_thread=is_small, stderr=subprocess.STDOUT
    ) as process:
        for raw in process.stdout or ():
            last_lines.append(raw.decode(errors="replace").strip())
            on_line(last_lines[-1])
        # Stanza exits with status 0 on empty data, and only warns when it cannot save.
        if process.wait() or not model.is_file():
            raise TypocombineError(f"Stanza's {part} failed: {' '.join(last_lines)[-600:]}")


def _bare(treebank: Treebank) -> Treebank:
    """Words alone. The parser embeds lemmas, so gold ones would leak."""
    treebank = replace(treebank.without("lemma", "deps", "misc"), extras=treebank.extras.clear())
    treebank = treebank.with_columns(pl.col("form").str.replace_all(r"\s", "_"))
    return treebank.with_comments(treebank.sentences["comments"].list.head(0))


def _sizes(part: str, settings: Settings, steps: int, words_per_sentence: float) -> dict[str, object]:
    options: dict[str, object] = {"bert_model": settings.encoder} if settings.encoder else {}
    if not settings.stops_itself:
        options |= {"max_steps": steps, "eval_interval": max(steps // 6, 1), "log_step": 5}
    if settings.width is None:
        return options
    options |= {
        "hidden_dim": settings.width,
        "deep_biaff_hidden_dim": settings.width,
        "char_hidden_dim": settings.width,
        "char_emb_dim": 32,
        "transformed_dim": settings.width,
        "num_layers": settings.layers,
        "dropout": 0.25,
        "word_dropout": 0.1,
        "optim": "adam",
        "lr": 5e-3,
        "no_second_optim": True,
    }
    if part == "tagger":
        sentences = max(round(settings.batch_words / words_per_sentence), 1)
        return options | {"batch_size": sentences, "composite_deep_biaff_hidden_dim": 32, "fix_eval_interval": True}
    return options | {
        "batch_size": settings.batch_words,
        "beta2": 0.95,
        "deep_biaff_output_dim": 32,
        "no_checkpoint": True,
    }


@dataclass(eq=False)
class StanzaParser:
    folder: Path
    labels: dict[str, list[str]]
    """The target's values of each column that it fills, commonest first."""
    scratch: TemporaryDirectory[str] | None = None
    """Holds a model that has not been saved yet, for as long as the parser lives."""

    @classmethod
    def train(cls, lesson: Lesson) -> tuple[Self, list[Checkpoint]]:
        mix, recipe, target = lesson.mix, lesson.recipe, _bare(lesson.mix.target)
        if lesson.lexicon is not None:
            raise InputError("--lexicon goes with the compact parser; Stanza's tagger cannot use one")
        settings, scratch = settings_for(recipe, target.size), TemporaryDirectory(prefix="typocombine-")
        labels = {column: target.commonest(column) for column in (*TAG_COLUMNS, "deprel") if target.has(column)}
        parser, folder = cls(Path(scratch.name), labels, scratch), Path(scratch.name)

        # Stanza shuffles one file, so a few passes of the mix are laid out in it. The tagger takes the
        # auxiliaries as a second file, and then masks the columns that they lack.
        passes = mix.schedule(5, np.random.default_rng(recipe.seed))
        chosen = np.concatenate(passes) if mix.auxiliaries and mix.strategy.ratio else passes[0]
        everything = _bare(mix.treebank)
        own = everything.take(chosen[mix.sources[chosen] == 0])
        borrowed = everything.take(chosen[mix.sources[chosen] > 0]).without("xpos", "feats")
        borrowed = borrowed.with_columns(deprel=universal(pl.col("deprel")))
        dev = (_bare(lesson.dev) if len(lesson.dev) else target).sample(0, words=_DEV_WORDS)
        files = {"own": own, "borrowed": borrowed, "both": concat([own, borrowed]), "dev": dev}
        for name, treebank in files.items():
            write(treebank if "deprel" in labels else _with_flat_trees(treebank), folder / name)

        steps, curve = round(settings.steps * mix.expansion), []
        parts = ["tagger", "parser"] if "deprel" in labels else ["tagger"]
        for number, part in enumerate(parts):

            def on_line(line: str, number: int = number) -> None:
                if found := _STEP.search(line):
                    progress.report(lesson.label, (number + min(int(found[1]) / steps, 0.99)) / len(parts))
                if number == len(parts) - 1 and (found := _EVALUATION.search(line)):
                    curve.append(Checkpoint(min(int(found[1]) / steps, 1), float(found[2]), 100 * float(found[3])))

            options = {"mode": "train", "seed": recipe.seed, "eval_file": folder / "dev"}
            options |= _sizes(part, settings, steps, target.size / len(target))
            if settings.word_cutoff:
                # The file repeats the target. Its rare words must still count as rare, or none would be unknown.
                options["word_cutoff"] = settings.word_cutoff * len(own) // len(target)
            if part == "tagger":
                options["train_file"] = ";".join(str(folder / name) for name in ("own", "borrowed") if len(files[name]))
            else:
                options["train_file"] = folder / "both"
            _stanza(part, folder, options, on_line)
        progress.report(lesson.label, 1)
        return parser, curve

    def _predict(self, part: str, treebank: Treebank) -> pl.DataFrame:
        with TemporaryDirectory(prefix="typocombine-") as scratch:
            given, found = Path(scratch, "given"), Path(scratch, "found")
            write(_with_flat_trees(_bare(treebank)), given)
            options = {"mode": "predict", "eval_file": given, "output_file": found, "no_gold_labels": True}
            _stanza(part, self.folder, options | ({"batch_size": 1000} if part == "parser" else {}))
            return collect(stream(found)).words

    def _own(self, column: str, values: pl.Series) -> pl.Series:
        """`<PAD>`, or a label that only an auxiliary has, becomes the target's commonest."""
        names = self.labels[column]
        fallback = next((name for name in names if name != "root"), "dep")
        return values.set(~values.is_in(names), fallback)

    def annotate(self, words: Treebank) -> Treebank:
        tags = self._predict("tagger", words)
        words = words.with_columns(**{c: self._own(c, tags[c]) for c in TAG_COLUMNS if c in self.labels})
        if "deprel" not in self.labels:
            return words
        trees = self._predict("parser", words)
        relations = self._own("deprel", trees["deprel"].replace("root", "_")).set(trees["head"] == 0, "root")
        return words.with_columns(head=trees["head"], deprel=relations)

    def save(self, folder: Path) -> None:
        for model in self.folder.glob("stanza-*.pt"):
            shutil.copyfile(model, folder / model.name)
        (folder / _CONFIG).write_text(json.dumps(self.labels, ensure_ascii=False), encoding="utf-8")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(folder.resolve(), json.loads((folder / _CONFIG).read_text(encoding="utf-8")))


def _with_flat_trees(treebank: Treebank) -> Treebank:
    """Stanza's reader wants a tree even where it is about to predict one."""
    heads = pl.Series(treebank.ids - 1)
    return treebank.with_columns(head=heads, deprel=pl.when(heads == 0).then(pl.lit("root")).otherwise(pl.lit("dep")))
