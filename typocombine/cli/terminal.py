"""Results to standard output; progress and notes to standard error."""

import json
import logging
import re
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from typocombine import progress

if TYPE_CHECKING:
    import polars as pl
    from rich.progress import Progress, TaskID

_PATIENCE_SECONDS = 0.7
_LOG_EVERY_SECONDS = 15


def _printable(text: str) -> str:
    """A file's own text must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", lambda found: f"\\x{ord(found[0]):02x}", text)


def say(text: str = "") -> None:
    print(_printable(text))


def note(text: str) -> None:
    print(_printable(text), file=sys.stderr)


def show_json(value: object) -> None:
    text = json.dumps(value, ensure_ascii=False, indent=1)
    print(re.sub(r"[\x7f-\x9f]", lambda found: f"\\u{ord(found[0]):04x}", text))  # the controls that JSON lets pass


def show(table: "pl.DataFrame", as_json: bool = False, *, below: Sequence[str] = ()) -> None:
    """The columns in `below` hold long text, and get a line of their own under each row."""
    if as_json:
        show_json(table.to_dicts())
        return
    from rich.cells import cell_len

    from typocombine.report.tables import asides, readable

    headings, rows, numeric = readable(table.drop(below))
    widths = [max(map(cell_len, column)) for column in zip(headings, *rows, strict=True)]

    def line(row: list[str]) -> str:
        padding = (" " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        cells = (pad + text if right else text + pad for text, pad, right in zip(row, padding, numeric, strict=True))
        return "  ".join(cells).rstrip()

    say(line(headings))
    say(line(["-" * width for width in widths]))
    for row, aside in zip(rows, asides(table, below), strict=True):
        say("\n".join([line(row), *(" " * (widths[0] + 4) + text for text in aside)]))


def export(table: "pl.DataFrame", path: Path | None, as_json: bool) -> None:
    """A table too large to read goes out as CSV: to a file, or to standard output."""
    from typocombine.report.tables import to_csv, write_csv

    if path and str(path) != "-":
        write_csv(table, path)
        note(f"Wrote {table.height:,} rows to {path}")
    elif not as_json:
        sys.stdout.write(_printable(to_csv(table)))
    if as_json:
        show_json(table.to_dicts())


class _Bars:
    """A bar for each task that has lasted a moment. Where standard error is no terminal, a line now and then."""

    def __init__(self) -> None:
        self._began: dict[str, float] = {}
        self._tasks: dict[str, TaskID] = {}
        self._display: Progress | None = None
        self._logged = time.monotonic()
        self._lock = threading.Lock()

    def update(self, label: str, share: float) -> None:
        with self._lock:
            now = time.monotonic()
            if share >= 1:
                self._finish(label)
            elif now - self._began.setdefault(label, now) < _PATIENCE_SECONDS:
                return
            elif sys.stderr.isatty():
                self._draw(label, share)
            elif now - self._logged > _LOG_EVERY_SECONDS and label == next(iter(self._began)):
                self._logged = now
                note(f"{label}: {share:.0%}")

    def _draw(self, label: str, share: float) -> None:
        from rich import progress as bars
        from rich.console import Console

        if self._display is None:
            columns = (
                bars.TextColumn("{task.description}", markup=False),
                bars.BarColumn(),
                bars.TaskProgressColumn(),
                bars.TimeRemainingColumn(),
            )
            self._display = bars.Progress(
                *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=4
            )
            self._display.start()
        if label not in self._tasks:
            self._tasks[label] = self._display.add_task(_printable(label), total=1)
        self._display.update(self._tasks[label], completed=share)

    def _finish(self, label: str) -> None:
        self._began.pop(label, None)
        if self._display and label in self._tasks:
            self._display.remove_task(self._tasks.pop(label))
        if not self._tasks:
            self.close()

    def close(self) -> None:
        if self._display:
            self._display.stop()
            self._display = None


class _Notes(logging.Handler):
    """Each note is given once, though a command may read a file twice."""

    def __init__(self) -> None:
        super().__init__()
        self._given: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._given:
            self._given.add(message)
            note(f"note: {message}")


@contextmanager
def showing_progress() -> Iterator[None]:
    bars, notes, logger = _Bars(), _Notes(), logging.getLogger("typocombine")
    logger.setLevel(logging.INFO)
    logger.addHandler(notes)
    try:
        with progress.listening(bars.update):
            yield
    finally:
        bars.close()
        logger.removeHandler(notes)
