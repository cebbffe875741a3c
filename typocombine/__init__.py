"""Which treebanks should I add to mine, and did it help? docs/python.md shows each of these at work."""

from importlib import import_module
from typing import TYPE_CHECKING

from typocombine.errors import InputError, TypocombineError
from typocombine.version import __version__

if TYPE_CHECKING:
    from typocombine.api.choosing import merge, recommend
    from typocombine.api.drawing import draw
    from typocombine.api.explaining import compare, explain
    from typocombine.api.figures import (
        atlas_page,
        dendrogram,
        heatmap,
        language_map,
        tanglegram,
        word_order_plot,
        word_order_profile,
    )
    from typocombine.api.models import load, parse
    from typocombine.api.reviewing import review
    from typocombine.api.routes import project, transfer
    from typocombine.api.running import run
    from typocombine.api.scoring import errors_of, score
    from typocombine.api.studies import correlate, fit_ranker, study
    from typocombine.api.training import pretrain, train
    from typocombine.api.treebanks import check, fetch, read, treebanks, write
    from typocombine.api.typology import cluster, distances, features
    from typocombine.api.word_order import word_order
    from typocombine.ud.library import Library

__all__ = [
    "InputError", "Library", "TypocombineError", "__version__", "atlas_page", "check", "cluster", "compare",
    "correlate", "dendrogram", "distances", "draw", "errors_of", "explain", "features", "fetch", "fit_ranker",
    "heatmap", "language_map", "load", "merge", "parse", "pretrain", "project", "read", "recommend", "review", "run",
    "score", "study", "tanglegram", "train", "transfer", "treebanks", "word_order", "word_order_plot",
    "word_order_profile", "write",
]  # fmt: skip

# Each name is imported on first use, so that `import typocombine` and `--help` load no numeric library.
_HOMES = {
    "api.choosing": "merge recommend",
    "api.explaining": "compare explain",
    "api.figures": "atlas_page dendrogram heatmap language_map tanglegram word_order_plot word_order_profile",
    "api.models": "load parse",
    "api.training": "pretrain train",
    "api.drawing": "draw",
    "api.reviewing": "review",
    "api.routes": "project transfer",
    "api.running": "run",
    "api.scoring": "errors_of score",
    "api.studies": "correlate fit_ranker study",
    "api.treebanks": "check fetch read treebanks write",
    "api.typology": "cluster distances features",
    "api.word_order": "word_order",
    "ud.library": "Library",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(f"typocombine.{home}"), name)
        raise AttributeError(f"module 'typocombine' has no attribute {name!r}")
