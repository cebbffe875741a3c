"""The commands, in the groups that `--help` shows."""

from typing import Annotated

import typer

from typocombine import __version__
from typocombine.cli import (  # noqa: F401 (they offer bundles)
    choosing,
    explaining,
    library_options,
    parsers,
    routes,
    scoring,
    studies,
    training,
    training_options,
    treebanks,
    typology,
    typology_options,
)
from typocombine.cli.options import bundled

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"typocombine {__version__}")
        raise typer.Exit


@app.callback()
def typocombine(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Which treebanks should I add to mine, and did it help? Try: typocombine run maltese --sample

    Name a treebank by its language (maltese, mt, mlt), its name (UD_Maltese-MUDT, mt_mudt), a file or a folder.
    """


for panel, commands in {
    "Choose and combine": (training.run, choosing.recommend, choosing.merge),
    "Typology": (
        typology.features,
        typology.distances,
        typology.dendrogram,
        typology.heatmap,
        typology.map_,
        typology.tanglegram,
        typology.word_order,
        explaining.compare,
        explaining.explain,
        typology.atlas,
    ),
    "Parsers": (training.train, training.pretrain, parsers.parse, scoring.score, parsers.review, parsers.draw),
    "Languages with no trees": (routes.transfer, routes.project),
    "Studies": (studies.study, studies.correlate, studies.fit_ranker),
}.items():
    for command in commands:
        app.command(command.__name__.strip("_").replace("_", "-"), rich_help_panel=panel)(bundled(command))

catalogue = typer.Typer(no_args_is_help=True, help="List, download and check treebanks, and rebuild the atlas.")
for subcommand in (treebanks.list_, treebanks.fetch, treebanks.check, treebanks.atlas):
    catalogue.command(subcommand.__name__.strip("_"))(bundled(subcommand))
app.add_typer(catalogue, name="treebanks", rich_help_panel="Data")
