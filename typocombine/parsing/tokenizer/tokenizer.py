"""The tokenizer: classifiers for the ends of tokens, the ends of sentences, and multiword tokens."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from safetensors.numpy import load, save

from typocombine.arrays import Array, offsets, owners
from typocombine.errors import InputError
from typocombine.parsing.tokenizer.linear import fit, log_odds
from typocombine.parsing.tokenizer.multiword import Expander
from typocombine.parsing.tokenizer.paragraphs import chunks, forced_ends
from typocombine.parsing.tokenizer.text import LOWER, SPACE, Text
from typocombine.ud import limits
from typocombine.ud.tokens import character_offsets, squeezed, texts, tokens
from typocombine.ud.treebank import COLUMNS, Treebank, from_forms

_CONFIG, _WEIGHTS = "tokenizer.json", "tokenizer.safetensors"
_TRAINING_WORDS = 150_000
_CUTS_WITHIN_WORDS = 0.01  # a language whose tokens end inside plain words more often has them all weighed
_SPACE_ESCAPES = str.maketrans({" ": r"\s", "\t": r"\t", "\n": r"\n", "\r": r"\r"})


def _token_starts(text: Text, ends: Array) -> Array:
    return text.visible[np.searchsorted(text.visible, np.concatenate([[0], ends[:-1]]))]


@dataclass(frozen=True, eq=False)
class Tokenizer:
    within_words: bool
    spaces_in_tokens: bool
    expander: Expander
    arrays: dict[str, Array]
    """Weights for `token_end`, `sentence_end` and `multiword`, and the hashes of `lower_case` words."""

    @classmethod
    def train(cls, treebank: Treebank) -> Self:
        if treebank.size > _TRAINING_WORDS:
            treebank = treebank.sample(0, words=_TRAINING_WORDS)
        gold = tokens(treebank).filter(pl.col("form").str.contains(r"\S"))
        stated = texts(treebank)
        # Where the sentences have no spaces within them, the text has none between them.
        between = " " if stated.str.contains(" ").mean() > 0.5 or treebank.size < 2 * len(treebank) else ""  # type: ignore[operator]
        text = Text(stated.str.join(between).item())
        ends = text.visible[np.minimum(character_offsets(squeezed(gold["form"]))[1:], len(text.visible)) - 1] + 1
        starts = _token_starts(text, ends)

        within_words = bool(np.isin(ends, text.joints(within_words=False), invert=True).mean() > _CUTS_WITHIN_WORDS)
        spaces_in_tokens = bool(gold["form"].str.contains(r"\s").any())
        joints, _ = cls._undecided(text, within_words, spaces_in_tokens)
        words = text.hashed(starts, ends)[text.kinds[starts] == LOWER]
        # A word must be seen twice, or training would never meet one that is unknown.
        distinct, counts = np.unique(words, return_counts=True)
        lower_case = distinct[counts > 1]
        features = text.token_features(starts, ends, lower_case)
        arrays = {
            "token_end": fit(text.joint_features(joints), np.isin(joints, ends)),
            "sentence_end": fit(features, np.diff(gold["sentence"].to_numpy(), append=-1) != 0),
            "lower_case": lower_case,
        }
        if (is_multiword := gold["words"].to_numpy() > 1).any():
            arrays["multiword"] = fit(features, is_multiword)
        return cls(within_words, spaces_in_tokens, Expander.train(treebank, gold), arrays)

    @staticmethod
    def _undecided(text: Text, within_words: bool, spaces_in_tokens: bool) -> tuple[Array, Array]:
        """The joints that the classifier decides, and those at which a token surely ends."""
        joints = text.joints(within_words)
        kinds = np.append(text.kinds, [SPACE, SPACE])
        sure = kinds[joints] == SPACE
        if spaces_in_tokens:  # as in `10 000`, but never across a line end or several spaces
            plain_space = np.frombuffer((text.string + "\n").encode("utf-32-le"), dtype="<u4")[joints]
            sure &= (kinds[joints + 1] == SPACE) | ~np.isin(plain_space, (0x20, 0xA0, 0x202F))
        return joints[~sure], joints[sure]

    def _cut(self, text: Text) -> pl.DataFrame:
        """Each token's `start` and `end`, whether it `closes` a sentence, and whether it is `multiword`."""
        joints, sure = self._undecided(text, self.within_words, self.spaces_in_tokens)
        # What training never saw is cut, unless it lies within a word.
        cut = log_odds(self.arrays["token_end"], text.joint_features(joints)) >= 0
        ends = np.union1d(sure, joints[cut])
        starts = _token_starts(text, ends)
        features = text.token_features(starts, ends, self.arrays["lower_case"])
        closes = log_odds(self.arrays["sentence_end"], features) > 0
        closes[np.searchsorted(ends, forced_ends(text.string), side="right") - 1] = True
        weights = self.arrays.get("multiword")
        multiword = np.zeros(len(ends), dtype=bool) if weights is None else log_odds(weights, features) > 0
        return pl.DataFrame({"start": starts, "end": ends, "closes": closes, "multiword": multiword})

    def sentences(self, blocks_of_lines: Iterable[pl.Series], name: str) -> Iterator[Treebank]:
        """Sentences with their words and spacing, a block at a time."""
        waiting, first_line, first_id = "", 1, 1
        pieces = chunks(blocks_of_lines)
        chunk = next(pieces, None)
        while chunk is not None:
            text, chunk = Text(waiting + chunk), next(pieces, None)
            if not len(text.visible):
                waiting, first_line = "", first_line + text.string.count("\n")
                continue
            found = self._cut(text)
            lengths = np.diff(np.flatnonzero(found["closes"].to_numpy()) + 1, prepend=0)
            lines = first_line + np.searchsorted(
                np.flatnonzero(np.frombuffer(text.string.encode("utf-32-le"), "<u4") == 10), found["start"].to_numpy()
            )
            for sentence in np.flatnonzero(lengths > limits.SENTENCE_WORDS):
                raise InputError(
                    f"{name}, line {lines[offsets(lengths)[sentence]]}: no sentence ends within the limit of "
                    f"{limits.SENTENCE_WORDS:,} words; a blank line ends one"
                )
            # The last sentences are cut again with the text that follows them.
            lengths = lengths if chunk is None else lengths[:-2]
            done = int(lengths.sum())
            rest = len(text.string) if chunk is None else found["start"][done]
            if done:
                yield self._treebank(text, found[:done], rest, lengths, lines[:done], name, first_id)
            waiting, first_id = text.string[rest:], first_id + len(lengths)
            first_line += text.string.count("\n", 0, rest)
            if len(waiting) > limits.LINE_BYTES:
                raise InputError(
                    f"{name}, line {first_line}: a sentence is longer than {limits.LINE_BYTES:,} characters"
                )

    def _treebank(
        self, text: Text, found: pl.DataFrame, rest: int, lengths: Array, lines: Array, name: str, first_id: int
    ) -> Treebank:
        starts, ends = found["start"].to_numpy(), found["end"].to_numpy()
        forms, gaps = text.pieces(starts, ends), text.pieces(ends, np.append(starts[1:], rest))
        spacing = {gap: _misc(gap) for gap in gaps.unique()}
        misc = gaps.replace_strict(spacing, return_dtype=pl.String)

        split = {row: self.expander.words(forms[row]) for row in found["multiword"].arg_true()}
        rows = np.array([row for row, words in split.items() if len(words) > 1], dtype=np.int64)
        sizes = np.ones(len(forms), dtype=np.int64)
        sizes[rows] = [len(split[row]) for row in rows.tolist()]
        token_of, sentence_of = owners(sizes), owners(lengths)
        inner = np.flatnonzero(sizes[token_of] > 1)
        word_forms = forms.gather(token_of).scatter(
            inner, pl.Series(chain(*(split[row] for row in rows.tolist())), dtype=pl.String)
        )
        treebank = from_forms(name, word_forms, np.bincount(sentence_of[token_of]), lines[token_of])
        treebank = treebank.with_columns(misc=misc.gather(token_of).scatter(inner, "_"))

        after = offsets(sizes)[rows] - treebank.offsets[sentence_of[rows]]
        spans = pl.DataFrame(
            {"form": forms.gather(rows), "misc": misc.gather(rows), "sentence": sentence_of[rows], "after": after}
        )
        spans = spans.with_columns(
            *(pl.lit("_").alias(column) for column in COLUMNS[2:-1]),
            id=pl.format("{}-{}", pl.col("after") + 1, pl.col("after") + pl.Series(sizes[rows])),
        )
        bounds = offsets(lengths)
        sentences = pl.DataFrame({"text": text.pieces(starts[bounds[:-1]], ends[bounds[1:] - 1])})
        comments = pl.concat_list(
            pl.format("# sent_id = {}", pl.int_range(pl.len()) + first_id),
            "# text = " + pl.col("text").str.replace_all(r"\s*[\n\r\t\v\f\x1c-\x1f\x85\u2028\u2029]\s*", " "),
        )
        return replace(treebank, extras=spans.select(treebank.extras.columns)).with_comments(
            sentences.select(comments).to_series()
        )

    def save(self, folder: Path) -> None:
        config = {
            "within_words": self.within_words,
            "spaces_in_tokens": self.spaces_in_tokens,
            "expander": asdict(self.expander),
        }
        (folder / _CONFIG).write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
        (folder / _WEIGHTS).write_bytes(save(self.arrays))

    @classmethod
    def load(cls, folder: Path) -> Self:
        config = json.loads((folder / _CONFIG).read_text(encoding="utf-8"))
        return cls(
            **config | {"expander": Expander(**config["expander"])}, arrays=load((folder / _WEIGHTS).read_bytes())
        )


def _misc(gap: str) -> str:
    """How MISC records the white space after a token."""
    if gap in ("", " "):
        return "_" if gap else "SpaceAfter=No"
    return "SpacesAfter=" + "".join(c.translate(_SPACE_ESCAPES) if c in " \t\n\r" else f"\\u{ord(c):04X}" for c in gap)
