"""Encoded sentences in SQLite, by their words. Samples, folds and seeds of a treebank all find them there."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

import numpy as np

from typocombine import progress
from typocombine.arrays import Array, ranges
from typocombine.parsing.encoders.encoder import Encoder
from typocombine.storage import digest_value
from typocombine.ud.treebank import Treebank

log = logging.getLogger(__name__)
FORMAT_VERSION = 1
_SENTENCES_PER_COMMIT = 2000
_BUSY_SECONDS = 120


@contextmanager
def _database(encoder: Encoder) -> Iterator[sqlite3.Connection | None]:
    """A damaged cache is made again, and a read-only or full workspace costs only the cache."""
    if encoder.cache is None:
        yield None
        return
    path = encoder.cache / f"encoded-{digest_value(encoder.signature)}.v{FORMAT_VERSION}.sqlite"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as database:
        try:
            database.execute("CREATE TABLE IF NOT EXISTS sentences (key BLOB PRIMARY KEY, vectors BLOB)")
            yield database
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError:
            database.close()
            path.unlink(missing_ok=True)
            raise


def _fill(vectors: Array, encoder: Encoder, treebank: Treebank, device: str, threads: int) -> None:
    sentences = treebank.by_sentence(treebank.words["form"]).list.join("\t")
    keys, starts = [hashlib.blake2b(text.encode(), digest_size=16).digest() for text in sentences], treebank.offsets
    with _database(encoder) as database:
        missing = []
        for number, key in enumerate(keys):
            if row := database and database.execute("SELECT vectors FROM sentences WHERE key = ?", [key]).fetchone():
                vectors[starts[number] : starts[number + 1]] = np.frombuffer(row[0], "<f2").reshape(-1, encoder.width)
            else:
                missing.append(number)
        if not missing:
            return
        from typocombine.parsing.encoders.transformer import encode_words

        report, done, total = progress.reporter("Encoding"), list[int](), treebank.lengths[missing].sum()

        def on_batch(words: int) -> None:
            done.append(words)
            report(sum(done) / total)

        for first in range(0, len(missing), _SENTENCES_PER_COMMIT):
            chunk = missing[first : first + _SENTENCES_PER_COMMIT]
            rows = ranges(starts[chunk], treebank.lengths[chunk])
            vectors[rows] = encode_words(encoder, treebank.take(chunk), device, threads, on_batch)
            if database:
                with database:
                    stored = ((keys[n], vectors[starts[n] : starts[n + 1]].tobytes()) for n in chunk)
                    database.executemany("INSERT OR IGNORE INTO sentences VALUES (?, ?)", stored)


def encode_once(encoder: Encoder, treebank: Treebank, device: str, threads: int) -> Array:
    vectors = np.empty((treebank.size, encoder.width), dtype="<f2")
    try:
        _fill(vectors, encoder, treebank, device, threads)
    except (sqlite3.Error, OSError) as error:
        log.warning(
            "the cache of encoded sentences in %s cannot be used (%s); going on without it", encoder.cache, error
        )
        _fill(vectors, replace(encoder, cache=None), treebank, device, threads)
    return vectors
