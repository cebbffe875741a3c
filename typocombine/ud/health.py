"""A health check of one's own file: every problem at once, what the file holds, and what it can be used for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import polars as pl

from typocombine.ud.finished import is_filled, is_finished
from typocombine.ud.lines import read_lines, shown
from typocombine.ud.reader import Block, miscased_relations, normalised, scan
from typocombine.ud.schemes import Scheme, as_v2, label_counts, scheme_of, scheme_of_labels
from typocombine.ud.tagsets import with_mapped_tags
from typocombine.ud.treebank import ANNOTATION, Problem, Treebank
from typocombine.ud.validity import validate

_MOST_PROBLEMS = 10_000


@dataclass(frozen=True)
class Health:
    file: str
    sentences: int
    words: int
    """In the sound sentences."""
    columns: list[str]
    """The annotation columns that are filled."""
    problems: list[Problem]
    """What makes a sentence invalid, for every command that reads its annotation."""
    remarks: list[Problem]
    """What can be read, but is not as UD would have it."""
    invalid: int
    finished: int
    """The sound sentences with every UPOS tag, head and relation."""
    tagged: int
    scheme: Scheme | None
    uses: list[str]
    """Which of `parse`, `train a tagger`, `train`, `features` and `merge` take the file as it is."""
    summary: str


def _renamings(treebank: Treebank, renamed: dict[str, str], why: str) -> Iterator[Problem]:
    for old, new in renamed.items():
        row = ((treebank.words["deprel"] == old) | (treebank.words["upos"] == old)).arg_true()[0]
        yield treebank.problem(row, f"{old!r} is read as {new!r}, here and below, since {why}")


class _Examination:
    def __init__(self, name: str, tag_map: dict[str, str]) -> None:
        self.name, self.tag_map = name, tag_map
        self.problems: list[Problem] = []
        self.remarks: list[Problem] = []
        self.renamings: dict[str, Problem] = {}
        self.counts: Counter[str] = Counter()
        self.labels: Counter[str] = Counter()
        self.filled: set[str] = set()
        self.ids: list[pl.DataFrame] = []

    def _as_commands_read(self, written: Treebank) -> Treebank:
        lowered = normalised(written)
        mapped = with_mapped_tags(lowered, self.tag_map) if self.tag_map else lowered
        treebank, renamed = as_v2(mapped)
        for remark in chain(
            _renamings(written, miscased_relations(written), "UD writes its relations in lower case"),
            _renamings(mapped, renamed, "UD v2 renamed it"),
        ):
            self.renamings.setdefault(remark.cause, remark)
        return treebank

    def add(self, block: Block) -> None:
        self.problems += [*block.problems, *block.broken_trees]
        self.counts.update(unreadable=block.dropped, invalid=block.dropped + int(block.is_broken.sum()))
        self.counts.update(all_words=block.treebank.size, blank=int((block.treebank.words["form"] == "_").sum()))
        treebank = self._as_commands_read(block.treebank.filter(~block.is_broken))
        self.problems += islice(treebank.tag_problems(), _MOST_PROBLEMS + 1)
        is_foreign, scheme = treebank.any_word(treebank.has_foreign_tag), scheme_of(treebank)
        is_valid, remarks = validate(treebank, scheme)
        self.remarks += islice(remarks, _MOST_PROBLEMS - len(self.remarks))
        first_lines = treebank.words["line"].gather(treebank.offsets[:-1])
        self.ids.append(pl.DataFrame([treebank.metadata("sent_id"), first_lines]))
        self.filled |= {column for column in ANNOTATION if treebank.has(column)}
        self.labels.update(dict(label_counts(treebank)))
        sound = treebank.filter(~is_foreign)
        stages = {
            "invalid": is_foreign,
            "finished": is_finished(sound),
            "unlabelled": is_filled(sound, "upos", "head"),
            "tagged": is_filled(sound, "upos"),
            "own_tags": is_filled(sound, "xpos"),
            "unmergeable": is_finished(sound) & ~is_valid[~is_foreign],
        }
        self.counts.update({stage: int(reached.sum()) for stage, reached in stages.items()})
        self.counts.update(sentences=len(sound), words=sound.size)

    def _uses(self) -> list[str]:
        counts = self.counts
        has_text, is_sound = 2 * counts["blank"] <= counts["all_words"], not counts["invalid"]
        has_trees = counts["unlabelled"] > 0
        has_tags = counts["tagged"] or (counts["own_tags"] and "head" not in self.filled)
        possible = {
            "parse": has_text and not counts["unreadable"],
            "train a tagger": is_sound and has_text and has_tags and not has_trees,
            "train": is_sound and has_text and has_trees,
            "features": is_sound and has_trees,
            "merge": is_sound and has_text and counts["finished"] and not counts["unmergeable"],
        }
        return [use for use, can in possible.items() if can]

    def _summary(self, uses: list[str], scheme: Scheme | None) -> str:
        counts = self.counts
        if counts["invalid"]:
            parsing = ", though it can be parsed" if "parse" in uses else ""
            remedy = "--skip-invalid leaves them out" if counts["sentences"] else "no sound sentence is left"
            return f"Invalid sentences: {counts['invalid']:,}. Commands refuse the file{parsing}; {remedy}."
        if "features" in uses:
            used = counts["finished"] or counts["unlabelled"]
            able = "trained on and compared" if "train" in uses else "compared, but has no text to parse or train on"
            summary = f"It can be {able}" + (f", from its {used:,} finished sentences" * (used < counts["sentences"]))
            if "train" in uses and "merge" not in uses:
                cause = f"invalid sentences: {counts['unmergeable']:,}" if counts["finished"] else "no relations"
                summary += f"; `merge` refuses it ({cause})"
            return summary + (". It is in SUD, and cannot be mixed with UD." if scheme == "SUD" else ".")
        if "train a tagger" in uses:
            comparing = "be compared by pos-trigrams, " if counts["tagged"] else ""
            return f"The file has no finished trees: it can be parsed, {comparing}and train a tagger."
        if "parse" not in uses:
            return "The file has neither text nor trees."
        hint = " --tag-map derives UPOS from its XPOS." if counts["own_tags"] else ""
        return f"No sentence has all its UPOS tags: the file can only be parsed.{hint}"

    def health(self) -> Health:
        problems, counts = sorted(self.problems), self.counts
        if len(problems) > _MOST_PROBLEMS:
            stop = Problem(self.name, problems[_MOST_PROBLEMS].line, "more problems follow; the check stops here")
            problems[_MOST_PROBLEMS:] = [stop]
        repeated = pl.concat(self.ids).drop_nulls().filter(~pl.col("sent_id").is_first_distinct()).head(_MOST_PROBLEMS)
        reused = [Problem(self.name, line, f"the sent_id {value!r} was used before") for value, line in repeated.rows()]
        uses, scheme = self._uses(), scheme_of_labels(self.labels.items())
        return Health(
            self.name,
            counts["sentences"],
            counts["words"],
            [column for column in ANNOTATION if column in self.filled],
            problems,
            sorted([*self.remarks, *self.renamings.values(), *reused]),
            counts["invalid"],
            counts["finished"],
            counts["tagged"],
            scheme,
            uses,
            self._summary(uses, scheme),
        )


def examine(path: Path, tag_map: dict[str, str]) -> Health:
    examination = _Examination(shown(path), tag_map)
    for block in scan(read_lines(path), shown(path), words_only=True):
        examination.add(block)
        if len(examination.problems) > _MOST_PROBLEMS:
            break
    return examination.health()
