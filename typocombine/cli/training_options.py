"""The options that say how a parser is trained."""

from pathlib import Path
from typing import Annotated

from typer import Option

from typocombine.cli.options import Keywords, bundle, given, in_panel

_training = in_panel("Training")
Device = Annotated[
    str | None, _training(help="auto (the default), cpu, cuda or mps. auto keeps the compact network on the CPU.")
]


@bundle
def network(
    init: Annotated[
        str | None, _training(help="The weights to start from: ud (the default), random, or a model's folder.")
    ] = None,
    encoder: Annotated[str | None, _training(help="A frozen encoder: auto, a Hugging Face name, or a folder.")] = None,
    device: Device = None,
) -> Keywords:
    return given(init=init, encoder=encoder, device=device)


@bundle
def training(
    library: Keywords,
    network: Keywords,
    effort: Annotated[
        str | None, Option(help="quick, standard (the default) or best; run --sample takes quick.")
    ] = None,
    parser: Annotated[str, _training(help="compact or stanza.")] = "compact",
    strategy: Annotated[str, _training(help="How treebanks are mixed: balanced or concatenate.")] = "balanced",
    passes: Annotated[int | None, _training(min=1, help="Passes over the target, in place of the effort's.")] = None,
    lexicon: Annotated[Path | None, _training(help="Words and their possible tags.")] = None,
) -> Keywords:
    return library | network | given(effort=effort, parser=parser, strategy=strategy, passes=passes, lexicon=lexicon)
