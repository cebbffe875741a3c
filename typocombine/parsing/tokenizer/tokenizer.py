"""The tokenizer: classifiers for the ends of tokens, the ends of sentences, and multiword tokens."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl
from safetensors.numpy import load, save

from typocombine.arrays import Array
from typocombine.parsing.tokenizer import streaming
from typocombine.parsing.tokenizer.affixes import fit_affixes, unseen_affixes
from typocombine.parsing.tokenizer.cleaning import Cleaned
from typocombine.parsing.tokenizer.features import boundary_features, sentence_features, token_features
from typocombine.parsing.tokenizer.linear import fit, log_odds
from typocombine.parsing.tokenizer.multiword import Expander
from typocombine.parsing.tokenizer.options import PROSE, TextOptions
from typocombine.parsing.tokenizer.paragraphs import closing_line_ends, line_ends, wraps_within_words
from typocombine.parsing.tokenizer.sentences import Tokenized, assemble
from typocombine.parsing.tokenizer.spacing import running_text
from typocombine.parsing.tokenizer.text import LOWER, NO_BREAK_SPACES, SPACE, SYMBOL, Text, is_kind, shifted, substrings
from typocombine.parsing.tokenizer.wholes import bounds_of_wholes, wholes_kept
from typocombine.ud.tokens import character_offsets, squeezed, tokens
from typocombine.ud.treebank import Treebank

_CONFIG, _WEIGHTS = "tokenizer.json", "tokenizer.safetensors"
_TRAINING_WORDS = 150_000
_CUTS_WITHIN_WORDS = 0.01  # a language whose tokens end inside plain words more often has them all weighed


def _undecided(text: Text, within_words: bool, spaces_in_tokens: bool) -> tuple[Array, Array]:
    """The boundaries that the classifier decides, and those at which a token surely ends."""
    candidates = text.candidate_boundaries(within_words)
    kinds = np.append(text.kinds, [SPACE, SPACE])
    sure = kinds[candidates] == SPACE
    if spaces_in_tokens:  # as in `10 000`, but never across a line end or several spaces
        space = np.append(text.points, ord("\n"))[candidates]
        sure &= (kinds[candidates + 1] == SPACE) | ~np.isin(space, (ord(" "), *NO_BREAK_SPACES))
    return candidates[~sure], candidates[sure]


def _ends_at_spaces(text: Text) -> Array:
    """Where the words of pretokenized text end. A no-break space may stand within one."""
    visible = text.kinds != SPACE
    inside = visible | (np.isin(text.points, NO_BREAK_SPACES) & shifted(visible, -1) & shifted(visible, 1))
    return np.flatnonzero(inside & ~shifted(inside, 1)) + 1


def _beside_symbol(text: Text, at: Array) -> tuple[Array, Array]:
    """For boundaries: the symbol on either side, or 0, and whether it stands at the edge of a word."""
    kinds = np.concatenate([[SPACE], text.kinds, [SPACE, SPACE]])
    place = np.where(kinds[at + 1] == SYMBOL, at, at - 1)
    letters = np.append(text.letters, np.uint64(0))
    at_edge = is_kind(kinds[place], SPACE, SYMBOL) | is_kind(kinds[place + 2], SPACE, SYMBOL)
    return letters[place] * (kinds[place + 1] == SYMBOL), at_edge & (letters[at - 1] != letters[at])


@dataclass(frozen=True, eq=False)
class Tokenizer:
    within_words: bool
    spaces_in_tokens: bool
    expander: Expander
    arrays: dict[str, Array]
    """Weights for `token_end`, `sentence_end` and `multiword`, the hashes of `lower_case` words, the
    `attached_symbols` that the treebank leaves on a word, and what `fit_affixes` gives."""
    wholes: list[str] = field(default_factory=list)
    """The kinds of stretch that are never cut."""

    @classmethod
    def train(cls, treebank: Treebank) -> Self:
        if treebank.size > _TRAINING_WORDS:
            treebank = treebank.sample(0, words=_TRAINING_WORDS)
        gold = tokens(treebank).filter(pl.col("form").str.contains(r"\S"))
        text = Text(running_text(treebank, gold))
        ends = text.visible[np.minimum(character_offsets(squeezed(gold["form"]))[1:], len(text.visible)) - 1] + 1
        starts = text.token_starts(ends)

        between_words = text.candidate_boundaries(within_words=False)
        within_words = bool(np.isin(ends, between_words, invert=True).mean() > _CUTS_WITHIN_WORDS)
        spaces_in_tokens = bool(gold["form"].str.contains(r"\s").any())
        candidates, _ = _undecided(text, within_words, spaces_in_tokens)
        is_end = np.isin(candidates, ends)
        words = text.hashed(starts, ends)[text.kinds[starts] == LOWER]
        # A word must be seen twice, or training would never meet one that is unknown.
        distinct, counts = np.unique(words, return_counts=True)
        lower_case = distinct[counts > 1]
        features = token_features(text, starts, ends, lower_case)
        in_context = np.hstack([features, sentence_features(text, starts, ends, lower_case)])
        arrays = {
            "token_end": fit(boundary_features(text, candidates), is_end),
            "sentence_end": fit(in_context, np.diff(gold["sentence"].to_numpy(), append=-1) != 0, tables=2),
            "lower_case": lower_case,
            "attached_symbols": np.union1d(_beside_symbol(text, candidates[~is_end])[0], np.zeros(1, np.uint64)),
        }
        expander = Expander.train(treebank, gold)
        if expander.known:
            arrays["multiword"] = fit(features, gold["words"].to_numpy() > 1)
            arrays |= fit_affixes(text, starts, ends, gold, treebank.tags, expander)
        return cls(within_words, spaces_in_tokens, expander, arrays, wholes_kept(text, ends))

    def _token_ends(self, text: Text) -> tuple[Array, Array]:
        """Where tokens end, and the ends of links."""
        candidates, sure = _undecided(text, self.within_words, self.spaces_in_tokens)
        cut = log_odds(self.arrays["token_end"], boundary_features(text, candidates)) >= 0
        if "attached_symbols" in self.arrays:  # a mark that the treebank never leaves on a word is cut off
            symbols, at_edge = _beside_symbol(text, candidates)
            cut |= at_edge & ~np.isin(symbols, self.arrays["attached_symbols"])
        within, around = bounds_of_wholes(text, self.wholes)
        is_end = np.zeros(len(text.string) + 1, dtype=bool)
        is_end[candidates[cut]] = is_end[around] = True
        is_end[within], is_end[sure] = False, True
        return np.flatnonzero(is_end[1:] & (text.kinds != SPACE)) + 1, around

    def _words(self, text: Text, starts: Array, ends: Array, features: Array, whole: Array) -> pl.Series:
        """The words of each multiword token, and null for any other. Tokens that end at `whole` are one word."""
        is_multiword, affix_sizes = np.zeros(len(ends), dtype=bool), np.zeros(len(ends), dtype=np.int64)
        if "multiword" in self.arrays:
            is_multiword = log_odds(self.arrays["multiword"], features) > 0
        if "affixes" in self.arrays:
            unseen, affix_sizes = unseen_affixes(text, starts, ends, self.expander, self.arrays)
            is_multiword = np.where(unseen, affix_sizes != 0, is_multiword)
        rows = np.flatnonzero(is_multiword & ~np.isin(ends, whole))
        splits = map(self.expander.words, substrings(text.string, starts[rows], ends[rows]), affix_sizes[rows].tolist())
        positions = pl.repeat(None, len(ends), dtype=pl.Int64, eager=True).scatter(rows, np.arange(len(rows)))
        return pl.Series(list(splits), dtype=pl.List(pl.String)).gather(positions)

    def _cut(self, original: str, options: TextOptions) -> pl.DataFrame | None:
        """Each token's `form`, its `start` and `end` in the text, its `words`, and whether it `closes` a sentence."""
        cleaned = Cleaned.of(original)
        if not len(cleaned.text.visible):
            return None
        by_line = options.sentence_per_line or options.pretokenized
        closing = line_ends(cleaned.text) if by_line else closing_line_ends(cleaned.text)
        wraps = wraps_within_words(cleaned.text, closing)
        cleaned, closing = cleaned.without(wraps), closing - np.searchsorted(wraps, closing)
        text = cleaned.text

        ends, link_bounds = (_ends_at_spaces(text), closing) if options.pretokenized else self._token_ends(text)
        starts = text.token_starts(ends)
        closes, words = np.zeros(len(ends), dtype=bool), pl.Series([None] * len(ends), dtype=pl.List(pl.String))
        if not options.pretokenized:
            features = token_features(text, starts, ends, self.arrays["lower_case"])
            words = self._words(text, starts, ends, features, link_bounds[1::2])
        if not by_line:
            context = sentence_features(text, starts, ends, self.arrays["lower_case"])
            closes = (
                log_odds(self.arrays["sentence_end"], features) + log_odds(self.arrays["sentence_end"], context) > 0
            )
        closes[np.searchsorted(ends, closing, side="right") - 1] = closes[-1] = True
        columns = {"start": cleaned.starts[starts], "end": cleaned.ends[ends - 1], "words": words, "closes": closes}
        return pl.DataFrame({"form": substrings(text.string, starts, ends), **columns})

    def sentences(self, blocks: Iterable[str], name: str, options: TextOptions = PROSE) -> Iterator[Tokenized]:
        """The sentences of one text, which comes and goes a block at a time."""
        for found in streaming.whole_sentences(blocks, name, lambda text: self._cut(text, options)):
            yield assemble(found, name, options.token_ranges)

    def documents(self, texts: Sequence[str], options: TextOptions = PROSE) -> tuple[Tokenized | None, Array]:
        """The sentences of many texts, cut in one go, and how many each text has."""
        found = streaming.separate_texts(texts, lambda text: self._cut(text, options))
        if found is None:
            return None, np.zeros(len(texts), dtype=np.int64)
        counts = np.bincount(found["text"].filter(found["closes"]).to_numpy(), minlength=len(texts))
        return assemble(found, streaming.TEXTS, options.token_ranges), counts

    def save(self, folder: Path) -> None:
        config = {name: getattr(self, name) for name in ("within_words", "spaces_in_tokens", "wholes")}
        config["expander"] = asdict(self.expander)
        (folder / _CONFIG).write_text(json.dumps(config, ensure_ascii=False), encoding="utf-8")
        (folder / _WEIGHTS).write_bytes(save(self.arrays))

    @classmethod
    def load(cls, folder: Path) -> Self:
        """A model of format 2 has no wholes, attached symbols or affix classifier, and cuts without them."""
        config = json.loads((folder / _CONFIG).read_text(encoding="utf-8"))
        arrays = load((folder / _WEIGHTS).read_bytes())
        return cls(**config | {"expander": Expander(**config["expander"])}, arrays=arrays)
