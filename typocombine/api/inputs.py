"""What the verbs accept, turned into the library's own records."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from typocombine.storage import protect
from typocombine.ud.library import Library
from typocombine.ud.reader import collect, to_treebank
from typocombine.ud.treebank import Treebank

if TYPE_CHECKING:
    from conllu import TokenList

Name: TypeAlias = str | Path
Names: TypeAlias = Name | Sequence[Name]
Treebanks: TypeAlias = Name | Library | None
"""A folder or an archive of treebanks, a Library, or None for all of UD."""
Sentences: TypeAlias = "Name | Treebank | TokenList | Iterable[TokenList]"


def library_of(treebanks: Treebanks) -> Library:
    library = treebanks if isinstance(treebanks, Library) else Library(treebanks)
    protect(*filter(None, (library.root, library.tag_map_file)))
    return library


def listed(names: Names) -> list[Name]:
    """`"french,italian"` is two names, unless it is the path of a file."""
    found: list[Name] = []
    for name in [names] if isinstance(names, Name) else names:
        is_whole = isinstance(name, Path) or ("." in name and Path(name).exists())
        found += [name] if is_whole else [part.strip() for part in str(name).split(",") if part.strip()]
    return found


def treebank_of(sentences: Sentences, treebanks: Treebanks = None) -> Treebank:
    return (
        collect(library_of(treebanks).stream(Path(sentences)))
        if isinstance(sentences, Name)
        else to_treebank(sentences)
    )
