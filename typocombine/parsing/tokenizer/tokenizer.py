"""The tokenizer: classifiers for the ends of tokens, the ends of sentences, and multiword tokens."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from safetensors.numpy import load, save

from typocombine.arrays import Array, offsets
from typocombine.errors import InputError
from typocombine.parsing.tokenizer.features import joint_features, sentence_features, token_features
from typocombine.parsing.tokenizer.linear import TABLE_SIZE, fit, log_odds
from typocombine.parsing.tokenizer.multiword import Expander
from typocombine.parsing.tokenizer.paragraphs import chunks, forced_ends
from typocombine.parsing.tokenizer.sentences import assemble
from typocombine.parsing.tokenizer.text import LOWER, SPACE, Text
from typocombine.ud import limits
from typocombine.ud.tokens import character_offsets, squeezed, texts, tokens
from typocombine.ud.treebank import Treebank

_CONFIG, _WEIGHTS = "tokenizer.json", "tokenizer.safetensors"
_TRAINING_WORDS = 150_000
_CUTS_WITHIN_WORDS = 0.01  # a language whose tokens end inside plain words more often has them all weighed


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
        starts = text.token_starts(ends)

        within_words = bool(np.isin(ends, text.joints(within_words=False), invert=True).mean() > _CUTS_WITHIN_WORDS)
        spaces_in_tokens = bool(gold["form"].str.contains(r"\s").any())
        joints, _ = cls._undecided(text, within_words, spaces_in_tokens)
        words = text.hashed(starts, ends)[text.kinds[starts] == LOWER]
        # A word must be seen twice, or training would never meet one that is unknown.
        distinct, counts = np.unique(words, return_counts=True)
        lower_case = distinct[counts > 1]
        features = token_features(text, starts, ends, lower_case)
        in_context = np.hstack([features, sentence_features(text, starts, ends, lower_case)])
        arrays = {
            "token_end": fit(joint_features(text, joints), np.isin(joints, ends)),
            "sentence_end": fit(in_context, np.diff(gold["sentence"].to_numpy(), append=-1) != 0, tables=2),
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
            plain_space = np.append(text.points, ord("\n"))[joints]
            sure &= (kinds[joints + 1] == SPACE) | ~np.isin(plain_space, (0x20, 0xA0, 0x202F))
        return joints[~sure], joints[sure]

    def _cut(self, text: Text) -> pl.DataFrame:
        """Each token's `start` and `end`, whether it `closes` a sentence, and whether it is `multiword`."""
        joints, sure = self._undecided(text, self.within_words, self.spaces_in_tokens)
        # What training never saw is cut, unless it lies within a word.
        cut = log_odds(self.arrays["token_end"], joint_features(text, joints)) >= 0
        ends = np.union1d(sure, joints[cut])
        starts = text.token_starts(ends)
        features = token_features(text, starts, ends, self.arrays["lower_case"])
        context = sentence_features(text, starts, ends, self.arrays["lower_case"])
        closes = log_odds(self.arrays["sentence_end"], features) + log_odds(self.arrays["sentence_end"], context) > 0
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
            lines = first_line + np.searchsorted(np.flatnonzero(text.points == ord("\n")), found["start"].to_numpy())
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
                yield assemble(text, found.with_columns(line=lines)[:done], rest, self.expander, name, first_id)
            waiting, first_id = text.string[rest:], first_id + len(lengths)
            first_line += text.string.count("\n", 0, rest)
            if len(waiting) > limits.LINE_BYTES:
                raise InputError(
                    f"{name}, line {first_line}: a sentence is longer than {limits.LINE_BYTES:,} characters"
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
        arrays = load((folder / _WEIGHTS).read_bytes())
        # Format 1 has no weights for `sentence_features`. With zeros for them, it cuts as it always did.
        arrays["sentence_end"] = np.pad(arrays["sentence_end"], (0, 2 * TABLE_SIZE - len(arrays["sentence_end"])))
        return cls(**config | {"expander": Expander(**config["expander"])}, arrays=arrays)
