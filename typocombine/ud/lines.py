"""The lines of a text file, a block at a time, in memory that does not grow with the file."""

import gzip
import lzma
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO

import polars as pl

from typocombine.errors import InputError
from typocombine.storage import protect
from typocombine.storage.guard import STANDARD_STREAM as STANDARD_STREAM
from typocombine.ud import limits

BLOCK_BYTES = 4 * 2**20


def shown(path: Path) -> str:
    return "standard input" if path == STANDARD_STREAM else str(path)


def plain_name(path: Path) -> Path:
    """The path without `.gz` or `.xz`."""
    return path.with_suffix("") if path.suffix.lower() in (".gz", ".xz") else path


def is_named_as_text(path: Path) -> bool:
    return plain_name(path).suffix.lower() == ".txt"


def _open(path: Path) -> AbstractContextManager[BinaryIO | BufferedIOBase]:
    if path == STANDARD_STREAM:
        return nullcontext(sys.stdin.buffer)
    if path.suffix.lower() == ".gz":
        return gzip.open(path)
    return lzma.open(path) if path.suffix.lower() == ".xz" else path.open("rb")


def split_lines(block: bytes) -> pl.Series:
    """Lines end at LF or CRLF only: U+2028 can stand inside a word."""
    # The leading line keeps polars from taking text that starts like a zlib header for compressed data.
    lines = pl.read_lines(b"\n" + block).to_series()[1:].rechunk()
    # Files that were joined with `cat` have byte order marks in the middle, too. One byte is far quicker to find.
    return lines.str.strip_prefix("\ufeff") if BOM_UTF8[0] in block else lines


def starts_like_conllu(text: str, path: Path) -> bool:
    """By the first line that is no comment. A `.txt` needs all ten cells, since prose may have numbered lines."""
    lines = split_lines(text[: limits.LINE_BYTES].encode())
    row = r"^\d[\d.-]*(\t[^\t]+){9}\s*$" if is_named_as_text(path) else r"^\d[\d.-]*\t"
    return bool(lines.filter(lines.str.contains(r"^[^#\s]")).head(1).str.contains(row).any())


def _blocks(path: Path, block_bytes: int, line_bytes: int) -> Iterator[tuple[bytes, pl.Series]]:
    """Whole lines of UTF-8, as they stand in the file and split."""
    name, lines_read, bytes_read = shown(path), 0, 0

    def refusal(lines_before: int, cause: str) -> InputError:
        return InputError(f"{name}, line {lines_read + lines_before + 1}: {cause}")

    protect(path)
    try:
        with _open(path) as file:
            while block := file.read(block_bytes):
                block += file.readline(line_bytes + 1)
                bytes_read += len(block)
                if bytes_read > limits.UNPACKED_BYTES:
                    raise InputError(f"{name} is larger than the limit of {limits.UNPACKED_BYTES >> 30} GiB")
                try:
                    lines = split_lines(block)
                except pl.exceptions.ComputeError:  # it does not say where
                    block = block.decode(errors="replace").replace("\ufffd", "\0").encode()
                if (not_text := block.find(b"\0")) >= 0:
                    raise refusal(block.count(b"\n", 0, not_text), "the file is not UTF-8; save it as UTF-8")
                if len(block) > line_bytes and len(long := (lines.str.len_bytes() > line_bytes).arg_true()):
                    raise refusal(long[0], f"the line is longer than the limit of {line_bytes:,} bytes")
                lines_read += len(lines)
                yield block, lines
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', None) or error}") from None


def read_lines(path: Path, block_bytes: int = BLOCK_BYTES, line_bytes: int = limits.LINE_BYTES) -> Iterator[pl.Series]:
    return (lines for _, lines in _blocks(path, block_bytes, line_bytes))


def read_text_blocks(path: Path, line_bytes: int = limits.RAW_LINE_BYTES) -> Iterator[str]:
    """The file's text in blocks of whole lines, with nothing changed but for its byte order mark."""
    for number, (block, _) in enumerate(_blocks(path, BLOCK_BYTES, line_bytes)):
        yield block.decode("utf-8" if number else "utf-8-sig")
