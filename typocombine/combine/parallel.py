"""Parallel text: translations, and the word alignments between them and their sources."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from typocombine.errors import InputError, TypocombineError
from typocombine.ud import limits
from typocombine.ud.lines import read_lines, shown
from typocombine.ud.treebank import Treebank, from_forms

Links = list[tuple[int, int]]
"""One sentence's (source word, target word) pairs, counted from 0."""

_STEM = "5"  # letters that the aligner sees, so that a small corpus repeats its words


def _lines(path: Path) -> pl.Series:
    lines = pl.concat([pl.Series(dtype=pl.String), *read_lines(path)]).str.strip_chars_end("\r")
    return lines.str.split("\r").explode().str.strip_chars()  # an old Mac ends its lines so


def read_translation(path: Path) -> Treebank:
    """One sentence a line, with spaces between its words, as an aligner reads it."""
    words = _lines(path).str.normalize("NFC").str.extract_all(r"\S+")
    lengths = np.trim_zeros(words.list.len().to_numpy().astype(np.int64), "b")
    if not len(lengths):
        raise InputError(f"{shown(path)}: the file has no sentences")
    for line in np.flatnonzero((lengths == 0) | (lengths > limits.SENTENCE_WORDS)):
        cause = f"has more than {limits.SENTENCE_WORDS:,} words" if lengths[line] else "is empty"
        raise InputError(f"{shown(path)}, line {line + 1}: the line {cause}, and each line must be one translation")
    lines = np.repeat(np.arange(1, len(lengths) + 1), lengths)
    return from_forms(shown(path), words[: len(lengths)].explode(), lengths, lines)


def require_parallel(source: Treebank, target: Treebank) -> None:
    """Ids are compared where the two files use the same ones."""
    shared = min(len(source), len(target))
    ours, theirs = source.metadata("sent_id"), target.metadata("sent_id")
    if (ours.is_in(theirs.implode()).fill_null(False).sum() or 0) > shared / 2:
        for at in (ours[:shared] != theirs[:shared]).arg_true():
            first, second = (treebank.place(int(treebank.offsets[at])) for treebank in (source, target))
            raise InputError(f"the files are out of step: {first} is sentence {ours[at]}, but {second} is {theirs[at]}")
    if len(source) != len(target):
        longer = max(source, target, key=len)
        raise InputError(
            f"{source.name} has {len(source):,} sentences and {target.name} has {len(target):,}; "
            f"{longer.place(int(longer.offsets[shared]))} is the first without a partner"
        )


def read_alignments(path: Path, source: Treebank, target: Treebank) -> list[Links]:
    """Pharaoh format: a line for each sentence, of pairs such as `0-2`, the source word first."""
    lines = _lines(path).to_list()
    while len(lines) > len(target) and not lines[-1]:
        lines.pop()
    alignments = []
    for number, (line, *sizes) in enumerate(
        zip(lines, source.lengths.tolist(), target.lengths.tolist(), strict=False), 1
    ):
        links = []
        for pair in line.split():
            if not (found := re.fullmatch(r"([0-9]{1,9})-([0-9]{1,9})", pair)):
                raise InputError(f"{shown(path)}, line {number}: {pair[:20]!r} is not a link such as 0-2")
            links.append((int(found[1]), int(found[2])))
            if links[-1][0] >= sizes[0] or links[-1][1] >= sizes[1]:
                raise InputError(
                    f"{shown(path)}, line {number}: link {pair} lies outside sentences of {sizes[0]} and {sizes[1]} "
                    "words; links count from 0, the source first"
                )
        alignments.append(sorted(set(links)))
    if len(lines) != len(target):
        raise InputError(
            f"{shown(path)}, line {len(alignments) + 1}: {len(lines):,} lines for {len(target):,} sentences"
        )
    return alignments


def _symmetrised(forward: Links, backward: Links) -> Links:
    """The links that both directions find, then those of either that join two words still unaligned."""
    links = sorted(set(forward) & set(backward))
    sources, targets = {source for source, _ in links}, {target for _, target in links}
    for source, target in (*forward, *backward):
        if source not in sources and target not in targets:
            links.append((source, target))
            sources.add(source)
            targets.add(target)
    return links


def align_with_eflomal(source: Treebank, target: Treebank) -> list[Links]:
    """eflomal is GPL, so it is only ever run as an outside program. It takes no seed."""
    program = shutil.which("eflomal-align") or shutil.which("eflomal-align", path=Path(sys.executable).parent)
    if not program:
        raise InputError("pass --alignments with a Pharaoh-format file, or install the aligner: pip install eflomal")
    with TemporaryDirectory(prefix="typocombine-") as scratch:
        files = {flag: Path(scratch, flag) for flag in "stfr"}
        for flag, treebank in (("s", source), ("t", target)):
            stems = treebank.words["form"].str.to_lowercase().str.replace_all(r"[\s\x1c-\x1f]", "_")
            files[flag].write_text("".join(treebank.by_sentence(stems).list.join(" ") + "\n"), encoding="utf-8")
        arguments = [part for flag, path in files.items() for part in (f"-{flag}", str(path))]
        done = subprocess.run(
            [program, *arguments, "--source-prefix", _STEM, "--target-prefix", _STEM], capture_output=True, text=True
        )
        if done.returncode:
            raise TypocombineError(f"eflomal failed: {done.stderr[-400:]}")
        return list(map(_symmetrised, *(read_alignments(files[flag], source, target) for flag in "fr")))
