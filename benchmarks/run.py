"""Rerun the benchmarks: python benchmarks/run.py treebanks/ud-treebanks [GROUP...]

Each group prints Markdown tables. Every ratio is to a peer that was timed in the same run.
"""

import argparse
import tempfile
from pathlib import Path

import accuracy
import annotation
import commands
import encoders
import fairness
import routes
import scaling
import training
import tuning
import typology

GROUPS = {
    "profiling": scaling.profiling,
    "typology": typology.defaults,
    "wals": typology.wals,
    "reliability": typology.reliability,
    "studies": scaling.studies,
    "commands": commands.commands,
    "training": training.training,
    "ensemble": training.ensemble,
    "parsing": training.parsing,
    "sizes": training.sizes,
    "targets": accuracy.targets,
    "few-sentences": accuracy.few_sentences,
    "placebo": fairness.placebo,
    "verdicts": fairness.verdicts,
    "encoders": encoders.standard,
    "encoders-best": encoders.best,
    "encoders-few-trees": encoders.few_trees,
    "encoders-speed": encoders.speed,
    "encoders-cost": encoders.cost,
    "encoders-stanza": encoders.stanza,
    "mixing": tuning.mixing,
    "settings": tuning.settings,
    "best": accuracy.best,
    "stanza": accuracy.stanza,
    "multiword": annotation.multiword,
    "annotation": annotation.annotation,
    "review": annotation.review,
    "round": annotation.annotation_round,
    "transfer": routes.transfer,
    "projection": routes.projection,
    "growth": routes.growth,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("treebanks", type=Path, help="a folder of UD_* folders")
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; default: all")
    parser.add_argument("--keep", type=Path, help="a folder that keeps finished trainings, so that a rerun resumes")
    arguments = parser.parse_args()
    for name in arguments.groups or GROUPS:
        print(f"\n## {name}")
        with tempfile.TemporaryDirectory() as scratch:
            GROUPS[name](arguments.treebanks.resolve(), (arguments.keep or Path(scratch)).resolve())
