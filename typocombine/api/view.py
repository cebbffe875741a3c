"""From names and keyword arguments to the treebanks that a typology verb looks at."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from typocombine import progress
from typocombine.api.inputs import Names, Treebanks, library_of, listed
from typocombine.arrays import Array
from typocombine.errors import InputError, choose
from typocombine.typology.methods import DEFAULT_METHOD, METHODS
from typocombine.typology.metrics import METRICS, is_defined
from typocombine.typology.names import expand
from typocombine.typology.profiler import STABLE_WORDS
from typocombine.typology.selection import Selection
from typocombine.typology.vectors import Options, Vectors

if TYPE_CHECKING:
    from typocombine.typology.clustering import Tree

log = logging.getLogger(__name__)
REPLICATES = 100
SMALL_MARK = "†"
_UNEQUAL_SIZES = 2
_RESAMPLED_WORDS = 4_000_000


class TypologyOptions(TypedDict, total=False):
    """The keyword arguments that every typology verb takes. docs/methods.md defines them."""

    method: str
    metric: str | None
    subtypes: bool
    punctuation: bool
    min_count: int
    sentences: int | None
    by_language: bool
    include_small: bool
    treebanks: Treebanks


def some_of(names: list[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")


@dataclass(frozen=True, eq=False)
class View:
    """A selection of treebanks as one method and one metric see it."""

    selection: Selection
    method: str = DEFAULT_METHOD
    chosen_metric: str | None = None
    options: Options = Options()  # noqa: RUF009 (frozen)

    @property
    def metric(self) -> str:
        return self.chosen_metric or METHODS[self.method].metric

    @property
    def counts_text(self) -> bool:
        return METHODS[self.method].needs != "language"

    @cached_property
    def vectors(self) -> Vectors:
        return METHODS[self.method].vectors(self.selection, self.options)

    @cached_property
    def small(self) -> Array:
        if not self.counts_text:
            return np.zeros(len(self.selection.metadata), dtype=bool)
        return self.selection.treebank_profiles.pooled(self.selection.row_names).size() < STABLE_WORDS

    @property
    def labels(self) -> list[str]:
        """With a mark on a small treebank, or the share of a guessed vector that was observed."""
        if self.vectors.observed is not None and (self.vectors.observed < 1).any():
            return [
                f"{label} ({share:.0%})"
                for label, share in zip(self.selection.labels, self.vectors.observed, strict=True)
            ]
        return [
            label + f" {SMALL_MARK}" * bool(small)
            for label, small in zip(self.selection.labels, self.small, strict=True)
        ]

    def caption(self, *details: str) -> str:
        keys = [f"{SMALL_MARK} under {STABLE_WORDS:,} words"] * bool(self.small.any())
        keys += ["in brackets: share of the vector observed"] * (self.method == "lang2vec-syntax")
        return "; ".join([", ".join([self.method, f"{self.metric} distance", *details]), *keys])

    def tree_caption(self, linkage: str | None = None) -> str:
        return self.caption(f"{self.linkage(linkage).replace('ward', 'Ward')} linkage")

    def linkage(self, chosen: str | None) -> str:
        return chosen or ("ward" if METRICS[self.metric].points else "average")

    def tree(self, linkage: str | None = None, replicates: int = 0) -> "Tree":
        from typocombine.typology.clustering import Tree, link, support

        selection, linkage = self.selection, self.linkage(linkage)
        tree = Tree(
            self.labels, [metadata.family for metadata in selection.metadata], link(self.vectors, self.metric, linkage)
        )
        if replicates < 1 or not self.counts_text or not selection.has_text_at_hand:
            return tree
        if selection.profiles.size().sum() > _RESAMPLED_WORDS:
            log.info("no cluster support for over %s words; --sentences N takes samples", f"{_RESAMPLED_WORDS:,}")
            return tree
        resamples = selection.resamples(replicates, rules_only=METHODS[self.method].needs == "trees")
        resamples = progress.track(resamples, "Resampling sentences", replicates)
        vectors = (METHODS[self.method].vectors(subjects, self.options) for subjects in resamples)
        # A resample can miss all of a rare method's patterns, and then has no tree.
        trees = [link(found, self.metric, linkage) for found in vectors if is_defined(found, self.metric).all()]
        return replace(tree, support=support(tree.merges, trees)) if trees else tree

    def keeping(self, rows: Array) -> "View":
        selection = self.selection
        names = {metadata.name for metadata, kept in zip(selection.metadata, rows, strict=True) if kept}
        kept = [row for row, name in enumerate(selection.row_names) if name in names]
        known = selection.treebank_profiles.take(kept) if self.counts_text else None
        return replace(
            self, selection=replace(selection, sources=[selection.sources[row] for row in kept], known=known)
        )

    def warn(self) -> None:
        names = np.array([metadata.name for metadata in self.selection.metadata])
        if self.small.any():
            log.warning(
                "under %s words, too few for a stable profile: %s",
                f"{STABLE_WORDS:,}",
                some_of(names[self.small].tolist()),
            )
        if self.method == "marsagram-all" and self.selection.sentences is None:
            warn_of_unequal_sizes(self.selection.profiles.size())


def warn_of_unequal_sizes(words: Array) -> None:
    if words.max() > _UNEQUAL_SIZES * words.min():
        message = (
            "marsagram-all depends on sample size, and these treebanks range from %s to %s words; "
            "--sentences N compares equal samples"
        )
        log.warning(message, f"{words.min():,}", f"{words.max():,}")


def view_of(sources: Names, options: TypologyOptions, *, also: str | None = None) -> View:
    """What a group or the default brought in is left out if it is small or cannot be described."""
    if unknown := set(options) - set(TypologyOptions.__annotations__):
        raise TypeError(f"unexpected keyword argument {unknown.pop()!r}")
    method, metric, library = (
        options.get("method", DEFAULT_METHOD),
        options.get("metric"),
        library_of(options.get("treebanks")),
    )
    methods = [choose("method", name, METHODS) for name in (method, also) if name]
    if metric:
        choose("metric", metric, METRICS)
    by_language = options.get("by_language", False)
    found, named = expand(library, listed(sources), whole_languages=by_language)
    offered = [(s, n) for s, n in zip(found, named, strict=True) if n or all(m.covers(s.metadata) for m in methods)]
    if not offered:
        raise InputError(f"{method} can describe none of these treebanks")
    counting = Options(options.get("subtypes", False), options.get("punctuation", True), options.get("min_count", 1))
    selection = Selection(library, [source for source, _ in offered], by_language, options.get("sentences"))
    view = View(selection, method, metric, counting)

    asked = {name for name, (_, by_name) in zip(view.selection.row_names, offered, strict=True) if by_name}
    by_name = np.array([metadata.name in asked for metadata in view.selection.metadata])

    def leave_out(unfit: Array, why: str) -> None:
        nonlocal view, by_name
        if (dropped := unfit & ~by_name).any() and (~dropped).sum() > 1:
            names = [metadata.name for metadata in compress(view.selection.metadata, dropped)]
            log.info("left out %s: %s", why, some_of(names))
            view, by_name = view.keeping(~dropped), by_name[~dropped]

    if not options.get("include_small"):
        leave_out(view.small, f"with under {STABLE_WORDS:,} words (--include-small keeps them)")
    if any(one.needs == "trees" for one in methods) and view.counts_text:
        leave_out(view.selection.profiles.lack_trees, "with no trees")
    leave_out(~is_defined(view.vectors, view.metric), "with none of this method's patterns")
    view.warn()
    return view
