import re
from pathlib import Path
from xml.etree import ElementTree

import conllu
import numpy as np
import polars as pl
import pytest
from helpers import is_valid, sample, saved, sentence

import typocombine as tc
from typocombine.experiments import review
from typocombine.parsing.confidence import Evidence
from typocombine.ud.reader import from_text
from typocombine.ud.treebank import to_text

CELLS = ("lemma", "upos", "feats", "head", "deprel")


def with_holes(treebank, share, seed):
    rng = np.random.default_rng(seed)
    holes = {column: np.flatnonzero(rng.random(treebank.size) < share) for column in CELLS}
    return treebank.with_columns(
        **{c: treebank.words[c].clone().scatter(rows, None if c == "head" else "_") for c, rows in holes.items()}
    )


@pytest.mark.parametrize("share", [0.2, 0.6, 0.95])
@pytest.mark.parametrize("language", ["Irish", "Turkish"])  # the model disagrees with most of their cells
def test_fill_keeps_every_cell_and_completes_a_tree_around_them(model, language, share):
    given = with_holes(tc.read(sample(language)), share, 1)
    tc.write(given, "holes.conllu")
    tc.parse(model, "holes.conllu", fill=True, output="out.conllu")
    done = tc.read("out.conllu").require_trees().require_tags().require_universal_relations()
    for column in CELLS:
        is_given = given.words[column].cast(pl.String).fill_null("_") != "_"
        assert done.words[column].filter(is_given).equals(given.words[column].filter(is_given))


FINISHED = (
    "# sent_id = a\n# a free remark\n1\tCaffe\u0300\t_\tNOUN\tS\t_\t0\tROOT\t0:root\tConfidence=0.10\n"
    "1.1\tè\t_\t_\t_\t_\t_\t_\t1:cop\t_\n\n"
)


def test_finished_sentences_come_back_byte_for_byte(model, cli):
    blank = sentence("Il/_/_/_", "cane/_/_/_", "dorme/_/_/_")
    done = cli("parse", model, saved("a.conllu", FINISHED + blank + FINISHED), "--fill", "--confidence")
    assert done.out.startswith(FINISHED) and done.out.endswith(FINISHED) and not done.err
    assert done.out.count("Confidence=") == 5 and done.out.count("# confidence = ") == 1
    assert cli("parse", model, saved("b.conllu", FINISHED), "--fill").out == FINISHED


def test_without_fill_a_note_says_what_was_lost(model, cli):
    done = cli("parse", model, saved("a.conllu", FINISHED.replace("NOUN", "SYM")))
    assert re.search(r"replaced UPOS \(1\).* dropped empty nodes \(1\), XPOS \(1\), DEPS \(1\). --fill", done.err)
    assert "Confidence" not in done.out
    assert not cli("parse", model, saved("b.txt", "Il cane dorme.")).err


def test_what_is_given_steers_the_rest(model):
    def parsed(*words):
        return tc.load(model).annotate(from_text(sentence(*words)), fill=True).words

    free = parsed("Il/_/_/_", "cane/_/_/_", "vede/_/_/_", "il/_/_/_", "cavallo/_/_/_")
    assert free["deprel"].to_list() == ["det", "nsubj", "root", "det", "obj"]
    swapped = parsed("Il/_/_/_", "cane/_/_/_", "vede/_/_/_", "il/_/_/_", "cavallo/_/_/nsubj")
    assert swapped["head"][4] == 3 and swapped["deprel"][1] != "nsubj"
    rerooted = parsed("Il/_/_/_", "cane/_/_/root", "vede/_/_/_", "il/_/_/_", "cavallo/_/_/_")
    assert rerooted["head"].to_list()[:2] == [2, 0]
    retagged = parsed("Il/_/_/_", "cane/_/_/_", "vede/ADJ/_/_")
    assert "Tense" in free["feats"][2] and "Tense" not in retagged["feats"][2]


def test_fill_refuses_arcs_that_no_tree_can_keep(model, cli):
    for words in (("a/_/0/_", "b/_/_/root", "c/_/_/_"), ("a/_/2/_", "b/_/1/_", "c/_/_/_"), ("a/_/2/_", "b/_/_/obj")):
        assert "a.conllu, line " in cli("parse", model, saved("a.conllu", sentence(*words)), "--fill", status=2).err


def test_confidence_is_written_once_and_changes_no_tree(model):
    tc.parse(model, sample("Irish"), confidence=True, output="once.conllu")
    tc.parse(model, "once.conllu", confidence=True, output="twice.conllu")
    assert Path("once.conllu").read_bytes() == Path("twice.conllu").read_bytes() and is_valid("once.conllu")
    assert to_text(tc.parse(model, "once.conllu")) == to_text(tc.parse(model, sample("Irish")))
    for words in tc.read("once.conllu"):
        chances = [float(word["misc"]["Confidence"]) for word in words if isinstance(word["id"], int)]
        assert float(words.metadata["confidence"]) == pytest.approx(np.mean(chances), abs=0.011)


def test_calibration_recovers_the_true_chances_from_overconfident_ones():
    rng, gold = np.random.default_rng(0), from_text(sentence("a/X/0/root", "b/X/1/dep") * 5000)
    odds = rng.normal(1, 1.5, gold.size)
    true, stated = 1 / (1 + np.exp(-odds)), 1 / (1 + np.exp(-1.5 * odds - 1))
    wrong = np.flatnonzero(rng.random(gold.size) > true)
    evidence = Evidence(gold.with_columns(head=gold.words["head"].clone().scatter(wrong, 2)), stated)
    assert np.abs(evidence.calibrated(evidence.fit(gold)) - true).mean() < 0.015 < 0.1 < np.abs(stated - true).mean()


def test_confidence_is_calibrated_without_a_dev_file(real):
    tc.write(tc.read(real("Maltese-MUDT", "train")).sample(1, sentences=300), "mine.conllu")
    gold = tc.read(real("Maltese-MUDT", "dev"))
    parsed = tc.train("mine.conllu", effort="quick").annotate(gold, confidence=True)
    stated = parsed.words["misc"].str.extract(r"Confidence=(.*)").cast(float).to_numpy()
    assert abs(100 * stated.mean() - tc.score(gold, parsed)["LAS"]) < 5
    is_right = parsed.heads == gold.heads
    assert is_right[stated > 0.9].mean() > 0.9 and is_right[stated < 0.3].mean() < 0.5


def test_review_finds_planted_errors_and_says_where_they_are(cli):
    rng, nouns = np.random.default_rng(0), ["cat", "dog", "fox", "hen", "owl", "ram"]
    sentences = []
    for number in range(80):
        one, other, verb = *rng.choice(nouns, 2), rng.choice(["sees", "hears", "likes"])
        words = ["the/DET/2/det", f"{one}/NOUN/3/nsubj", f"{verb}/VERB/0/root", "a/DET/5/det", f"{other}/NOUN/3/obj"]
        if planted := {7: (0, "the/DET/5/det"), 20: (1, f"{one}/NOUN/3/obj"), 41: (3, "a/VERB/5/det")}.get(number):
            words[planted[0]] = planted[1]
        sentences.append(sentence(*words, comments=[f"sent_id = s{number}"]))
    path = saved("mine.conllu", "".join(sentences) + sentence("not/_/_/_", "yet/_/_/_"))
    found = cli("review", path, "--top", 3, "--json").json
    assert sorted((row["line"], row["sent_id"], row["column"], row["suggestion"].split()[0]) for row in found) == [
        (7 * 7 + 2, "s7", "HEAD", "2"),
        (20 * 7 + 3, "s20", "DEPREL", "nsubj"),
        (41 * 7 + 5, "s41", "UPOS", "DET"),
    ]
    assert "too few" in cli("review", saved("two.conllu", "".join(sentences[:2])), status=2).err


def test_no_model_of_a_review_has_learned_a_sentence_that_it_judges(monkeypatch):
    irish, judged, execute = tc.read(sample("Irish")), [], review.execute

    def watched(spec, *arguments, **options):
        learned, held_out = (set(part.metadata("text")) for part in (spec.mix.treebank, spec.dev))
        assert not learned & held_out
        judged.append(len(spec.dev))
        return execute(spec, *arguments, **options)

    monkeypatch.setattr(review, "execute", watched)
    tc.write(irish.take([*range(20), *range(20)]).without("head", "deprel"), "twice.conllu")
    table = tc.review("twice.conllu", top=None, passes=1)
    assert sum(judged) == 40 and table["line"].sort().equals(tc.read("twice.conllu").words["line"])


def labels(picture):
    return {text.text: text.attrib for text in ElementTree.fromstring(picture.svg).findall("{*}text")}


def test_draw_marks_doubtful_arcs_and_draws_unfinished_trees():
    words = conllu.parse(sentence("a/X/2/det", "b/X/0/root", "c/X/2/obj", "d/X/_/_"))
    for word, chance in zip(words[0], ("0.95", "0.75", "0.42", "high"), strict=True):
        word["misc"] = {"Confidence": chance}
    assert {"det", "root", "obj? 0.42", "d"} <= labels(tc.draw(words)).keys()
    assert "root? 0.75" in labels(tc.draw(words, doubtful_below=0.8))


def test_right_to_left_text_runs_from_the_right_around_names_in_latin():
    forms = ["אני", "גר", "New", "York", "עכשיו", "!"]
    words = (f"{form}/X/{min(n, 1)}/{'dep' if n else 'root'}" for n, form in enumerate(forms))
    found = labels(tc.draw(from_text(sentence(*words))))
    assert sorted(forms, key=lambda form: float(found[form]["x"])) == ["!", "עכשיו", "New", "York", "גר", "אני"]
    assert [form for form in forms if found[form].get("direction") != "rtl"] == ["New", "York"]


def test_draw_writes_pdf_and_png_and_keeps_text_as_text(cli):
    trees = saved("a.conllu", sentence("$\\frac$/X/0/root", "كلب/X/1/dep", comments=["sent_id = \x1b[31m"]))
    for name, start in (("a.pdf", b"%PDF"), ("a.png", b"\x89PNG"), ("a.svg", b"<svg")):
        cli("draw", trees, "-o", name)
        assert Path(name).read_bytes().startswith(start)
    assert "\x1b" not in Path("a.svg").read_text(encoding="utf-8")
    assert ".svg, .pdf or .png" in cli("draw", trees, "-o", "a.gif", status=2).err
