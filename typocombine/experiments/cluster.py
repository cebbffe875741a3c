"""Independent jobs on a Dask cluster."""

import logging
import pickle
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from typocombine.errors import InputError, TypocombineError, require_extra
from typocombine.workers import Job, Result, attempt

log = logging.getLogger(__name__)
_CONNECT_SECONDS = 10
_POLL_SECONDS = 1
_REMIND_SECONDS = 600
_LEAST_QUEUED = 64  # an adaptive cluster asks for workers only as far as it sees work waiting


def _attempt_pickled(work: Callable[[Any], Result], job: bytes) -> Result | TypocombineError:
    """As bytes, a job is opaque to Dask, which would take its dataclasses apart."""
    return attempt(work, pickle.loads(job))


def _result(future: Any) -> Any:
    try:
        return future.result()
    except Exception as error:
        return TypocombineError(f"the cluster lost it: {type(error).__name__}: {error}")


def on_cluster(
    work: Callable[[Job], Result], jobs: Iterable[Job], scheduler: str
) -> Iterator[tuple[Job, Result | TypocombineError]]:
    """A job carries its data with it, so workers need no shared disk. Dask reruns what a dead worker held."""
    require_extra("cluster", "distributed")
    from distributed import Client, wait

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"{scheduler!r} is not a scheduler's address: {error}") from None
    except OSError:
        raise TypocombineError(f"no Dask scheduler answers at {scheduler}") from None
    waiting, running, remind_at = iter(jobs), dict[Any, Job](), 0.0
    with client, client.as_current():
        while True:
            try:
                threads = sum(client.nthreads().values())
            except OSError:
                raise TypocombineError(
                    f"the Dask scheduler at {scheduler} has gone; finished runs are stored"
                ) from None
            for job in islice(waiting, max(max(2 * threads, _LEAST_QUEUED) - len(running), 0)):
                running[client.submit(_attempt_pickled, work, pickle.dumps(job), pure=False)] = job
            if not running:
                return
            if threads:
                remind_at = 0
            elif time.monotonic() >= remind_at:
                remind_at = time.monotonic() + _REMIND_SECONDS
                log.warning(
                    "the cluster has no workers; waiting for one. Finished runs are stored, so stopping is safe"
                )
            with suppress(TimeoutError):
                wait(list(running), _POLL_SECONDS, "FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                yield running.pop(future), _result(future)
