"""A health check of one's own file: every problem at once, and what the file holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from typocombine.ud.lines import read_lines, shown
from typocombine.ud.reader import normalised, scan
from typocombine.ud.treebank import ANNOTATION, Problem, Treebank

_MOST_PROBLEMS = 10_000


@dataclass(frozen=True)
class Health:
    file: str
    sentences: int
    words: int
    """In the sound sentences."""
    columns: list[str]
    """The annotation columns that are filled."""
    problems: list[Problem]
    """What stops the file from being read."""
    remarks: list[Problem]
    """What can be read, but is not UD or stops some commands."""


def _remarks(treebank: Treebank) -> Iterator[Problem]:
    yield from treebank.relation_problems()
    yield from treebank.tag_problems() if treebank.has("upos") else ()
    yield from treebank.missing_trees() if treebank.has("head") else ()


def examine(path: Path) -> Health:
    name, sentences, words = shown(path), 0, 0
    problems: list[Problem] = []
    remarks: list[Problem] = []
    filled, ids = set(), []
    for block in scan(read_lines(path), name):
        treebank = normalised(block.treebank)
        sentences, words = sentences + len(treebank), words + treebank.size
        problems += block.problems
        remarks += islice(_remarks(treebank), _MOST_PROBLEMS - len(remarks))
        filled |= {column for column in ANNOTATION if treebank.has(column)}
        ids.append(pl.DataFrame([treebank.metadata("sent_id"), treebank.words["line"].gather(treebank.offsets[:-1])]))
        if len(problems) > _MOST_PROBLEMS:
            problems[_MOST_PROBLEMS:] = [
                Problem(name, problems[_MOST_PROBLEMS].line, "more problems follow; the check stops here")
            ]
            break
    repeated = pl.concat(ids).drop_nulls().filter(~pl.col("sent_id").is_first_distinct()).head(_MOST_PROBLEMS)
    remarks += [Problem(name, line, f"the sent_id {value!r} was used before") for value, line in repeated.iter_rows()]
    return Health(
        name, sentences, words, [column for column in ANNOTATION if column in filled], problems, sorted(remarks)
    )
