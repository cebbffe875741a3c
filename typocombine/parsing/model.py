"""A model: a parser with its lemmatiser and tokenizer, and the folder that holds them."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack, cast, overload
from zipfile import is_zipfile

import numpy as np
import polars as pl
from conllu import TokenList

from typocombine.arrays import Array
from typocombine.errors import DamagedError, InputError
from typocombine.memory import collection_paused
from typocombine.parsing.backends import backend
from typocombine.parsing.card import CARD_FILE, Card, as_markdown
from typocombine.parsing.casing import usual_case
from typocombine.parsing.confidence import with_confidence, without_confidence
from typocombine.parsing.filling import filled, lacks_arc, require_one_root
from typocombine.parsing.lemmatiser import Lemmatiser
from typocombine.parsing.protocol import Parser, ProbabilisticParser
from typocombine.parsing.tokenizer.options import TextOptions
from typocombine.parsing.word_lists import from_words
from typocombine.storage import atomic_folder, digest_files, digest_value, protect_folder, read_document, write_document
from typocombine.ud.archives import unzip_beside
from typocombine.ud.finished import is_finished
from typocombine.ud.reader import normalised, to_treebank
from typocombine.ud.treebank import ANNOTATION, Treebank

if TYPE_CHECKING:
    from typocombine.parsing.tokenizer.tokenizer import Tokenizer

FORMAT_VERSION = 3
MANIFEST = "model.json"
_KNOWN_WORDS, _SEEN = "words.json", "sentences.json"


class Options(TypedDict, total=False):
    """Of a call to a model, as `parse` has them."""

    sentence_per_line: bool
    pretokenized: bool
    token_ranges: bool
    fill: bool
    confidence: bool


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
        # The card is for people, who may add to it.
        if name != CARD_FILE and (not (folder / name).is_file() or digest_files([folder / name]) != digest):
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
    card: Card

    @classmethod
    def at(cls, folder: Path) -> Self:
        manifest = _verified_manifest(folder)
        protect_folder(folder, MANIFEST)
        return cls(
            folder.resolve(),
            manifest["signature"] | {"files": digest_value(manifest["files"])},
            _read_seen(folder),
            manifest.get("card") or {},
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
    card: Card | None = None
    """Its language, sources, licence and scores. A model of format 2 has none."""
    unzipped: "TemporaryDirectory[str] | None" = None
    """Holds the files of a model from a zip, for as long as it lives."""

    def __repr__(self) -> str:
        recipe = self.signature["recipe"]
        return f"<Model: {recipe['parser']}, {recipe['effort']} effort, reads {recipe['reads']}>"

    def probabilistic_parser(self, purpose: str) -> ProbabilisticParser:
        if not isinstance(self.parser, ProbabilisticParser):
            raise InputError(f"{purpose} needs a model of the compact parser")
        return self.parser

    def require_tokenizer(self) -> "Tokenizer":
        if self.tokenizer is None:
            raise InputError("this model reads UPOS tags, so its input must be tagged CoNLL-U and not raw text")
        return self.tokenizer

    def _predicted(self, given: Treebank, fill: bool, confidence: bool) -> tuple[list[pl.Series], Array | None]:
        """The annotation's columns, and the confidence in each arc if that is wanted."""
        forms, respelled = given.words["form"], usual_case(given, self.known_words)
        shown, chances = given.with_columns(form=respelled), None
        if fill or confidence:
            parser = self.probabilistic_parser("--fill" if fill else "--confidence")
            evidence = parser.complete(shown)
            parsed, chances = evidence.parsed, parser.confidence(evidence) if confidence else None
        else:
            parsed = self.parser.annotate(shown)
        if self.lemmatiser:
            # What is taken for a name after all keeps its capitals.
            is_name = (parsed.words["upos"] == "PROPN") & (respelled != forms) & ~respelled.str.contains(r"^\p{Lu}")
            parsed = self.lemmatiser.annotate(parsed.with_columns(form=forms.zip_with(is_name, respelled)))
        return parsed.words.select(ANNOTATION).get_columns(), chances

    def annotate(self, treebank: Treebank, *, fill: bool = False, confidence: bool = False) -> Treebank:
        """Every annotation of the input is blanked before the parser sees it, bar tags that it asks for.

        With `fill`, nothing is blanked: filled cells bind the parser, and finished sentences stay as they are.
        """
        reads = self.signature["recipe"]["reads"]
        if "words" in reads:
            treebank.require_text()
        if fill:
            is_open = ~is_finished(treebank)
            given = require_one_root(normalised(treebank.filter(is_open)))
        else:
            is_open = np.ones(len(treebank), dtype=bool)
            given = treebank = treebank.without(*(c for c in ANNOTATION if c != "upos" or "tags" not in reads))
        if not is_open.any():
            return treebank
        if "tags" in reads:
            given.require_tags()
        columns, chances = self._predicted(given, fill, confidence)
        rows, is_new = np.flatnonzero(is_open[treebank.sentence_of]), lacks_arc(treebank)
        parsed = without_confidence(filled(treebank, columns, None if is_open.all() else rows), is_new)
        return parsed if chances is None else with_confidence(parsed, chances[is_new[rows]], is_new)

    @overload
    def __call__(self, text: str | Treebank | TokenList, **options: Unpack[Options]) -> list[TokenList]: ...
    @overload
    def __call__(self, text: list[str], **options: Unpack[Options]) -> list[list[TokenList]]: ...
    @overload
    def __call__(self, text: Iterable[TokenList | list[str]], **options: Unpack[Options]) -> list[TokenList]: ...

    def __call__(self, text: Any, **options: Unpack[Options]) -> list[TokenList] | list[list[TokenList]]:
        """A text, sentences or lists of words give a list of sentences. A list of texts gives one such list for each.

        Each word of a text has `start_char` and `end_char`: where its token stands in that text.
        """
        if isinstance(text, Path):
            raise TypeError("a model takes text, not a path; typocombine.parse(model, path) reads a file")
        fill, confidence = options.pop("fill", False), options.pop("confidence", False)
        layout = TextOptions(**cast(dict[str, bool], options))

        annotate = partial(self.annotate, fill=fill, confidence=confidence)
        if isinstance(text, str):
            blocks = self.require_tokenizer().sentences([text], "the text", layout)
            annotated = [(annotate(block.treebank), block.spans) for block in blocks]
            with collection_paused():
                return [sentence for block, spans in annotated for sentence in block.tokenlists(spans)]
        if not isinstance(text, Treebank | TokenList):
            text = list(text)
            if not text:
                return []
            if all(isinstance(each, str) for each in text):
                found, counts = self.require_tokenizer().documents(text, layout)
                sentences = iter(annotate(found.treebank).tokenlists(found.spans) if found else ())
                return [list(islice(sentences, count)) for count in counts]
            if not any(isinstance(each, TokenList | str) for each in text):
                return annotate(from_words(text)).tokenlists()
        return annotate(to_treebank(text, words_only=not fill)).tokenlists()

    def save(self, folder: str | Path, *, overwrite: bool = False) -> None:
        with atomic_folder(Path(folder), MANIFEST, overwrite) as scratch:
            for part in (self.parser, self.lemmatiser, self.tokenizer):
                if part:
                    part.save(scratch)
            (scratch / _KNOWN_WORDS).write_text(
                json.dumps(self.known_words.to_list(), ensure_ascii=False), encoding="utf-8"
            )
            (scratch / _SEEN).write_text(json.dumps(self.seen.tobytes().hex()), encoding="utf-8")
            if self.card:
                (scratch / CARD_FILE).write_text(as_markdown(self.card), encoding="utf-8")
            files = {path.name: digest_files([path]) for path in sorted(scratch.iterdir())}
            parts = {"lemmatiser": bool(self.lemmatiser), "tokenizer": bool(self.tokenizer)}
            write_document(
                scratch / MANIFEST,
                FORMAT_VERSION,
                {"card": self.card, "signature": self.signature, **parts, "files": files},
            )

    @classmethod
    def load(cls, folder: Path, device: str = "auto") -> Self:
        if folder.is_file() and is_zipfile(folder):
            scratch = TemporaryDirectory(prefix="typocombine-")
            unzip_beside(MANIFEST, folder, Path(scratch.name))
            return replace(cls.load(Path(scratch.name), device), unzipped=scratch)
        manifest = _verified_manifest(folder)
        protect_folder(folder, MANIFEST)
        return cls(
            manifest["signature"],
            backend(manifest["signature"]["recipe"]["parser"]).load_class().load(folder, device),
            Lemmatiser.load(folder) if manifest["lemmatiser"] else None,
            tokenizer_class().load(folder) if manifest["tokenizer"] else None,
            _read_known_words(folder),
            _read_seen(folder),
            manifest.get("card"),
        )
