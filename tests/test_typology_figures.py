from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from Bio import Phylo
from helpers import sample, saved
from matplotlib.image import imread
from matplotlib.text import Text

import typocombine as tc
from typocombine.report.families import look_of
from typocombine.report.labels import arrange
from typocombine.typology.lineage import LEVELS, group_of
from typocombine.ud.catalogue import catalogue

FIGURES = ["dendrogram", "heatmap", "map", "tanglegram", "word-order"]
HOSTILE = ["<script>", "=1+1", "a;b(c)", "$x$", "it's", "$\\bad{$"]


def texts(chart):
    return {text.get_text(): text for text in chart.findobj(Text) if text.get_text() and text.get_visible()}


def svg_text(path):
    return " ".join(" ".join(ElementTree.parse(path).getroot().itertext()).split())


def test_names_stay_text(cli):
    paths = [saved(f"{name}.conllu", sample("Irish").read_text()) for name in HOSTILE]
    cli("dendrogram", *paths, "-o", "t.nwk")
    assert {leaf.name for leaf in Phylo.read("t.nwk", "newick").get_terminals()} == {f"{name} †" for name in HOSTILE}
    for command in FIGURES:
        cli(command, *paths, "mt", "-o", "t.svg", "--title", "$a$ \x1b<b>", *["--family", "_$x$"] * len(paths))
        found = set(ElementTree.parse("t.svg").getroot().itertext())
        assert {"$a$ \ufffd<b>", "_$x$", *(f"{name} †" for name in HOSTILE)} <= found
    matrix = cli("distances", *paths).out
    assert ",'=1+1," in matrix and "\n'=1+1," in matrix


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_figure_formats(cli, suffix, magic):
    cli("dendrogram", "baltic", "-o", f"tree.{suffix}")
    assert Path(f"tree.{suffix}").read_bytes().startswith(magic)


def test_the_caption_names_options_releases_and_treebanks(cli):
    options = "--punct --subtypes --min-count 2 --sentences 300 --splits main --linkage complete --metric cosine"
    cli("heatmap", "maltese", "irish", "lithuanian", "--by-language", *options.split(), "-o", "f.svg")
    for part in (
        "weighted-head-dependent, cosine distance, complete linkage, with punctuation, with subtypes, minimum count 2",
        "samples of 300 sentences, main split only",
        "treebanks are pooled",
        "UD 2.16, but UD 2.6 for Irish-IDT",
        "Maltese-MUDT",
        "Lithuanian-ALKSNIS+HSE",
    ):
        assert part in svg_text("f.svg")


def test_a_family_keeps_its_colour_and_creoles_have_none():
    charts = [tc.dendrogram("hu,mt,naija"), tc.language_map("hu,fi_pud,et_edt,mt,ko_pud"), tc.heatmap("mt,hu")]
    colours = [tuple(texts(chart)[name].get_color() for name in ("Hungarian", "Maltese")) for chart in charts]
    assert len(set(colours)) == 1 and len(set(colours[0])) == 2
    assert "creole (no family)" in texts(charts[0]) and "Creole" not in texts(charts[0])
    groups = {group_of(metadata, level) for metadata in catalogue().values() for level in LEVELS}
    assert len(set(map(look_of, groups))) == len(groups)


def test_colours_by_genus():
    by_family, by_genus = (texts(tc.heatmap("cs_pud,pl_pud,es_pud", colour_by=level)) for level in LEVELS)
    assert by_family["Czech"].get_color() == by_family["Spanish"].get_color()
    assert by_genus["Czech"].get_color() == by_genus["Polish"].get_color() != by_genus["Spanish"].get_color()


def test_an_own_file_takes_a_name_a_language_and_a_family(cli):
    files = [saved(f"{n}.conllu", sample("Irish").read_text()) for n in "ab"]
    found = texts(
        tc.heatmap([*files, "welsh", "hu"], name=["Mine", "Other"], language=["ga", ""], family=["", "uralic"])
    )
    assert found["Mine †"].get_color() == found["Welsh"].get_color() and found["Mine †"].get_weight() == "bold"
    assert found["Other †"].get_color() == found["Hungarian"].get_color()
    assert tc.distances([files[0], "irish"], language="Irish", method="lang2vec-syntax")[0, 2] == 0
    assert tc.cluster([files[0], "welsh"], name="UD_X", by_language=True).labels == ["UD_X †", "Welsh"]
    assert "once for each file" in cli("distances", *files, "--name", "Mine", status=2).err
    assert "are called Mine" in cli("distances", *files, "--name", "Mine", "--name", "Mine", status=2).err


def test_size_and_resolution_are_exact(cli):
    cli("dendrogram", "baltic", "--size", "10.16x7.62cm", "--dpi", 50, "-o", "f.png")
    assert imread("f.png").shape[:2] == (150, 200)
    assert "as in 7x9" in cli("map", "celtic", "--size", "large", "-o", "f.png", status=2).err
    assert "pixels" in cli("map", "celtic", "--size", "99x99", "--dpi", 2000, "-o", "f.png", status=2).err
    assert "is for a figure" in cli("dendrogram", "baltic", "--title", "Trees", status=2).err


@pytest.mark.parametrize("size", [None, (3.3, 3), (12, 4)])
@pytest.mark.parametrize("verb", ["dendrogram", "heatmap", "language_map", "tanglegram", "word_order_plot"])
def test_no_text_leaves_the_page(verb, size):
    chart = getattr(tc, verb)("celtic,mt", size=size, dpi=80, title="A title that is too long for a narrow page " * 2)
    chart.save("page.png")
    page = imread("page.png")
    assert page.min() < 0.5 and page[[0, -1]].min() == page[:, [0, -1]].min() == 1


def test_a_small_heat_map_shows_its_values_on_a_useful_scale():
    distances, chart = (
        tc.distances("es_pud,pt_pud,it_pud").drop("treebank").to_numpy(),
        tc.heatmap("es_pud,pt_pud,it_pud"),
    )
    apart, ticks = distances[distances > 0], chart.axes[-1].get_xticks()
    assert {f"{value:.3f}" for value in apart} <= set(texts(chart))
    assert len(ticks) >= 4 and 0 < ticks[0] <= apart.min() and apart.max() <= ticks[-1] < 2 * apart.max()


def test_agreement_of_two_trees():
    assert tc.tanglegram("celtic,baltic", against="weighted-head-dependent").agreement == pytest.approx(1)
    assert 0 < tc.tanglegram("reference").agreement < 0.9


@pytest.mark.parametrize("names", ["slavic", "mt,ga,hu,tr_pud,en_ewt,naija,wolof"])
def test_unresolved_nodes_are_untangled(names):
    left, right, _ = tc.tanglegram(names, by_language=True).axes
    orders = [[text.get_text().removesuffix(" †") for text in axes.texts] for axes in (left, right)]
    assert len(orders[0]) > 6 and orders[0] == orders[1]
    assert [text.get_position()[1] for text in left.texts] == [text.get_position()[1] for text in right.texts]


def test_leader_lines_miss_other_points_and_labels_each_other():
    centres, halves = np.random.default_rng(1).normal(250, 35, (40, 2)), np.tile([18, 4], (40, 1))
    places, lines = arrange(centres, halves, np.array([[0, 0], [500, 500]]))
    drawn = np.flatnonzero(~np.isnan(lines[:, 0, 0]))
    assert len(drawn) > 10
    for point in drawn:
        others = centres[np.abs(centres - centres[point]).max(axis=1) > 3]
        assert np.linalg.norm(np.linspace(*lines[point], 200)[:, None] - others, axis=2).min() >= 3
    overlaps = (np.abs(places[:, None] - places) < 2 * halves[0] - 1).all(axis=2)
    assert overlaps.sum() == len(places)


def test_word_order_figures_draw_the_tables_values(cli):
    table = tc.word_order("mt,hu,ja_pud")
    (axes,) = tc.word_order_plot("mt,hu,ja_pud", x="adjn", y="dependency_length").axes
    expected = [table.filter(feature=feature)["share"] for feature in ("AdjN", "dependency_length")]
    assert np.allclose(np.concatenate([line.get_xydata() for line in axes.lines]), np.column_stack(expected))
    cli("word-order", "--profile", "es_pud", "pt_pud", "es_gsd", "hi_pud", "-o", "f.svg")
    assert f"Portuguese: {tc.distances('es_pud,pt_pud')[0, 2]:.3f}" in svg_text("f.svg")
    assert "WALS: NAdj" in svg_text("f.svg") and "GSD" not in svg_text("f.svg")
