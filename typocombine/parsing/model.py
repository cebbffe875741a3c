"""A model: a parser with its lemmatiser and tokenizer, and the folder that holds them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import polars as pl

from typocombine.errors import DamagedError, InputError
from typocombine.parsing.backends import backend, lesson_signature
from typocombine.parsing.lemmatiser import Lemmatiser
from typocombine.parsing.protocol import Checkpoint, Lesson, Parser
from typocombine.storage import atomic_folder, digest_files, read_document, write_document
from typocombine.ud.lines import split_lines
from typocombine.ud.tokenlists import to_tokenlists, to_treebank
from typocombine.ud.treebank import ANNOTATION, Treebank

if TYPE_CHECKING:
    from conllu import TokenList

    from typocombine.parsing.tokenizer.tokenizer import Tokenizer

FORMAT_VERSION = 2
MANIFEST = "model.json"
_KNOWN_WORDS = "words.json"


def _tokenizer_class() -> "type[Tokenizer]":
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


def known_words(folder: Path) -> pl.Series:
    """The word forms that a saved model saw in its target's training data."""
    _verified_manifest(folder)
    return _read_known_words(folder)


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """Call it on raw text, or on sentences that have their words, to get `conllu.TokenList` sentences."""

    signature: dict[str, Any]
    parser: Parser
    lemmatiser: Lemmatiser | None
    tokenizer: "Tokenizer | None"
    known_words: pl.Series

    def __repr__(self) -> str:
        recipe = self.signature["recipe"]
        return f"<Model: {recipe['parser']}, {recipe['effort']} effort, reads {recipe['reads']}>"

    @classmethod
    def train(cls, lesson: Lesson, *, with_tokenizer: bool = True) -> tuple[Self, list[Checkpoint]]:
        target, from_words = lesson.mix.target, lesson.recipe.reads == "words"
        parser_class, signature = backend(lesson.recipe.parser).load_class(), lesson_signature(lesson)
        lemmatiser = Lemmatiser.train(target) if from_words and target.has("lemma") else None
        tokenizer = _tokenizer_class().train(target) if from_words and with_tokenizer else None
        # Last, so that the others' working memory is free again before the networks take theirs.
        parser, curve = parser_class.train(lesson)
        return cls(signature, parser, lemmatiser, tokenizer, target.words["form"].unique().sort()), curve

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
            files = {path.name: digest_files([path]) for path in sorted(scratch.iterdir())}
            parts = {"lemmatiser": bool(self.lemmatiser), "tokenizer": bool(self.tokenizer)}
            write_document(scratch / MANIFEST, FORMAT_VERSION, {"signature": self.signature, **parts, "files": files})

    @classmethod
    def load(cls, folder: Path) -> Self:
        manifest = _verified_manifest(folder)
        return cls(
            manifest["signature"],
            backend(manifest["signature"]["recipe"]["parser"]).load_class().load(folder),
            Lemmatiser.load(folder) if manifest["lemmatiser"] else None,
            _tokenizer_class().load(folder) if manifest["tokenizer"] else None,
            _read_known_words(folder),
        )
