"""From a specification to Stanza's trained tagger and parser."""

import re
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from typocombine.combine.mixing import Mix
from typocombine.errors import InputError
from typocombine.parsing.monitor import Monitor
from typocombine.parsing.protocol import TAG_COLUMNS
from typocombine.parsing.specification import Specification
from typocombine.parsing.stanza.parser import StanzaParser
from typocombine.parsing.stanza.runner import bare, run_stanza, with_flat_trees
from typocombine.parsing.stanza.settings import Settings
from typocombine.ud.schemes import without_subtypes
from typocombine.ud.treebank import Treebank, concat
from typocombine.ud.writer import write

_DEV_WORDS = 3000
_LAID_OUT_PASSES = 4
_EVALUATION = re.compile(r"step (\d+): train_loss = ([\d.]+), dev_score = ([\d.]+)")


def _sizes(part: str, settings: Settings, words_per_sentence: float) -> dict[str, object]:
    options: dict[str, object] = {"bert_model": settings.encoder} if settings.encoder else {}
    if not settings.stops_itself:
        options |= {"max_steps": settings.updates, "eval_interval": max(settings.updates // 6, 1), "log_step": 5}
    if settings.width is None:
        return options
    options |= {
        "hidden_dim": settings.width,
        "deep_biaff_hidden_dim": settings.width,
        "char_hidden_dim": settings.width,
        "char_emb_dim": 32,
        "transformed_dim": settings.width,
        "num_layers": settings.layers,
        "dropout": 0.25,
        "word_dropout": 0.1,
        "optim": "adam",
        "lr": 5e-3,
        "no_second_optim": True,
    }
    if part == "tagger":
        sentences = max(round(settings.batch_words / words_per_sentence), 1)
        return options | {"batch_size": sentences, "composite_deep_biaff_hidden_dim": 32, "fix_eval_interval": True}
    return options | {
        "batch_size": settings.batch_words,
        "beta2": 0.95,
        "deep_biaff_output_dim": 32,
        "no_checkpoint": True,
    }


def _laid_out(mix: Mix, seed: int) -> tuple[Treebank, Treebank]:
    """The target's and the auxiliaries' sentences in a few passes of the mix, since Stanza shuffles one file."""
    stages, final = mix.stages(np.random.default_rng(seed)), round(_LAID_OUT_PASSES * mix.strategy.final_share)
    passes = [_LAID_OUT_PASSES - final, final] if mix.auxiliaries and mix.strategy.ratio else [1]
    chosen = np.concatenate(
        [e for stage, count in zip(stages, passes, strict=False) for e in islice(stage.epochs, count)]
    )
    everything = bare(mix.treebank)
    borrowed = everything.take(chosen[mix.sources[chosen] > 0]).without("xpos", "feats")
    return everything.take(chosen[mix.sources[chosen] == 0]), without_subtypes(borrowed)


def fit(spec: Specification, monitor: Monitor, *, calibrates: bool) -> StanzaParser:
    """Stanza gives no probabilities, so there is nothing to calibrate."""
    if spec.lexicon is not None:
        raise InputError("--lexicon goes with the compact parser; Stanza's tagger cannot use one")
    settings: Settings = spec.settings
    target, config, scratch = bare(spec.mix.target), spec.config, TemporaryDirectory(prefix="typocombine-")
    labels = {column: target.commonest(column) for column in (*TAG_COLUMNS, "deprel") if target.has(column)}
    folder, (own, borrowed) = Path(scratch.name), _laid_out(spec.mix, config.seed)
    dev = (bare(spec.dev) if len(spec.dev) else target).sample(0, words=_DEV_WORDS)
    files = {"own": own, "borrowed": borrowed, "both": concat([own, borrowed]), "dev": dev}
    for name, treebank in files.items():
        write(treebank if "deprel" in labels else with_flat_trees(treebank), folder / name)

    # The tagger takes the auxiliaries as a second file, and then masks the columns that they lack.
    parts = {"tagger": ["own", "borrowed"]} | ({"parser": ["both"]} if "deprel" in labels else {})
    for part, names in parts.items():
        options = {"mode": "train", "seed": config.seed, "eval_file": folder / "dev"}
        options |= _sizes(part, settings, target.size / len(target))
        options["train_file"] = ";".join(str(folder / name) for name in names if len(files[name]))
        if settings.word_cutoff:
            # The file repeats the target. Its rare words must still count as rare, or none would be unknown.
            options["word_cutoff"] = settings.word_cutoff * len(own) // len(target)
        log = run_stanza(part, folder, options, config.device)
    for step, loss, dev_score in _EVALUATION.findall(log):
        monitor.point(min(int(step) / settings.updates, 1), float(loss), 100 * float(dev_score))
    return StanzaParser(folder, labels, config.device, scratch)
