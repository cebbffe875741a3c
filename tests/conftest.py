import json
import os
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

import typocombine as tc
from typocombine.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED = Path(os.environ.get("TYPOCOMBINE_TEST_DATA", Path(__file__).parents[2] / "shared"))


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    """Each test works in an empty folder. A download that a test did not ask for is refused before it starts."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TYPOCOMBINE_MIRROR", "no-downloads-in-tests")
    monkeypatch.delenv("TYPOCOMBINE_WORKSPACE", raising=False)
    monkeypatch.delenv("TYPOCOMBINE_ATLAS", raising=False)
    return tmp_path


@pytest.fixture(scope="session")
def shared():
    if not (SHARED / "ud" / "core.tgz").is_file():
        pytest.skip(f"no real treebanks in {SHARED}; TYPOCOMBINE_TEST_DATA names their folder")
    return SHARED


@pytest.fixture(scope="session")
def ud(shared, tmp_path_factory):
    folder = tmp_path_factory.mktemp("ud")
    with tarfile.open(shared / "ud" / "core.tgz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "ud-treebanks"


@pytest.fixture(scope="session")
def real(ud):
    """The path of a real file: real("Maltese-MUDT", "dev")."""
    return lambda treebank, split: next((ud / f"UD_{treebank}").glob(f"*-{split}.conllu"))


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """A saved Italian model: that sample has lemmas, features and multiword tokens."""
    folder = tmp_path_factory.mktemp("model") / "model"
    tc.train("italian", output=folder, effort="quick", passes=20, treebanks=tc.Library.sample())
    return folder


@pytest.fixture(scope="session")
def french(ud, tmp_path_factory):
    folder = tmp_path_factory.mktemp("french") / "model"
    tc.train("fr_sequoia", output=folder, effort="quick", passes=2, treebanks=ud)
    return folder


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["typocombine", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main()
        done = Done(ended.value.code or 0, *capsys.readouterr())
        assert done.status == status, done.err
        return done

    return run
