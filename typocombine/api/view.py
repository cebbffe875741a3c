"""A selection of treebanks as one method and one metric see it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from typocombine import progress
from typocombine.api.inputs import Names
from typocombine.api.selecting import TOO_SMALL, SelectionOptions, select, to_leave_out
from typocombine.arrays import Array
from typocombine.errors import choose, some_of
from typocombine.typology.lineage import group_of
from typocombine.typology.methods import DEFAULT_METHOD, DISTANCE_METHOD, METHODS
from typocombine.typology.metrics import METRICS, distance_matrix, is_defined
from typocombine.typology.profiler import STABLE_WORDS
from typocombine.typology.profiles import Profiles
from typocombine.typology.provenance import provenance
from typocombine.typology.selection import Selection, Subjects
from typocombine.typology.vectors import Options, Vectors
from typocombine.ud.schemes import require_one_scheme

if TYPE_CHECKING:
    from typocombine.typology.clustering import Tree

log = logging.getLogger(__name__)
REPLICATES = 100
DEFAULT_LINKAGE = "average"
SMALL_MARK = "†"
_UNEQUAL_SIZES = 2


class TypologyOptions(SelectionOptions, total=False):
    """The keyword arguments of every verb that makes vectors. None leaves a choice to the method."""

    method: str
    metric: str | None
    subtypes: bool
    punctuation: bool | None
    min_count: int
    sentences: int | None
    splits: str


def marked(labels: list[str], small: Array) -> list[str]:
    return [label + f" {SMALL_MARK}" * bool(is_small) for label, is_small in zip(labels, small, strict=True)]


def data_caption(selection: Selection, small: Array) -> str:
    """What a figure says of its labels and its data."""
    pooling = "Each language's treebanks are pooled" if selection.by_language else "Treebanks are not pooled"
    key = f"{SMALL_MARK} marks those of" if small.any() else "none here has"
    return f"{pooling}; {key} under {STABLE_WORDS:,} words. {provenance(selection)}"


@dataclass(frozen=True, eq=False)
class View:
    selection: Selection
    method: str = DEFAULT_METHOD
    chosen_metric: str | None = None
    options: Options = Options()  # noqa: RUF009 (frozen)
    splits: str = "main"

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
    def distances(self) -> Array:
        return distance_matrix(self.vectors, self.metric)

    @cached_property
    def small(self) -> Array:
        if not self.counts_text:
            return np.zeros(len(self.selection.metadata), dtype=bool)
        return self.selection.whole.size() < STABLE_WORDS

    @property
    def labels(self) -> list[str]:
        """With a mark on a small treebank, or the share of a guessed vector that was observed."""
        if self.vectors.observed is not None and (self.vectors.observed < 1).any():
            return [
                f"{label} ({share:.0%})"
                for label, share in zip(self.selection.labels, self.vectors.observed, strict=True)
            ]
        return marked(self.selection.labels, self.small)

    def settings(self, *details: str) -> str:
        """Every option that shaped the distances."""
        options, sentences = self.options, self.selection.sentences
        counting = [
            f"{'with' if options.punctuation else 'without'} punctuation",
            f"{'with' if options.subtypes else 'without'} subtypes",
            f"minimum count {options.min_count}",
            f"{f'samples of {sentences:,}' if sentences else 'all'} sentences",
            "all splits" if self.splits == "all" else "main split only",
        ]
        keys = ["in brackets, the share of the vector that was observed"] * (self.method == "lang2vec-syntax")
        return ", ".join([self.method, f"{self.metric} distance", *details, *counting * self.counts_text, *keys])

    def tree_settings(self, linkage: str | None = None) -> str:
        return self.settings(f"{(linkage or DEFAULT_LINKAGE).replace('ward', 'Ward')} linkage")

    def caption(self, method: str, *remarks: str) -> str:
        """A paragraph on the method, and one on the data."""
        return (
            " ".join([f"Method: {method}.", *filter(None, remarks)]) + "\n" + data_caption(self.selection, self.small)
        )

    def tree_caption(self, linkage: str | None = None) -> str:
        return self.caption(self.tree_settings(linkage))

    def _resampled(self, subsamples: Profiles, replicates: int) -> Iterator[Vectors]:
        method, selection, names = METHODS[self.method], self.selection, self.vectors.names
        draws = progress.track(selection.resamplings(subsamples, replicates), "Resampling sentences", replicates)
        if not method.adds_up:
            return (method.vectors(Subjects([], subsamples.weighted(times, names)), self.options) for times in draws)
        parts = method.vectors(Subjects([], subsamples), replace(self.options, min_count=1))
        return (parts.pooled(times, names, self.options.min_count) for times in draws)

    def tree(self, linkage: str | None = None, replicates: int = 0, colour_by: str = "family") -> "Tree":
        from typocombine.typology.clustering import Tree, link, support

        selection, linkage = self.selection, linkage or DEFAULT_LINKAGE
        groups = [group_of(metadata, colour_by) for metadata in selection.metadata]
        tree = Tree(self.labels, groups, link(self.vectors, self.metric, linkage), own=selection.own)
        if replicates < 1 or not self.counts_text or selection.subsamples is None:
            return tree
        vectors = self._resampled(selection.subsamples, replicates)
        # A resample can miss all of a rare method's patterns, and then has no tree.
        trees = [link(found, self.metric, linkage) for found in vectors if is_defined(found, self.metric).all()]
        return replace(tree, support=support(tree.merges, trees)) if trees else tree

    def keeping(self, rows: Array) -> "View":
        return replace(self, selection=self.selection.keeping(rows, with_counts=self.counts_text))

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


def counting_for(method: str, options: TypologyOptions) -> Options:
    punctuation = options.get("punctuation")
    punctuation = METHODS[method].punctuation if punctuation is None else punctuation
    return Options(options.get("subtypes", False), punctuation, options.get("min_count", 1))


def _require_one_scheme(selection: Selection) -> None:
    """The atlas is UD throughout, so only counted text needs a look."""
    names, local = selection.whole.names, [row for row, members in enumerate(selection.members) if members[0].local]
    if local:
        found = dict(zip(local, selection.whole.take(local).schemes, strict=True))
        require_one_scheme({name: found.get(row, "UD") for row, name in enumerate(names)})


def view_of(sources: Names, options: TypologyOptions, *, also: str | None = None) -> View:
    """What a group or the default brought in is left out if it is small or cannot be described."""
    method, metric, splits = options.get("method", DISTANCE_METHOD), options.get("metric"), options.get("splits", "all")
    methods = [choose("method", name, METHODS) for name in (method, also) if name is not None]
    if metric:
        choose("metric", metric, METRICS)
    needs = {one.needs for one in methods}
    selection, by_name = select(sources, options, splits=splits, covers=lambda m: all(o.covers(m) for o in methods))
    selection = replace(
        selection,
        sentences=options.get("sentences"),
        needs="trees" if "trees" in needs else "tags",
        rules_only="tags" not in needs,
    )
    view = View(selection, method, metric, counting_for(method, options), splits if selection.all_splits else "main")

    def leave_out(unfit: Array, why: str) -> None:
        nonlocal view, by_name
        if (dropped := to_leave_out(view.selection, unfit, by_name, why)) is not None:
            view, by_name = view.keeping(~dropped), by_name[~dropped]

    if not options.get("include_small"):
        leave_out(view.small, TOO_SMALL)
    if "trees" in needs and view.counts_text:
        leave_out(view.selection.whole.lack_trees, "with no trees")
        _require_one_scheme(view.selection)
    leave_out(~is_defined(view.vectors, view.metric), "with none of this method's patterns")
    view.warn()
    return view
