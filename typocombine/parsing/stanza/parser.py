"""Stanza behind the Parser protocol."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

import polars as pl

from typocombine.parsing.protocol import TAG_COLUMNS
from typocombine.parsing.stanza.runner import bare, run_stanza, with_flat_trees
from typocombine.ud.reader import collect, stream
from typocombine.ud.treebank import Treebank
from typocombine.ud.writer import write

_CONFIG = "stanza.json"


@dataclass(eq=False)
class StanzaParser:
    folder: Path
    labels: dict[str, list[str]]
    """The target's values of each column that it fills, commonest first."""
    device: str
    scratch: TemporaryDirectory[str] | None = None
    """Holds a model that has not been saved yet, for as long as the parser lives."""

    def _predict(self, part: str, treebank: Treebank) -> pl.DataFrame:
        with TemporaryDirectory(prefix="typocombine-") as scratch:
            given, found = Path(scratch, "given"), Path(scratch, "found")
            write(with_flat_trees(bare(treebank)), given)
            options = {"mode": "predict", "eval_file": given, "output_file": found, "no_gold_labels": True}
            run_stanza(part, self.folder, options | ({"batch_size": 1000} if part == "parser" else {}), self.device)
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
    def load(cls, folder: Path, device: str = "auto") -> Self:
        return cls(folder.resolve(), json.loads((folder / _CONFIG).read_text(encoding="utf-8")), device)
