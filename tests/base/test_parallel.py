import threading
import time
from itertools import count, islice

import pytest

from hopcast.base.parallel import in_parallel, usable_cores


def test_results_come_in_order_and_few_tasks_are_taken_ahead():
    together, tasks = threading.Barrier(3, timeout=60), count()

    def work(task, report):
        if task < 3:
            together.wait()
        return task

    assert list(islice(in_parallel(work, tasks, 3), 10)) == list(range(10)) and next(tasks) <= 16


def test_an_error_stops_the_other_tasks():
    def work(task, report):
        while task:
            report(1)
            time.sleep(0.001)
        raise ValueError("the first")

    with pytest.raises(ValueError, match="the first"):
        list(in_parallel(work, range(9), 2))


def test_a_jobs_declared_threads_are_kept(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert usable_cores() == 1
