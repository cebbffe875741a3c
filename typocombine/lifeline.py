"""Child processes that cannot outlive their parent, even when it is killed outright."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_THREAD_SETTINGS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")


@contextmanager
def child(
    module: str, *arguments: str, one_thread: bool, stderr: int | None = None
) -> Iterator["subprocess.Popen[bytes]"]:
    """Run a module with pipes for its input and output. Ctrl-C reaches only the parent, which ends it."""
    environment = os.environ | (dict.fromkeys(_THREAD_SETTINGS, "1") if one_thread else {})
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],  # -P: files in the working directory shadow nothing
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        env=environment | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        start_new_session=True,
    )
    try:
        yield process
    finally:
        process.kill()
        with suppress(OSError), process:  # closes the pipes, and waits
            pass


def exit_when_closed(descriptor: int) -> None:
    """For a child: the system closes the parent's end of a pipe however the parent dies."""

    def watch() -> None:
        while os.read(descriptor, 1024):
            pass
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
