"""The reader's fuzzer: `python tests/fuzz.py [SENTENCES [FILES [SEED]]]`, by default a million and three thousand.

Damaged sentences go through the reader two thousand to a call, and each is judged on its own against a plain
reader written here: kept with the same cells, or dropped with a problem on one of its lines. Damaged files go one
by one through the verbs, which must refuse them cleanly or agree with `check` and with UD's validator.
"""

import logging
import random
import re
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from helpers import is_valid, sample

import typocombine as tc
from typocombine.ud.lines import read_lines, split_lines
from typocombine.ud.reader import collect, scan, stream
from typocombine.ud.treebank import to_text

BATCH = 2000
COLUMNS = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC", "OWN:A", "^.*$"]
FENCE = "1\tfence\t_\tX\t_\t_\t0\troot\t_\t_"
EMPTY_NODES = (
    "0.1\te\t_\tX\t_\t_\t_\t_\t1:dep\t_\n1\ta\t_\tX\t_\t_\t0\troot\t0:root\t_\n1.1\tf\t_\tX\t_\t_\t_\t_\t1:dep\t_\n"
    "2-3\tbc\t_\t_\t_\t_\t_\t_\t_\t_\n2\tb\t_\tX\t_\t_\t1\tdep\t1:dep\t_\n3\tc\t_\tX\t_\t_\t2\tdep\t2:dep\t_"
)
SEEDS = [EMPTY_NODES] * 15 + [
    s for name in ("Italian", "Turkish") for s in sample(name).read_text("utf-8").split("\n\n")[:-1]
]
JUNK = [
    "", "_", "_", "_", "0", "0", "1", "2", "3", "5", "-1", "+1", "01", "1.0", "1.1", "0.1", "1-1", "1-2", "2-3", "2-1",
    "1-99", "1-", "9" * 19, "9" * 30, "١", "²", "1e0", "#", "# x", " ", "a b", " a", "\t", "\n", "\r", "\r\n", "\ufeff",
    "\u2028", "\x85", "\xa0", "\x1c", "\x1b[31m", '"', "{0}", "%s", "|", "=", ":", "e\u0301", "ROOT", "root", "root:x",
    "dobj", "subj", "nmod:a:b", "comp:obj@T", "CONJ", "NOUN", "noun", "Case=", "B=B|A=A", "A=B,A", "A=B|A=C",
    "SpaceAfter=No", "SpaceAfter=Yes", "Gloss=a|Gloss=b", "# text = ", "# sent_id = a b", "# newpar",
    "# parallel_id = x",
]  # fmt: skip


def damaged(rng, text):
    lines = text.split("\n")
    for _ in range(rng.choice((1, 1, 1, 2, 2, 3, 6))):
        at, other, junk, kind = rng.randrange(len(lines)), rng.choice(lines), rng.choice(JUNK), rng.random()
        line, cells = lines[at], lines[at].split("\t")
        cut = rng.randrange(len(line) + 1)
        if kind < 0.6:
            column = rng.choice((0, 0, 6, 6, 6, 7, *range(10))) % len(cells)
            cells[column] = junk if kind < 0.45 else (other.split("\t") * 10)[column]
            lines[at] = "\t".join(cells)
        elif kind < 0.8:
            lines[at] = line[:cut] + junk + line[cut + rng.choice((0, 0, 1, 99)) :]
        else:
            lines[at : at + 1] = rng.choice(([""], [line, line], [other, line], [junk, line], [line, other], [other]))
    return "\n".join(lines)


def number(cell):
    return int(cell) if re.fullmatch(r"\+?[0-9]+|-0+", cell) and int(cell) < 2**63 else None


def leads_in(cells):
    return bool(re.match(r"1-|0\.", cells[0]))


def segments(text):
    """Each sentence as its rows of (line, cells). It ends at any other line, or where the IDs begin again."""
    found = []
    for at, line in enumerate(text.split("\n")):
        line = line.removeprefix("\ufeff")
        if line.startswith("#") or not line.rstrip(" \t\r"):
            continue
        cells, last = line.rstrip(" \t\r").split("\t"), found[-1][-1] if found else (-2, [""])
        if last[0] != at - 1 or ((number(cells[0]) == 1 or leads_in(cells)) and not leads_in(last[1])):
            found.append([])
        found[-1].append((at, cells))
    return found


def has_sound_ids(rows):
    words, covered = 0, 0
    for cells in rows:
        if extra := re.fullmatch(r"([0-9]{1,6})([-.])([0-9]{1,6})", cells[0]):
            first, last = int(extra[1]), int(extra[3])
            if not (covered < first == words + 1 <= last - 1 if extra[2] == "-" else first == words and last):
                return False
            covered = last if extra[2] == "-" else covered
        elif number(cells[0]) != (words := words + 1):
            return False
    return words >= max(covered, 1)


def has_sound_tree(words):
    if any(re.search(r"[^\S\x1c-\x1f]", cells[3] + cells[7]) for cells in words):
        return False
    heads = [0, *(None if cells[6] == "_" else number(cells[6]) for cells in words)]
    if any(c[6] != "_" and (head is None or head > len(words)) for c, head in zip(words, heads[1:], strict=True)):
        return False
    if heads.count(0) > 2 and None not in heads and len({cells[7] == "_" for cells in words}) == 1:
        return False
    for head in heads:
        for _ in heads:
            head = head and heads[head]
        if head:
            return False
    return True


def expected_rows(rows, words_only):
    """What a sentence is written back as, without its comments. None if it is invalid."""
    if any(len(cells) != 10 or "" in cells for cells in rows) or not has_sound_ids(rows):
        return None
    rows = [list(cells) for cells in rows]
    words = [cells for cells in rows if number(cells[0])]
    if not (is_sound := has_sound_tree(words)) and not words_only:
        return None
    for cells in words:
        if not is_sound:
            cells[3], cells[6], cells[7] = "_" if re.search(r"[^\S\x1c-\x1f]", cells[3]) else cells[3], "_", "_"
        cells[0], cells[6] = str(number(cells[0])), cells[6] if cells[6] == "_" else str(number(cells[6]))
    return ["\t".join(cells) for cells in rows]


def judge_sentences(inputs, words_only):
    """How many of the inputs are sound and invalid. A sound sentence between them keeps each from the next."""
    text = "".join(f"{one}\n\n{FENCE}\n\n" for one in inputs)
    (block,) = scan([split_lines(text.encode())], "fuzz", words_only=words_only)
    kept, problems = block.treebank, {problem.line for problem in block.problems}
    written = [[line for line in s.split("\n") if line[0] != "#"] for s in to_text(kept).split("\n\n")[:-1]]
    by_line = dict(zip(kept.words["line"].gather(kept.offsets[:-1]), written, strict=True))
    verdicts, first = Counter(), 1
    for one in inputs:
        is_sound = True
        for segment in segments(f"{one}\n\n{FENCE}"):
            lines, wanted = [first + at for at, _ in segment], expected_rows([c for _, c in segment], words_only)
            found = [by_line.pop(line) for line in lines if line in by_line]
            assert found == [wanted] * bool(wanted), f"misread: {one!r} as {found}"
            assert problems.isdisjoint(lines) == bool(wanted), f"wrongly reported: {one!r}"
            is_sound &= bool(wanted)
        verdicts["sound" if is_sound else "invalid"] += 1
        first += one.count("\n") + 4
    assert not by_line
    return verdicts


def fuzz_sentences(count, seed):
    rng, verdicts = random.Random(seed), Counter()
    for batch, start in enumerate(range(0, count, BATCH)):
        inputs = [damaged(rng, rng.choice(SEEDS)) for _ in range(min(BATCH, count - start))]
        verdicts += judge_sentences(inputs, words_only=batch % 3 == 2)
    return verdicts


def outcome(verb, *arguments, **options):
    try:
        return verb(*arguments, **options)
    except tc.InputError as error:
        return error


def judge_file(content, folder, block_bytes):
    path, merged, library = folder / "fuzz.conllu", folder / "merged.conllu", tc.Library(workspace=folder)
    path.write_bytes(content)
    whole, in_blocks = outcome(tc.read, path), outcome(lambda: collect(stream(path, read_lines(path, block_bytes))))
    health = outcome(tc.check, path)
    if isinstance(whole, tc.InputError):
        assert isinstance(in_blocks, tc.InputError) and str(path) in str(whole)
        assert isinstance(health, tc.InputError) or (health.problems and set(health.uses) <= {"parse"})
        return "refused"
    assert sorted(to_text(in_blocks).split("\n")) == sorted(to_text(whole).split("\n"))
    assert len(list(whole)) == len(whole)
    result = outcome(tc.merge, path, [], output=merged, treebanks=library)
    assert isinstance(result, tc.InputError) != ("merge" in health.uses), (result, health)
    assert isinstance(result, tc.InputError) or health.scheme == "SUD" or is_valid(merged)
    return "read" if isinstance(result, tc.InputError) else "merged"


def fuzz_files(count, seed, folder):
    rng, verdicts = random.Random(seed), Counter()
    for _ in range(count):
        content = bytearray(
            "\n\n".join([damaged(rng, rng.choice(SEEDS)), *rng.sample(SEEDS, rng.randrange(2))]).encode()
        )
        if rng.random() < 0.1:
            content[:0] = (
                b"# global.columns = " + " ".join(rng.sample(COLUMNS, rng.choice((2, 10, 10, 11)))).encode() + b"\n"
            )
        if rng.random() < 0.1:
            at = rng.randrange(len(content) + 1)
            content[at : at + rng.choice((0, 1, 9999))] = rng.randbytes(rng.randrange(3))
        try:
            verdicts[judge_file(bytes(content), folder, rng.randrange(100, 600))] += 1
        except BaseException as error:
            error.add_note(f"The file: {bytes(content)!r}")
            raise
    return verdicts


if __name__ == "__main__":
    logging.disable()
    sentences, files, seed = [*map(int, sys.argv[1:]), *(1_000_000, 3_000, 0)[len(sys.argv) - 1 :]]
    print("Sentences:", dict(fuzz_sentences(sentences, seed)), f"after {time.process_time():.0f} s of CPU")
    with tempfile.TemporaryDirectory() as scratch:
        print("Files:", dict(fuzz_files(files, seed, Path(scratch))), f"after {time.process_time():.0f} s of CPU")
