"""Which treebanks are candidates, and which options change their order."""

import pytest
from helpers import sample, saved

import typocombine as tc


def test_a_treebank_that_the_atlas_lacks_is_ranked_as_an_estimate(cli):
    ranked = tc.recommend("urdu")
    assert set(ranked.filter("estimated")["treebank"]) == {
        "UD_Hindi-HDTB", "UD_Arabic-PADT", "UD_German-HDT", "UD_Russian-SynTagRus", "UD_Icelandic-IcePaHC",
    }  # fmt: skip
    hdtb, pud = (ranked.filter(treebank=f"UD_Hindi-{name}").row(0, named=True) for name in ("HDTB", "PUD"))
    assert hdtb["rank"] <= 2 and hdtb["lent_words"] > 250_000 and hdtb["distance"] == pytest.approx(pud["distance"])
    assert "estimated" in cli("recommend", "urdu").out
    assert "UD_Hindi-HDTB is not in the atlas, so it is estimated" in cli("recommend", "hindi").err


def test_a_copy_of_the_target_is_left_out(cli):
    sentences = sample("Irish").read_text(encoding="utf-8").split("\n\n")[:-1]
    copy = saved("copy.conllu", "\n\n".join(sentences[:5:-1]).replace("sent_id = ", "sent_id = new-"))
    halves = [saved(f"half{n}.conllu", "\n\n".join(sentences[n::2])) for n in range(2)]
    done = cli("recommend", sample("Irish"), "--among", f"{copy},{sample('Italian')}", "--json")
    assert [row["treebank"] for row in done.json] == ["it_sample-ud-train"] and "as copies of" in done.err
    assert tc.recommend(halves[0], among=[halves[1], sample("Italian")])["treebank"][0] == "half1"


def test_a_renamed_file_is_not_offered_the_treebank_that_it_came_from(real):
    ranked = tc.recommend(saved("mine.conllu", real("Maltese-MUDT", "train").read_bytes()))["treebank"]
    assert "UD_Maltese-MUDT" not in ranked and len(ranked) > 200


@pytest.mark.parametrize("option", [["--no-punct"], ["--metric", "euclidean"], ["--subtypes"], ["--min-count", 50]])
def test_an_option_acts_or_is_refused(cli, option):
    def distances(*arguments):
        return [row["distance"] for row in cli("recommend", "maltese", "--among", "romance", "--json", *arguments).json]

    assert distances(*option) == sorted(distances(*option)) != distances("--method", "marsagram-linear")
    for method in ["learned", *["genealogy"] * (option[0] != "--metric")]:
        assert option[0] in cli("recommend", "maltese", "--method", method, *option, status=2).err
