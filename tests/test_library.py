import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from helpers import sample, saved

import typocombine as tc
from typocombine.ud.library import SAMPLE
from typocombine.ud.splits import folds, load_splits


def ids(treebank):
    return set(treebank.metadata("sent_id"))


@pytest.mark.parametrize("name", ["maltese", "Maltese", "mt", "mlt", "UD_Maltese-MUDT", "Maltese-MUDT", "mt_mudt"])
def test_the_usual_names(name):
    assert tc.Library().resolve(name).name == "UD_Maltese-MUDT"


def test_a_language_means_its_largest_treebank_with_text():
    resolve = tc.Library().resolve
    assert [resolve(n).name for n in ("japanese", "old french", "cs_pdt")] == [
        "UD_Japanese-GSD",
        "UD_Old_French-PROFITEROLE",
        "UD_Czech-PDTC",
    ]


def test_an_unknown_name_gets_the_nearest(cli):
    assert "nearest: Maltese" in cli("recommend", "maltse", status=2).err
    assert "marsagram-linear" in cli("recommend", "maltese", "--method", "marsagram", status=2).err
    assert "not among the treebanks" in cli("run", "french", "--sample", status=2).err


def test_parts_renamed_and_unknown_treebanks():
    text = sample("Irish").read_text()
    for name in (
        "UD_Czech-PDT/cs_pdt-ud-train-a.conllu",
        "UD_Czech-PDT/cs_pdt-ud-train-b-1.conllu",
        "UD_Czech-PDT/not-to-release/cs_pdt-ud-train.conllu",
        "UD_Klingon-Own/tlh_own-ud-test.conllu",
    ):
        saved(f"release/{name}", text)
    saved("release/UD_Klingon-Own/README.md", "License: CC BY 4.0\nGenre: fiction\n")
    library = tc.Library("release")
    assert len(library.read(library.resolve("czech"))) == 120
    assert library.resolve("czech").metadata.genus == "Slavic"
    assert (library.resolve("klingon").metadata.licence, library.resolve("tlh_own").name) == (
        "CC BY 4.0",
        "UD_Klingon-Own",
    )


@pytest.mark.parametrize("kind", ["gztar", "xztar", "zip"])
def test_archives_are_read_as_they_are(kind):
    archive = shutil.make_archive("release", kind, SAMPLE.parent, SAMPLE.name)
    assert tc.distances(treebanks=archive).equals(tc.distances(treebanks=SAMPLE))
    saved("cut", Path(archive).read_bytes()[:-300])
    with pytest.raises(tc.InputError, match="not a whole"):
        tc.distances(treebanks="cut")


def test_no_archive_writes_outside_its_folder(workspace):
    content, outside = sample("Irish").read_bytes(), workspace / "outside"
    outside.mkdir()
    names = ["../../../outside/a.conllu", f"{outside}/b.conllu", "..\\..\\..\\c.conllu", "link/d.conllu"]
    with zipfile.ZipFile("a.zip", "w") as zipped, tarfile.open("a.tar", "w") as tarred:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.SYMTYPE, str(outside)
        tarred.addfile(link)
        for name in names:
            zipped.writestr(name, content)
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tarred.addfile(member, io.BytesIO(content))
    for archive in ("a.zip", "a.tar"):
        assert set(tc.Library(archive).sources) == set("abcd")
    assert all("unpacked" in path.parts for path in workspace.rglob("*.conllu"))


def test_a_test_only_treebank_is_split_the_same_way_for_every_use():
    library = tc.Library()
    source = library.resolve(saved("UD_Irish-Own/ga_own-ud-test.conllu", sample("Irish").read_text()).parent)
    scored, merged = (load_splits(library, source, for_scoring=flag) for flag in (True, False))
    assert [len(part) for part in (scored.train, scored.dev, scored.test)] == [48, 6, 6]
    assert len(ids(scored.train) | ids(scored.dev) | ids(scored.test)) == 60
    assert ids(merged.train) == ids(scored.train)


def test_an_own_file_is_split_only_to_be_scored():
    library = tc.Library()
    source = library.resolve(saved("own.conllu", sample("Irish").read_text()))
    assert [len(load_splits(library, source, for_scoring=flag).train) for flag in (False, True)] == [60, 48]


def test_each_sentence_is_tested_in_one_fold():
    library = tc.Library.sample()
    parts = folds(load_splits(library, library.resolve("maltese"), for_scoring=True), 5)
    assert sorted(i for part in parts for i in ids(part.test)) == sorted(f"mt-{n}" for n in range(1, 61))
    assert not any(ids(part.train) & ids(part.held_out) for part in parts)


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("map.tsv", "N\tNOUN\nV\tVERB\n"),
        ("map.txt", "# mine\nN noun\n\nV verb"),
        ("map.csv", '\ufeffMy tags;\r\nTag;UPOS\r\n"N";"NOUN"\r\nV;VERB\r\n;\r\n'),
    ],
)
def test_own_tags_join_in_through_a_map(cli, name, table):
    own = saved("own.conllu", "1\tkelb\t_\t_\tN\t_\t2\tnsubj\t_\t_\n2\tjiġri\t_\t_\tV\t_\t0\troot\t_\t_\n\n")
    assert "--tag-map" in cli("features", own, status=2).err
    assert "VERB_precede_NOUN-nsubj_*" in cli("features", own, "--tag-map", saved(name, table)).out
    assert "lacks these tags: N, V" in cli("features", own, "--tag-map", saved("other.tsv", "A\tADJ"), status=2).err


def test_list_shows_the_catalogue(cli):
    assert len(cli("treebanks", "list", "--json").json) == 319
    assert {row["language"] for row in cli("treebanks", "list", "celtic", "--json").json} >= {"Irish", "Welsh"}
