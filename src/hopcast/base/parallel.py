"""Work on all cores, in threads, with its results in order. The engine's kernels let other threads run."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from threading import Event, Lock
from typing import TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")
Report = Callable[[float], object]


def usable_cores() -> int:
    """Those that this process may run on. OMP_NUM_THREADS lowers that, as it does in a workflow's job."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    threads = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, max(int(threads), 1)) if threads.isdecimal() else cores


def in_order(
    submit: Callable[[Task], Future[Result]], tasks: Iterable[Task], workers: int
) -> Iterator[Result]:
    """Yield the tasks' results. Only a few tasks are taken ahead, so the results do not pile up."""
    pending: deque[Future[Result]] = deque()
    for task in tasks:
        pending.append(submit(task))
        if len(pending) >= 2 * workers:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def in_parallel(
    work: Callable[[Task, Report], Result],
    tasks: Iterable[Task],
    threads: int,
    progress: Report | None = None,
) -> Iterator[Result]:
    """Yield the results of `work` on the tasks, in order.

    `work` reports its progress now and then. After an error or Ctrl-C, that is where it is stopped.
    """
    is_over = Event()
    one_at_a_time = Lock()

    def report(done: float) -> None:
        if is_over.is_set():
            raise CancelledError
        if progress:
            with one_at_a_time:
                progress(done)

    if threads == 1:
        yield from (work(task, report) for task in tasks)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        yield from in_order(lambda task: pool.submit(work, task, report), tasks, threads)
    finally:
        is_over.set()
        pool.shutdown(cancel_futures=True)
