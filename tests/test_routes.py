from pathlib import Path

import pytest
from helpers import heads, is_valid, sample, saved, sentence
from hypothesis import given
from hypothesis import strategies as st

import typocombine as tc
from typocombine.combine.projection import project
from typocombine.ud.reader import from_text
from typocombine.ud.treebank import to_text

SOURCE = sentence(
    "the/DET/2/det", "dog/NOUN/3/nsubj", "sees/VERB/0/root", "a/DET/6/det", "big/ADJ/6/amod", "cat/NOUN/3/obj"
)


def projected(words, *alignments, sources=None):
    """A second, plain sentence keeps the result from being empty."""
    paths = [
        saved(f"s{n}.conllu", source + sentence("go/VERB/0/root"))
        for n, source in enumerate(sources or [SOURCE] * len(alignments))
    ]
    links = [saved(f"a{n}.txt", f"{line}\n0-0\n") for n, line in enumerate(alignments)]
    result = tc.project(saved("t.txt", f"{words}\ngit\n"), paths, alignments=links, output="out.conllu")
    assert is_valid("out.conllu")
    return (
        None
        if result.dropped
        else [f"{head}/{relation}" for head, relation in result.treebank.words["head", "deprel"].rows()[:-1]]
    )


def test_one_to_one_links_and_placeholder_leaves():
    assert projected("köpek büyük kediyi görür", "1-0 4-1 5-2 2-3") == ["4/nsubj", "3/amod", "4/obj", "0/root"]


def test_an_only_child_takes_its_placeholders_place():
    assert projected("köpek büyüğü görür", "1-0 4-1 2-2") == ["3/nsubj", "3/obj", "0/root"]


def test_one_to_many_and_many_to_one():
    assert projected("hunden ser på stor katt", "0-0 1-0 2-1 2-2 4-3 5-4") == [
        "2/nsubj",
        "0/root",
        "2/dep",
        "5/amod",
        "2/obj",
    ]


def test_unaligned_words_stay_in_the_tree():
    assert projected("köpek de görür .", "1-0 2-2") == ["3/nsubj", "1/dep", "0/root", "3/punct"]


def test_a_sentence_that_keeps_a_placeholder_is_dropped_unless_another_source_has_it_whole():
    assert projected("köpek kediyi görür", "1-0 5-1") is None
    assert projected("köpek kediyi görür", "1-0 5-1", "1-0 5-1 2-2") == ["3/nsubj", "3/obj", "0/root"]


def test_several_sources_outvote_a_wrong_one():
    right = "1-0 4-1 5-2 2-3"
    wrong = SOURCE.replace("6\tamod", "2\tnmod")
    assert projected("köpek büyük kediyi görür", right, right, right, sources=[wrong, SOURCE, SOURCE])[1] == "3/amod"


@given(st.data(), st.integers(1, 7), st.integers(1, 3))
def test_any_alignments_give_a_tree_or_drop_the_sentence(data, size, count):
    plain, sources = sentence("go/VERB/0/root"), []
    for _ in range(count):
        tree = data.draw(st.integers(1, 7).flatmap(heads))
        links = data.draw(st.sets(st.tuples(st.integers(0, len(tree) - 1), st.integers(0, size - 1))))
        source = sentence(*(f"s/NOUN/{head}/{'nmod' if head else 'root'}" for head in tree))
        sources.append((from_text(source + plain), [sorted(links), [(0, 0)]]))
    target = from_text(sentence(*["t/_/_/_"] * size) + plain)
    assert from_text(to_text(project(target, sources))).require_trees().require_universal_relations().size in (
        1,
        size + 1,
    )


@pytest.mark.parametrize(
    ("text", "links", "message"),
    [
        ("a b\nc d\ne f\n", "0-0\n0-0\n", "t.txt, line 3 is the first without a partner"),
        ("a b\n\nc d\n", "0-0\n0-0\n", "t.txt, line 2: the line is empty"),
        ("a b\nc d\n", "0-0\n", "a.txt, line 2: 1 lines for 2 sentences"),
        ("a b\nc d\n", "0-0\n5-2\n", "a.txt, line 2: link 5-2 lies outside"),
        ("a b\nc d\n", "0:0\n0-0\n", "a.txt, line 1: '0:0' is not a link"),
    ],
    ids=range(5),
)
def test_misaligned_files_are_refused_at_the_first_line_that_differs(cli, text, links, message):
    arguments = [saved("t.txt", text), saved("s.conllu", SOURCE * 2), "-a", saved("a.txt", links), "-o", "out.conllu"]
    assert message in cli("project", *arguments, status=2).err


def test_files_whose_ids_are_out_of_step_are_refused(cli):
    tc.write(tc.read(sample("Irish")).take([0, 2, 1, *range(3, 60)]), "t.conllu")
    assert "is sentence ga-2, but t.conllu" in cli("project", "t.conllu", sample("Irish"), "-o", "out", status=2).err


def test_eflomal_aligns_when_no_alignments_are_given():
    pytest.importorskip("eflomal", reason="the optional aligner is not installed")
    result = tc.project(sample("Italian"), sample("English"))
    kept = {value.partition(":")[2] for value in result.treebank.metadata("sent_id")}
    gold = tc.read(sample("Italian"))
    assert tc.score(gold.filter(gold.metadata("sent_id").is_in(list(kept)).to_numpy()), result.treebank)["LAS"] > 60


def test_transfer_parses_tagged_text_and_never_sees_its_trees(cli):
    tc.write(tc.read(sample("Italian")).without("head", "deprel"), "tagged.conllu")
    saved("spoiled.conllu", sample("Italian").read_text().replace("\tnsubj", "\tobj"))
    for name in ("tagged", "spoiled"):
        listed = cli(
            "transfer",
            f"{name}.conllu",
            "--among",
            "english,irish,turkish,maltese",
            "--top",
            3,
            "--effort",
            "quick",
            "--sample",
            "-o",
            name,
            "--json",
        )
        assert "UD_Turkish-Sample" not in [row["treebank"] for row in listed.json]
    assert tc.read("tagged/parsed.conllu").words.equals(tc.read("spoiled/parsed.conllu").words)
    assert is_valid("tagged/parsed.conllu") and tc.score(sample("Italian"), "tagged/parsed.conllu")["LAS"] > 80
    assert tc.score(sample("Italian"), tc.parse("tagged/relexicalised", "tagged.conllu"))["LAS"] > 80

    renamed = saved("renamed.conllu", Path("tagged.conllu").read_text().replace("\til\til\t", "\tzz\til\t"))
    assert tc.parse("tagged/delexicalised", renamed).heads.tolist() == tc.read("tagged/parsed.conllu").heads.tolist()
    assert "must be tagged" in cli("parse", "tagged/delexicalised", saved("a.txt", "Il cane."), status=2).err
