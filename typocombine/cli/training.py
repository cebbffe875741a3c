"""The commands that train."""

from pathlib import Path
from typing import Annotated

from typer import Option

import typocombine as tc
from typocombine.cli.options import (
    Among,
    Json,
    Keywords,
    Licence,
    Metric,
    Overwrite,
    Ranker,
    RankerFile,
    Seed,
    Shares,
    Target,
    Top,
    With,
    Workers,
    given,
    numbers,
    output,
)
from typocombine.cli.terminal import note, say, show, show_json


def train(
    target: Target,
    folder: Annotated[Path, output("The folder for the model.")],
    training: Keywords,
    auxiliaries: With = None,
    shares: Shares = None,
    seed: Seed = 1,
    reads: Annotated[
        str, Option(help="What the parser is given: words, tags (delexicalised) or words+tags.")
    ] = "words",
    self_training: Annotated[
        Path | None, Option("--self-train", help="More text to parse and then learn from.")
    ] = None,
    teacher: Annotated[
        Path | None, Option(help="A model to parse that text, in place of a first one of its own.")
    ] = None,
    licence: Licence = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model: a tokenizer, a tagger, a lemmatiser and a parser."""
    tc.train(
        target,
        auxiliaries or (),
        shares=numbers(shares, "--shares"),
        output=folder,
        seed=seed,
        reads=reads,
        self_training=self_training,
        teacher=teacher,
        licence=licence,
        overwrite=overwrite,
        **training,
    )
    note(f"Saved the model in {folder}")


def run(
    target: Target,
    training: Keywords,
    auxiliaries: With = None,
    shares: Shares = None,
    among: Among = None,
    top: Top = None,
    method: Ranker = None,
    metric: Metric = None,
    ranker: RankerFile = None,
    licence: Licence = None,
    seeds: Annotated[
        int | None, Option(min=1, max=100, help="Train each parser this many times. Default: 2; 1 in each fold.")
    ] = None,
    workers: Workers = None,
    folder: Annotated[
        Path | None, output("The folder for the report and the model. Default: a new one in runs/.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Choose auxiliaries, train with and without them, and report whether they helped."""
    choice = given(among=among, top=top, method=method, metric=metric, ranker=ranker, licence=licence)
    result = tc.run(
        target,
        auxiliaries or (),
        shares=numbers(shares, "--shares"),
        seeds=seeds,
        workers=workers,
        output=folder,
        overwrite=overwrite,
        **choice,
        **training,
    )
    if as_json:
        show_json(result.content)
        return
    show(result.data)
    say("\nOn held-out sentences, each gain over the row above:\n")
    show(result.steps)
    if result.from_raw_text.height:
        say("\nFrom raw text:\n")
        show(result.from_raw_text)
    for paragraph in (result.verdict, *result.notes):
        say(f"\n{paragraph}")
    say(f"\nReport: {result.folder / 'report.html'}\nModel:  {result.folder / 'model'}")


def pretrain(
    folder: Annotated[Path, output("The folder for the networks. TYPOCOMBINE_PRETRAINED makes typocombine use it.")],
    library: Keywords,
    scale: Annotated[float, Option(help="Multiplies the words that each network reads, and so the time.")] = 1,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Pretrain the networks of --init ud on a UD release, resuming where it stopped."""
    show(tc.pretrain(output=folder, scale=scale, workers=workers, **library), as_json)
    note(f"Saved the networks in {folder}")
