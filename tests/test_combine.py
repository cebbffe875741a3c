from pathlib import Path

import pytest
from helpers import is_valid, sample, saved, sentence

import typocombine as tc
from typocombine.combine.overlap import HeldOut
from typocombine.ud.library import SAMPLE
from typocombine.ud.reader import from_text
from typocombine.ud.splits import load_splits


def test_recommend_orders_by_the_distance_matrix(cli):
    ranked = cli("recommend", "maltese", "--among", "pud", "--top", 50, "--method", "marsagram-linear", "--json").json
    expected = tc.distances("maltese,pud", method="marsagram-linear", splits="main").sort("UD_Maltese-MUDT")[1:]
    assert [row["treebank"] for row in ranked] == expected["treebank"].to_list()
    assert [row["distance"] for row in ranked] == pytest.approx(expected["UD_Maltese-MUDT"].to_list())
    assert ranked[0]["licence"].startswith("CC") and ranked[0]["genres"] and ranked[0]["shares"]


def test_recommend_filters_and_marks():
    every = tc.recommend("en_ewt")
    assert not {"UD_English-EWT", "UD_English-GUMReddit", "UD_Abaza-ATB"} & set(every["treebank"])
    assert set(every.filter("same_language")["language"]) == {"English"}
    assert every.filter(treebank="UD_French-GSD")["train_words"].item() == 354_646
    filtered = tc.recommend("en_ewt", licence="commercial", min_words=100_000)
    assert filtered["lent_words"].min() >= 100_000 and not filtered["licence"].str.contains("NC").any()
    assert every["licence"].str.contains("NC").any()


def test_a_language_without_a_treebank_is_ranked_through_lang2vec(cli):
    done = cli("recommend", "malay")
    assert "lang2vec-syntax" in done.out and "no treebank" in done.err and "Indonesian" in done.out


def test_the_learned_ranker_works_from_the_atlas():
    table = tc.recommend("maltese", method="learned", among="it_pud,ko_pud,es_pud,ja_pud")
    assert set(table["language"][:2]) == {"Italian", "Spanish"}
    assert (table["predicted_low"] < table["predicted_gain"]).all() and (
        table["predicted_gain"] < table["predicted_high"]
    ).all()


def test_a_targets_test_data_never_shapes_its_ranking(ud):
    """The atlas and the text agree on a test-only target, and neither uses all of its file."""
    how = {"among": "es_pud", "method": "marsagram-linear"}
    from_atlas, from_text_ = (tc.recommend("it_pud", treebanks=root, **how)["distance"][0] for root in (None, ud))
    assert from_atlas == pytest.approx(from_text_)
    assert from_atlas != pytest.approx(tc.distances("it_pud,es_pud", method="marsagram-linear", splits="main")[0, 2])


def test_merge_removes_translations_and_lists_licences(cli):
    listed = cli("merge", "maltese", "italian", "turkish", "--sample", "-o", "m.conllu", "--json").json
    assert [(row["sentences"], row["removed"], row["licence"]) for row in listed] == [
        (36, 0, "MIT"),
        (54, 6, "MIT"),
        (54, 6, "MIT"),
    ]
    merged = tc.read("m.conllu")
    assert is_valid("m.conllu") and not merged.has("feats") and not merged.has("lemma")
    assert merged.metadata("source_treebank").value_counts()["count"].sort().to_list() == [36, 54, 54]
    assert tc.merge("maltese", "italian", keep_columns=True, treebanks=SAMPLE).treebank.has("feats")


def test_merged_real_treebanks_pass_the_validator(ud):
    merged = tc.merge("hungarian", "cs_pud,fr_sequoia,he_htb", output="m.conllu", keep_columns=True, treebanks=ud)
    assert is_valid("m.conllu") and merged.treebank.metadata("sent_id").is_unique().all()


def test_merged_messy_files_pass_the_validator(shared):
    names = [
        "no-comments",
        "repeated-sent-id",
        "conllu-plus",
        "title-comment",
        "decomposed-accents",
        "upper-case-root",
        "crlf",
    ]
    others = [shared / "inputs" / f"{name}.conllu" for name in names] + [shared / "conllu-cases" / "empty-nodes.conllu"]
    assert len(tc.merge(shared / "inputs" / "clean.conllu", others, output="m.conllu").treebank) == 25
    assert is_valid("m.conllu")


def test_puds_translations_are_removed(ud):
    library = tc.Library(ud)
    held_out = set(load_splits(library, library.resolve("it_pud"), for_scoring=True).held_out.metadata("sent_id"))
    merged = tc.merge("it_pud", "ko_pud", treebanks=library)
    assert merged.sources["removed"][1] >= len(held_out) == 200
    assert not {value.partition(":")[2] for value in merged.treebank.metadata("sent_id")} & held_out


def test_copies_are_known_by_their_text_and_not_by_chance_ids():
    held_out = HeldOut(
        from_text(sentence("Dogs/NOUN/2/nsubj", "bark/VERB/0/root", "./PUNCT/2/punct", comments=["sent_id = 1"]))
    )
    copy = sentence("dogs/NOUN/2/nsubj", "bark/VERB/0/root", comments=["sent_id = 7"])
    translation = sentence("Abbaiano/VERB/0/root", comments=["text_en = Dogs bark!"])
    unrelated = sentence("Cats/NOUN/0/root", comments=["sent_id = 1"])
    assert held_out.remove_from(from_text(copy + translation + unrelated)).words["form"].to_list() == ["Cats"]


def test_what_merge_refuses(cli):
    wordless = saved("wordless.conllu", sentence("_/NOUN/2/nsubj", "_/VERB/0/root"))
    old = saved("old.conllu", sentence("see/VERB/0/root", "it/PRON/1/objet"))
    for auxiliary, message in (
        (wordless, "has no text"),
        ("en_gumreddit", "has no text"),
        (old, "line 2: 'objet' is not"),
        (sample("Irish"), "is the target"),
    ):
        assert message in cli("merge", sample("Irish"), auxiliary, "-o", "m.conllu", status=2).err
    assert "has no text" in cli("train", wordless, "-o", "m", status=2).err
    assert "one of the inputs" in cli("merge", old, sample("Irish"), "-o", old, status=2).err
    assert "wordless" not in tc.recommend(sample("Irish"), among=[wordless, old])["treebank"]
    assert not Path("m.conllu").exists()


def test_a_file_without_trees_in_the_folder_is_passed_over_unless_named():
    for language in ("Irish", "Italian", "Turkish"):
        saved(f"mine/{language}.conllu", sample(language).read_text())
    tc.write(tc.read(sample("English")).without("head", "deprel"), "mine/tagged.conllu")
    assert set(tc.recommend("Irish", treebanks="mine")["treebank"]) == {"Italian", "Turkish"}
    assert tc.distances(treebanks="mine").height == 3
    with pytest.raises(tc.InputError, match="no trees"):
        tc.distances("Irish,tagged", treebanks="mine")


@pytest.mark.parametrize("method", ["marsagram-linear", "head-dependent", "verb-object", "learned"])
def test_the_atlas_ranks_as_the_text_does(ud, method):
    from_atlas, from_text_ = (tc.recommend("mt", among="pud", method=method, treebanks=root) for root in (None, ud))
    column = "predicted_gain" if method == "learned" else "distance"
    assert from_atlas[column].to_list() == pytest.approx(from_text_[column].to_list())


def test_the_proposed_set_is_varied(cli):
    proposed = tc.recommend("maltese", method="head-dependent").filter("in_set")
    assert proposed.height == 8 and proposed["language"].value_counts()["count"].max() == 2
    assert (
        f"--with {','.join(proposed['treebank'])}"
        in cli("recommend", "maltese", "--method", "head-dependent", "--top", 1).out
    )
