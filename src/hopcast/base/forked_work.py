"""Work on all cores, in processes: for work with so much Python that threads would wait for each other.

The standard library's pools are not used. Their workers share pipes and locks, so they can wait for ever
after a worker is killed, or after a second Ctrl-C. Here each has its own pipe, and is killed at the end.
"""

import multiprocessing
import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from multiprocessing.connection import Connection
from queue import SimpleQueue
from typing import Any

from tqdm import TMonitor

from hopcast.base.parallel import Report, Result, Task, in_order, in_parallel


def _can_fork() -> bool:
    """A fork would keep any lock that another thread of the program holds. A daemon may have no children."""
    own = threading.current_thread()
    threads = [thread for thread in threading.enumerate() if not isinstance(thread, TMonitor)]
    return sys.platform == "linux" and threads == [own] and not multiprocessing.current_process().daemon


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _serve(work: Callable[[Task, Report], Result], pipe: Connection) -> None:
    """Answer each task with its result and its error."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent gets Ctrl-C too, and stops the work
    threading.Thread(target=_end_with_parent, daemon=True).start()
    while True:
        task = pipe.recv()
        try:
            pipe.send((work(task, lambda done: None), None))
        except Exception as error:
            error.add_note(f"In a worker:\n{''.join(traceback.format_tb(error.__traceback__))}")
            pipe.send((None, error))


class _Worker:
    """It inherits `work`, so only tasks and results have to be pickled."""

    def __init__(self, work: Callable[[Task, Report], Result]) -> None:
        context = multiprocessing.get_context("fork")
        self._pipe, other_end = context.Pipe()
        self._process = context.Process(target=_serve, args=(work, other_end), daemon=True)
        with other_end:
            self._process.start()

    def answer(self, task: bytes) -> bytes:
        try:
            self._pipe.send_bytes(task)
            return self._pipe.recv_bytes()
        except (EOFError, OSError):
            raise BrokenExecutor(
                "a worker process was killed, perhaps because the memory ran out. "
                "With OMP_NUM_THREADS=1, the work is done in one process."
            ) from None

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self._process.join()
        self._pipe.close()


def _result(idle: SimpleQueue[_Worker], task: bytes) -> Any:
    worker = idle.get()
    try:
        answer = worker.answer(task)
    finally:
        idle.put(worker)
    result, error = pickle.loads(answer)
    if error is not None:
        raise error
    return result


@contextmanager
def _ctrl_c_postponed() -> Iterator[None]:
    """Python would drop a Ctrl-C that comes during a fork."""
    pressed = []
    usual = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual or signal.SIG_DFL)
        if pressed:
            signal.raise_signal(signal.SIGINT)


def in_forks(work: Callable[[Task, Report], Result], tasks: Iterable[Task], cores: int) -> Iterator[Result]:
    """Like `in_parallel`, which runs where a fork is not safe. Only the results of `work` come back."""
    if cores == 1 or not _can_fork():
        yield from in_parallel(work, tasks, cores)
        return
    idle: SimpleQueue[_Worker] = SimpleQueue()
    # Each thread waits for one task. Killing the workers frees the threads, and then the pipes can be closed.
    with ExitStack() as closing, ThreadPoolExecutor(2 * cores) as threads, ExitStack() as killing:
        with _ctrl_c_postponed():
            for _ in range(cores):
                worker = _Worker(work)
                killing.callback(worker.kill)
                closing.callback(worker.close)
                idle.put(worker)
        yield from in_order(lambda task: threads.submit(_result, idle, pickle.dumps(task)), tasks, cores)
