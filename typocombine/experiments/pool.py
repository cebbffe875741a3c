"""Running independent jobs side by side: on this machine's cores, or on a Dask cluster.

Each job fails alone. Its error comes back as its result, also when its process dies.
"""

import os
import pickle
import subprocess
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar

from typocombine import progress
from typocombine.errors import InputError, TypocombineError, require_extra
from typocombine.lifeline import child

Job = TypeVar("Job")
Result = TypeVar("Result")
_CONNECT_SECONDS = 10
_WAIT_FOR_WORKERS = "Waiting for a Dask worker"


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def attempt(work: Callable[[Job], Result], job: Job) -> Result | TypocombineError:
    try:
        return work(job)
    except TypocombineError as error:
        return error
    except Exception as error:
        return TypocombineError(f"{type(error).__name__}: {error}")


def _converse(process: "subprocess.Popen[bytes]", call: object, events: SimpleQueue[Any]) -> None:
    assert process.stdin and process.stdout
    try:
        pickle.dump(call, process.stdin)
        process.stdin.flush()
        while (message := pickle.load(process.stdout))[0] == "progress":
            events.put((process, *message))
    except Exception:
        process.kill()
        message = ("result", TypocombineError(f"its process died (status {process.wait()}); is memory short?"))
    events.put((process, *message))


def on_cores(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int
) -> Iterator[tuple[Job, Result | TypocombineError]]:
    """Results as they finish. A job is taken from `jobs` only when a core is free for it."""
    if workers <= 1:
        yield from ((job, attempt(work, job)) for job in jobs)
        return
    waiting, events = iter(jobs), SimpleQueue[Any]()
    running: dict[subprocess.Popen[bytes], Job] = {}
    with ThreadPoolExecutor(workers) as threads, ExitStack() as processes:

        def start(job: Job, process: "subprocess.Popen[bytes] | None" = None) -> None:
            if process is None or process.poll() is not None:
                process = processes.enter_context(child("typocombine.experiments.worker", one_thread=True))
            running[process] = job
            threads.submit(_converse, process, (work, job), events)

        for job in islice(waiting, workers):
            start(job)
        while running:
            process, kind, content = events.get()
            if kind == "progress":
                progress.report(*content)
                continue
            yield running.pop(process), content
            for job in islice(waiting, 1):
                start(job, process)


def on_cluster(
    work: Callable[[Job], Result], jobs: Iterable[Job], scheduler: str
) -> Iterator[tuple[Job, Result | TypocombineError]]:
    """A job carries its data with it, so workers need no shared disk. Dask reruns what a dead worker held."""
    require_extra("cluster", "distributed")
    from distributed import Client, as_completed

    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except ValueError as error:
        raise InputError(f"{scheduler!r} is not a scheduler's address: {error}") from None
    except OSError:
        raise TypocombineError(f"no Dask scheduler answers at {scheduler}") from None
    with client:
        progress.report(_WAIT_FOR_WORKERS, 0)
        client.wait_for_workers(1)
        progress.report(_WAIT_FOR_WORKERS, 1)
        waiting, running, finished = iter(jobs), dict[Any, Job](), as_completed(loop=client.loop)

        def fill() -> None:
            room = 2 * max(sum(client.nthreads().values()), 1) - len(running)
            for job in islice(waiting, max(room, 0)):
                future = client.submit(_attempt_pickled, work, pickle.dumps(job), pure=False)
                running[future] = job
                finished.add(future)

        fill()
        for future in finished:
            try:
                result = future.result()
            except Exception as error:
                result = TypocombineError(f"the cluster lost it: {type(error).__name__}: {error}")
            yield running.pop(future), result
            fill()


def _attempt_pickled(work: Callable[[Any], Result], job: bytes) -> Result | TypocombineError:
    """As bytes, a job is opaque to Dask, which would take its dataclasses apart."""
    return attempt(work, pickle.loads(job))
