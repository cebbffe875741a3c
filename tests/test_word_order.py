import csv
import io
import math
from collections import Counter, defaultdict
from pathlib import Path

import conllu
import numpy as np
import polars as pl
import pytest
from helpers import sample, saved, sentence
from scipy import stats

import typocombine as tc

NOUNS = {"NOUN", "PROPN"}
SVO = sentence("dogs/NOUN/2/nsubj", "eat/VERB/0/root", "meat/NOUN/2/obj")
SOV = sentence("dogs/NOUN/3/nsubj", "meat/NOUN/3/obj", "eat/VERB/0/root")
CLITIC = sentence("il/PRON/3/nsubj", "le/PRON/3/obj", "mange/VERB/0/root")


def brute_force(text, nominals):
    """docs/word-order.md, word by word: each feature's value and its number of cases."""
    cases, sides, relative = defaultdict(list), Counter(), "acl:rel" if "\tacl:rel" in text else "acl"

    def counts(word):
        return word["upos"] in {"nouns": NOUNS, "pronouns": {"PRON"}}.get(nominals, {word["upos"]})

    for tokens in conllu.parse(text):
        words = {t["id"]: t for t in tokens if isinstance(t["id"], int)}
        position = {n: at for at, n in enumerate(n for n, t in words.items() if t["upos"] != "PUNCT")}
        arguments = defaultdict(lambda: {"nsubj": [], "obj": []})
        for n, word in words.items():
            if not (head := words.get(word["head"])):
                continue
            relation, tag, before = word["deprel"].split(":")[0], word["upos"], n < head["id"]
            of_verb, of_noun = head["upos"] == "VERB", head["upos"] in NOUNS
            found = {
                "SV": relation == "nsubj" and of_verb and counts(word),
                "OV": relation == "obj" and of_verb and counts(word),
                "AdpN": (relation, tag) == ("case", "ADP") and head["upos"] in NOUNS | {"PRON"} and counts(head),
                "AdjN": (relation, tag) == ("amod", "ADJ") and of_noun,
                "NumN": (relation, tag) == ("nummod", "NUM") and of_noun,
                "DemN": relation == "det" and "Dem" in (word["feats"] or {}).get("PronType", "") and of_noun,
                "DetN": (relation, tag) == ("det", "DET") and of_noun,
                "GenN": relation == "nmod" and tag in NOUNS and of_noun,
                "RelN": word["deprel"].startswith(relative) and of_noun,
                "AuxV": (relation, tag) == ("aux", "AUX") and of_verb,
            }
            for feature in filter(found.get, found):
                cases[feature].append(before)
            if of_verb and relation in ("nsubj", "obj"):
                arguments[head["id"]][relation].append(word)
            if n in position and head["id"] in position:
                cases["dependency_length"].append(abs(position[n] - position[head["id"]]))
                sides[relation, before] += 1
        for verb, found in arguments.items():
            if len(found["nsubj"]) == len(found["obj"]) == 1 and counts(found["nsubj"][0]) and counts(found["obj"][0]):
                places = {"S": found["nsubj"][0]["id"], "O": found["obj"][0]["id"], "V": verb}
                for order in ("SOV", "SVO", "VSO", "VOS", "OVS", "OSV"):
                    cases[order].append(order == "".join(sorted(places, key=places.get)))
    for (relation, _), n in sides.items():
        cases["head_direction_entropy"] += [-math.log2(n / (sides[relation, True] + sides[relation, False]))] * n
    return {feature: (pytest.approx(np.mean(values)), len(values)) for feature, values in cases.items()}


def ours(source, **how):
    return {row["feature"]: row for row in tc.word_order(source, **how).to_dicts()}


@pytest.mark.parametrize("nominals", ["all", "nouns", "pronouns"])
@pytest.mark.parametrize("treebank", ["French-Sequoia", "Maltese-MUDT"])
def test_orders_equal_brute_force(real, treebank, nominals):
    path = real(treebank, "dev")
    found = {feature: (row["share"], row["count"]) for feature, row in ours(path, nominals=nominals).items()}
    assert found == brute_force(path.read_text(), nominals)


def test_the_atlas_holds_what_every_split_gives(ud):
    assert tc.word_order("mt,hu").equals(tc.word_order("mt,hu", treebanks=ud))


def test_nouns_and_pronouns_come_apart():
    path = saved("french.conllu", 3 * SVO + CLITIC)
    found = [ours(path, nominals=nominals, language="fr")["OV"] for nominals in ("all", "nouns", "pronouns")]
    assert [(row["share"], row["count"], row["wals"]) for row in found] == [(0.25, 4, "VO"), (0, 3, "VO"), (1, 1, None)]


@pytest.mark.parametrize("before", [0, 7, 20])
def test_independent_cases_get_wilsons_interval(before):
    row = ours(saved("own.conllu", before * SOV + (20 - before) * SVO))["OV"]
    assert (row["low"], row["high"]) == pytest.approx(
        stats.binomtest(before, 20).proportion_ci(method="wilson"), abs=1e-6
    )


def test_cases_that_one_sentence_repeats_count_as_one():
    adjectives_first = sentence(*["big/ADJ/6/amod"] * 5, "dog/NOUN/0/root")
    noun_first = sentence("dog/NOUN/0/root", *["big/ADJ/1/amod"] * 5)
    row = ours(saved("own.conllu", 7 * adjectives_first + 13 * noun_first))["AdjN"]
    assert row["count"] == 100
    assert (row["low"], row["high"]) == pytest.approx(stats.binomtest(7, 20).proportion_ci(method="wilson"), abs=1e-6)


def test_wals_stands_beside_and_differences_are_marked():
    rows = ours(saved("own.conllu", 3 * SOV + SVO), language="english")
    assert {feature for feature, row in rows.items() if row["differs"]} == {"OV", "SOV", "SVO"}
    assert [rows[feature]["wals"] for feature in ("SV", "OV", "OSV", "dependency_length")] == ["SV", "VO", "SVO", None]
    assert [ours("de_pud")["OV"][column] for column in ("wals", "differs")] == ["mixed", None]


def test_nearly_all_orders_agree_with_wals():
    table = tc.word_order(by_language=True, include_small=True)
    is_pair = pl.col("feature").str.contains("^(SV|OV|...N)$")
    differs = table.filter(is_pair | (pl.col("feature") == pl.col("wals")))["differs"].drop_nulls()
    assert len(differs) > 600 and 0 < differs.mean() <= 0.03


def test_the_command_writes_csv_json_and_a_table(cli):
    cli("word-order", "japanese", "irish", "-o", "orders.csv")
    header, *rows = csv.reader(io.StringIO(Path("orders.csv").read_text()))
    assert header == ["treebank", "feature", "share", "low", "high", "count", "wals", "differs"]
    assert all(float(low) <= float(share) <= float(high) for _, _, share, low, high, *_ in rows)
    assert [round(float(row[2])) for row in rows if row[1] == "OV"] == [1, 0]
    assert len(cli("word-order", "japanese", "irish", "--json").json) == len(rows)
    assert "+" not in cli("word-order", "irish").out


def test_what_cannot_be_counted_is_refused(cli):
    tc.write(tc.read(sample("Irish")).without("head", "deprel"), "tagged.conllu")
    assert "tagged: word order is counted from trees" in cli("word-order", "tagged.conllu", status=2).err
    assert "all, nouns, pronouns" in cli("word-order", "irish", "--nominals", "verbs", status=2).err
    assert "--x is for a figure" in cli("word-order", "irish", "--x", "OV", status=2).err
    assert "unknown feature" in cli("word-order", "celtic", "--x", "VO", "-o", "f.svg", status=2).err
