"""Running Stanza's tagger and parser. They reseed and log globally, so each step gets a process of its own."""

import logging
import re
import threading
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from importlib import import_module
from io import StringIO
from pathlib import Path

import polars as pl

from typocombine import progress
from typocombine.errors import TypocombineError
from typocombine.ud.treebank import Treebank
from typocombine.workers import in_processes

_STEP = re.compile(r"Finished STEP (\d+)/(\d+)")


@dataclass(frozen=True)
class _Call:
    part: str
    arguments: list[str]


class _ReportSteps(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if found := _STEP.search(record.getMessage()):
            progress.report(str(self.name), min(int(found[1]) / int(found[2]), 0.99))


def _call(call: _Call) -> str:
    """Stanza's log."""
    from tqdm import tqdm

    tqdm.set_lock(threading.RLock())  # its own is a semaphore, which is reported as leaked when this worker is ended
    with redirect_stderr(output := StringIO()), redirect_stdout(output):
        module, steps = import_module(f"stanza.models.{call.part}"), _ReportSteps()
        steps.name = f"Stanza's {call.part}"
        logging.getLogger("stanza").addHandler(steps)
        try:
            module.main(call.arguments)
        except SystemExit as ended:
            print(f"It ended with status {ended.code}.")
    progress.report(steps.name, 1)
    return output.getvalue()


def run_stanza(part: str, folder: Path, options: dict[str, object], device: str) -> str:
    """Run Stanza's `tagger` or `parser`, and return its log. An option whose value is True is a bare flag."""
    model = folder / f"stanza-{part}.pt"
    common = {
        "lang": "xx",
        "shorthand": "xx_typocombine",
        "no_pretrain": True,
        "save_dir": folder,
        "save_name": model.name,
        **({} if device == "auto" else {"device": device}),
    }
    arguments = [f"--{key}" if value is True else f"--{key}={value}" for key, value in (common | options).items()]
    is_small = "hidden_dim" in options and "bert_model" not in options  # then threads only wait for each other
    ((_, log),) = in_processes(_call, [_Call(part, arguments)], 1, one_thread=is_small)
    # Stanza exits with status 0 on empty data, and only warns when it cannot save.
    if isinstance(log, TypocombineError) or not Path(str(options.get("output_file", model))).is_file():
        raise TypocombineError(f"Stanza's {part} failed: {str(log)[-600:]}")
    return log


def bare(treebank: Treebank) -> Treebank:
    """Words alone. The parser embeds lemmas, so gold ones would leak."""
    treebank = replace(treebank.without("lemma", "deps", "misc"), extras=treebank.extras.clear())
    treebank = treebank.with_columns(pl.col("form").str.replace_all(r"\s", "_"))
    return treebank.with_comments(treebank.sentences["comments"].list.head(0))


def with_flat_trees(treebank: Treebank) -> Treebank:
    """Stanza's reader wants a tree even where it is about to predict one."""
    heads = pl.Series(treebank.ids - 1)
    return treebank.with_columns(head=heads, deprel=pl.when(heads == 0).then(pl.lit("root")).otherwise(pl.lit("dep")))
