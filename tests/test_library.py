import csv
import io
import shutil
import tarfile
import zipfile
from pathlib import Path

import pytest
from helpers import chain, sample, saved
from polars.testing import assert_frame_equal

import typocombine as tc
from typocombine.typology.names import auxiliaries_for
from typocombine.ud.catalogue import SPLITS
from typocombine.ud.languages import iso_language
from typocombine.ud.library import SAMPLE
from typocombine.ud.splits import folds, load_splits


def ids(treebank):
    return set(treebank.metadata("sent_id"))


@pytest.mark.parametrize("name", ["maltese", "Maltese", "mt", "mlt", "UD_Maltese-MUDT", "Maltese-MUDT", "mt_mudt"])
def test_the_usual_names(name):
    assert tc.Library().resolve(name).name == "UD_Maltese-MUDT"


def test_a_language_means_a_treebank_with_text():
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
    assert_frame_equal(tc.distances(treebanks=archive), tc.distances(treebanks=SAMPLE), rel_tol=0, abs_tol=1e-12)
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
    assert sorted(i for part in parts for i in ids(part.test)) == sorted(
        i for split in SPLITS for i in ids(tc.read(sample("Maltese", split)))
    )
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


@pytest.mark.parametrize(
    ("names", "treebank"),
    [
        ("romanian ro rum mol", "Romanian-RRT"),
        ("icelandic", "Icelandic-GC"),
        ("faroese", "Faroese-OFT"),
        ("german ger deu de", "German-GSD"),
        ("zho chi cmn zh", "Chinese-GSD"),
        ("norwegian nb nob no", "Norwegian-Bokmaal"),
        ("nn nno", "Norwegian-Nynorsk"),
        ("arb ara", "Arabic-PADT"),
        ("ekk", "Estonian-EDT"),
        ("kur", "Kurmanji-MG"),
        ("yue", "Cantonese-HK"),
    ],
)
def test_a_language_is_found_by_any_code_and_stands_for_a_standard_treebank(names, treebank):
    assert {tc.Library().resolve(name).name for name in names.split()} == {f"UD_{treebank}"}


def test_every_iso_code_of_every_language_finds_it():
    resolver = tc.Library().resolver
    for source in resolver.sources:
        if language := iso_language(source.metadata.iso3):
            for code in filter(None, (language.pt1, language.pt2b, language.pt2t, language.pt3, language.name)):
                assert source in resolver.in_language(code), code


def test_every_command_prints_the_choice(cli):
    for command in (["recommend", "ger"], ["features", "ger"], ["recommend", "mt", "--among", "ger"]):
        assert "ger stands for UD_German-GSD" in cli(*command).err
    assert {row["language"] for row in cli("treebanks", "list", "ger", "zho", "--json").json} == {"German", "Chinese"}


def test_a_release_offers_what_it_holds(shared):
    with (shared / "ud" / "releases.tsv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    for release in (f"2.{minor}" for minor in range(2, 19)):
        held = {row["treebank"] for row in rows if release in row["releases"].split()}
        assert set(tc.Library(release=release).sources) == held


@pytest.mark.parametrize(
    ("release", "name", "treebank"),
    [
        ("2.18", "assamese", "UD_Assamese-AiW"),
        ("2.18", "UD_Egyptian-UJaen", "UD_Egyptian-PC"),
        ("2.18", "kurmanji", "UD_Northern_Kurdish-Kurmanji"),
        ("2.10", "cs_pdtc", "UD_Czech-PDT"),
        ("2.19", "yiddish", "UD_Yiddish-YiTB"),
        ("2.19", "UD_Klingon-Own", "UD_Klingon-Own"),
        ("2.19", "Maltese-New", "UD_Maltese-New"),
    ],
)
def test_new_and_renamed_treebanks_are_found(release, name, treebank):
    assert tc.Library(release=release).resolve(name).name == treebank


def test_no_language_lacks_a_treebank_but_in_a_named_release(cli):
    assert "Assamese has no treebank in UD 2.16; UD_Assamese-AiW is in 2.18" in cli("recommend", "assamese").err
    assert "Malay has no treebank in UD 2.16" in cli("features", "msa", status=2).err
    assert "has no treebank in UD 2.2;" in cli("treebanks", "fetch", "maltese", "--release", "2.2", status=2).err
    assert "is not in UD 2.12" in cli("treebanks", "fetch", "pt_gsd", "--release", "2.12", status=2).err
    offered = set(tc.recommend(sample("Irish"), treebanks=tc.Library(release="2.3"))["treebank"])
    assert {"UD_Czech-PDT", "UD_Hindi-HDTB"} <= offered <= set(tc.Library(release="2.3").sources)


def test_the_zip_around_a_release_opens():
    shutil.make_archive("site/ud-treebanks-v2.18", "gztar", SAMPLE.parent, SAMPLE.name)
    shutil.make_archive("site/ud-tools-v2.18", "gztar", saved("tools/case.conllu", "x").parent)
    assert set(tc.Library(shutil.make_archive("all", "zip", "site")).sources) == set(tc.Library.sample().sources)


def test_treebanks_that_share_a_name_are_all_there():
    for project, language in (("alpha", "Irish"), ("beta", "Italian"), ("gamma", "Turkish")):
        saved(f"projects/{project}/data/train.conllu", sample(language).read_bytes())
    for root in ("projects", shutil.make_archive("packed", "gztar", "projects")):
        library = tc.Library(root)
        assert list(library.sources) == ["alpha/data", "beta/data", "gamma/data"]
        assert library.read(library.resolve("beta/data")).digest == tc.read(sample("Italian")).digest
        with pytest.raises(tc.InputError, match="may be any of alpha/data, beta/data"):
            library.resolve("data")
    library = tc.Library()
    paths = [f"projects/{project}/data/train.conllu" for project in ("alpha", "beta", "gamma", "../projects/beta")]
    target = library.resolve(paths[0])
    assert len({source.name for source in (target, *auxiliaries_for(library, paths[1:], target))}) == 3


@pytest.mark.parametrize("folder", ["UD_Mine-Own", "batches"])
def test_a_folders_batches_are_one_treebank(cli, folder):
    for name, language in (("week1", "Irish"), ("week2", "Turkish"), ("old/week1", "Irish")):
        saved(f"{folder}/{name}.conllu", sample(language).read_bytes())
    saved(f"{folder}/mine-test.conllu", chain(3)), saved(f"{folder}/week3.conllu", "")
    done = cli("merge", folder, sample("Maltese"), "-o", "m.conllu", "--json")
    assert (done.json[0]["treebank"], done.json[0]["sentences"]) == (folder, 120)
    assert (
        "holding out 1 as test data" in done.err and f"week3.conllu, {Path(folder, 'old', 'week1.conllu')}" in done.err
    )


def test_a_stray_file_beside_a_released_treebank_is_named_and_not_read(cli):
    saved("UD_Irish-IDT/ga_idt-ud-test.conllu", sample("Irish").read_bytes())
    saved("UD_Irish-IDT/parsed.conllu", sample("Italian").read_bytes())
    message = cli("merge", "./UD_Irish-IDT", sample("Maltese"), "-o", "m.conllu").err
    assert "parsed.conllu" in message and "using 48 of 60 sentences; holding out 6 as dev data and 6 as test" in message


def test_a_group_lends_only_what_can_serve():
    library = tc.Library()

    def names(*asked, **options):
        return {source.name for source in auxiliaries_for(library, asked, library.resolve("lt_hse"), **options)}

    assert names("baltic") == {"UD_Latvian-LVTB", "UD_Lithuanian-ALKSNIS"}
    assert "UD_Latvian-Cairo" in names("baltic", "lv_cairo")
    assert "UD_Greek-GDT" in names("eu") - names("eu", licence="commercial")
    with pytest.raises(tc.InputError, match=r"rules out UD_Greek-GDT \(CC BY-NC"):
        names("el_gdt", licence="commercial")
