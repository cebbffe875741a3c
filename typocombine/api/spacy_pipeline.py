"""A model as a spaCy component. spaCy finds the factory through its entry points."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from spacy.language import Language
from spacy.tokens import Doc

from typocombine.errors import InputError

if TYPE_CHECKING:
    from conllu import Token, TokenList

    from typocombine.parsing.model import Model

_ATTRIBUTES = {"lemmas": "lemma", "pos": "upos", "tags": "xpos", "deps": "deprel"}


def _pieces(text: str, sentence: "TokenList") -> Iterator[tuple[int, int, "list[Token]"]]:
    """Stretches of the text, each with the words that it stands for, the one nearest the root first.

    A Doc must spell its text. So a multiword token is split only if its words spell it, and else stays one token.
    """
    words: list[Any] = [word for word in sentence if isinstance(word["id"], int)]

    def depth(word: "Token") -> int:
        steps = 0
        while word["head"]:
            word, steps = words[word["head"] - 1], steps + 1
        return steps

    for (start, end), group in groupby(words, lambda word: (word.start_char, word.end_char)):
        inner = list(group)
        if "".join(word["form"] for word in inner) != text[start:end]:
            yield start, end, sorted(inner, key=depth)
            continue
        for word in inner:
            yield start, start + len(word["form"]), [word]
            start += len(word["form"])


def _as_doc(doc: Doc, sentences: Sequence["TokenList"]) -> Doc:
    """White space other than one blank is a token in spaCy, which hangs from its neighbour."""
    text, rows, done = doc.text, list[dict[str, Any]](), 0

    def add_gap(until: int, neighbour: int) -> None:
        gap = text[done:until]
        if rows and gap.startswith(" "):
            rows[-1]["spaces"], gap = True, gap[1:]
        if gap:
            blank = {"lemmas": gap, "pos": "SPACE", "tags": "_SP", "deps": "dep", "morphs": ""}
            rows.append({"words": gap, "spaces": False, "heads": neighbour, "sent_starts": not rows, **blank})

    for sentence in sentences:
        placed, position = list[tuple[dict[str, Any], "Token"]](), dict[int, int]()
        for start, end, words in _pieces(text, sentence):
            add_gap(start, len(rows) - 1 if rows else 1)
            word, done = words[0], end
            position |= {inner["id"]: len(rows) for inner in words}
            row = {name: "" if word[column] in (None, "_") else word[column] for name, column in _ATTRIBUTES.items()}
            row["morphs"] = "|".join(f"{name}={value}" for name, value in (word["feats"] or {}).items())
            opens = not placed and (not rows or sentence is not sentences[0])
            rows.append({"words": text[start:end], "spaces": False, "sent_starts": opens, **row})
            placed.append((rows[-1], word))
        for row, word in placed:
            row["heads"] = position[word["head"] or word["id"]]
            row["deps"] = "ROOT" if word["head"] == 0 else row["deps"]
    add_gap(len(text), len(rows) - 1)
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    for name in ("heads", "deps") if sentences[0][-1]["head"] is None else ("sent_starts",):  # a tree implies them
        del columns[name]
    return Doc(doc.vocab, user_data=doc.user_data, **columns)


class Component:
    """It cuts the text anew, as the model's treebank does, so it comes first in a pipeline."""

    def __init__(self, source: str | None) -> None:
        self._source: str | Path | None = source
        self._model: Model | None = None

    @property
    def model(self) -> "Model":
        from typocombine.api.models import load

        if self._model is None:
            if self._source is None:
                raise InputError('name a model: nlp.add_pipe("typocombine", config={"model": FOLDER})')
            self._model = load(self._source)
        return self._model

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 1000) -> Iterator[Doc]:
        waiting = iter(docs)
        while batch := list(islice(waiting, batch_size)):
            for doc, sentences in zip(batch, self.model([doc.text for doc in batch]), strict=True):
                yield _as_doc(doc, sentences) if sentences else doc

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        self.model.save(path, overwrite=True)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        self._source, self._model = path, None
        return self


@Language.factory(
    "typocombine",
    default_config={"model": None},
    assigns=["token.pos", "token.tag", "token.morph", "token.lemma", "token.head", "token.dep", "doc.sents"],
    retokenizes=True,
)
def create_component(nlp: Language, name: str, model: str | None) -> Component:
    return Component(model)
