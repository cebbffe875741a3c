"""The errors that typocombine raises. Each message is complete enough to show to a user."""

import errno
import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from importlib.util import find_spec
from typing import TypeVar

T = TypeVar("T")
_NO_MEMORY = re.compile(
    r"out of memory|can(no|')t allocate|bad_alloc|failed to map segment|can't start new thread|"
    r"(spawn|create) .*thread|paging file is too small",
    re.IGNORECASE,
)


class TypocombineError(Exception):
    """Something failed that is not the input's fault: a download, a back end, a worker."""


class InputError(TypocombineError):
    """A file, name or setting is wrong. The command line exits with status 2."""


class UnknownNameError(InputError):
    """A name that is not among the valid ones."""


class NoTreebankError(UnknownNameError):
    """A real language that has no treebank on offer."""


class DamagedError(InputError):
    """A file that typocombine wrote has been cut short or changed."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> UnknownNameError:
    spellings = {option.casefold(): option for option in valid}
    if len(spellings) <= 10:
        return UnknownNameError(f"unknown {kind} {name!r}; choose from: {', '.join(spellings.values())}")
    nearest = get_close_matches(name.casefold(), spellings, n=4, cutoff=0.3)
    hint = f"; nearest: {', '.join(spellings[key] for key in nearest)}" if nearest else ""
    return UnknownNameError(f"unknown {kind} {name!r}{hint}")


def is_out_of_memory(error: BaseException | None) -> bool:
    """Libraries report a failed allocation in their own ways, and often as the cause of another error."""
    if error is None or isinstance(error, InputError | SystemExit):
        return False
    is_plain = isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM
    return is_plain or bool(_NO_MEMORY.search(str(error))) or is_out_of_memory(error.__cause__ or error.__context__)


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:6]) + (f" and {len(names) - 6} more" if len(names) > 6 else "")


def choose(kind: str, name: str, table: Mapping[str, T]) -> T:
    """Look `name` up in a table of variants, answering a miss with the valid names."""
    if name not in table:
        raise unknown_name(kind, name, table)
    return table[name]


def require_extra(extra: str, *modules: str) -> None:
    for module in modules:
        if find_spec(module) is None:
            raise InputError(
                f"this needs {module}, which comes with the [{extra}] extra. "
                f'In typocombine\'s source folder, run: pip install ".[{extra}]"'
            )
