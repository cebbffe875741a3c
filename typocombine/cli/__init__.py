"""The command line: arguments in, tables out. Only this package prints or exits."""

import atexit
import gc
import os
import signal
import sys

from typocombine.errors import InputError, TypocombineError

_BAD_PATHS = (FileNotFoundError, FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError)


def _fail(message: object, status: int) -> None:
    print(f"error: {message}", file=sys.stderr)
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
    from typocombine.cli.terminal import showing_progress

    try:
        with showing_progress():
            app(prog_name="typocombine")
    except TypocombineError as error:
        _fail(error, 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        _fail(
            f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}",
            2 if isinstance(error, _BAD_PATHS) else 1,
        )
    except MemoryError:
        _fail("out of memory", 1)
