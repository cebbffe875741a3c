"""The pretrained networks: what they have seen, which one a target gets, and what it gains."""

import re
from collections import defaultdict
from pathlib import Path

import polars as pl
import pytest
from helpers import sample, saved

import typocombine as tc
from typocombine.parsing.pretrained import building
from typocombine.parsing.pretrained.index import SHIPPED, current_index
from typocombine.ud.catalogue import Metadata, catalogue
from typocombine.ud.treebank import concat

NAMELESS = Metadata("mine")


def test_the_shipped_networks_are_small_openly_licensed_and_saw_nothing_parallel():
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*") if path.is_file()) < 20_000_000
    sources, credits = current_index().sources, (SHIPPED / "SOURCES.md").read_text(encoding="utf-8")
    assert len(sources) > 150 and all(source["treebank"] in credits for source in sources)
    assert not [s for s in sources if re.search("NC|ND|GPL|UDA", s["licence"])]
    assert not [s for s in sources if re.search("PUD|Atis|Cairo|-HK|LinES|ParTUT|PTNK|GSDSimp|LUW", s["treebank"])]


def test_each_large_genus_is_spread_over_all_shares():
    shares, genera = defaultdict(set), {found.language: found.genus for found in catalogue().values()}
    for language, share in current_index().languages.items():
        shares[genera.get(language)].add(share)
    assert [shares[genus] for genus in ("Romance", "Germanic", "Slavic", "Indic", "Celtic")] == [{1, 2, 3}] * 5


@pytest.mark.parametrize(
    "name", ["Maltese-MUDT", "Irish-IDT", "Afrikaans-AfriBooms", "Lithuanian-ALKSNIS", "French-Sequoia"]
)
def test_a_target_starts_from_a_network_that_never_saw_its_language(real, name):
    index, metadata, dev = current_index(), catalogue()[f"UD_{name}"], tc.read(real(name, "dev"))
    assert index.share_for(metadata, dev) == index.share_for(NAMELESS, dev) == index.languages[metadata.language]


@pytest.mark.parametrize("language", ["Italian", "Finnish", "Turkish", "Korean", "Spanish", "English"])
def test_a_nameless_file_of_new_text_is_matched_by_its_spelling(real, language):
    text = tc.read(real(f"{language}-PUD", "test")).take(range(40))
    assert current_index().share_for(NAMELESS, text) == current_index().languages[language]


def test_a_leak_is_caught_whatever_the_file_claims_to_be(real, caplog):
    index, maltese = current_index(), tc.read(real("Maltese-MUDT", "test"))
    own, afrikaans = index.languages["Maltese"], tc.read(real("Afrikaans-AfriBooms", "test"))
    assert own != index.languages["Afrikaans"]
    in_cyrillic = maltese.with_columns(pl.col("form").str.replace_many(list("aeilrst"), list("аеилрст")))
    assert index.share_for(Metadata("mine", "Klingon"), in_cyrillic) == own
    assert index.share_for(catalogue()["UD_Afrikaans-AfriBooms"], maltese) is None
    tc.write(concat([maltese.take(range(20)), afrikaans.take(range(20))]), "both.conllu")
    assert tc.train("both.conllu", effort="quick", passes=1).signature["start"] is None
    assert "gets a random start" in caplog.text


def test_the_networks_are_rebuilt_from_any_release_and_the_build_resumes(real, cli, monkeypatch):
    for number, name in enumerate(
        ("Maltese-MUDT", "Irish-IDT", "Afrikaans-AfriBooms", "Greek-GDT", "Lithuanian-ALKSNIS")
    ):
        tc.write(tc.read(real(name, "dev")).take(range(60)), f"release/UD_{name}/x{number}_x-ud-train.conllu")
    twin = tc.read(real("Lithuanian-ALKSNIS", "dev")).take(range(60)).with_columns(pl.col("form").str.reverse())
    tc.write(twin, "release/UD_Latvian-LVTB/lv_lvtb-ud-train.conllu")
    arguments = ["pretrain", "--treebanks", "release", "--scale", 0.0001, "--workers", 1, "-o", "own", "--json"]
    assert {row["language"] for row in cli(*arguments).json} == {"Maltese", "Irish", "Afrikaans"}

    redone, pretrain = [], building._pretrain
    monkeypatch.setattr(building, "_pretrain", lambda job: redone.append(job.folder.name) or pretrain(job))
    Path("own/small-2/plan.txt").unlink()
    cli(*arguments)
    assert redone == ["small-2"]
    monkeypatch.setenv("TYPOCOMBINE_PRETRAINED", "own")
    start = tc.train(sample("Irish"), effort="quick", passes=1).signature["start"]
    assert start["weights"] == current_index().networks[f"small-{current_index().languages['Irish']}"]
    assert (
        "holds something else"
        in cli("pretrain", "--treebanks", "release", "-o", saved("mine/a", "").parent, status=2).err
    )
