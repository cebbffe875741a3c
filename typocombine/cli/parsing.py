"""The commands that merge, train, parse and score."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import typocombine as tc
from typocombine.cli.options import (
    Among,
    Effort,
    Json,
    Keywords,
    Licence,
    Metric,
    Overwrite,
    Ranker,
    Seed,
    Target,
    With,
    Workers,
    output,
)
from typocombine.cli.terminal import note, say, show, show_json

Top = Annotated[int | None, Option(min=1, help="How many of the best-ranked treebanks to use.")]
Conllu = Annotated[Path, output("A .conllu file.")]
Gold = Annotated[Path, Argument(help="The gold CoNLL-U file.")]


def _given(**options: object) -> Keywords:
    """An option that was left out leaves the API its own default."""
    return {name: value for name, value in options.items() if value is not None}


def run(
    target: Target,
    training: Keywords,
    auxiliaries: With = None,
    among: Among = None,
    top: Top = None,
    method: Ranker = None,
    metric: Metric = None,
    licence: Licence = None,
    seeds: Annotated[int, Option(min=1, max=100, help="Train each parser this many times.")] = 1,
    workers: Workers = None,
    folder: Annotated[
        Path | None, output("The folder for the report and the model. Default: a new one in runs/.")
    ] = None,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Choose auxiliaries, train with and without them, and report whether they helped."""
    choice = _given(among=among, top=top, method=method, metric=metric, licence=licence)
    result = tc.run(
        target,
        auxiliaries or (),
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
    say("\nOn test:\n")
    show(result.scores.drop(r"^(baseline|combined)_(low|high)$"))
    for paragraph in (result.verdict, *result.notes):
        say(f"\n{paragraph}")
    say(f"\nReport: {result.folder / 'report.html'}\nModel:  {result.folder / 'model'}")


def merge(
    target: Target,
    auxiliaries: Annotated[list[str], Argument(help="The treebanks to add.")],
    path: Conllu,
    library: Keywords,
    keep_columns: Annotated[
        bool, Option("--keep-columns", help="Keep the auxiliaries' XPOS, FEATS and relation subtypes.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Write the target's training data and the auxiliaries as one valid treebank."""
    sources = tc.merge(target, auxiliaries, output=path, keep_columns=keep_columns, **library).sources
    if str(path) == "-":
        note(
            "Licences: "
            + "; ".join(f"{name}: {licence}" for name, licence in sources.select("treebank", "licence").iter_rows())
        )
    else:
        show(sources, as_json)
        note(f"Wrote {path}. Each part stays under its own licence.")


def train(
    target: Target,
    folder: Annotated[Path, output("The folder for the model.")],
    training: Keywords,
    auxiliaries: With = None,
    seed: Seed = 1,
    reads: Annotated[
        str, Option(help="What the parser is given: words, tags (delexicalised) or words+tags.")
    ] = "words",
    self_training: Annotated[
        Path | None, Option("--self-train", help="More text to parse and then learn from.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Train a model: a tokenizer, a tagger, a lemmatiser and a parser."""
    tc.train(
        target,
        auxiliaries or (),
        output=folder,
        seed=seed,
        reads=reads,
        self_training=self_training,
        overwrite=overwrite,
        **training,
    )
    note(f"Saved the model in {folder}")


def parse(
    model: Annotated[Path, Argument(help="A model's folder.")],
    source: Annotated[Path, Argument(metavar="INPUT", help="CoNLL-U, or raw text (.txt); - for standard input.")],
    reading: Keywords,
    path: Annotated[Path, output("A .conllu file. Default: standard output.")] = Path("-"),
    raw: Annotated[
        bool | None, Option("--raw/--conllu", help="What the input is, whatever its name.", show_default=False)
    ] = None,
) -> None:
    """Parse CoNLL-U or raw text."""
    tc.parse(model, source, output=path, raw=raw, **reading)


def score(
    gold: Gold,
    system: Annotated[Path, Argument(help="The system's CoNLL-U file.")],
    reading: Keywords,
    errors: Annotated[
        bool, Option("--errors", help="Add accuracy by tag, relation and length, and the commonest confusions.")
    ] = False,
    train: Annotated[
        Path | None, Option(help="The training file or the model, to tell known words from unknown.")
    ] = None,
    baseline: Annotated[
        Path | None, Option(help="Another system's file: add the gain over it, and what was fixed and broken.")
    ] = None,
    tags_only: Annotated[bool, Option("--tags-only", help="Accept files without trees.")] = False,
    as_json: Json = False,
) -> None:
    """Score a system's output as the CoNLL 2018 shared task did."""
    from typocombine.api.inputs import treebank_of

    files = [treebank_of(path, **reading) for path in (gold, system)]
    scores = tc.score(*files, tags_only=tags_only)
    tables = tc.errors_of(*files, train=train, baseline=baseline, **reading) if errors or train or baseline else {}
    if as_json:
        show_json(
            scores.as_dict()
            | ({"errors": {name: table.to_dicts() for name, table in tables.items()}} if tables else {})
        )
        return
    show(scores.table())
    for name, table in tables.items():
        say(f"\n{name.capitalize()}:\n")
        show(table)


def draw(
    gold: Annotated[Path, Argument(metavar="TREES", help="A CoNLL-U file.")],
    path: Annotated[Path, output("A .svg file.")],
    reading: Keywords,
    system: Annotated[Path | None, Argument(help="A system's trees, drawn below with their errors marked.")] = None,
    sentences: Annotated[
        list[int] | None, Option("--sentence", "-s", help="A sentence's number, from 1. Default: the first ten.")
    ] = None,
) -> None:
    """Draw trees as arc diagrams."""
    tc.draw(gold, system, sentences=sentences or (), **reading).save(path)
    note(f"Wrote {path}")


def transfer(
    target: Annotated[
        str, Argument(help="Text with UPOS tags: a .conllu file, or a treebank whose trees are ignored.")
    ],
    folder: Annotated[Path, output("The folder for the two models and the parsed text.")],
    library: Keywords,
    sources: With = None,
    among: Among = None,
    top: Top = None,
    effort: Effort = "standard",
    seed: Seed = 1,
    overwrite: Overwrite = False,
    as_json: Json = False,
) -> None:
    """Parse tagged text with what other languages' trees teach."""
    show(
        tc.transfer(
            target,
            sources or (),
            output=folder,
            effort=effort,
            seed=seed,
            overwrite=overwrite,
            **_given(among=among, top=top),
            **library,
        ),
        as_json,
    )
    note(f"Saved delexicalised/, parsed.conllu and relexicalised/ in {folder}")


def project(
    translation: Annotated[Path, Argument(help="CoNLL-U, or one sentence a line with spaces between the words.")],
    sources: Annotated[list[Path], Argument(help="Parsed or gold CoNLL-U files of the same sentences.")],
    path: Conllu,
    reading: Keywords,
    alignments: Annotated[
        list[Path] | None,
        Option("--alignments", "-a", help="A Pharaoh file; once for each source. Default: run eflomal."),
    ] = None,
) -> None:
    """Carry trees onto a translation across word alignments."""
    projected = tc.project(translation, sources, alignments=alignments or (), output=path, **reading)
    note(
        f"Wrote {len(projected.treebank):,} sentences to {path}; dropped {projected.dropped:,} that kept a placeholder"
    )
