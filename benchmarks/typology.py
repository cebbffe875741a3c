"""How faithful typology's defaults are, and how often its word orders agree with WALS's.

The group `reliability` fits the weights of `weighted-head-dependent` to the atlas, and writes them into the package.
"""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl
from timing import heading, row

import typocombine as tc
from typocombine.api.view import View, view_of
from typocombine.typology.clustering import cophenetic_correlation, link
from typocombine.typology.counting import count
from typocombine.typology.methods import METHODS
from typocombine.typology.metrics import distance_matrix
from typocombine.typology.profiler import every_block
from typocombine.typology.profiles import stack
from typocombine.typology.reliability import SHIPPED, fit_weights
from typocombine.typology.selection import Subjects
from typocombine.typology.vectors import Options, Vectors
from typocombine.typology.word_order import CLAUSE_ORDERS
from typocombine.ud.reader import collect

_SAMPLE, _SAMPLED_FROM = 100, 300  # sentences
_LEAST_EFFECT = 1.1  # a weight nearer to 1 than this is not worth storing
_CANDIDATES = [
    ("marsagram-linear", "cosine", True),
    ("marsagram-linear", "root-cosine", False),
    ("pos-trigrams", "root-cosine", False),
    ("head-dependent", "cosine", False),
    ("head-dependent", "root-cosine", True),
    ("head-dependent", "root-cosine", False),
]


def _unweighted() -> View:
    return view_of((), {"method": "head-dependent", "punctuation": False})


def reliability(treebanks: Path, scratch: Path) -> None:
    view = _unweighted()
    weights = fit_weights(view.vectors, [metadata.language for metadata in view.selection.metadata])
    kept = np.flatnonzero(np.maximum(weights, 1 / weights) >= _LEAST_EFFECT).tolist()
    lines = sorted(f"{view.vectors.feature(column)}\t{weights[column]:.3g}\n" for column in kept)
    SHIPPED.write_text("".join(lines), encoding="utf-8", newline="\n")
    print(f"Wrote {len(lines):,} weights to {SHIPPED}")


class Judge:
    """Scores vectors whose rows are the default selection, samples of its treebanks, and the rest of those."""

    def __init__(self, view: View, sampled: list[int]) -> None:
        metadata, self.sampled = view.selection.metadata, sampled
        self.languages = np.array([one.language for one in metadata])
        self.genera = np.array([f"{one.family}/{one.genus}" for one in metadata])
        self.foreign = self.languages[:, None] != self.languages
        self.has_kin = ((self.genera[:, None] == self.genera) & self.foreign).any(axis=1)
        sizes = Counter(self.genera[self.has_kin].tolist())
        self.kept_aside = sorted(sizes, key=lambda genus: (-sizes[genus], genus))[2::3]
        self.aside = np.isin(self.genera, self.kept_aside)

    def report(self, label: str, vectors: Vectors, metric: str) -> None:
        size, every = len(self.genera), distance_matrix(vectors, metric)
        distances = every[:size, :size]
        is_right = self.genera[np.where(self.foreign, distances, np.inf).argmin(axis=1)] == self.genera
        parts = (~self.aside, self.aside, np.ones(size, dtype=bool))

        def fidelity(part: np.ndarray, linkage: str = "average") -> str:
            merges = link(vectors.take(np.flatnonzero(part).tolist()), metric, linkage)
            return f"{cophenetic_correlation(merges, distances[np.ix_(part, part)]):.3f}"

        own_genus = (f"{100 * is_right[self.has_kin & part].mean():.1f}" for part in parts)
        samples = size + np.arange(len(self.sampled))
        to_others = np.where(np.arange(size) == np.array(self.sampled)[:, None], np.inf, every[samples, :size])
        at_home = f"{100 * np.mean(every[samples, samples + len(samples)] < to_others.min(axis=1)):.1f}"
        row(label, *own_genus, *map(fidelity, parts), fidelity(parts[2], "ward"), at_home)


def defaults(treebanks: Path, scratch: Path) -> None:
    view, library = view_of((), {"method": "pos-trigrams"}), tc.Library(treebanks)
    names, sentences = view.vectors.names, view.selection.whole.size("sentences")
    sampled = [n for n, name in enumerate(names) if name in library.sources and sentences[n] >= _SAMPLED_FROM]
    texts = (collect(every_block(library, library.sources[names[n]])).sample(1, sentences=_SAMPLE) for n in sampled)
    counted = stack([view.selection.whole, *(count(text, "sample") for text in texts)]).deduplicated()
    rows = np.eye(len(counted), dtype=np.int64)
    rows = np.vstack([rows, rows[sampled] - rows[len(names) :]])
    subjects = Subjects([], counted.weighted(rows, ["row"] * len(rows)))
    judge = Judge(view, sampled)
    counts = [(judge.has_kin & part).sum() for part in (~judge.aside, judge.aside)]
    print(f"\n{len(names)} treebanks, {len(sampled)} samples. With kin: {counts[0]} chosen on, {counts[1]} kept aside")
    print(f"Kept aside: {', '.join(judge.kept_aside)}")
    heading(
        "Vectors", "Own genus: chosen on", "Kept aside", "All",
        "Cophenetic: chosen on", "Kept aside", "All", "All, Ward", "Samples at home",
    )  # fmt: skip
    for method, metric, punctuation in _CANDIDATES:
        vectors = METHODS[method].vectors(subjects, Options(punctuation=punctuation))
        judge.report(f"`{method}`, {metric}{', punctuation' * punctuation}", vectors, metric)
    chosen_on = np.flatnonzero(~judge.aside).tolist()
    weights = fit_weights(vectors.take(chosen_on), judge.languages[chosen_on].tolist())
    judge.report("Weighted, fitted without the genera kept aside", vectors.weighted(weights), "root-cosine")
    shipped = METHODS["weighted-head-dependent"].vectors(subjects, Options(punctuation=False))
    judge.report("`weighted-head-dependent` as shipped", shipped, "root-cosine")
    heading("Selection", "Leaves", "Cophenetic")
    for label, sources, options in (
        ("`reference`", "reference", {}),
        ("`--by-language`", (), {"by_language": True}),
        ("`--by-language --include-small`", (), {"by_language": True, "include_small": True}),
    ):
        view = view_of(sources, options)
        row(label, len(view.labels), cophenetic_correlation(view.tree().merges, view.distances))


def wals(treebanks: Path, scratch: Path) -> None:
    # A language's six orders of the clause are one comparison.
    compared = ~pl.col("feature").is_in(CLAUSE_ORDERS) | (pl.col("feature") == pl.col("wals"))
    heading("Rows", "Nominals", "Compared", "Agree", "Percent")
    for by_language in (True, False):
        for nominals in ("all", "nouns"):
            table = tc.word_order(nominals=nominals, by_language=by_language, include_small=True)
            agrees = ~table.filter(compared)["differs"].drop_nulls()
            rows = "languages" if by_language else "treebanks"
            row(rows, nominals, len(agrees), agrees.sum(), f"{100 * agrees.mean():.1f}")
