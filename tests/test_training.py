"""The specification of a training, and the mix that it learns from."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import sample, saved, sentence

import typocombine as tc
from typocombine.combine.corpora import Target
from typocombine.combine.mixing import MOST_REPEATS, STRATEGIES, Mix
from typocombine.experiments.trial import Trial
from typocombine.parsing import specification
from typocombine.parsing.compact.optimisers import Optimiser
from typocombine.parsing.config import TrainingConfig
from typocombine.parsing.monitor import Monitor
from typocombine.parsing.pipeline import execute
from typocombine.parsing.specification import specify
from typocombine.parsing.stanza import settings as stanza
from typocombine.ud.library import SAMPLE
from typocombine.ud.reader import from_text
from typocombine.ud.splits import load_splits

QUICK = {"effort": "quick", "treebanks": SAMPLE}


@pytest.fixture(scope="module")
def target():
    library = tc.Library.sample()
    source = library.resolve("maltese")
    return Target.of(source, load_splits(library, source, for_scoring=True))


def first_epochs(mix, count=3):
    return [list(islice(stage.epochs, count)) for stage in mix.stages(np.random.default_rng(0))]


def words_of_each(mix, epoch):
    return np.bincount(mix.sources[epoch], mix.treebank.lengths[epoch])


def test_every_epoch_holds_all_of_the_target_and_the_last_stage_nothing_else():
    own, *auxiliaries = (tc.read(sample(language)) for language in ("Maltese", "Italian", "Turkish"))
    mix = Mix(own, tuple(auxiliaries))
    mixed, final = first_epochs(mix)
    assert all(sorted(chosen[mix.sources[chosen] == 0]) == list(range(36)) for chosen in mixed + final)
    assert [len(chosen) == 36 for chosen in mixed + final] == [False] * 3 + [True] * 3
    words = words_of_each(mix, mixed[0])
    assert words[1] == pytest.approx(words[2], abs=20)  # though the Turkish treebank has fewer
    plain, _ = first_epochs(Mix(own, tuple(auxiliaries), STRATEGIES["concatenate"]))
    assert [sorted(chosen) for chosen in plain] == [list(range(156))] * 3


def test_a_tiny_auxiliary_repeats_within_its_cap_and_the_other_makes_up_for_it():
    tiny = from_text(sentence("a/NOUN/2/nsubj", "b/VERB/0/root"))
    mix = Mix(tc.read(sample("Maltese")), (tc.read(sample("Italian")), tiny))
    own, large, small = words_of_each(mix, first_epochs(mix)[0][0])
    assert small == MOST_REPEATS * tiny.size and large + small == pytest.approx(5 * own, abs=20)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_system_of_a_run_makes_as_many_updates(monkeypatch, strategy):
    made, step = {}, Optimiser.step

    def counted(optimiser, number, *rest):
        made[optimiser] = number + 1
        step(optimiser, number, *rest)

    monkeypatch.setattr(Optimiser, "step", counted)
    result = tc.run("maltese", "italian,irish", passes=1, seeds=1, strategy=strategy, workers=1, **QUICK)
    settings = [runs[0]["signature"]["settings"] for runs in result.content["runs"].values()]
    assert len(made) == 3 and set(made.values()) == {found["updates"] for found in settings}
    assert len({(found["updates"], found["batch_words"]) for found in settings}) == 1
    assert settings[0]["updates"] > 2 * tc.train("maltese", passes=1, **QUICK).signature["settings"]["updates"]


def test_the_key_follows_all_that_decides_a_result_and_nothing_else(target, monkeypatch):
    config, italian = TrainingConfig(effort="quick"), tc.read(sample("Italian"))

    def key(config=config, target=target, auxiliaries=(italian,), label=""):
        return Trial(specify(target, auxiliaries, config), target.test, label).key

    changes = {"seed": 2, "passes": 3, "effort": "best", "init": "random", "strategy": "concatenate", "device": "cpu"}
    keys = [key(), *(key(replace(config, **{name: value})) for name, value in changes.items())]
    keys += [key(auxiliaries=[italian.take(range(9))]), key(target=target.with_train(target.train.take(range(9))))]
    keys.append(key(replace(config, parser="stanza")))
    monkeypatch.setitem(stanza._EFFORTS, "quick", replace(stanza._EFFORTS["quick"], word_cutoff=9))
    keys.append(key(replace(config, parser="stanza")))
    assert len(set(keys)) == len(keys)
    assert key(replace(config, feature_cache=Path("elsewhere")), label="other") == keys[0]
    assert json.loads(json.dumps(signature := specify(target, [italian], config).signature)) == signature


def test_an_edit_to_the_training_code_changes_the_key(monkeypatch, workspace):
    monkeypatch.setattr(specification, "_PACKAGE", workspace)
    digests = []
    for text in ("rate = 1\n", "rate = 1\r\n", "rate = 2\n"):
        saved("parsing/compact/new.py", text)
        digests.append(specification.code_digest.__wrapped__())
    assert digests[0] == digests[1] != digests[2]
    assert all(list(Path(tc.__file__).parent.glob(pattern)) for pattern in specification._CODE_THAT_LEARNS)


def test_training_leaves_the_callers_settings_as_they_were():
    def settings():
        denormal = float(torch.tensor(1e-40) * 1.0)
        return dict(os.environ), torch.get_num_threads(), torch.get_rng_state().tolist(), denormal

    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    torch.set_flush_denormal(True)
    try:
        before = settings()
        with torch.no_grad():
            tc.train("irish", effort="best", passes=1, treebanks=SAMPLE)("Itheann an cat.")
        assert settings() == before
    finally:
        torch.set_num_threads(threads)
        torch.set_flush_denormal(False)


@pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has the device")
def test_a_device_that_is_not_there_is_refused(cli):
    assert "no cuda device" in cli("train", "irish", "--sample", "--device", "cuda", "-o", "m", status=2).err
    assert "auto, cpu" in cli("train", "irish", "--sample", "--device", "gpu", "-o", "m", status=2).err


def test_the_parser_imports_where_numba_can_write_no_cache():
    program = (
        "from numba.core.caching import CompileResultCacheImpl as cache; cache._locator_classes = []\n"
        "import numpy; from typocombine.parsing.compact.trees import projectivize\n"
        "print(projectivize(numpy.array([0, 0]), numpy.array([0, 2])))"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[0 0]\n"


def test_a_saved_model_is_continued_and_never_judged_on_what_it_has_seen(model, cli):
    tc.write(tc.read(sample("Italian")).take(range(3)), "few.conllu")
    continued, fresh = (tc.train("few.conllu", effort="quick", passes=2, init=init) for init in (model, "random"))
    unseen = tc.read(sample("Italian")).take(range(3, 60))
    after, without = (tc.score(unseen, trained.annotate(unseen))["UAS"] for trained in (continued, fresh))
    assert after > 90 > without + 20
    refused = cli("run", sample("Italian"), "--with", "irish", "--sample", "--init", model, status=2)
    assert "sentences that it would be judged on" in refused.err
    assert "a model's folder" in cli("train", "irish", "--sample", "--init", "nowhere", "-o", "m", status=2).err


def test_a_student_learns_from_a_teachers_parses(model, cli):
    italian = tc.read(sample("Italian"))
    tc.write(italian.take([2]), "few.conllu")
    tc.write(italian.take(range(3, 40)).without("lemma", "upos", "feats", "head", "deprel"), "more.conllu")
    options = ["--effort", "quick", "--init", "random", "--passes", 8]
    cli("train", "few.conllu", *options, "-o", "alone")
    cli("train", "few.conllu", *options, "--self-train", "more.conllu", "--teacher", model, "-o", "student")
    unseen = italian.take(range(40, 60))
    alone, student = (tc.score(unseen, tc.parse(name, unseen))["LAS"] for name in ("alone", "student"))
    assert student > alone + 10
    assert "--self-train" in cli("train", "few.conllu", "--teacher", model, "-o", "m", status=2).err


@pytest.mark.parametrize("init", ["ud", "random"])
def test_a_baseline_learns_from_its_extra_passes_just_what_a_placebo_would_teach(target, init):
    config = TrainingConfig(effort="quick", passes=2, init=init)
    placebo = specify(target, [target.train], config)
    placebo = replace(placebo, mix=replace(placebo.mix, strategy=replace(placebo.mix.strategy, marks_sources=False)))
    baseline = specify(target, [], config, as_long_as=specify(target, [tc.read(sample("Irish"))], config))
    parses = [execute(spec, Monitor(), with_tokenizer=False).model.annotate(target.dev) for spec in (placebo, baseline)]
    assert parses[0].words.equals(parses[1].words) and baseline.signature["auxiliaries"] == []
