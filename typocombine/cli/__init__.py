"""The command line: arguments in, tables out. Only this package prints or exits."""

import atexit
import gc
import os
import signal
import sys
from contextlib import suppress

from typocombine.cli.terminal import note, showing_progress
from typocombine.errors import InputError, TypocombineError, is_out_of_memory

_BAD_PATHS = (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError)


def _fail(message: object, status: int) -> None:
    note(f"error: {message}")
    sys.exit(status)


def main() -> None:
    # Its threads only spin on matrices as small as ours.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Importing torch makes a million objects that all live on, and each collection would walk through them.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that scratch files are cleared
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    from typocombine.cli.app import app

    try:
        with showing_progress():
            app(prog_name="typocombine")
    except BaseException as error:  # polars' panics are no Exception
        if is_out_of_memory(error):
            _fail("out of memory", 1)
        elif isinstance(error, TypocombineError):
            _fail(error, 2 if isinstance(error, InputError) else 1)
        elif isinstance(error, OSError):
            place = f": {error.filename}" if error.filename else ""
            _fail(f"{error.strerror or error}{place}", 2 if isinstance(error, _BAD_PATHS) else 1)
        raise


def script() -> None:
    """`main` as a process of its own. After a success it skips freeing every object, which is slow with torch."""
    has_succeeded = False

    @atexit.register  # before the libraries' handlers, so that it runs after them
    def end_at_once() -> None:
        with suppress(OSError):  # the usual way out reports output that could not be written
            if has_succeeded:
                sys.stdout.flush()
                sys.stderr.flush()
                os._exit(0)

    try:
        main()
    except SystemExit as ended:
        has_succeeded = not ended.code
        raise
