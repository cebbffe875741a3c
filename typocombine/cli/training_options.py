"""The options that say how a parser is trained."""

from pathlib import Path
from typing import Annotated

from typocombine.cli.options import Effort, Keywords, bundle, in_panel

_training = in_panel("Training")


@bundle
def training(
    library: Keywords,
    effort: Effort = "standard",
    parser: Annotated[str, _training(help="compact or stanza.")] = "compact",
    strategy: Annotated[str, _training(help="How treebanks are mixed: balanced or concatenate.")] = "balanced",
    passes: Annotated[int | None, _training(min=1, help="Passes over the target, in place of the effort's.")] = None,
    encoder: Annotated[str | None, _training(help="A Hugging Face encoder for Stanza, such as MLRS/BERTu.")] = None,
    lexicon: Annotated[Path | None, _training(help="Words and their possible tags.")] = None,
) -> Keywords:
    return library | {
        "effort": effort,
        "parser": parser,
        "strategy": strategy,
        "passes": passes,
        "encoder": encoder,
        "lexicon": lexicon,
    }
