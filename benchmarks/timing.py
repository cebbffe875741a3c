"""Timing whole processes on one thread, or on every core."""

import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1")


# Holds the libraries to what an older x86 processor offers: no AVX-512, and so no bfloat16.
AVX2 = (
    "env",
    "ATEN_CPU_CAPABILITY=avx2",
    "ONEDNN_MAX_CPU_ISA=AVX2",
    "MKL_ENABLE_INSTRUCTIONS=AVX2",
    "NUMBA_CPU_NAME=haswell",
    "NUMBA_CPU_FEATURES=",
)


@dataclass(frozen=True)
class Cost:
    cpu: float
    wall: float
    megabytes: float
    output: str


def cli(*arguments: object) -> list[str]:
    return [sys.executable, "-m", "typocombine", *map(str, arguments)]


def python(program: str) -> list[str]:
    return [sys.executable, "-c", program]


# A process inherits its parent's peak memory, so a small process in between does the measuring.
_MEASURER = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print("\\n", usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(status)
"""


def _once(command: list[str], one_thread: bool) -> Cost:
    with tempfile.TemporaryDirectory() as empty:  # where nothing is cached
        # An installed package has its bytecode, so a checkout must be allowed to keep its own.
        inherited = {k: v for k, v in os.environ.items() if k not in (*ONE_THREAD, "PYTHONDONTWRITEBYTECODE")}
        environment = inherited | (ONE_THREAD if one_thread else {})
        done = subprocess.run(
            [*python(_MEASURER), *command], cwd=empty, env=environment, capture_output=True, text=True
        )
    if done.returncode:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return Cost(*map(float, done.stderr.split()[-3:]), done.stdout)


def measure(command: list[str], *, one_thread: bool = True, repeats: int = 1) -> Cost:
    """The run with the median CPU time. That time includes the children that the process waited for."""
    costs = [_once(command, one_thread) for _ in range(repeats)]
    median = statistics.median_low(cost.cpu for cost in costs)
    return next(cost for cost in costs if cost.cpu == median)


def spread(values: list[float]) -> str:
    return f"{statistics.mean(values):.2f}" + (f" ± {statistics.stdev(values):.2f}" if len(values) > 1 else "")


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )


def heading(*cells: str) -> None:
    print()
    row(*cells)
    print("|" + "---|" * len(cells), flush=True)


ON_EVERY_CORE = ("Task", "Wall seconds on one core", "On every core", "Speed-up", "Peak MB of a process")


def on_every_core(name: str, command: list[str], on_one: Cost, repeats: int = 1) -> None:
    """A row under the heading `ON_EVERY_CORE`."""
    cost = measure(command, one_thread=False, repeats=repeats)
    row(name, on_one.wall, cost.wall, f"{on_one.wall / cost.wall:.2f}", round(cost.megabytes))


def split_file(treebanks: Path, treebank: str, split: str) -> Path:
    return next((treebanks / f"UD_{treebank}").glob(f"*-{split}.conllu"))


def joined(paths: list[Path], target: Path) -> Path:
    with target.open("wb") as file:
        file.writelines(path.read_bytes() for path in paths)
    return target
