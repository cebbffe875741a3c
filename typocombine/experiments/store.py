"""The store of finished trials: one file each, named by its signature."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from typocombine import progress
from typocombine.errors import DamagedError, TypocombineError
from typocombine.evaluation.scores import METRICS, Scores
from typocombine.experiments.cluster import on_cluster
from typocombine.experiments.trial import Outcome, Trial, perform
from typocombine.parsing.pipeline import encode_ahead
from typocombine.parsing.protocol import CurvePoint
from typocombine.storage import read_document, write_document
from typocombine.workers import cores, on_cores

log = logging.getLogger(__name__)
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Store:
    workspace: Path

    def _path(self, key: str) -> Path:
        return self.workspace / "runs" / "store" / f"{key}.json"

    def get(self, key: str) -> Outcome | None:
        if not self._path(key).exists():
            return None
        try:
            stored = read_document(self._path(key), FORMAT_VERSION)
        except DamagedError as error:
            log.warning("%s; the run is done again", error)
            return None
        dev, test = (
            Scores(np.array(stored[split], dtype=int).reshape(-1, len(METRICS), 3)) for split in ("dev", "test")
        )
        return Outcome(
            stored["signature"], dev, test, [CurvePoint(**point) for point in stored["curve"]], stored["seconds"]
        )

    def put(self, key: str, outcome: Outcome) -> None:
        content = {
            "signature": outcome.signature,
            "seconds": outcome.seconds,
            "curve": [asdict(point) for point in outcome.curve],
            "dev": outcome.dev.counts.tolist(),
            "test": outcome.test.counts.tolist(),
        }
        write_document(self._path(key), FORMAT_VERSION, content, indent=None)

    def pending(self, trials: Iterable[Trial]) -> list[Trial]:
        """Each trial that is not stored yet, once."""
        return [trial for key, trial in {t.key: t for t in trials}.items() if self.get(key) is None]

    def complete(
        self, pending: list[Trial], *, workers: int | None = None, scheduler: str | None = None
    ) -> dict[str, TypocombineError]:
        """Perform and store trials. The result holds the error of each that failed, by its key."""

        def still_missing() -> Iterator[Trial]:  # another process may share the workspace
            return (trial for trial in pending if self.get(trial.key) is None)

        if not pending:
            return {}
        if scheduler:
            results = on_cluster(perform, still_missing(), scheduler)
        else:
            encode_ahead((trial.specification for trial in pending), workers)
            results = on_cores(perform, still_missing(), min(workers or cores(), len(pending)))
        failures = {}
        for trial, result in progress.track(results, "Runs", len(pending)):
            if isinstance(result, Outcome):
                self.put(trial.key, result)
            else:
                failures[trial.key] = result
                progress.report(trial.label, 1)
                log.warning("%s failed: %s", trial.label, result)
        return failures
