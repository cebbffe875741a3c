"""Treebank files and the catalogue."""

from pathlib import Path

import polars as pl

from typocombine.api.inputs import Name, Names, Sentences, Treebanks, library_of, listed, treebank_of
from typocombine.storage import guarded
from typocombine.ud import writer
from typocombine.ud.catalogue import SPLITS
from typocombine.ud.health import Health, examine
from typocombine.ud.library import Library
from typocombine.ud.treebank import Treebank


def read(path: Name, *, skip_invalid: bool = False) -> Treebank:
    """A CoNLL-U file as columns. Iterating over it yields `conllu.TokenList` sentences."""
    return treebank_of(path, Library(skip_invalid=skip_invalid))


@guarded
def write(sentences: Sentences, path: Name) -> None:
    writer.write(treebank_of(sentences), path)


def check(path: Name, *, tag_map: Name | None = None) -> Health:
    """All that is wrong with a file, at once, and what it can be used for."""
    return examine(Path(path), Library(tag_map=tag_map).tag_map)


def treebanks(names: Names = (), *, treebanks: Treebanks = None) -> pl.DataFrame:
    """The treebanks on offer: all, or those of some languages, families, genera or named sets."""
    from typocombine.typology.names import expand

    library, wanted = library_of(treebanks), listed(names)
    sources = (
        expand(library, wanted, whole_languages=True, for_profiles=False)[0] if wanted else library.sources.values()
    )
    rows = [
        {
            "treebank": source.name,
            **{key: getattr(source.metadata, key) for key in ("language", "lcode", "family", "genus")},
            **{f"{split}_words": source.metadata.words.get(split) for split in SPLITS},
            "genres": list(source.metadata.genres),
            "licence": source.metadata.licence,
            "has_text": source.metadata.has_text,
            "on_disk": library.at_hand(source),
        }
        for source in sources
    ]
    return pl.DataFrame(rows, schema_overrides={"genres": pl.List(pl.String)}, infer_schema_length=None)


def fetch(names: Names, *, treebanks: Treebanks = None) -> pl.DataFrame:
    """Download treebanks into the workspace, and list their files."""
    from typocombine.typology.names import expand

    library = library_of(treebanks)
    fetched = [library.fetch(source, *SPLITS) for source in expand(library, listed(names), for_profiles=False)[0]]
    rows = [
        (source.name, split, str(path)) for source in fetched for split, paths in source.files.items() for path in paths
    ]
    return pl.DataFrame(rows, ["treebank", "split", "file"], orient="row")
