import io
import itertools
import math
import subprocess
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import conllu
import numpy as np
import polars as pl
import pytest
from Bio import Phylo
from helpers import annotated, sample, saved, sentence
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import typocombine as tc
from typocombine.typology.atlas import SHIPPED, current_atlas
from typocombine.typology.counting import count, count_blocks
from typocombine.typology.methods import METHODS
from typocombine.typology.selection import Subjects
from typocombine.typology.vectors import Options
from typocombine.ud.library import SAMPLE
from typocombine.ud.reader import from_text

COUNTING = ["marsagram-linear", "marsagram-all", "head-dependent", "verb-object", "pos-trigrams"]


def brute_force(text, method, subtypes=False, punctuation=True):
    """docs/methods.md, word by word."""
    found, rules, words = Counter(), {}, 0
    for tokens in conllu.parse(text):
        kept = [t for t in tokens if isinstance(t["id"], int) and (punctuation or t["upos"] != "PUNCT")]
        words, tags = words + len(kept), ["#", *(t["upos"] for t in kept), "#"]
        if method == "pos-trigrams":
            found.update("_".join(tags[n : n + 3]) for n in range(len(kept)))
        for head in kept:
            rule = []
            for t in kept:
                relation = t["deprel"] if subtypes else t["deprel"].split(":")[0]
                rule += ["*"] if t is head else [f"{t['upos']}-{relation}"] if t["head"] == head["id"] else []
                is_object = relation.split(":")[0] == "obj" and head["upos"] == "VERB"
                if t["head"] == head["id"] and (method == "head-dependent" or (method == "verb-object" and is_object)):
                    found[
                        f"{t['upos']}_{relation}_{'precedes' if t['id'] < head['id'] else 'follows'}_{head['upos']}"
                    ] += 1
            rules.setdefault(head["upos"], []).append(rule)
    for head, own in rules.items():
        if method.startswith("marsagram"):
            found.update(
                p
                for rule in own
                for p in {f"{head}_precede_{a}_{b}" for a, b in itertools.combinations(rule, 2) if a != b}
            )
        if method == "marsagram-all":
            holding = {a: {n for n, rule in enumerate(own) if a in rule} for a in set(itertools.chain(*own)) - {"*"}}
            for a, b in itertools.permutations(holding, 2):
                if holding[a] <= holding[b]:
                    found[f"{head}_require_{a}_{b}"] = len(holding[a])
                if a < b and not holding[a] & holding[b]:
                    found[f"{head}_exclude_{a}_{b}"] = len(holding[a] | holding[b])
            found.update({f"{head}_unicity_{a}": len(holding[a]) for a in holding if all(r.count(a) < 2 for r in own)})
    return {pattern: (n, pytest.approx(n / words)) for pattern, n in found.items()}


def ours(profiles, method, **options):
    table = METHODS[method].vectors(Subjects([], profiles), Options(**options)).table()
    return {pattern: (n, value) for _, pattern, n, value in table.rows()}


def square(table):
    return table.drop("treebank").to_numpy()


@given(
    st.lists(st.lists(st.just("w"), min_size=1, max_size=5).flatmap(annotated), min_size=1, max_size=4),
    st.booleans(),
    st.booleans(),
)
def test_patterns_equal_brute_force_on_random_trees(sentences, subtypes, punctuation):
    profiles = count_blocks(map(from_text, sentences), "random")
    for method in COUNTING:
        assert ours(profiles, method, subtypes=subtypes, punctuation=punctuation) == brute_force(
            "".join(sentences), method, subtypes, punctuation
        )


@pytest.mark.parametrize("method", COUNTING)
def test_patterns_equal_brute_force_on_a_real_treebank(real, method):
    path = real("French-Sequoia", "dev")
    assert ours(count(tc.read(path), ""), method, subtypes=True) == brute_force(path.read_text(), method, subtypes=True)


@pytest.mark.parametrize("from_atlas", [True, False])
@pytest.mark.parametrize(
    ("method", "patterns", "total", "cosine", "euclidean"),
    [
        ("marsagram-linear", 3652, 41839, 0.1163, 0.1100),
        ("marsagram-all", 17826, 882860, 0.7460, 1.2054),
        ("head-dependent", 633, 21757, 0.0899, 0.0866),
        ("verb-object", 13, 810, 0.0044, 0.0027),
    ],
)
def test_check_values(request, from_atlas, method, patterns, total, cosine, euclidean):
    how = {"method": method, "splits": "main", "treebanks": None if from_atlas else request.getfixturevalue("ud")}
    table = tc.features("maltese", **how)
    assert (table.height, table["count"].sum()) == (patterns, total)
    for metric, expected in (("cosine", cosine), ("euclidean", euclidean)):
        assert square(tc.distances("maltese,es_pud", metric=metric, **how))[0, 1] == pytest.approx(expected, abs=5e-5)


def dense(sources, **how):
    return (
        tc.features(sources, **how)
        .pivot("pattern", index="treebank", values="value")
        .fill_null(0)
        .drop("treebank")
        .to_numpy()
    )


@pytest.mark.parametrize("metric", ["cosine", "euclidean"])
@pytest.mark.parametrize("linkage", ["ward", "average", "complete"])
def test_distances_and_trees_equal_scipys(metric, linkage):
    vectors, how = dense("celtic,baltic"), {"method": "marsagram-linear", "metric": metric}
    assert np.allclose(square(tc.distances("celtic,baltic", **how)), squareform(pdist(vectors, metric)))
    if (metric, linkage) == ("cosine", "ward"):
        expected = hierarchy.linkage(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), "ward")
    else:
        expected = hierarchy.linkage(vectors, linkage, metric)
    assert np.allclose(tc.cluster("celtic,baltic", linkage=linkage, replicates=0, **how).merges, expected)


def test_klcpos3_by_its_definition():
    tables = (tc.features(name, method="pos-trigrams", splits="main") for name in ("mt", "es_pud"))
    target, source = (dict(table["pattern", "count"].rows()) for table in tables)
    shares = {trigram: n / sum(target.values()) for trigram, n in target.items()}
    expected = sum(p * math.log(p / (source.get(trigram, 1) / sum(source.values()))) for trigram, p in shares.items())
    assert tc.recommend("mt", among="es_pud", method="pos-trigrams")["distance"][0] == pytest.approx(expected)


def test_undefined_distances_are_refused_by_name(cli):
    objectless = saved("objectless.conllu", sentence("he/PRON/2/nsubj", "ran/VERB/0/root"))
    assert "objectless has none" in cli("dendrogram", objectless, "mt", "ga", "--method", "verb-object", status=2).err
    assert (
        "Ward linkage needs Euclidean"
        in cli("dendrogram", "celtic", "--method", "pos-trigrams", "--linkage", "ward", status=2).err
    )
    assert np.isfinite(tc.cluster(method="verb-object", include_small=True, replicates=0).merges).all()


def test_minimum_count_and_equal_samples(cli):
    assert tc.features("mt", min_count=50).equals(tc.features("mt").filter(pl.col("count") >= 50))
    sampled = tc.features("irish", sentences=7, method="pos-trigrams", treebanks=SAMPLE)
    assert sampled.filter(pl.col("pattern").str.starts_with("#"))["count"].sum() == 7
    thinned, whole = (tc.features("mt", sentences=n)["count"].sum() for n in (500, None))
    assert thinned / whole == pytest.approx(500 / 2074, rel=0.05)
    unequal = ["distances", "mt", "en_ewt", "lt_hse", "--method", "marsagram-all"]
    assert "depends on sample size" in cli(*unequal).err
    assert "depends on sample size" not in cli(*unequal, "--sentences", 100).err


def test_lang2vec_shows_what_was_observed_and_is_never_imported(cli):
    assert tc.features("maltese", method="lang2vec-syntax")["observed"][0] == pytest.approx(6 / 103)
    assert tc.features("ar_pud", method="lang2vec-syntax")["observed"][0] > 0.5
    assert square(tc.distances("mt,ar_pud,ko_pud", method="lang2vec-family"))[0].argsort().tolist() == [0, 1, 2]
    assert "no vector" in cli("features", "pomak", "--method", "lang2vec-syntax", status=2).err
    assert "lang2vec" not in sys.modules


def test_selections():
    assert [tc.distances(name).height for name in ("eu", "pud", "reference")] == [24, 20, 34]
    assert tc.distances(by_language=True, include_small=True).height == 179
    assert "UD_Abaza-ATB" not in tc.distances()["treebank"]
    assert "Abaza †" in tc.cluster("abaza,maltese").labels
    parts = tc.features("lt_alksnis,lt_hse").group_by("pattern").agg(pl.col("count").sum())
    assert dict(tc.features("lithuanian", by_language=True)["pattern", "count"].rows()) == dict(parts.rows())


def test_the_atlas_is_small_and_ranking_keeps_off_test_files():
    origins, library = current_atlas().origins, tc.Library()
    assert len(origins) == 311 and sum(path.stat().st_size for path in SHIPPED.iterdir()) < 15_000_000
    assert all(set(library.sources[name].files) == {"test"} for name, row in origins.items() if row["split"] == "test")


def test_a_rebuilt_atlas_holds_what_the_text_gives(cli, monkeypatch):
    saved("release/UD_Irish-IDT/ga_idt-ud-train.conllu", sample("Irish").read_text())
    cli("treebanks", "atlas", "--treebanks", "release", "-o", "atlas", "--label", "r9")
    monkeypatch.setenv("TYPOCOMBINE_ATLAS", str(Path("atlas").resolve()))
    assert tc.features("irish").equals(tc.features("irish", treebanks="release"))
    assert current_atlas().origins["UD_Irish-IDT"]["release"] == "r9"


def test_the_cache_follows_content_and_mends_itself(cli):
    path = saved("own.conllu", sample("Irish").read_text())
    first = cli("features", path).out
    (cached,) = Path("features").iterdir()
    cached.write_bytes(cached.read_bytes()[:200])
    again = cli("features", path)
    assert again.out == first and f"{cached} is damaged" in again.err
    assert cli("features", path).err.count("damaged") == 0
    saved(path, path.read_text().replace("\tobj\t", "\tobl\t"))
    assert "-obj" in first and "-obj" not in cli("features", path).out


def test_support_comes_from_the_text_and_biopython_reads_the_tree(cli):
    tree = Phylo.read(io.StringIO(cli("dendrogram", "--sample").out), "newick")
    assert {leaf.name for leaf in tree.get_terminals()} == {
        f"{name} †" for name in ("English", "Irish", "Italian", "Maltese", "Turkish")
    }
    assert all(0 < clade.confidence <= 100 for clade in tree.get_nonterminals())


def test_support_tells_a_real_cluster_from_a_chance_one(real):
    italian = tc.read(real("Italian-PUD", "test"))
    for part in range(4):
        tc.write(italian.take(range(part, 1000, 4)), f"{part}.conllu")
    support = tc.cluster(["0.conllu", "1.conllu", "2.conllu", "3.conllu", real("Korean-PUD", "test")]).support
    assert support[0] < 0.9 and support[-2] == 1


HOSTILE = ["<script>", "=1+1", "a;b(c)", "$x$", "it's", "$\\bad{$"]


def test_names_stay_text(cli):
    paths = [saved(f"{name}.conllu", sample("Irish").read_text()) for name in HOSTILE]
    cli("dendrogram", *paths, "-o", "t.nwk")
    assert {leaf.name for leaf in Phylo.read("t.nwk", "newick").get_terminals()} == {f"{name} †" for name in HOSTILE}
    for command in ("dendrogram", "heatmap", "map", "tanglegram"):
        cli(command, *paths, "mt", "-o", "t.svg")
        assert {f"{name} †" for name in HOSTILE} <= set(ElementTree.parse("t.svg").getroot().itertext())
    matrix = cli("distances", *paths).out
    assert ",'=1+1," in matrix and "\n'=1+1," in matrix


@pytest.mark.parametrize(("suffix", "magic"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("svg", b"<?xml")])
def test_figure_formats(cli, suffix, magic):
    cli("dendrogram", "celtic", "-o", f"tree.{suffix}")
    assert Path(f"tree.{suffix}").read_bytes().startswith(magic)


def test_agreement_of_two_trees():
    assert tc.tanglegram("celtic,baltic", against="weighted-head-dependent").agreement == pytest.approx(1)
    assert 0 < tc.tanglegram("reference").agreement < 0.9


def test_compare_speaks_plainly_and_gives_examples(cli):
    text = cli("compare", "italian", "english", "--sample").out
    assert "adjective after noun: 100% against 0%" in text and "UD_Italian-Sample: " in text
    contrast = tc.compare("mt", "tr_pud", top=100_000)
    assert contrast.table["contribution"].sum() == pytest.approx(100) and contrast.table["contribution"].is_sorted(
        descending=True
    )


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "numpy polars scipy matplotlib torch"),
        (["run", "--help"], "numpy polars"),
        (["recommend", "mt"], "torch numba matplotlib"),
    ],
)
def test_heavy_imports_wait_until_needed(arguments, unwanted):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "typocombine", *arguments], capture_output=True, text=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported and not imported & set(unwanted.split())
