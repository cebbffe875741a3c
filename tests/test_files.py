"""Files as they are while people work on them: unfinished, in other schemes, with tags of their own."""

from pathlib import Path

import fuzz
import pytest
from helpers import is_valid, official_scores, sample, saved, sentence

import typocombine as tc
from typocombine.ud.lines import read_lines
from typocombine.ud.reader import from_text
from typocombine.ud.splits import load_splits
from typocombine.ud.tagsets import read_lexicon, read_tag_map


def clause(noun="goats", subject="nsubj", object_="obj", conjunction="CCONJ"):
    words = [f"{noun}/NOUN/2/{subject}", "see/VERB/0/root", "the/DET/4/det", f"hats/NOUN/2/{object_}"]
    return sentence(*words, f"and/{conjunction}/6/cc", "coats/NOUN/4/conj")


UD = clause() + clause("otters")
SUD = clause("crows", "subj", "comp:obj@T")
V1 = clause("crows", "nsubjpass", "dobj", "CONJ")
TAGGED = sentence("herons/NOUN/_/_", "fly/VERB/_/_")
BEGUN = sentence("crows/NOUN/2/nsubj", "fly/VERB/0/root", "far/ADV/_/_") + sentence("a/X/0/root", "b/X/0/_")
FORMS = sentence("bakers/_/_/_", "bake/_/_/_")
FILES = {
    "finished": UD,
    "half parsed": TAGGED + UD + BEGUN,
    "half tagged": FORMS + UD,
    "tagged": TAGGED + FORMS,
    "begun": BEGUN,
    "forms": FORMS,
    "no text": sentence("_/NOUN/2/nsubj", "_/VERB/0/root"),
    "unlabelled": sentence("crows/NOUN/2/_", "fly/VERB/0/_"),
    "trees without tags": sentence("crows/_/2/nsubj", "fly/_/0/root"),
    "own tag": UD + sentence("crows/N/2/nsubj", "fly/VERB/0/root"),
    "unknown relation": UD + clause(object_="objet"),
    "root label": UD + sentence("hello/INTJ/0/discourse"),
    "features": UD.replace("DET\t_\t_", "DET\t_\tPoss=|PronType=Art", 1),
    "cycle": UD + sentence("a/X/2/dep", "b/X/1/dep"),
    "short line": UD + "1\ta\n",
    "SUD": SUD,
    "v1": V1,
}


def without_names(table):
    return table.drop("treebank").rows()


@pytest.mark.parametrize(("name", "left_out"), [("half parsed", 3), ("half tagged", 1)])
def test_the_finished_sentences_are_used_and_the_rest_counted(cli, name, left_out):
    half, clean = saved("half.conllu", FILES[name]), saved("clean.conllu", UD)
    assert without_names(tc.features(half)) == without_names(tc.features(clean))
    for arguments in (
        ["features", half],  # cached by now, if at all
        ["dendrogram", half, sample("Irish"), sample("Italian"), "--replicates", 2],
        ["recommend", half, "--sample"],
        ["merge", sample("Irish"), half, "-o", "m.conllu"],
        ["merge", half, sample("Irish"), "-o", "m.conllu"],
        ["score", half, half],
        ["train", half, "--effort", "quick", "--passes", 1, "-o", "model"],
    ):
        assert cli(*arguments).err.count(f"using 2 of {2 + left_out} sentences; left out {left_out}") == 1
    assert is_valid("m.conllu") and len(tc.read("m.conllu")) == 62


def test_the_first_tree_may_come_late_in_a_file(monkeypatch):
    monkeypatch.setattr("typocombine.ud.reader.read_lines", lambda path: read_lines(path, 200))
    library = tc.Library()
    source = library.resolve(saved("late.conllu", FORMS * 20 + TAGGED * 20 + UD + TAGGED * 20))
    assert (len(library.read(source)), len(library.read(source, needs="tags"))) == (2, 42)


def test_a_test_file_that_is_not_begun_is_not_scored_on():
    saved("x-test.conllu", FORMS)
    library = tc.Library()
    splits = load_splits(library, library.resolve(saved("x-train.conllu", UD * 5)), for_scoring=True)
    assert [len(part) for part in (splits.train, splits.dev, splits.test)] == [8, 1, 1] and splits.test.has("head")


def test_a_system_is_scored_on_the_finished_gold_sentences():
    gold = saved("gold.conllu", TAGGED + UD)
    system = clause(object_="iobj") + clause("otters")
    whole = saved("system.conllu", sentence("herons/X/0/root") + sentence("fly/X/0/root") + system)
    assert tc.score(gold, whole).as_dict() == pytest.approx(official_scores(saved("g", UD), saved("s", system)))


def test_parsing_needs_only_the_words(cli, model):
    broken = sentence("a/X/0/root", "b/X/0/root") + sentence("c/X/2/dep", "d/X/1/dep") + sentence("e/NO UN/x/dep")
    done = cli("parse", model, saved("in.conllu", BEGUN + broken))
    assert len(from_text(done.out).require_trees()) == 5 and "broken trees that were ignored: 3" in done.err


@pytest.mark.parametrize("name", FILES)
def test_check_agrees_with_the_commands(model, name):
    path = saved("f.conllu", FILES[name])

    def works(verb, *arguments):
        return not isinstance(fuzz.outcome(verb, *arguments), tc.InputError)

    found = {
        "parse": works(tc.parse, model, path),
        "features": works(tc.features, path),
        "merge": works(tc.merge, path, []),
    }
    trained = fuzz.outcome(tc.train, path, effort="quick", passes=1)
    if not isinstance(trained, tc.InputError):
        found["train" if tc.parse(trained, sample("Irish")).has("head") else "train a tagger"] = True
    assert set(tc.check(path).uses) == {use for use, possible in found.items() if possible}


@pytest.mark.parametrize(
    ("name", "status", "said"),
    [
        ("half parsed", 0, "2 finished, 3 unfinished. It can be trained on"),
        ("forms", 0, "can only be parsed"),
        ("features", 0, "line 3: FEATS has 'Poss='"),
        ("unknown relation", 0, "line 18: 'objet' is not a relation"),
        ("v1", 0, "line 4: 'dobj' is read as 'obj'"),
        ("SUD", 0, "no problems. Sound"),
        ("own tag", 2, "Invalid sentences: 1."),
        ("cycle", 2, "a cycle in this sentence: 1 'a' -> 2 'b' -> 1 'a'"),
    ],
)
def test_what_check_says(cli, name, status, said):
    assert said in cli("treebanks", "check", saved("f.conllu", FILES[name]), status=status).out


@pytest.mark.parametrize("name", ["own tag", "unknown relation", "root label", "features"])
def test_merge_refuses_or_skips_what_the_validator_would_fail(cli, name):
    arguments = ["merge", saved("f.conllu", FILES[name]), sample("Irish"), "-o", "m.conllu"]
    assert "f.conllu, line" in cli(*arguments, status=2).err
    done = cli(*arguments, "--skip-invalid", "--json")
    assert "skipped 1 invalid sentence" in done.err and is_valid("m.conllu")
    assert sum(row["sentences"] for row in done.json) == len(tc.read("m.conllu")) == 59 + len(tc.read("f.conllu"))


def test_merge_mends_what_changes_no_meaning():
    messy = UD.replace("DET\t_\t_\t4\tdet\t_\t_", "DET\t_\tPronType=Rel,Int|Case=Nom\t4\tdet\t_\tSpaceAfter=Yes")
    tc.merge(saved("f.conllu", messy), [], output="m.conllu")
    assert is_valid("m.conllu") and "Case=Nom|PronType=Int,Rel" in Path("m.conllu").read_text()


def test_merge_names_what_an_auxiliary_never_uses(cli):
    bare = saved("bare.conllu", sentence("crows/NOUN/2/nsubj", "see/VERB/0/root", "hats/NOUN/2/obj") * 10)
    assert "bare has no CCONJ or DET or cc or conj or det" in cli("merge", saved("f.conllu", UD), bare, "-o", "m").err


def test_other_schemes_labels_stay_as_they_are(cli):
    own = sentence("pes/NOUN/2/Sb", "vidí/VERB/0/Pred", "kočku/NOUN/2/Obj")
    for text in (SUD, V1, own):
        tc.write(tc.read(saved("f.conllu", text)), "copy")
        assert Path("copy").read_text(encoding="utf-8") == text
    merged = tc.merge(saved("a.conllu", SUD), saved("b.conllu", SUD.replace("crows", "owls")))
    assert merged.treebank.words["deprel"].to_list().count("comp:obj@T") == 2
    assert "read ROOT as root" in cli("features", saved("f.conllu", UD.replace("root", "ROOT"))).err


def test_v1_is_read_as_v2_and_says_so(cli):
    old, new = saved("old.conllu", V1), saved("new.conllu", clause("crows", "nsubj:pass"))
    assert without_names(tc.features(old, subtypes=True)) == without_names(tc.features(new, subtypes=True))
    assert "read CONJ as CCONJ, dobj as obj, nsubjpass as nsubj:pass" in cli("features", old).err
    assert tc.score(old, new)["LAS"] == 100
    assert tc.features(old, treebanks=tc.Library(tag_map=saved("map.tsv", "CONJ\tCCONJ\n"))).equals(tc.features(old))


def test_sud_beside_ud_is_refused_by_name(cli):
    sud, ud = saved("sud.conllu", SUD), saved("ud.conllu", clause("crows"))
    for arguments in (
        ["distances", sud, ud],
        ["merge", ud, sud, "-o", "m"],
        ["train", ud, "--with", sud, "-o", "m"],
        ["recommend", ud, "--among", saved("sud2.conllu", SUD.replace("crows", "owls"))],
        ["recommend", sud, "--sample"],
        ["score", ud, sud],
    ):
        assert "is annotated in SUD" in cli(*arguments, status=2).err
    cli("distances", sud, ud, "--method", "pos-trigrams")


def test_sud_is_also_scored_on_whole_labels(cli):
    gold, wrong = saved("gold.conllu", SUD), saved("wrong.conllu", SUD.replace("comp:obj@T", "comp:pred"))
    scores = cli("score", gold, wrong, "--json").json
    assert (scores["LAS"], scores["FullLAS"]) == (official_scores(gold, wrong)["LAS"], pytest.approx(500 / 6))
    assert "FullLAS" not in tc.score(saved("ud.conllu", UD), "ud.conllu").as_dict()


@pytest.mark.parametrize(
    "table",
    [
        "tag,upos,meaning\nN,NOUN,noun\nV,VERB,a verb\nPU,PUNCT,\n",
        "tag;meaning;upos\nN;noun;NOUN\nV;verb;VERB\nPU;;PUNCT\n",
        "meaning,upos,tag\nnoun,NOUN,N\nverb,VERB,V\nstop,PUNCT,PU\n",
        "NOUN,N\nVERB,V\nPUNCT,PU\n",
    ],
)
@pytest.mark.parametrize("name", ["map.csv", "map.txt"])
def test_a_tag_map_may_have_more_columns_in_any_order(table, name):
    assert read_tag_map(saved(name, table)) == {"N": "NOUN", "V": "VERB", "PU": "PUNCT"}


def test_a_lexicons_tags_count_in_any_case_and_unusable_ones_are_named(caplog):
    target = from_text(UD.replace("NOUN\t_", "NOUN\tNN|Pl").replace("DET\t_", "DET\t,"))
    lines = 'Mine\ncats\tverb\ndogs\tVERB,PUNCT\n"owls"\t"nn|pl"\n"\t,\nVERB\tcats\ncats\tVB\n'
    fitted = read_lexicon(saved("lexicon.tsv", lines), target)
    assert dict(fitted.rows()) == {'"': [","], "cats": ["VERB"], "dogs": ["PUNCT", "VERB"], "owls": ["NN|Pl"]}
    assert ": VB, cats; words that have no other: 1" in caplog.text
    with pytest.raises(tc.InputError, match=r"none of its tags .*: VB"):
        read_lexicon(saved("lexicon.tsv", "cats\tVB\n"), target)


def test_a_files_control_characters_never_reach_the_terminal(cli):
    named = saved("f.conllu", sentence("a/X/1/dep", comments=["sent_id = a\x1b[31m\x9b"]))
    labelled = saved("g.conllu", sentence("a/X/0/root", "b/X/1/dep\x1b"))
    assert r"a\x1b[31m\x9b" in cli("features", named, status=2).err
    for done in (cli("treebanks", "check", named, "--json", status=2), cli("features", labelled)):
        assert not {"\x1b", "\x9b"} & set(done.out + done.err)


def test_damaged_sentences_and_files(workspace):
    assert min(fuzz.fuzz_sentences(6000, seed=1).values()) > 1000
    assert set(fuzz.fuzz_files(40, 1, workspace)) == {"refused", "read", "merged"}


def test_a_bad_range_costs_only_its_own_sentence():
    def ranged(span):
        return f"{span}\tab" + "\t_" * 8 + "\n" + sentence("a/X/0/root", "b/X/1/dep")

    assert len(tc.read(saved("f.conllu", ranged("1-99") + ranged("1-2") * 3), skip_invalid=True)) == 3


def test_odd_cells_of_a_range_do_not_stop_iteration():
    (words,) = from_text("1-02\tab\t_\t_\t_\t_\tx\t_\t_\t_\n" + sentence("a/X/0/root", "b/X/1/dep"))
    assert (words[0]["id"], words[0]["head"]) == ((1, "-", 2), None)


def test_only_finished_trees_are_projected(cli):
    links = saved("links", "0-0 1-1\n" + "0-0 1-1 2-2 3-3 4-4 5-5\n")
    source, text = saved("source.conllu", TAGGED + V1), saved("text", "a b\nc d e f g h\n")
    assert "using 1 of 2 sentences" in cli("project", text, source, "-a", links, "-o", "out.conllu").err
    assert is_valid("out.conllu") and tc.read("out.conllu").words["form", "deprel"].row(3) == ("f", "obj")


def test_a_carriage_return_within_a_line_is_not_merged_into_a_file():
    tc.merge(saved("f.conllu", "# note = a\rb\n" + UD), [], output="m.conllu")
    assert is_valid("m.conllu")
    with pytest.raises(tc.InputError, match=r"line 1: FORM .* has a stray space or line end"):
        tc.merge(saved("f.conllu", UD.replace("goats", "go\rats")), [])


def test_deps_that_are_no_pairs_are_iterated_as_text():
    (words,) = from_text(sentence("a/X/0/root").replace("root\t_", "root\todd"))
    assert words[0]["deps"] == "odd"
