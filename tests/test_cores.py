"""Work that is spread over threads or processes gives what one core gives."""

import os

import polars as pl
import pytest
from helpers import sample, saved

import typocombine as tc
from typocombine.errors import TypocombineError
from typocombine.ud.lines import read_text_blocks
from typocombine.ud.treebank import to_text
from typocombine.workers import map_on_cores, read_ahead, shared_out

LANGUAGES = ("English", "Irish", "Italian", "Turkish")


@pytest.fixture
def on_cores(monkeypatch):
    def allow(cores):
        monkeypatch.setattr(pl, "thread_pool_size", lambda: cores)
        monkeypatch.setattr("typocombine.workers.cores", lambda: cores)

    monkeypatch.setattr("typocombine.typology.profiler._BYTES_WORTH_PROCESSES", 0)
    return allow


def test_profiles_and_their_notes_are_the_same_from_worker_processes(on_cores, caplog):
    files = [saved(f"{name}.conllu", sample(name).read_text().replace("\troot\t", "\tROOT\t")) for name in LANGUAGES]
    found = []
    for cores in (1, 2):
        on_cores(cores)
        caplog.clear()
        found.append((tc.features(files).rows(), sorted(m for m in caplog.messages if "ROOT as root" in m)))
    assert found[0] == found[1] and len(found[0][1]) == len(files)


def test_the_first_faulty_file_is_named_with_its_line_from_a_worker_process(on_cores):
    on_cores(2)
    files = [sample("English"), saved("a.conllu", "# a\n1\tshort\n"), saved("b.conllu", "1\tshort\n")]
    with pytest.raises(tc.InputError, match=r"a\.conllu, line 2: the line has 2 columns"):
        tc.features(files)


def test_calls_are_shared_between_this_process_and_a_worker_whose_death_is_an_error():
    with shared_out(eval, 1) as call:
        here, there = (call("__import__('os').getpid()") for _ in range(2))
        assert os.getpid() == here != there
        with pytest.raises(TypocombineError, match="its process died"):
            call("__import__('os')._exit(9)")


def test_results_keep_their_order_and_a_failure_ends_the_other_jobs():
    assert map_on_cores(eval, ["__import__('time').sleep(0.5)", "1 + 1"], 2) == [None, 2]
    with pytest.raises(TypocombineError, match="ZeroDivisionError"):
        map_on_cores(eval, ["__import__('time').sleep(600)", "1 / 0"], 2)


def test_an_error_in_reading_ahead_comes_after_the_items_before_it():
    items = read_ahead(1 / n for n in (1, 2, 0))
    assert [next(items), next(items)] == [1, 0.5]
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_a_parse_is_the_same_when_blocks_are_read_ahead(model, on_cores, monkeypatch):
    monkeypatch.setattr("typocombine.ud.lines.BLOCK_BYTES", 8000)
    assert len(list(read_text_blocks(sample("Irish")))) > 2
    found = set()
    for cores in (1, 2):
        on_cores(cores)
        found.add(to_text(tc.parse(model, sample("Irish"))))
    assert len(found) == 1
