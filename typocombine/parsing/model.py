"""A model: a parser with its lemmatiser and tokenizer, and the folder that holds them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.errors import DamagedError, InputError
from typocombine.parsing.backends import backend
from typocombine.parsing.lemmatiser import Lemmatiser
from typocombine.parsing.protocol import Parser
from typocombine.storage import atomic_folder, digest_files, digest_value, protect_folder, read_document, write_document
from typocombine.ud.lines import split_lines
from typocombine.ud.tokenlists import to_tokenlists, to_treebank
from typocombine.ud.treebank import ANNOTATION, Treebank

if TYPE_CHECKING:
    from conllu import TokenList

    from typocombine.parsing.tokenizer.tokenizer import Tokenizer

FORMAT_VERSION = 3
MANIFEST = "model.json"
_KNOWN_WORDS, _SEEN = "words.json", "sentences.json"


def tokenizer_class() -> "type[Tokenizer]":
    """It needs the [train] extra, whose absence the parser has reported by the time that this is called."""
    from typocombine.parsing.tokenizer.tokenizer import Tokenizer

    return Tokenizer


def _verified_manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        hint = f"; did you mean {folder / 'model'}?" if (folder / "model" / MANIFEST).is_file() else ""
        raise InputError(f"{folder} is not a model: it has no {MANIFEST}{hint}")
    manifest = read_document(folder / MANIFEST, FORMAT_VERSION)
    for name, digest in manifest["files"].items():
        if not (folder / name).is_file() or digest_files([folder / name]) != digest:
            raise DamagedError(f"the model is damaged: {folder / name} is missing or has changed since it was saved")
    return manifest


def _read_known_words(folder: Path) -> pl.Series:
    return pl.Series(json.loads((folder / _KNOWN_WORDS).read_text(encoding="utf-8")), dtype=pl.String)


def _read_seen(folder: Path) -> Array:
    """A model of format 2 does not record them."""
    stored = json.loads((folder / _SEEN).read_bytes()) if (folder / _SEEN).is_file() else ""
    return np.frombuffer(bytes.fromhex(stored), dtype="<u8")


def known_words(folder: Path) -> pl.Series:
    """The word forms that a saved model saw in its target's training data."""
    _verified_manifest(folder)
    return _read_known_words(folder)


@dataclass(frozen=True, eq=False)
class StoredModel:
    """A model on disk that a training will use: found whole, but not loaded yet."""

    folder: Path
    signature: dict[str, Any]
    """The model's own, and a hash of its `files`."""
    seen: Array

    @classmethod
    def at(cls, folder: Path) -> Self:
        manifest = _verified_manifest(folder)
        protect_folder(folder, MANIFEST)
        return cls(
            folder.resolve(), manifest["signature"] | {"files": digest_value(manifest["files"])}, _read_seen(folder)
        )


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Call it on raw text, or on sentences that have their words, to get `conllu.TokenList` sentences."""

    signature: dict[str, Any]
    parser: Parser
    lemmatiser: Lemmatiser | None
    tokenizer: "Tokenizer | None"
    known_words: pl.Series
    seen: Array
    """The fingerprints of the sentences that it, or a model that it continues, learned from."""

    def __repr__(self) -> str:
        recipe = self.signature["recipe"]
        return f"<Model: {recipe['parser']}, {recipe['effort']} effort, reads {recipe['reads']}>"

    def annotate(self, treebank: Treebank) -> Treebank:
        """Every annotation of the input is blanked before the parser sees it, bar tags that it asks for."""
        reads = self.signature["recipe"]["reads"]
        if "words" in reads:
            treebank.require_text()
        given = ["upos"] if "tags" in reads and treebank.require_tags() else []
        parsed = self.parser.annotate(treebank.without(*(c for c in ANNOTATION if c not in given)))
        return self.lemmatiser.annotate(parsed) if self.lemmatiser else parsed

    def tokenize(self, blocks_of_lines: Iterable[pl.Series], name: str) -> Iterator[Treebank]:
        if self.tokenizer is None:
            raise InputError("this model reads UPOS tags, so its input must be tagged CoNLL-U and not raw text")
        return self.tokenizer.sentences(blocks_of_lines, name)

    def __call__(self, text: "str | Treebank | TokenList | Iterable[TokenList]") -> "list[TokenList]":
        if isinstance(text, Path):
            raise TypeError("a model takes text, not a path; typocombine.parse(model, path) reads a file")
        blocks = (
            self.tokenize([split_lines(text.encode())], "the text") if isinstance(text, str) else [to_treebank(text)]
        )
        return [sentence for block in blocks for sentence in to_tokenlists(self.annotate(block))]

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        with atomic_folder(Path(folder), MANIFEST, overwrite) as scratch:
            for part in (self.parser, self.lemmatiser, self.tokenizer):
                if part:
                    part.save(scratch)
            (scratch / _KNOWN_WORDS).write_text(
                json.dumps(self.known_words.to_list(), ensure_ascii=False), encoding="utf-8"
            )
            (scratch / _SEEN).write_text(json.dumps(self.seen.tobytes().hex()), encoding="utf-8")
            files = {path.name: digest_files([path]) for path in sorted(scratch.iterdir())}
            parts = {"lemmatiser": bool(self.lemmatiser), "tokenizer": bool(self.tokenizer)}
            write_document(scratch / MANIFEST, FORMAT_VERSION, {"signature": self.signature, **parts, "files": files})

    @classmethod
    def load(cls, folder: Path, device: str = "auto") -> Self:
        manifest = _verified_manifest(folder)
        return cls(
            manifest["signature"],
            backend(manifest["signature"]["recipe"]["parser"]).load_class().load(folder, device),
            Lemmatiser.load(folder) if manifest["lemmatiser"] else None,
            tokenizer_class().load(folder) if manifest["tokenizer"] else None,
            _read_known_words(folder),
            _read_seen(folder),
        )
