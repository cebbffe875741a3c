"""Writing CoNLL-U files."""

import sys
from collections.abc import Iterable
from pathlib import Path

from typocombine.storage import open_output
from typocombine.ud.lines import STANDARD_STREAM
from typocombine.ud.treebank import Treebank, to_text


def write(treebank: Treebank | Iterable[Treebank], path: str | Path) -> None:
    """Write a treebank, or its blocks as they come, to a file or to standard output (`-`)."""
    blocks = (to_text(block).encode() for block in ([treebank] if isinstance(treebank, Treebank) else treebank))
    if Path(path) == STANDARD_STREAM:
        sys.stdout.buffer.writelines(blocks)
        return
    with open_output(Path(path)) as file:
        file.writelines(blocks)
