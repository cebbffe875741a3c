"""The typology verbs that draw. Each returns a matplotlib figure or a page, which has a `save(path)`."""

import logging
from dataclasses import replace
from itertools import compress
from typing import TYPE_CHECKING, TypedDict, Unpack

import numpy as np
import polars as pl

from typocombine.api.explaining import axes_of
from typocombine.api.inputs import Name, Names, library_of, listed
from typocombine.api.selecting import SelectionOptions, is_from_path, refuse_unknown
from typocombine.api.view import REPLICATES, TypologyOptions, View, counting_for, data_caption, marked, view_of
from typocombine.api.word_order import orders_of, without_trees, word_orders_of
from typocombine.errors import InputError, choose, some_of, unknown_name
from typocombine.report import point_figures, typology_figures
from typocombine.report.chart import Chart
from typocombine.report.families import Leaves
from typocombine.report.sheet import Layout
from typocombine.storage import guarded, inputs_so_far
from typocombine.typology.clustering import Tree, agreement, cophenetic_correlation
from typocombine.typology.lineage import LEVELS, group_of
from typocombine.typology.names import expand
from typocombine.typology.selection import Selection
from typocombine.typology.word_order import FEATURES

if TYPE_CHECKING:
    from typocombine.report.atlas_page import Page

log = logging.getLogger(__name__)
_NOMINALS = {"all": "nouns and pronouns together", "nouns": "nouns only", "pronouns": "pronouns only"}


class LayoutOptions(TypedDict, total=False):
    title: str
    size: tuple[float, float]
    """Width and height, in inches."""
    dpi: int


class FigureOptions(TypologyOptions, LayoutOptions, total=False):
    colour_by: str


class PlotOptions(SelectionOptions, LayoutOptions, total=False):
    colour_by: str


def _layout(options: LayoutOptions, known: type) -> Layout:
    refuse_unknown(options, known)
    return Layout(options.get("title"), options.get("size"), options.get("dpi", Layout.dpi))


def _level(colour_by: str | None) -> str:
    if (level := colour_by or LEVELS[0]) not in LEVELS:
        raise unknown_name("level to colour by", level, LEVELS)
    return level


def _leaves(selection: Selection, labels: list[str], level: str) -> Leaves:
    return Leaves(labels, [group_of(metadata, level) for metadata in selection.metadata], selection.own)


def _correlation(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"


def _tree_caption(view: View, tree: Tree, linkage: str | None, replicates: int = 0) -> str:
    fidelity = _correlation(cophenetic_correlation(tree.merges, view.distances))
    settings = view.tree_settings(linkage) + f", {replicates:,} resamplings" * (tree.support is not None)
    return view.caption(settings, f"Cophenetic correlation with the distances: {fidelity}.")


def _within_language(view: View) -> float | None:
    """The median distance between two treebanks of one language, if there are any here."""
    languages = np.array([metadata.language for metadata in view.selection.metadata])
    pairs = np.triu((languages[:, None] == languages) & (languages != ""), 1)
    return float(np.median(view.distances[pairs])) if view.counts_text and pairs.any() else None


@guarded
def dendrogram(
    sources: Names = (), *, linkage: str | None = None, replicates: int = REPLICATES, **options: Unpack[FigureOptions]
) -> Chart:
    """Clusters carry their support, from `replicates` resamplings."""
    layout, level, view = _layout(options, FigureOptions), _level(options.get("colour_by")), view_of(sources, options)
    tree = view.tree(linkage, replicates, level)
    caption = _tree_caption(view, tree, linkage, replicates)
    # Ward's heights are not distances.
    return typology_figures.dendrogram(tree, caption, layout, None if linkage == "ward" else _within_language(view))


@guarded
def heatmap(sources: Names = (), *, linkage: str | None = None, **options: Unpack[FigureOptions]) -> Chart:
    """The distance matrix, in the order of its dendrogram."""
    layout, level, view = _layout(options, FigureOptions), _level(options.get("colour_by")), view_of(sources, options)
    tree = view.tree(linkage, colour_by=level)
    return typology_figures.heatmap(tree, view.distances, _tree_caption(view, tree, linkage), layout)


@guarded
def language_map(sources: Names = (), **options: Unpack[FigureOptions]) -> Chart:
    """The treebanks on a plane that keeps their distances as well as a plane can."""
    layout, level, view = _layout(options, FigureOptions), _level(options.get("colour_by")), view_of(sources, options)
    leaves, languages = _leaves(view.selection, view.labels, level), [m.language for m in view.selection.metadata]
    caption = view.caption(view.settings("classical scaling"))
    return point_figures.language_map(leaves, languages, *axes_of(view), caption, layout)


@guarded
def tanglegram(
    sources: Names = (), *, against: str = "genealogy", linkage: str | None = None, **options: Unpack[FigureOptions]
) -> Chart:
    """Two methods' trees face to face. The figure's `agreement` is their cophenetic correlation."""
    layout, level = _layout(options, FigureOptions), _level(options.get("colour_by"))
    left = view_of(sources, options, also=against)
    metric = None if left.metric == "klcpos3" else left.chosen_metric
    right = replace(left, method=against, chosen_metric=metric, options=counting_for(against, options))
    trees = left.tree(linkage, colour_by=level), right.tree(linkage, colour_by=level)
    found = agreement(*trees)
    caption = (left if left.counts_text else right).caption(
        f"on the left, {left.tree_settings(linkage)}; on the right, {right.tree_settings(linkage)}",
        f"Agreement of the trees (cophenetic correlation): {_correlation(found)}.",
    )
    chart = typology_figures.tanglegram(trees, (left.method, right.method), caption, layout)
    chart.agreement = found
    return chart


def _counted(nominals: str) -> str:
    return f"Word order over all splits, {_NOMINALS[nominals]}."


@guarded
def word_order_plot(
    sources: Names = (), *, x: str = "OV", y: str = "AdpN", nominals: str = "all", **options: Unpack[PlotOptions]
) -> Chart:
    """Two features of `word_order` against each other."""
    layout, level = _layout(options, PlotOptions), _level(options.get("colour_by"))
    spelled = {name.casefold(): name for name in FEATURES}
    features = [spelled.get(feature.casefold(), feature) for feature in (x, y)]
    for feature in features:
        choose("feature", feature, FEATURES)
    orders = word_orders_of(sources, nominals, options)
    found = {(name, feature): values for name, feature, *values in orders.table[:, :5].rows()}
    names = [metadata.name for metadata in orders.selection.metadata]
    has_both = np.array([all((name, feature) in found for feature in features) for name in names])
    if not has_both.any():
        raise InputError(f"none of these treebanks has cases of both {features[0]} and {features[1]}")
    if not has_both.all():
        log.info("left out with no case of %s or of %s: %s", *features, some_of(list(compress(names, ~has_both))))
    selection, small = orders.selection.keeping(has_both, with_counts=False), orders.small[has_both]
    values = np.array([[found[name, feature] for feature in features] for name in compress(names, has_both)])
    leaves = _leaves(selection, marked(selection.labels, small), level)
    caption = f"{_counted(nominals)}\n{data_caption(selection, small)}"
    return point_figures.order_scatter(leaves, features, values, caption, layout)


@guarded
def word_order_profile(
    target: Name, among: Names = (), *, top: int = 5, nominals: str = "all", **options: Unpack[FigureOptions]
) -> Chart:
    """One treebank's word order, against that of its nearest neighbours in `top` other languages."""
    layout, level = _layout(options, FigureOptions), _level(options.get("colour_by"))
    view = view_of([target, *(listed(among) or ["all"])], options)
    metadata, rows = view.selection.metadata, [0, *view.selection.neighbours(view.distances, 0)[:top]]
    shown = view.keeping(np.isin(np.arange(len(metadata)), rows))
    labels = [view.labels[row] + f": {view.distances[0, row]:.3f}" * bool(row) for row in rows]
    leaves = Leaves(labels, [group_of(metadata[row], level) for row in rows], [False] * len(rows))
    table = orders_of(shown.selection, nominals)
    if not table.filter(pl.col("treebank") == metadata[0].name).height:
        raise without_trees(metadata[0].name)
    caption = _counted(nominals) + "\n" + shown.caption(f"neighbours, with their distances, by {view.settings()}")
    return point_figures.order_profile(leaves, [metadata[row].name for row in rows], table, caption, layout)


@guarded
def atlas_page(
    sources: Names = (),
    *,
    title: str = "Atlas of treebanks",
    colour_by: str | None = None,
    nominals: str = "all",
    **options: Unpack[TypologyOptions],
) -> "Page":
    """One HTML page to search, that needs no network. Files alone are set among all of the treebanks on offer."""
    from typocombine.report.atlas_page import Page, atlas_html

    refuse_unknown(options, TypologyOptions)
    level, names, library = _level(colour_by), listed(sources), library_of(options.get("treebanks"))
    if names and all(is_from_path(library, source) for source in expand(library, names)[0]):
        names.append("all")
    options.setdefault("include_small", True)  # someone who searches for a language should find it
    options["treebanks"] = library
    view = view_of(names, options)
    (places, meanings), leaves = axes_of(view), _leaves(view.selection, view.labels, level)
    orders = orders_of(view.selection, nominals)
    caption = view.caption(view.settings("classical scaling"), _counted(nominals))
    html = atlas_html(
        view.selection, leaves, view.distances, places, meanings=meanings, orders=orders, title=title, caption=caption
    )
    return Page(html, inputs_so_far())
