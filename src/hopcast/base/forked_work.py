"""Work on all cores, in processes: for work with so much Python that threads would wait for each other."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ProcessPoolExecutor
from multiprocessing.synchronize import Event
from typing import Any

from tqdm import TMonitor

from hopcast.base.parallel import Report, Result, Task, in_order, in_parallel

# A worker inherits this, so only tasks and results have to be pickled.
_work: Callable[[Any], Any]


def _can_fork() -> bool:
    """A fork would keep any lock that another thread of the program holds. A daemon may have no children."""
    threads = [thread for thread in threading.enumerate() if not isinstance(thread, TMonitor)]
    return sys.platform == "linux" and len(threads) == 1 and not multiprocessing.current_process().daemon


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _start_worker(work: Callable[[Task, Report], Result], is_over: Event) -> None:
    def report(done: float) -> None:
        if is_over.is_set():
            raise CancelledError

    def work_on(task: Task) -> Result:
        return work(task, report)

    global _work
    _work = work_on
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and stops the work
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _do(task: Any) -> Any:
    return _work(task)


def in_forks(work: Callable[[Task, Report], Result], tasks: Iterable[Task], cores: int) -> Iterator[Result]:
    """Like `in_parallel`, which runs where a fork is not safe. Only the results of `work` come back."""
    if cores == 1 or not _can_fork():
        yield from in_parallel(work, tasks, cores)
        return
    context = multiprocessing.get_context("fork")
    is_over = context.Event()
    pool = ProcessPoolExecutor(cores, context, _start_worker, (work, is_over))
    try:
        yield from in_order(lambda task: pool.submit(_do, task), tasks, cores)
    finally:
        is_over.set()
        pool.shutdown(cancel_futures=True)
