"""The CoNLL 2018 metrics, counted for each sentence so that intervals and breakdowns are cheap."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from typocombine.arrays import Array
from typocombine.evaluation.alignment import Layout, align
from typocombine.ud.inventory import RELATIONS
from typocombine.ud.schemes import scheme_of
from typocombine.ud.treebank import Treebank, universal

METRICS = (
    "Tokens", "Sentences", "Words", "UPOS", "XPOS", "UFeats", "AllTags", "Lemmas",
    "UAS", "LAS", "CLAS", "MLAS", "BLEX",
)  # fmt: skip
FULL_LAS = "FullLAS"
"""The official LAS ignores all after a colon, and so takes SUD's `comp:obj` for `comp:pred`."""
HEADLINE = ("UPOS", "UAS", "LAS", "MLAS")
_FUNCTIONAL = ["aux", "case", "cc", "clf", "cop", "det", "mark"]
_CONTENT = [relation for relation in RELATIONS if relation not in (*_FUNCTIONAL, "punct")]
_UNIVERSAL_FEATURES = frozenset(
    "Abbr Animacy Aspect Case Definite Degree Evident Foreign Gender Mood NumType Number Person Polarity "  # noqa: SIM905
    "Polite Poss PronType Reflex Tense VerbForm Voice".split()
)


def f1(counts: Array) -> Array:
    """In percent, from a last axis of correct, gold and system counts."""
    return np.asarray(200 * counts[..., 0] / np.maximum(counts[..., 1] + counts[..., 2], 1))


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    counts: Array
    """[gold sentence, metric, (correct, gold, system)]"""
    full_labels: Array | None = None
    """[gold sentence, (correct, gold, system)] of FULL_LAS, for a scheme whose subtypes are relations of their own."""

    def __getitem__(self, metric: str) -> float:
        return float(f1(self.of(metric).sum(axis=0)))

    def __repr__(self) -> str:
        return "<Scores: " + ", ".join(f"{metric} {self[metric]:.2f}" for metric in HEADLINE) + ">"

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()

    def of(self, metric: str) -> Array:
        if metric == FULL_LAS and self.full_labels is not None:
            return self.full_labels
        return self.counts[:, METRICS.index(metric)]

    @property
    def metrics(self) -> tuple[str, ...]:
        return METRICS if self.full_labels is None else (*METRICS, FULL_LAS)

    @property
    def lengths(self) -> Array:
        return self.of("Words")[:, 1]

    def as_dict(self) -> dict[str, float]:
        return {metric: self[metric] for metric in self.metrics}

    def table(self) -> pl.DataFrame:
        totals = np.array([self.of(metric).sum(axis=0) for metric in self.metrics])
        recall, precision = (100 * totals[:, 0] / np.maximum(totals[:, side], 1) for side in (1, 2))
        return pl.DataFrame({"metric": self.metrics, "precision": precision, "recall": recall, "f1": f1(totals)})


def _as_scored(treebank: Treebank) -> pl.DataFrame:
    """The columns as the metrics see them: no subtypes, and universal features only."""
    bundles = {
        bundle: "|".join(sorted(f for f in bundle.split("|") if f.partition("=")[0] in _UNIVERSAL_FEATURES))
        for bundle in treebank.words["feats"].unique()
    }
    feats = pl.col("feats").replace_strict(bundles, return_dtype=pl.String)
    return treebank.words.select("lemma", "upos", "xpos", feats, deprel=universal(pl.col("deprel")))


@dataclass(frozen=True, eq=False)
class Comparison:
    """A system's words beside the gold ones."""

    gold: Treebank
    system: Treebank

    @cached_property
    def layouts(self) -> tuple[Layout, Layout]:
        return Layout(self.gold), Layout(self.system)

    @cached_property
    def columns(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        return _as_scored(self.gold), _as_scored(self.system)

    @cached_property
    def matched(self) -> tuple[Array, Array]:
        return align(*self.layouts)

    def _in(self, relations: list[str]) -> list[Array]:
        return [columns["deprel"].is_in(relations).to_numpy() for columns in self.columns]

    @cached_property
    def correct(self) -> dict[str, Array]:
        """For each metric on words, whether each matched pair counts as correct."""
        (g, s), (gold, system) = self.matched, self.columns
        same = {name: (gold[name].gather(g) == system[name].gather(s)).to_numpy() for name in gold.columns}
        lemma = same["lemma"] | (gold["lemma"].gather(g) == "_").to_numpy()

        gold_row = np.full(self.system.size + 1, -2)  # unmatched; the last place stands for the root
        gold_row[s], gold_row[-1] = g, -1
        has_heads = (self.gold.heads[g] >= 0) & (self.system.heads[s] >= 0)
        attached = has_heads & (gold_row[self.system.head_rows[s]] == self.gold.head_rows[g])
        labelled = attached & same["deprel"]
        content = labelled & self._in(_CONTENT)[0][g]

        # MLAS wants the same function words under a word on both sides: all of them, and each one right.
        tagged = labelled & same["upos"] & same["feats"]
        gold_functional, system_functional = self._in(_FUNCTIONAL)

        def children(treebank: Treebank, rows: Array) -> Array:
            return np.bincount(treebank.head_rows[rows] + 1, minlength=treebank.size + 1)[1:]

        right = children(self.gold, g[tagged & gold_functional[g]])[g]
        in_gold, in_system = children(self.gold, gold_functional)[g], children(self.system, system_functional)[s]
        complete = (right == in_gold) & (right == in_system)
        return {
            "Words": np.ones(len(g), dtype=bool),
            "UPOS": same["upos"],
            "XPOS": same["xpos"],
            "UFeats": same["feats"],
            "AllTags": same["upos"] & same["xpos"] & same["feats"],
            "Lemmas": lemma,
            "UAS": attached,
            "LAS": labelled,
            "CLAS": content,
            "MLAS": content & tagged & complete,
            "BLEX": content & lemma,
        }

    @cached_property
    def scores(self) -> Scores:
        correct, (gold, system) = self.correct, self.layouts

        def per_sentence(*starts: Array) -> Array:
            """Things count towards the gold sentence in which they start."""
            sentences = (np.searchsorted(gold.sentence_bounds[1:-1], at, side="right") for at in starts)
            return np.stack([np.bincount(found, minlength=len(self.gold)) for found in sentences], axis=-1)

        def spans(ours: Array, theirs: Array) -> Array:
            at = np.minimum(np.searchsorted(theirs, ours[:-1]), len(theirs) - 2)
            return per_sentence(
                ours[:-1][(theirs[at] == ours[:-1]) & (theirs[at + 1] == ours[1:])], ours[:-1], theirs[:-1]
            )

        starts = [layout.words["start"].to_numpy() for layout in self.layouts]
        all_words = per_sentence(*starts)
        content_words = per_sentence(*(at[kept] for at, kept in zip(starts, self._in(_CONTENT), strict=True)))
        sentence_of = self.gold.sentence_of[self.matched[0]]
        counts = [spans(gold.token_bounds, system.token_bounds), spans(gold.sentence_bounds, system.sentence_bounds)]
        for metric in METRICS[2:]:
            totals = content_words if metric in ("CLAS", "MLAS", "BLEX") else all_words
            counts.append(
                np.column_stack([np.bincount(sentence_of[correct[metric]], minlength=len(self.gold)), totals])
            )
        if scheme_of(self.gold) not in ("SUD", "own"):
            return Scores(np.stack(counts, axis=1))
        (g, s), labels = self.matched, (self.gold.words["deprel"], self.system.words["deprel"])
        exact = correct["UAS"] & (labels[0].gather(g) == labels[1].gather(s)).to_numpy()
        full_labels = np.column_stack([np.bincount(sentence_of[exact], minlength=len(self.gold)), all_words])
        return Scores(np.stack(counts, axis=1), full_labels)

    def on_gold_sentences(self, kept: Array) -> "Comparison":
        """Some gold sentences, and the system's for the same text. Neither side's sentences are ever cut."""
        if kept.all():
            return self
        _ = self.matched  # refuses different texts
        gold, system = (layout.sentence_bounds for layout in self.layouts)
        # A stretch runs from one boundary that both sides share to the next.
        shared = np.intersect1d(gold, system)
        of_gold, of_system = (np.searchsorted(shared, bounds[:-1], side="right") for bounds in (gold, system))
        dropped = np.unique(of_gold[~kept])
        in_gold, in_system = (~np.isin(stretches, dropped) for stretches in (of_gold, of_system))
        return Comparison(self.gold.filter(in_gold), self.system.filter(in_system))


def score(gold: Treebank, system: Treebank) -> Scores:
    return Comparison(gold, system).scores
