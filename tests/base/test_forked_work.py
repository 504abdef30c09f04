import os
import subprocess
import sys
import threading

import pytest

from hopcast.base.forked_work import in_forks

# The tests' own process may have other threads.
START = """
import os, time
from hopcast.base.errors import HopcastError
from hopcast.base.forked_work import in_forks
"""
IN_ORDER = """
results = list(in_forks(lambda task, report: (task, os.getpid()), range(20), 2))
assert [task for task, _ in results] == list(range(20))
assert os.getpid() not in {process for _, process in results}
"""
WITH_AN_ERROR = """
def work(task, report):
    while task:
        report(1)
        time.sleep(0.001)
    raise HopcastError("the first")
try:
    list(in_forks(work, range(9), 2))
except HopcastError as error:
    print(error)
"""
KILLED = """
for _ in in_forks(lambda task, report: time.sleep(600 * task), range(9), 2):
    os.kill(os.getpid(), 9)
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def run(code):
    """It returns once all workers have ended too, since they hold its output open."""
    return subprocess.run([sys.executable, "-c", START + code], capture_output=True, text=True, timeout=120)


@on_linux
def test_other_processes_do_the_work_and_the_results_come_in_order():
    assert run(IN_ORDER).returncode == 0


def test_an_error_stops_the_other_tasks():
    assert run(WITH_AN_ERROR).stdout == "the first\n"


@on_linux
def test_the_workers_end_with_their_parent():
    assert run(KILLED).returncode == -9


def test_a_program_with_threads_is_not_forked():
    processes = []
    thread = threading.Thread(target=processes.extend, args=[in_forks(lambda *_: os.getpid(), range(4), 2)])
    thread.start()
    thread.join()
    assert processes == [os.getpid()] * 4
