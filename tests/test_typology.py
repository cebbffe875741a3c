import functools
import io
import itertools
import math
import shutil
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

import conllu
import numpy as np
import polars as pl
import pytest
from Bio import Phylo
from helpers import annotated, sample, saved, sentence
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform

import typocombine as tc
from typocombine.typology import reliability
from typocombine.typology.atlas import SHIPPED, current_atlas
from typocombine.typology.counting import count, count_blocks
from typocombine.typology.methods import METHODS
from typocombine.typology.profiles import load_profiles
from typocombine.typology.selection import Subjects
from typocombine.typology.vectors import Options, Vectors
from typocombine.ud.catalogue import catalogue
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
    profiles = count_blocks(map(from_text, sentences), "random", subsamples=3).pooled(["random"] * 3)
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


@functools.cache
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
    assert tc.word_order("irish").equals(tc.word_order("irish", treebanks="release"))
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


def test_support_from_the_atlas_equals_that_from_the_text(ud):
    names = "es_pud,pt_pud,it_pud,fr_pud,cs_pud,pl_pud,ru_pud"
    from_atlas, from_text_ = (tc.cluster(names, treebanks=root) for root in (None, ud))
    assert np.allclose(from_atlas.merges, from_text_.merges) and np.array_equal(from_atlas.support, from_text_.support)


@pytest.mark.parametrize("method", ["weighted-head-dependent", "marsagram-all", "pos-trigrams"])
def test_support_from_the_atlas_falls_with_the_size_of_the_sample(method):
    names = "cs_pud,cs_cac,sk_snk,hr_set,sr_set,sl_ssj"
    whole, thin = (tc.cluster(names, method=method, sentences=n, replicates=20).support for n in (None, 15))
    assert thin.mean() < whole.mean() and thin.min() < 0.8


def test_the_default_tree_is_faithful_and_neighbours_are_kin():
    table, known = tc.distances(), catalogue()
    distances, metadata = square(table), [known[name] for name in table["treebank"]]
    assert hierarchy.cophenet(tc.cluster(replicates=0).merges, squareform(distances))[0] >= 0.88
    languages, genera = np.array([m.language for m in metadata]), np.array([m.genus + m.family for m in metadata])
    foreign = languages[:, None] != languages
    has_kin = (foreign & (genera[:, None] == genera)).any(axis=1)
    assert (genera[np.where(foreign, distances, np.inf).argmin(axis=1)] == genera)[has_kin].mean() >= 0.76


def test_the_default_distance_by_its_definition():
    weights = dict(line.split("\t") for line in reliability.SHIPPED.read_text().splitlines())
    tables = [tc.features(name, method="head-dependent", punctuation=False) for name in ("mt", "ko_pud")]
    a, b = ({p: v * float(weights.get(p, 1)) for p, v in table["pattern", "value"].rows()} for table in tables)
    cosine = sum(math.sqrt(a[p] * b[p]) for p in a.keys() & b.keys()) / math.sqrt(sum(a.values()) * sum(b.values()))
    assert tc.distances("mt,ko_pud")[0, 2] == pytest.approx(1 - cosine)
    assert tc.compare("mt", "ko_pud").distance == pytest.approx(1 - cosine)
    assert tc.cluster("mt,ko_pud").merges[0, 2] == pytest.approx(1 - cosine)


def test_a_pattern_that_varies_within_languages_loses_weight():
    # Column 0 tells the three languages apart, and column 1 only each one's two treebanks.
    rows = [[language, habit, 50] for language in (1, 20, 21) for habit in (1, 9)]
    vectors = Vectors(tuple("abcdef"), sparse.csr_array(np.array(rows, dtype=float)), str)
    weights = reliability.fit_weights(vectors, list("xxyyzz"))
    assert weights[0] > 10 and weights[1] < 0.1


@pytest.mark.parametrize("treebank", ["Maltese-MUDT", "Hungarian-Szeged", "Irish-IDT", "Korean-PUD", "Thai-PUD"])
def test_a_hundred_sentences_land_beside_their_own_treebank(real, treebank):
    tc.write(tc.read(real(treebank, "test")).take(range(100)), "hundred.conllu")
    tree = tc.cluster(["hundred.conllu", "reference"], replicates=0)
    (pair,) = [merge[:2].astype(int) for merge in tree.merges if 0 in merge[:2]]
    assert tree.labels[pair.max()] == treebank.partition("-")[0]


def test_missing_punctuation_moves_nothing():
    words = ["dogs/NOUN/2/nsubj", "eat/VERB/0/root", "meat/NOUN/2/obj"]
    paths = [saved("bare.conllu", sentence(*words)), saved("full.conllu", sentence(*words, "./PUNCT/2/punct"))]
    assert tc.distances(paths)[0, 2] == 0 < tc.distances(paths, punctuation=True)[0, 2]


def words_counted(name, **how):
    _, _, count, value = tc.features(name, **how).row(0)
    return round(count / value)


def test_typology_counts_every_split_and_a_file_stands_for_itself():
    sizes = catalogue()["UD_Kazakh-KTB"].words
    assert (words_counted("kazakh"), words_counted("kazakh", splits="main")) == (sum(sizes.values()), sizes["train"])
    sizes = [tc.read(sample("Maltese", split)).size for split in ("train", "dev", "test")]
    assert words_counted("maltese", treebanks=SAMPLE) == words_counted(sample("Maltese").parent) == sum(sizes)
    assert words_counted("maltese", treebanks=SAMPLE, splits="main") == words_counted(sample("Maltese")) == sizes[0]


def test_ranking_never_sees_what_typology_has_counted():
    shutil.copytree(SAMPLE, "release")

    def measured():
        nearest = tc.recommend("maltese", method="weighted-head-dependent", treebanks="release")["distance"]
        return tc.distances(treebanks="release"), nearest

    before = measured()
    saved("release/UD_Maltese-Sample/mt_sample-ud-test.conllu", sample("Turkish").read_text())
    after = measured()
    assert not before[0].equals(after[0]) and before[1].equals(after[1])


def test_a_blind_test_file_does_not_void_its_treebank(cli):
    shutil.copytree(sample("Maltese").parent, "UD_Mine-Own")
    blind = tc.read(sample("Maltese", "test"))
    tc.write(blind.without("upos", "head", "deprel"), "UD_Mine-Own/mt_sample-ud-test.conllu")
    for _ in range(2):  # a cached profile must not hide it
        assert f"left out {len(blind)} sentences" in cli("distances", "UD_Mine-Own", "irish").err


def test_half_parsed_files_give_each_method_what_it_can_use():
    whole = tc.read(sample("Irish"))
    tc.write(whole.take(range(20)), "parsed.conllu")
    tc.write(whole.take(range(20, len(whole))).without("head", "deprel"), "tagged.conllu")
    half = saved("half.conllu", Path("parsed.conllu").read_text() + Path("tagged.conllu").read_text())
    assert words_counted(half) == tc.read("parsed.conllu").size
    assert words_counted(half, method="pos-trigrams") == whole.size


def test_sud_beside_ud_is_refused(cli):
    sud = saved("sud.conllu", sentence("dogs/NOUN/2/subj", "eat/VERB/0/root", "meat/NOUN/2/comp:obj"))
    for command in ("distances", "word-order"):
        assert "SUD" in cli(command, sud, "maltese", status=2).err


def test_an_atlas_and_a_profile_of_format_1_still_open(cli, monkeypatch):
    with tarfile.open(Path(__file__).parent / "stored" / "atlas-format-1.tar.xz") as archive:
        archive.extractall(filter="data")
    counted = count(tc.read(sample("Irish")), "")
    assert ours(load_profiles(Path("profile.npz")), "marsagram-all") == ours(counted, "marsagram-all")
    expected = tc.features(sample("Irish")).drop("treebank"), tc.distances([sample("Irish"), sample("Turkish")])[0, 2]
    monkeypatch.setenv("TYPOCOMBINE_ATLAS", str(Path("atlas").resolve()))
    assert tc.features("irish").drop("treebank").equals(expected[0])
    assert tc.distances(["irish", sample("Turkish")])[0, 2] == pytest.approx(expected[1])
    assert tc.recommend("irish", among="tr_pud")["treebank"].to_list() == ["UD_Turkish-PUD"]
    assert "main splits only" in cli("explain", "irish", "turkish", sample("Italian")).err
    assert "builds it anew" in cli("word-order", "irish", status=2).err
    cli("treebanks", "atlas", "--sample", "-o", "atlas", "--overwrite")


def test_creoles_are_no_family():
    assert tc.distances("naija,haitian creole", method="genealogy")[0, 2] == pytest.approx(1)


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
