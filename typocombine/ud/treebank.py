"""The Treebank record: immutable columns that hold all of a CoNLL-U file."""

import hashlib
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from typocombine.arrays import Array, codes, factorize, grouped, offsets, owners, ranges
from typocombine.errors import InputError
from typocombine.ud.inventory import COLUMNS as COLUMNS
from typocombine.ud.inventory import RELATIONS, TAGS
from typocombine.ud.tokenlists import to_tokenlists

if TYPE_CHECKING:
    from conllu import TokenList

ANNOTATION = ("lemma", "upos", "xpos", "feats", "head", "deprel", "deps")
FOREIGN_RELATION = "{deprel!r} is not a relation of UD v2"
MISPLACED_ROOT = "HEAD 0 and the relation `root` must go together"


def universal(relation: pl.Expr) -> pl.Expr:
    """A relation without its subtype: `nmod:poss` -> `nmod`."""
    return relation.str.split_exact(":", 1).struct[0]


def blank(column: str) -> pl.Expr:
    return (pl.lit(None, pl.Int64) if column == "head" else pl.lit("_")).alias(column)


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    line: int
    cause: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.cause}"


@dataclass(frozen=True, eq=False, repr=False)
class Treebank:
    name: str
    sentences: pl.DataFrame
    """`length` in words, the list of `comments` lines, and the `file` that the sentence was read from."""
    words: pl.DataFrame
    """The columns after ID, and each word's `line`. `head` is an integer, null where there is no tree."""
    extras: pl.DataFrame
    """Multiword ranges and empty nodes: ten text columns, `sentence`, and the words before them (`after`)."""

    def __len__(self) -> int:
        return self.sentences.height

    def __iter__(self) -> "Iterator[TokenList]":
        return iter(self.tokenlists())

    def tokenlists(self, spans: Array | None = None) -> "list[TokenList]":
        """`spans` is [word, 2]: the `start_char` and `end_char` that each token is to have as attributes."""
        words = self.words.with_columns(pl.col("head").fill_null(-1), id=self.ids).select(COLUMNS).cast(pl.String)
        # A range or an empty node goes before the word that follows it.
        sentences = self.extras["sentence"].to_numpy()
        slots = np.append(self.offsets[sentences] + self.extras["after"].to_numpy(), np.arange(self.size))
        order, sizes = np.argsort(slots, kind="stable"), self.lengths + np.bincount(sentences, minlength=len(self))
        rows = pl.concat([self.extras.select(COLUMNS), words])[order]
        return to_tokenlists(rows, sizes, self.sentences["comments"], None if spans is None else spans[slots[order]])

    def __repr__(self) -> str:
        return f"<Treebank {self.name}: {len(self):,} sentences, {self.size:,} words>"

    @property
    def size(self) -> int:
        return self.words.height

    @property
    def bytes(self) -> float:
        return sum(frame.estimated_size() for frame in (self.sentences, self.words, self.extras))

    @cached_property
    def lengths(self) -> Array:
        return self.sentences["length"].to_numpy()

    @cached_property
    def offsets(self) -> Array:
        return offsets(self.lengths)

    @cached_property
    def sentence_of(self) -> Array:
        return owners(self.lengths)

    @cached_property
    def ids(self) -> Array:
        return ranges(1, self.lengths)

    @cached_property
    def heads(self) -> Array:
        """Each word's HEAD; -1 where there is none."""
        return self.words["head"].fill_null(-1).to_numpy()

    @cached_property
    def head_rows(self) -> Array:
        """The row in `words` of each word's head; -1 for a root."""
        return np.where(self.heads > 0, self.offsets[self.sentence_of] + self.heads - 1, -1)

    @cached_property
    def tags(self) -> Array:
        """Each word's UPOS as a position in TAGS; -1 where it is missing or not universal."""
        return codes(self.words["upos"], TAGS)

    @cached_property
    def relations(self) -> tuple[Array, list[str]]:
        """Each word's DEPREL as a position among the distinct ones, and those."""
        return factorize(self.words["deprel"])

    @cached_property
    def digest(self) -> str:
        """A hash of the sentences and their annotation, whatever file they came from."""
        total = hashlib.sha256(self.lengths.tobytes())
        for frame in (self.words.drop("line"), self.extras):
            total.update(frame.write_csv().encode())
        total.update(self.metadata("text").to_frame().write_csv().encode())
        return total.hexdigest()[:24]

    def has(self, column: str) -> bool:
        """Whether any word fills this column."""
        values = self.words[column]
        return values.null_count() < len(values) if column == "head" else bool((values != "_").any())

    def commonest(self, column: str) -> list[str]:
        """A column's distinct values, the commonest first."""
        return self.words[column].value_counts().sort("count", column, descending=True)[column].to_list()

    def metadata(self, key: str) -> pl.Series:
        """The value of each sentence's `# key = value` comment, or null."""
        value = pl.element().str.extract(rf"^#\s*{key}\s*=\s*(.*\S)").drop_nulls()
        return self.sentences["comments"].list.eval(value).list.last().alias(key)

    def by_sentence(self, values: pl.Series) -> pl.Series:
        """One value per word -> one list per sentence."""
        return grouped(values, self.lengths)

    def any_word(self, mask: Array) -> Array:
        """One flag per word -> whether each sentence has a flagged word."""
        return np.bincount(self.sentence_of[mask], minlength=len(self)) > 0

    def place(self, row: int) -> str:
        """`file, line N` of a word."""
        return f"{self.sentences['file'][int(self.sentence_of[row])]}, line {self.words['line'][row]}"

    def take(self, sentences: Array | Sequence[int]) -> "Treebank":
        chosen = np.asarray(sentences, dtype=np.int64)
        renumbering = pl.DataFrame({"sentence": chosen, "new": np.arange(len(chosen))})
        extras = renumbering.join(self.extras, on="sentence", maintain_order="left_right")
        return Treebank(
            self.name,
            self.sentences[chosen],
            self.words[ranges(self.offsets[chosen], self.lengths[chosen])],
            extras.with_columns(sentence="new").select(self.extras.columns),
        )

    def filter(self, keep: Array) -> "Treebank":
        return self if keep.all() else self.take(np.flatnonzero(keep))

    def sample(self, seed: int, *, sentences: int | None = None, words: int | None = None) -> "Treebank":
        """Random sentences in their own order. With one seed, a smaller sample lies within a larger."""
        order = np.random.default_rng(seed).permutation(len(self))[:sentences]
        if words is not None:
            order = order[offsets(self.lengths[order])[:-1] < words]
        return self.take(np.sort(order))

    def with_columns(self, *expressions: pl.Expr, **columns: pl.Series | pl.Expr) -> "Treebank":
        return replace(self, words=self.words.with_columns(*expressions, **columns))

    def with_comments(self, comments: pl.Series) -> "Treebank":
        return replace(self, sentences=self.sentences.with_columns(comments=comments))

    def without(self, *columns: str) -> "Treebank":
        """Blank some columns. Empty nodes belong to the enhanced graph, and go with DEPS."""
        extras = self.extras.filter(pl.col("id").str.contains("-")) if "deps" in columns else self.extras
        return replace(self, words=self.words.with_columns(map(blank, columns)), extras=extras)

    def problem(self, row: int, cause: str) -> Problem:
        return Problem(self.sentences["file"][int(self.sentence_of[row])], self.words["line"][row], cause)

    def _problems(self, wrong: Array, cause: str) -> Iterator[Problem]:
        """`cause` may name a word's columns in braces."""
        for row in map(int, np.flatnonzero(wrong)):
            yield self.problem(row, cause.format(**self.words.row(row, named=True)))

    @cached_property
    def has_foreign_tag(self) -> Array:
        """Whether each word's UPOS is filled, but not with a universal tag."""
        return np.asarray((self.tags < 0) & (self.words["upos"] != "_").to_numpy())

    def tag_problems(self) -> Iterator[Problem]:
        return self._problems(self.has_foreign_tag, "{upos!r} is not a UPOS tag; --tag-map converts other tagsets")

    def _is_relation(self, names: Container[str]) -> Array:
        positions, labels = self.relations
        return np.array([label.partition(":")[0] in names for label in labels], dtype=bool)[positions]

    @property
    def has_foreign_relation(self) -> Array:
        return ~self._is_relation({*RELATIONS, "_"})

    @property
    def has_misplaced_root(self) -> Array:
        is_labelled = (self.heads >= 0) & ~self._is_relation({"_"})
        return np.asarray(is_labelled & (self._is_relation({"root"}) != (self.heads == 0)))

    def _require_none(self, problems: Iterator[Problem]) -> "Treebank":
        for problem in problems:
            raise InputError(str(problem))
        return self

    def require_tags(self) -> "Treebank":
        if (self.tags < 0).all() and not self.has("upos"):
            raise InputError(f"{self.name}: the file has no UPOS tags; --tag-map derives them from XPOS")
        self._require_none(self.tag_problems())
        return self._require_none(self._problems(self.tags < 0, "this word has no UPOS tag"))

    def require_trees(self, advice: str = "") -> "Treebank":
        if (self.heads < 0).all():
            raise InputError(f"{self.name}: the file has no trees{advice}")
        return self._require_none(self._problems(self.heads < 0, "this word has no head, so its sentence has no tree"))

    def require_universal_relations(self) -> "Treebank":
        is_foreign = (self.heads >= 0) & ~self._is_relation(RELATIONS)
        self._require_none(self._problems(is_foreign, FOREIGN_RELATION))
        return self._require_none(self._problems(self.has_misplaced_root, MISPLACED_ROOT))

    def require_text(self) -> "Treebank":
        if (self.words["form"] == "_").sum() > self.size / 2:
            raise InputError(
                f"{self.name} has no text (its words are `_`): it can be profiled, but a parser cannot read it"
            )
        return self


def to_text(treebank: Treebank) -> str:
    row = pl.concat_str(COLUMNS, separator="\t").alias("text")
    words = treebank.words.with_columns(pl.col("head").cast(pl.String).fill_null("_"), id=treebank.ids)
    # Lines sort by the word that they precede, then by their kind, which is the order of this list.
    starts = treebank.offsets[:-1] + np.arange(len(treebank))
    lines = [
        treebank.sentences.select(text="comments", slot=starts).explode("text", empty_as_null=False).drop_nulls(),
        treebank.extras.select(row, slot=pl.col("after") + starts[treebank.extras["sentence"].to_numpy()]),
        words.select(row, slot=np.arange(treebank.size) + treebank.sentence_of),
        pl.DataFrame({"slot": starts + treebank.lengths}).select(text=pl.lit(""), slot="slot"),
    ]
    text: str = pl.concat(lines).sort("slot", maintain_order=True)["text"].str.join("\n").item()
    return text + "\n" if len(treebank) else ""


def concat(treebanks: Sequence[Treebank], name: str | None = None) -> Treebank:
    firsts = offsets(np.array([len(treebank) for treebank in treebanks]))
    return Treebank(
        name or treebanks[0].name,
        pl.concat([treebank.sentences for treebank in treebanks], rechunk=True),
        pl.concat([treebank.words for treebank in treebanks], rechunk=True),
        pl.concat(
            treebank.extras.with_columns(pl.col("sentence") + int(first))
            for treebank, first in zip(treebanks, firsts[:-1], strict=True)
        ),
    )


def from_forms(name: str, forms: pl.Series, lengths: Array, lines: Array) -> Treebank:
    """Sentences that have words and nothing else yet."""
    words = pl.DataFrame({"form": forms, "line": lines}, schema={"form": pl.String, "line": pl.Int64})
    return Treebank(
        name,
        pl.DataFrame({"length": lengths}, schema={"length": pl.Int64}).with_columns(
            comments=pl.lit([], pl.List(pl.String)), file=pl.lit(name)
        ),
        words.with_columns(map(blank, COLUMNS[2:])).select(*COLUMNS[1:], "line"),
        pl.DataFrame(schema={**dict.fromkeys(COLUMNS, pl.String), "sentence": pl.Int64, "after": pl.Int64}),
    )
