"""The typology verbs that draw. Each returns a matplotlib figure that has a `save(path)`."""

from dataclasses import replace
from typing import Unpack

import numpy as np

from typocombine.api.inputs import Names
from typocombine.api.view import REPLICATES, TypologyOptions, view_of
from typocombine.errors import InputError
from typocombine.report import typology_figures
from typocombine.report.chart import Chart
from typocombine.typology.clustering import agreement, plane
from typocombine.typology.metrics import METRICS, distance_matrix, points, squared_distances


def dendrogram(
    sources: Names = (), *, linkage: str | None = None, replicates: int = REPLICATES, **options: Unpack[TypologyOptions]
) -> Chart:
    """Clusters carry their support wherever the text is at hand to resample."""
    view = view_of(sources, options)
    return typology_figures.dendrogram(view.tree(linkage, replicates), view.tree_caption(linkage))


def heatmap(sources: Names = (), *, linkage: str | None = None, **options: Unpack[TypologyOptions]) -> Chart:
    """The distance matrix, in the order of its dendrogram."""
    view = view_of(sources, options)
    return typology_figures.heatmap(
        view.tree(linkage), distance_matrix(view.vectors, view.metric), view.tree_caption(linkage)
    )


def language_map(sources: Names = (), **options: Unpack[TypologyOptions]) -> Chart:
    """The treebanks on a plane that keeps their distances as well as a plane can."""
    view = view_of(sources, options)
    if len(view.labels) < 3:
        raise InputError("a map needs at least three treebanks")
    is_euclidean = METRICS[view.metric].points is not None
    squared = (
        squared_distances(points(view.vectors, view.metric))
        if is_euclidean
        else distance_matrix(view.vectors, view.metric)
    )
    places, kept = plane(np.sqrt(squared))
    caption = f"{view.caption()}\nClassical scaling; the two axes keep {kept:.0%} of the variance"
    return typology_figures.language_map(
        view.labels, [metadata.family for metadata in view.selection.metadata], places, caption
    )


def tanglegram(
    sources: Names = (), *, against: str = "genealogy", linkage: str | None = None, **options: Unpack[TypologyOptions]
) -> Chart:
    """Two methods' trees face to face. The figure's `agreement` is their cophenetic correlation."""
    left = view_of(sources, options, also=against)
    right = replace(left, method=against, chosen_metric=None if left.metric == "klcpos3" else left.chosen_metric)
    # Ward's heights grow with a cluster's size, which would hide the three plain levels of genealogy.
    linkages = [linkage or ("average" if view.method == "genealogy" else None) for view in (left, right)]
    trees = left.tree(linkages[0]), right.tree(linkages[1])
    found = agreement(*trees)
    caption = (
        "One tree is flat, so agreement is undefined"
        if found is None
        else f"Agreement (cophenetic correlation): {found:.2f}"
    )
    chart = typology_figures.tanglegram(
        trees, (left.tree_caption(linkages[0]), right.tree_caption(linkages[1])), caption
    )
    chart.agreement = found
    return chart
