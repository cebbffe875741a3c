"""How profiling and studies scale with their input and with cores."""

import json
from pathlib import Path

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


def studies(treebanks: Path, scratch: Path) -> None:
    design = scratch / "speed.toml"
    design.write_text('targets = "afrikaans"\nauxiliaries = ["nl_alpino", "da_ddt"]\nseeds = [1, 2, 3]')
    heading("Workers", "Wall seconds", "In training", "Overhead", "Speed-up")
    walls = []
    for workers in (1, 2):
        workspace = scratch / str(workers)
        walls.append(
            measure(cli("study", design, "--treebanks", treebanks, "--workspace", workspace, "--workers", workers)).wall
        )
        trained = sum(json.loads(path.read_text())["seconds"] for path in workspace.glob("runs/store/*.json")) / workers
        row(workers, walls[-1], trained, f"{walls[-1] / trained - 1:.1%}", f"{walls[0] / walls[-1]:.2f}x")
