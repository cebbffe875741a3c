"""Nothing is lost: no input is replaced, and a folder loses only what its manifest lists."""

import gzip
import inspect
import lzma
import os
import shutil
from pathlib import Path

import pytest
from helpers import limited, on_linux, sample, saved

import typocombine as tc
from typocombine.errors import is_out_of_memory
from typocombine.storage import atomic_folder, guarded, protect, write_document

TEXT = sample("Irish").read_bytes()
WRITERS = {
    "features": ["features", "IN"],
    "features of standard names": ["features", "irish", "IN", "--sample"],
    "distances": ["distances", "IN", sample("Italian")],
    "merge as the target": ["merge", "IN", sample("Italian")],
    "merge as an auxiliary": ["merge", sample("Italian"), "IN"],
    "project": ["project", "IN", "IN"],
}


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def link(kind, target, name):
    try:
        kind(target, name)
    except OSError:
        pytest.skip("this system lets the tests make no links")
    return name


@pytest.mark.parametrize("command", WRITERS)
@pytest.mark.parametrize("way", ["same", "roundabout", "symbolic", "hard"])
def test_no_command_replaces_its_input(cli, command, way):
    mine = saved("data/mine.conllu", TEXT).absolute()
    output = {"same": mine, "roundabout": "data/../data/mine.conllu"}.get(way)
    output = output or link(os.symlink if way == "symbolic" else os.link, mine, "other")
    arguments = [mine if argument == "IN" else argument for argument in WRITERS[command]]
    assert "one of the inputs" in cli(*arguments, "-o", output, status=2).err
    assert mine.read_bytes() == TEXT


def test_inputs_that_are_not_named_as_such(cli, model):
    saved("x-train.conllu", TEXT), saved("x-test.conllu", TEXT), saved("map.csv", "N,NOUN\n")
    archive = shutil.make_archive("release", "zip", sample("Irish").parent)
    shutil.copytree(model, "model")
    before = contents(".")
    for arguments in (
        ["features", "x-train.conllu", "-o", "x-test.conllu"],
        ["features", "x-train.conllu", "--tag-map", "map.csv", "-o", "map.csv"],
        ["features", "--treebanks", archive, "-o", archive],
        ["features", "--treebanks", ".", "-o", "x-train.conllu"],
        ["parse", "model", "x-train.conllu", "-o", "model/model.json"],
    ):
        assert "one of the inputs" in cli(*arguments, status=2).err
    assert before.items() <= contents(".").items()


def test_results_that_are_saved_later_keep_off_their_inputs():
    mine = saved("mine.conllu", TEXT)
    picture = link(os.link, mine, "picture.svg")
    for result in (tc.draw(mine), tc.heatmap([mine, sample("Italian")])):
        with pytest.raises(tc.InputError, match="one of the inputs"):
            result.save(picture)
        for _ in range(2):
            result.save("elsewhere.svg")
    assert Path(picture).read_bytes() == TEXT


def test_what_an_earlier_call_read_may_be_written():
    mine = saved("mine.conllu", TEXT)
    tc.write(tc.read(mine).take([0]), mine)
    assert len(tc.read(mine)) == 1
    tc.merge(sample("Irish"), sample("Italian"), output=mine)
    assert len(tc.read(mine)) > 60


def test_every_verb_with_an_output_is_guarded():
    verbs = [getattr(tc, name) for name in tc.__all__ if inspect.isfunction(getattr(tc, name))]
    writing = [verb for verb in verbs if "output" in inspect.signature(verb).parameters]
    assert len(writing) > 5 and [verb for verb in writing if verb.__code__ is not guarded(print).__code__] == []


@pytest.mark.parametrize(("suffix", "unpack"), [("gz", gzip.decompress), ("xz", lzma.decompress)])
def test_an_output_is_compressed_as_its_name_says(cli, suffix, unpack):
    for name, command in (("m.conllu", ["merge", "irish", "italian"]), ("f.csv", ["features", "irish"])):
        for output in (name, f"{name}.{suffix}"):
            cli(*command, "--sample", "-o", output)
        assert unpack(Path(f"{name}.{suffix}").read_bytes()) == Path(name).read_bytes()


def publish(folder, marker, files, overwrite=True):
    with atomic_folder(Path(folder), marker, overwrite) as scratch:
        for name, text in files.items():
            saved(scratch / name, text)
        if marker == "result.json":
            write_document(scratch / marker, 1, {})


@pytest.mark.parametrize("marker", ["result.json", "results.csv"])
def test_a_folder_loses_its_stale_files_and_keeps_the_users(marker):
    publish("out", marker, {marker: "1", "stale.csv": "1", "part/stale": "1", "part/kept": "1", "edited.txt": "1"})
    saved("out/notes.txt", "mine"), saved("out/part/notes.txt", "mine"), saved("out/edited.txt", "corrected")
    with pytest.raises(tc.InputError, match="--overwrite"):
        publish("out", marker, {marker: "2"}, overwrite=False)
    with pytest.raises(tc.InputError, match=r"notes\.txt, which typocombine did not write"):
        publish("out", marker, {marker: "2", "notes.txt": "2"})
    publish("out", marker, {marker: "2", "part/kept": "2"})
    left = {name: text for name, text in contents("out").items() if name not in (marker, ".typocombine.json")}
    assert left == {
        "notes.txt": b"mine", "part/notes.txt": b"mine", "edited.edited.txt": b"corrected", "part/kept": b"2",
    }  # fmt: skip


def test_a_manifest_cannot_reach_outside_its_folder():
    precious = saved("precious.txt", "mine")
    Path("out").mkdir()
    link(os.symlink, Path.cwd(), "out/link")
    names = ["../precious.txt", str(precious.absolute()), "link/precious.txt"]
    write_document(Path("out/result.json"), 1, {"files": dict.fromkeys(names)})
    publish("out", "result.json", {})
    assert precious.read_text() == "mine"


def test_a_folder_that_holds_an_input_is_refused_before_the_work():
    publish("out", "result.json", {"gold.conllu": "1"})

    @guarded
    def verb():
        with atomic_folder(Path("out"), "result.json", True):
            protect(Path("out/gold.conllu"))
            pytest.fail("the work began")

    with pytest.raises(tc.InputError, match="one of the inputs"):
        verb()


def test_strangers_folders_are_refused(cli):
    saved("run/result.json", '{"mine": 1}'), saved("run/model/weights.bin", "mine")
    saved("model/model.json", '{"files": {"weights.bin": "0"}}'), saved("model/weights.bin", "mine")
    saved("tables/results.csv", "target,score\n"), saved("tables/table.tex", "mine"), saved("t/parsed.conllu", TEXT)
    study = saved("s.toml", 'targets = ["irish"]\nauxiliaries = ["italian"]\npasses = 1\n')
    before = contents(".")
    for arguments in (
        ["run", "irish", "--with", "italian", "-o", "run", "--overwrite"],
        ["train", "irish", "-o", "model", "--overwrite"],
        ["transfer", "irish", "--with", "italian", "-o", "t", "--overwrite"],
        ["study", study, "-o", "tables"],
    ):
        assert "already" in cli(*arguments, "--sample", status=2).err
    assert contents(".") == before


def test_folders_of_the_first_release_are_known_without_a_manifest(model):
    shutil.copytree(model, "run/model")
    write_document(Path("run/result.json"), 1, {"verdict": ""})
    page = "<footer><p>Made by typocombine 0.1.0.</p></footer>"
    saved("run/gold.conllu", TEXT), saved("run/report.html", page), saved("study/report.html", page)
    saved("study/results.csv", "target,size,parser,fold,seed,auxiliary,kind,LAS\n"), saved("study/picks.csv", "")
    publish("run", "result.json", {})
    publish("study", "results.csv", {"results.csv": "new"})
    assert (set(contents("run")), set(contents("study"))) == ({"result.json"}, {"results.csv", ".typocombine.json"})


@on_linux
def test_a_failed_write_names_its_file_and_keeps_the_old_one():
    saved("out.csv", "as it was")
    done = limited(["features", "irish", "--sample", "-o", "out.csv"], RLIMIT_FSIZE=200)
    assert (done.returncode, done.stderr.splitlines()[-1]) == (1, "error: File too large: out.csv")
    assert Path("out.csv").read_text() == "as it was"


def test_running_out_of_memory_is_said_plainly(cli, monkeypatch):
    def allocate(*_):
        import torch

        torch.empty(2**60, dtype=torch.uint8)

    monkeypatch.setattr("typocombine.api.treebanks.examine", allocate)
    assert cli("treebanks", "check", sample("Irish"), status=1).err == "error: out of memory\n"
    assert not is_out_of_memory(tc.InputError("out of memory.conllu: no such file"))
