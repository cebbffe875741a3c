"""Pretraining the networks, through the same pipeline as any other training."""

from dataclasses import asdict, dataclass, replace
from math import ceil
from pathlib import Path
from typing import Any

import numpy as np

from typocombine.combine.corpora import Corpus, Target
from typocombine.combine.mixing import Strategy
from typocombine.errors import InputError, TypocombineError
from typocombine.parsing.compact.settings import SHAPES, Dropout, Settings
from typocombine.parsing.config import RANDOM, TrainingConfig
from typocombine.parsing.monitor import Monitor
from typocombine.parsing.pipeline import execute
from typocombine.parsing.pretrained.index import (
    FINGERPRINTS,
    FORMAT_VERSION,
    INDEX,
    LICENCE,
    Index,
    fingerprints,
    spelling,
)
from typocombine.parsing.pretrained.sources import Selection, deal_languages, select
from typocombine.parsing.specification import Specification, specify
from typocombine.storage import atomic_file, digest_files, digest_value, write_document, write_text
from typocombine.ud.catalogue import Metadata
from typocombine.ud.library import Library
from typocombine.ud.sources import Source
from typocombine.ud.splits import Splits
from typocombine.ud.treebank import concat
from typocombine.workers import cores, on_cores

SHARES = 3
_PLAN, _NOTICE = "plan.txt", "SOURCES.md"
_CREDITS = f"""# Networks pretrained by typocombine

These weights are under {LICENCE}. They were learned from the Universal Dependencies treebanks below. Each one's
README, at github.com/UniversalDependencies, names the people who annotated it. A network `SIZE-N` has seen every
share but the Nth.

| Treebank | Licence | Words | Share |
|---|---|---|---|
"""
WORDS = {"small": 16_000_000, "large": 28_000_000}
"""That each network reads."""
_MIXING = Strategy(ratio=9.0, final_share=0, marks_sources=True, size_exponent=0.5)
_UNMARKED = 7  # one sentence in so many comes without its treebank's embedding
_KEPT_FEATURES = 16_000
_SETTINGS = Settings(
    SHAPES["large"],
    Dropout(0.2, 0.15, 0.12),
    passes=1,
    batch_words=1200,
    word_dropout=0.08,
    tagged_share=0.06,
    delexicalised_share=0.08,
    adam_rate=0.003,
    matrix_rate=0.0015,
    matrix_decay=0.0004,
)
_SIZES = {"large": _SETTINGS, "small": replace(_SETTINGS, dropout=Dropout(0.12, 0.06, 0.04), matrix_rate=0.002)}


def _specification(corpora: list[Corpus], size: str, words: int) -> Specification:
    """The target is a pool of sentences from every treebank, so its embedding suits a language that is not known."""
    unmarked = [np.arange(len(corpus.treebank)) % _UNMARKED == _UNMARKED - 1 for corpus in corpora]
    pooled = concat([corpus.treebank.filter(mask) for corpus, mask in zip(corpora, unmarked, strict=True)])
    marked = [corpus.treebank.filter(~mask) for corpus, mask in zip(corpora, unmarked, strict=True)]
    target = Target.of(Source(Metadata("UD"), {}), Splits(pooled, pooled.take([]), pooled.take([])))
    spec = specify(target, marked, TrainingConfig(init=RANDOM), strategy=_MIXING)
    settings = replace(_SIZES[size], shape=SHAPES[size], updates=ceil(words / _SETTINGS.batch_words))
    return replace(spec, settings=settings)


@dataclass(frozen=True, eq=False)
class _Job:
    corpora: list[Corpus]
    size: str
    words: int
    folder: Path

    @property
    def plan(self) -> str:
        """A finished network is kept for as long as this is unchanged."""
        return digest_value([[c.treebank.digest for c in self.corpora], asdict(_SIZES[self.size]), self.words])

    @property
    def is_done(self) -> bool:
        return (self.folder / _PLAN).is_file() and (self.folder / _PLAN).read_text() == self.plan


def _pretrain(job: _Job) -> None:
    """Saves the commonest features alone, with 8 bits for each of their numbers and 16 for all other weights."""
    import torch

    from typocombine.parsing.compact.parser import CompactParser

    spec, monitor = _specification(job.corpora, job.size, job.words), Monitor(f"Pretraining {job.folder.name}")
    parser = execute(spec, monitor, with_tokenizer=False).model.parser
    assert isinstance(parser, CompactParser)
    parser.vocabulary = parser.vocabulary.head(_KEPT_FEATURES)
    representation = parser.networks[0].half().representation
    representation.features = representation.features[:_KEPT_FEATURES].to(torch.float8_e4m3fn)
    (job.folder / _PLAN).unlink(missing_ok=True)
    job.folder.mkdir(exist_ok=True)
    parser.save(job.folder)
    write_text(job.folder / _PLAN, job.plan)


def _write_index(folder: Path, selection: Selection, languages: dict[str, int], jobs: list[_Job]) -> None:
    corpora = selection.corpora
    arrays: dict[str, Any] = {"spellings": np.array([spelling(corpus.treebank) for corpus in corpora])}
    arrays["spellings"] = np.round(255 * arrays["spellings"] / arrays["spellings"].max(axis=1)[:, None]).astype(
        np.uint8
    )
    for share in set(languages.values()):
        held = concat([corpus.treebank for corpus in corpora if languages[corpus.metadata.language] == share])
        arrays |= {f"{kind}-{share}": hashes for kind, hashes in fingerprints(held).items()}
    with atomic_file(folder / FINGERPRINTS) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, **arrays)
    sources = [
        {
            "treebank": m.name,
            "language": m.language,
            "licence": m.licence,
            "words": size,
            "share": languages[m.language],
        }
        for m, size in ((corpus.metadata, corpus.treebank.size) for corpus in corpora)
    ]
    networks = {job.folder.name: digest_files(sorted(job.folder.glob("compact.*"))) for job in jobs}
    content = {"networks": networks, "languages": languages, "sources": sources, "left_out": selection.left_out}
    rows = "".join("| {treebank} | {licence} | {words:,} | {share} |\n".format(**source) for source in sources)
    write_text(folder / _NOTICE, _CREDITS + rows)
    write_document(folder / INDEX, FORMAT_VERSION, {"licence": LICENCE, **content})


def build(library: Library, folder: Path, scale: float, workers: int | None) -> Index:
    """Each network is saved as it is finished, and the index last."""
    if not scale > 0:
        raise InputError("--scale must be above 0")
    if folder.exists() and not (folder / _NOTICE).is_file() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists, and holds something else; name a new or empty folder")
    if (folder / _NOTICE).is_file() and not (folder / _NOTICE).read_bytes().startswith(_CREDITS.encode()[:36]):
        raise InputError(f"{folder} already holds {_NOTICE}, which typocombine did not write; name another folder")
    selection = select(library)
    if len({corpus.metadata.language for corpus in selection.corpora}) < SHARES:
        raise InputError(f"pretraining takes openly licensed treebanks, not parallel, of at least {SHARES} languages")
    languages = deal_languages(selection.corpora, SHARES)
    jobs = [
        _Job(
            [c for c in selection.corpora if languages[c.metadata.language] != share],
            size,
            ceil(scale * WORDS[size]),
            folder / f"{size}-{share}",
        )
        for size in _SIZES
        for share in range(1, SHARES + 1)
    ]
    (folder / INDEX).unlink(missing_ok=True)
    write_text(folder / _NOTICE, _CREDITS)
    pending = [job for job in jobs if not job.is_done]
    for _, result in on_cores(_pretrain, pending, min(workers or cores(), len(pending))):
        if isinstance(result, TypocombineError):
            raise result
    _write_index(folder, selection, languages, jobs)
    return Index(folder)
