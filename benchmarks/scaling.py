"""How profiling and studies scale with their input and with cores."""

from pathlib import Path
from statistics import median

from timing import cli, heading, joined, measure, python, row

_PROFILE = """
import typocombine as tc
from typocombine.typology.profiler import profile_all
library = tc.Library()
print(profile_all(library, [library.resolve(path) for path in {files}]).size().sum())
"""
_CONLLU = """
import conllu
for path in {files}:
    for sentence in conllu.parse_incr(open(path, encoding="utf-8")):
        pass
"""


def profiling(treebanks: Path, scratch: Path) -> None:
    paths = sorted(treebanks.glob("*/*.conllu"))
    files = [str(path) for path in paths]
    profile = python(_PROFILE.format(files=files))
    ours, threaded = measure(profile, repeats=3), measure(profile, one_thread=False, repeats=3)
    peer = measure(python(_CONLLU.format(files=files)))
    heading("Task", "Seconds", "Against", "Its seconds", "Ratio", "Peak MB")
    row(
        f"Read and profile {int(ours.output):,} words",
        ours.cpu,
        "conllu, reading only",
        peer.cpu,
        f"{peer.cpu / ours.cpu:.1f}x as fast",
        round(ours.megabytes),
    )
    row(
        "The same on every core (wall time)",
        threaded.wall,
        "one thread",
        ours.wall,
        f"{ours.wall / threaded.wall:.1f}x as fast",
        round(threaded.megabytes),
    )
    costs = [measure(cli("features", joined(paths * n, scratch / "all.conllu"), "-o", "f.csv")) for n in (1, 10)]
    once, tenfold = costs
    row(
        "`features` of ten times those words, in one file",
        tenfold.cpu,
        "those words once",
        once.cpu,
        f"{tenfold.cpu / once.cpu:.1f}x the time",
        round(tenfold.megabytes),
    )
    ours = measure(cli("recommend", "maltese"), repeats=5)
    peer = measure(python("import numpy, polars, scipy.sparse, typer, rich"), repeats=5)
    row(
        "`recommend maltese` from the atlas",
        ours.cpu,
        "importing its libraries",
        peer.cpu,
        f"{ours.cpu / peer.cpu:.1f}x the time",
        round(ours.megabytes),
    )


_TIMED_STUDY = """
import time, typocombine as tc
from typocombine.experiments import store, trial
def timed(one):
    start, outcome = time.perf_counter(), trial.perform(one)
    with open({log!r}, "a") as log:
        print(time.perf_counter() - start, file=log)
    return outcome
store.perform = timed
tc.study({design!r}, treebanks={treebanks!r}, workers=2)
"""


def studies(treebanks: Path, scratch: Path) -> None:
    """A run is a training with its scoring. A worker's first one also imports torch, which counts as overhead."""
    design, log = scratch / "speed.toml", scratch / "runs.txt"
    design.write_text('targets = ["afrikaans", "hungarian"]\nauxiliaries = "eu"\ntarget_sizes = 100\nseeds = [1, 2]')
    log.unlink(missing_ok=True)
    program = _TIMED_STUDY.format(design=str(design), log=str(log), treebanks=str(treebanks))
    wall, runs = measure(python(program), one_thread=False).wall, [float(line) for line in log.read_text().split()]
    busy = (sum(runs[2:]) + 2 * median(runs)) / 2
    heading("Runs", "Seconds each", "Wall seconds on two workers", "In runs, for each worker", "Overhead")
    row(len(runs), median(runs), wall, busy, f"{wall / busy - 1:.1%}")
