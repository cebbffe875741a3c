"""No command or verb replaces a file that it reads.

While a `guarded` call runs, readers name their files with `protect`, and writers theirs with `check_output`.
Whichever of the two comes second finds the clash.
"""

import functools
import os
import stat
from collections.abc import Callable, Collection
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import ParamSpec, TypeVar

from typocombine.errors import InputError

Arguments = ParamSpec("Arguments")
T = TypeVar("T")
FileId = tuple[int, int]
"""Device and inode: the same under any path, symbolic link or hard link."""

STANDARD_STREAM = Path("-")


@dataclass(frozen=True)
class _Call:
    inputs: set[Path] = field(default_factory=set)
    outputs: dict[FileId, Path] = field(default_factory=dict)
    """Existing files that the call is going to replace or delete."""


_call: ContextVar[_Call | None] = ContextVar("call", default=None)


def _file_id(path: Path) -> FileId | None:
    """None where there is nothing to lose: no file yet, a pipe or a device."""
    try:
        status = os.fstat(0) if path == STANDARD_STREAM else path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _clash(output: Path) -> InputError:
    return InputError(f"{output} is one of the inputs; name another place for the output")


def guarded(verb: Callable[Arguments, T]) -> Callable[Arguments, T]:
    """Guards a verb's inputs. Its `output` keyword is checked as they are named, so before any long work."""

    @functools.wraps(verb)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> T:
        token = _call.set(_call.get() or _Call())
        try:
            if isinstance(output := keywords.get("output"), str | Path):
                check_output(Path(output))
            return verb(*arguments, **keywords)
        finally:
            _call.reset(token)

    return call


def protect(*inputs: Path) -> None:
    """These files are inputs of the running call."""
    if call := _call.get():
        for path in inputs:
            if call.outputs and (file := _file_id(path)) and file in call.outputs:
                raise _clash(call.outputs[file])
            call.inputs.add(path if path == STANDARD_STREAM else path.absolute())


def check_output(path: Path, inputs: Collection[Path] = ()) -> None:
    """Refuses to replace an input of the running call, or one of `inputs`."""
    if path == STANDARD_STREAM or not (file := _file_id(path)):
        return
    call = _call.get() or _Call()
    if file in map(_file_id, (*inputs, *call.inputs)):
        raise _clash(path)
    call.outputs[file] = path


def release_output(path: Path) -> None:
    """Called as a file is replaced, since the system may give its inode to another file."""
    if (call := _call.get()) and (file := _file_id(path)):
        call.outputs.pop(file, None)


def inputs_so_far() -> frozenset[Path]:
    """For a result that is saved after its verb has returned to keep, and to pass on as it is saved."""
    return frozenset((_call.get() or _Call()).inputs)
