import os
import subprocess
import sys
import threading

import pytest

from hopcast.base.forked_work import in_forks

# The tests' own process may have other threads.
START = """
import os, signal, time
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
KILLED_WORKER = """
from multiprocessing.connection import Connection
from hopcast.cli.exit_status import status_of
def send_a_part(pipe, data):
    os.write(pipe.fileno(), data[:100])
    os.kill(os.getpid(), 9)
def work(task, report):
    {dying}
    return bytes(1000)
raise SystemExit(status_of(lambda: list(in_forks(work, range(9), 2))))
"""
INTERRUPTED = """
signal.signal(signal.SIGINT, signal.default_int_handler)
def press(process):
    os.kill(process, signal.SIGINT)
def work(task, report):
    if task == 0:
        {in_work}
    time.sleep(600)
{before}
try:
    list(in_forks(work, range(9), 2))
except KeyboardInterrupt:
    print("stopped")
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


@on_linux
@pytest.mark.parametrize(
    "dying", ["os.kill(os.getpid(), 9)", "Connection._send = send_a_part"], ids=["at work", "as it answers"]
)
def test_a_killed_worker_gives_a_message(dying):
    ended = run(KILLED_WORKER.format(dying=dying))
    assert ended.returncode == 3 and ended.stderr.startswith("hopcast: a worker process was killed")


@on_linux
@pytest.mark.parametrize(
    ("before", "in_work"),
    [
        ("", "press(os.getppid())"),
        ("os.register_at_fork(after_in_parent=lambda: press(os.getpid()))", "pass"),
    ],
    ids=["at work", "during a fork"],
)
def test_ctrl_c_waits_for_no_task(before, in_work):
    ended = run(INTERRUPTED.format(before=before, in_work=in_work))
    assert (ended.stdout, ended.stderr) == ("stopped\n", "")


def test_a_program_with_threads_is_not_forked():
    processes = []
    thread = threading.Thread(target=processes.extend, args=[in_forks(lambda *_: os.getpid(), range(4), 2)])
    thread.start()
    thread.join()
    assert processes == [os.getpid()] * 4
