"""Independent jobs in worker processes, through loky. Each job fails alone, and no worker outlives its parent."""

import logging
import os
import signal
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial
from itertools import islice
from logging.handlers import QueueHandler
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any, Self, TypeVar

from typocombine import progress
from typocombine.errors import TypocombineError

Job = TypeVar("Job")
Result = TypeVar("Result")
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS"), "1")
# loky restarts a worker that has grown by this many bytes. Its default is less than a training takes.
_ROOM_TO_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "1.5e9"}
_RELAY_SECONDS = 0.2
_DIED = "its process died; is memory short?"
_parent: "Connection[Any, Any]"
"""In a worker: its end of the pipe that carries progress."""
_in_job = ContextVar("in_job", default=False)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def spare_cores() -> int:
    """For work that could start workers. A job has only its own, since its caller has shared out the cores already."""
    return 1 if _in_job.get() else cores()


def attempt(work: Callable[[Job], Result], job: Job) -> Result | TypocombineError:
    token = _in_job.set(True)
    try:
        return work(job)
    except TypocombineError as error:
        return error
    except Exception as error:
        return TypocombineError(f"{type(error).__name__}: {error}")
    finally:
        _in_job.reset(token)


def _begin_worker(parent: "Connection[Any, Any]") -> None:
    global _parent
    _parent = parent
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which then ends its workers

    def exit_with_parent() -> None:
        with suppress(EOFError, OSError):
            parent.recv()  # nothing is ever sent; the system closes the pipe however the parent dies
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


def _attempt_in_worker(work: Callable[[Job], Result], job: Job) -> Result | TypocombineError:
    with progress.listening(lambda *report: _parent.send(report)):
        return attempt(work, job)


class _Worker:
    """An executor of one process, since a process that dies takes all of its executor's jobs with it."""

    def __init__(self, one_thread: bool) -> None:
        from loky import ProcessPoolExecutor

        self._reports, self._their_end = Pipe()
        # With a safe path, files in the working directory shadow no module.
        environment = {"PYTHONSAFEPATH": "1"} | _ROOM_TO_GROW | (_ONE_THREAD if one_thread else {})
        self._executor = ProcessPoolExecutor(1, initializer=_begin_worker, initargs=(self._their_end,), env=environment)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(kill_workers=True)
        self._reports.close()
        self._their_end.close()

    def submit(self, work: Callable[[Job], Result], job: Job) -> "Future[Result | TypocombineError]":
        future: Future[Result | TypocombineError] = self._executor.submit(_attempt_in_worker, work, job)
        return future

    def relay_progress(self) -> None:
        while self._reports.poll():
            progress.report(*self._reports.recv())


def in_processes(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int, *, one_thread: bool = True
) -> Generator[tuple[Job, Result | TypocombineError]]:
    """Results as they finish. A job is taken from `jobs` only when a worker is free for it."""
    waiting, running = iter(jobs), dict[Future[Result | TypocombineError], tuple[_Worker, Job]]()
    with ExitStack() as open_workers:

        def start_next(worker: _Worker | None) -> None:
            for job in islice(waiting, 1):
                worker = worker or open_workers.enter_context(_Worker(one_thread))
                running[worker.submit(work, job)] = worker, job

        for _ in range(workers):
            start_next(None)
        while running:
            finished, _ = wait(running, _RELAY_SECONDS, FIRST_COMPLETED)
            for worker, _ in running.values():
                worker.relay_progress()
            for future in finished:
                (worker, job), died = running.pop(future), isinstance(future.exception(), BrokenExecutor)
                start_next(None if died else worker)
                yield job, TypocombineError(_DIED) if died else future.result()


def on_cores(
    work: Callable[[Job], Result], jobs: Iterable[Job], workers: int
) -> Iterator[tuple[Job, Result | TypocombineError]]:
    """As `in_processes`, but one worker is this process."""
    return in_processes(work, jobs, workers) if workers > 1 else ((job, attempt(work, job)) for job in jobs)


def _with_its_log(work: Callable[[Job], Result], job: Job) -> tuple[Result, list[logging.LogRecord]]:
    records, logger = SimpleQueue[logging.LogRecord](), logging.getLogger("typocombine")
    logger.handlers = [QueueHandler(records)]
    logger.setLevel(logging.INFO)
    return work(job), [records.get() for _ in range(records.qsize())]


@contextmanager
def shared_out(work: Callable[[Job], Result], workers: int) -> Iterator[Callable[[Job], Result]]:
    """`work`, for threads to call. One call at a time runs in this process, and the others in `workers` processes.

    So this process is at work while they start. Each takes two calls at once, so that it never waits for the next.
    """
    free = SimpleQueue[_Worker | None]()

    def call(job: Job) -> Result:
        worker = free.get()
        try:
            if worker is None:
                return work(job)
            outcome = worker.submit(partial(_with_its_log, work), job).result()
        except BrokenExecutor:
            raise TypocombineError(_DIED) from None
        finally:
            free.put(worker)
        if isinstance(outcome, TypocombineError):
            raise outcome
        result, records = outcome
        for record in records:
            logging.getLogger(record.name).log(record.levelno, "%s", record.message)
        return result

    with ExitStack() as open_workers:
        for worker in [None, *[open_workers.enter_context(_Worker(one_thread=True)) for _ in range(workers)] * 2]:
            free.put(worker)
        yield call


def read_ahead(items: Iterable[Result]) -> Iterator[Result]:
    """Each item is made in another thread while the caller works on the one before. Errors come in their turn."""
    remaining, context = iter(items), copy_context()

    def take_one() -> list[Result]:
        return list(islice(remaining, 1))

    with ThreadPoolExecutor(1) as thread:
        following = thread.submit(context.run, take_one)
        while taken := following.result():
            following = thread.submit(context.run, take_one)
            yield from taken


def map_on_cores(work: Callable[[Job], Result], jobs: Sequence[Job], workers: int) -> list[Result]:
    """The results in order, of jobs that are hashable and of no use apart: the first to fail ends the others."""
    if workers == 1:
        return list(map(work, jobs))
    results = {}
    with closing(in_processes(work, jobs, workers)) as finished:
        for job, result in finished:
            if isinstance(result, TypocombineError):
                raise result
            results[job] = result
    return [results[job] for job in jobs]
