"""Why treebanks lie where they do: a pair, the clusters, the map's axes, and each language's own spread."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Unpack

import numpy as np
import polars as pl

from typocombine.api.inputs import Name, Names
from typocombine.api.selecting import refuse_unknown
from typocombine.api.view import REPLICATES, TypologyOptions, View, view_of
from typocombine.arrays import Array
from typocombine.errors import InputError
from typocombine.typology.atlas import current_atlas
from typocombine.typology.examples import Examples
from typocombine.typology.explain import Traits, differences
from typocombine.typology.methods import METHODS
from typocombine.typology.metrics import is_defined
from typocombine.typology.names import available
from typocombine.typology.profiler import main_split_of

if TYPE_CHECKING:
    from typocombine.typology.clustering import Tree

_TRAITS = 3
_CLUSTERS = pl.Schema(
    {
        "cluster": int,
        "members": list[str],
        "support": float,
        "pattern": str,
        "meaning": str,
        "inside": float,
        "outside": float,
    }
)
_AXES = pl.Schema(
    {"axis": int, "variance": float, "towards": str, "pattern": str, "meaning": str, "correlation": float}
)
_SPREAD = pl.Schema(
    {
        "language": str,
        "treebanks": int,
        "mean_apart": float,
        "most_apart": float,
        "nearest_other": str,
        "distance": float,
        "differ_most_in": str,
    }
)


def _with_sisters(view: View, languages: set[str]) -> View:
    """Each treebank on its own, beside the others of these languages that are large enough to compare."""
    selection, method = view.selection, METHODS[view.method]
    present = {source.identity for source in selection.sources} | {source.name for source in selection.sources}
    atlas_serves = not selection.all_splits or (view.splits == "all" and current_atlas().has_all_splits)
    sisters = [
        source if view.splits == "all" else main_split_of(source)
        for source in available(selection.library)
        if source.metadata.language in languages
        and (source.local or atlas_serves)
        and method.covers(source.metadata)
        and not {source.identity, source.name} & present
    ]
    if sisters or selection.by_language:
        view = replace(view, selection=selection.beside(sisters))
    usable = ~view.small & ~(view.selection.whole.lack_trees & (method.needs == "trees"))
    usable[: len(selection.sources)] |= not selection.by_language
    view = view if usable.all() or not usable.any() else view.keeping(usable)
    defined = is_defined(view.vectors, view.metric)
    return view if defined.all() or not defined.any() else view.keeping(defined)


def _spread(view: View, languages: set[str]) -> pl.DataFrame:
    """How far apart each language's own treebanks lie: what genre and annotation alone can do to a distance."""
    if not view.counts_text or not (languages := languages - {""}):
        return pl.DataFrame(schema=_SPREAD)
    view = _with_sisters(view, languages)
    language_of, traits = np.array([m.language for m in view.selection.metadata]), Traits(view.vectors, view.metric)
    rows = []
    for language in sorted(languages):
        own, others = np.flatnonzero(language_of == language), np.flatnonzero(language_of != language)
        if len(own) > 1:
            apart = view.distances[np.ix_(own, own)][np.triu_indices(len(own), 1)]
            to_others = view.distances[np.ix_(own, others)].mean(axis=0)
            other = (view.vectors.names[others[to_others.argmin()]], to_others.min()) if len(others) else (None, None)
            rows.append((language, len(own), apart.mean(), apart.max(), *other, traits.dividing(own.tolist())))
    return pl.DataFrame(rows, _SPREAD, orient="row")


@dataclass(frozen=True, eq=False)
class Contrast:
    a: str
    b: str
    distance: float
    table: pl.DataFrame
    """The patterns that add most to the distance. `share` is how often, in percent, the members stand so."""
    spread: pl.DataFrame
    """How far apart the treebanks of either language lie."""
    settings: str
    observed: list[float] | None = None

    def _repr_html_(self) -> str:
        return self.table._repr_html_()


def compare(a: Name, b: Name, *, top: int = 10, **options: Unpack[TypologyOptions]) -> Contrast:
    """What sets two treebanks apart, with example sentences where their text is at hand."""
    refuse_unknown(options, TypologyOptions)
    view = view_of([a, b], options)
    if len(view.vectors.names) != 2:
        raise InputError(f"compare takes two different treebanks or languages, and these are {len(view.vectors.names)}")
    selection, (a, b), observed = view.selection, view.vectors.names, view.vectors.observed
    texts = [selection.first_text(row) if view.counts_text and view.method != "spelling" else None for row in (0, 1)]
    table = differences(view.vectors, view.metric, top, [Examples(t, view.options) if t else None for t in texts])
    languages = {m.language for m, is_own in zip(selection.metadata, selection.own, strict=True) if not is_own}
    spread = _spread(view, languages).drop("nearest_other", "distance")
    shares = None if observed is None else observed.tolist()
    return Contrast(a, b, float(view.distances[0, 1]), table, spread, view.settings(), shares)


@dataclass(frozen=True, eq=False)
class Explanation:
    clusters: pl.DataFrame
    """The clearest first, a row for each pattern that holds one together, with its rates inside and outside."""
    axes: pl.DataFrame
    """The patterns that grow towards each end of the map's two axes."""
    spread: pl.DataFrame
    """How far apart each language's own treebanks lie, beside the nearest treebank of another language."""
    settings: str
    is_counted: bool
    """Whether the rates are counts per word, and not the means of flags."""

    def _repr_html_(self) -> str:
        return "".join(table._repr_html_() for table in (self.clusters, self.axes, self.spread))


def _clusters(tree: "Tree", traits: Traits, top: int) -> pl.DataFrame:
    from typocombine.typology.clustering import clearest

    rows = [
        {
            "cluster": number,
            "members": [tree.labels[leaf] for leaf in members],
            "support": None if tree.support is None else tree.support[merge],
            **trait,
        }
        for number, (merge, members) in enumerate(clearest(tree)[:top], 1)
        for trait in traits.of_cluster(members, _TRAITS) or [{}]
    ]
    return pl.DataFrame(rows, _CLUSTERS)


def axes_of(view: View, top: int = _TRAITS) -> tuple[Array, pl.DataFrame]:
    """Each row's place on the map, and what the map's axes mean."""
    from typocombine.typology.clustering import plane

    if len(view.vectors.names) < 3:
        raise InputError("a map needs at least three treebanks")
    (places, kept), traits = plane(view.vectors, view.metric), Traits(view.vectors, view.metric)
    rows = [
        {"axis": axis + 1, "variance": kept[axis], "towards": end, **trait}
        for axis, ends in enumerate((("left", "right"), ("bottom", "top")))
        for end, sign in zip(ends, (-1, 1), strict=True)
        for trait in traits.of_direction(sign * places[:, axis], top)
    ]
    return places, pl.DataFrame(rows, _AXES)


def explain(
    sources: Names = (),
    *,
    top: int = 10,
    linkage: str | None = None,
    replicates: int = REPLICATES,
    **options: Unpack[TypologyOptions],
) -> Explanation:
    """What holds the `top` clusters together, what the map's axes mean, and how far one language's treebanks differ."""
    refuse_unknown(options, TypologyOptions)
    view = view_of(sources, options)
    if len(view.vectors.names) < 3:
        raise InputError("clusters and a map need at least three treebanks; `compare` explains two")
    clusters = _clusters(view.tree(linkage, replicates), Traits(view.vectors, view.metric), top)
    spread = _spread(view, {metadata.language for metadata in view.selection.metadata})
    return Explanation(clusters, axes_of(view)[1], spread, view.tree_settings(linkage), view.counts_text)
