"""The atlas as one page that loads nothing: search, neighbours, the map and word order."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from typocombine.arrays import Array
from typocombine.report.families import Leaves
from typocombine.storage import write_text
from typocombine.typology.lineage import group_of
from typocombine.typology.selection import Selection
from typocombine.typology.word_order import FEATURES, SHARES
from typocombine.version import __version__

_NEIGHBOURS = 10


@dataclass(frozen=True)
class Page:
    html: str
    inputs: frozenset[Path]

    def save(self, path: str | Path) -> None:
        write_text(Path(path), self.html, self.inputs)


def _entries(selection: Selection, leaves: Leaves, distances: Array, places: Array) -> list[dict[str, object]]:
    languages, words = [metadata.language for metadata in selection.metadata], selection.whole.size().tolist()
    entries: list[dict[str, object]] = []
    for row, (metadata, look) in enumerate(zip(selection.metadata, leaves.looks, strict=True)):
        sisters = [n for n, language in enumerate(languages) if language and language == metadata.language and n != row]
        near = {"neighbours": selection.neighbours(distances, row)[:_NEIGHBOURS], "sisters": sisters}
        entries.append(
            {
                "name": metadata.name,
                "label": leaves.labels[row],
                "names": [*metadata.language_names, *(source.name for source in selection.members[row])],
                "lineage": ", ".join(filter(None, (group_of(metadata, "family"), metadata.genus))),
                "colour": look.colour,
                "own": leaves.own[row],
                "words": words[row],
                "place": places[row].round(4).tolist(),
                **{key: [[other, round(distances[row, other], 4)] for other in rows] for key, rows in near.items()},
            }
        )
    return entries


def atlas_html(
    selection: Selection,
    leaves: Leaves,
    distances: Array,
    places: Array,
    *,
    meanings: pl.DataFrame,
    orders: pl.DataFrame,
    title: str,
    caption: str,
) -> str:
    profiles: dict[str, dict[str, object]] = {}
    for treebank, feature, *values in orders.with_columns(pl.col(pl.Float64).round(3)).rows():
        profiles.setdefault(treebank, {})[feature] = values
    entries = _entries(selection, leaves, distances, places)
    data = {
        "entries": [entry | {"orders": profiles.get(str(entry["name"]), {})} for entry in entries],
        "features": [{"name": name, "meaning": text, "isShare": name in SHARES} for name, text in FEATURES.items()],
    }
    ends = {
        end: "; ".join(meanings.filter(towards=end)["meaning"].head(2)) for end in ("left", "right", "bottom", "top")
    }
    environment = Environment(loader=PackageLoader("typocombine.report"), autoescape=True, undefined=StrictUndefined)
    return environment.get_template("atlas.html").render(
        title=title, data=data, ends=ends, legend=leaves.legend, caption=caption.split("\n"), version=__version__
    )
