"""Small treebanks made for the tests, and the independent tools that judge our output."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from hypothesis import strategies as st
from udtools import udeval
from udtools.validator import Validator

from typocombine.evaluation.scores import METRICS
from typocombine.ud.library import SAMPLE

COMMAND = [sys.executable, "-m", "typocombine"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, or sets Linux's resource limits")


def sample(language, split="train"):
    return next((SAMPLE / f"UD_{language}-Sample").glob(f"*-{split}.conllu"))


def sentence(*words, comments=()):
    """Each word is `form/UPOS/head/relation`."""
    rows = []
    for number, word in enumerate(words, 1):
        form, upos, head, relation = word.rsplit("/", 3)
        rows.append(f"{number}\t{form}\t_\t{upos}\t_\t_\t{head}\t{relation}\t_\t_\n")
    return "".join(f"# {comment}\n" for comment in comments) + "".join(rows) + "\n"


def chain(length):
    return sentence(*(f"w{n}/NOUN/{n}/{'nmod' if n else 'root'}" for n in range(length)))


def saved(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def is_valid(path):
    return Validator(lang="ud", level=2, output=sys.stderr).validate_files([str(path)]).passed()


def official_scores(gold, system):
    found = udeval.evaluate(udeval.load_conllu_file(str(gold)), udeval.load_conllu_file(str(system)))
    return {metric: 100 * found[metric].f1 for metric in METRICS}


@st.composite
def heads(draw, size):
    order, tree = draw(st.permutations(range(1, size + 1))), {}
    for placed, word in enumerate(order):
        tree[word] = draw(st.sampled_from(order[:placed])) if placed else 0
    return [tree[word] for word in range(1, size + 1)]


@st.composite
def annotated(draw, tokens, forms=None):
    """A sentence over these tokens, some of them multiword, with a random tree and random labels."""
    sizes = [draw(st.sampled_from([1, 1, 1, 2, 3])) for _ in tokens]
    tree, rows, number = draw(heads(sum(sizes))), [], 0

    def pick(*options):
        return draw(st.sampled_from(options))

    for token, size in zip(tokens, sizes, strict=True):
        if size > 1:
            rows.append(f"{number + 1}-{number + size}\t{token}" + "\t_" * 8)
        for _ in range(size):
            form, head = token if size == 1 else pick(*(forms or ("a", "A", "b", "ab"))), tree[number]
            relation = pick("det", "case", "obj", "nmod", "nmod:poss", "punct") if head else "root"
            labels = (
                pick("_", "a", "b"),
                pick("NOUN", "VERB", "PUNCT"),
                pick("_", "N"),
                pick("_", "Case=Nom", "Case=Nom|Typo=Yes"),
            )
            number += 1
            rows.append("\t".join([str(number), form, *labels, str(head), relation, "_", "_"]))
    return "\n".join(rows) + "\n\n"


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return found


def start(*arguments, **options):
    return subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def children(process):
    return [
        int(pid)
        for task in Path(f"/proc/{process.pid}/task").iterdir()
        for pid in (task / "children").read_text().split()
    ]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def limited(arguments, seconds=30, **limits):
    """Run a command under resource limits, such as RLIMIT_DATA=2**30."""
    setup = "".join(f"resource.setrlimit(resource.{name}, ({value},) * 2);" for name, value in limits.items())
    program = f"import resource; {setup} from typocombine.cli import main; main()"
    environment = os.environ | {"POLARS_MAX_THREADS": "1"}
    return subprocess.run(
        [sys.executable, "-c", program, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=seconds,
        env=environment,
    )
