"""A script that the job server runs cannot tell, but for its imports."""

import os
import pty
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil
import pytest

from hopcast.config.load import load_config
from hopcast.pipeline.job_server.launch import LEAST_JOBS, is_worth_a_server, job_server

BARE_SERVER = """
import sys
from hopcast.pipeline.job_server.forks import listen, serve_forks
sys.was_preloaded = True
listener = listen(sys.argv[1])
"""
SERVING = [sys.executable, "-c", f"{BARE_SERVER}serve_forks(listener)"]
REPORTING = """
import os, sys
print(hasattr(sys, "was_preloaded"), sys.argv[1], os.getcwd(), os.environ["GIVEN"], input())
print("a warning", file=sys.stderr)
sys.exit(5)
"""
WAITING = "import os, time\nprint(os.getpid(), flush=True)\ntime.sleep(600)"
TIDYING = """
import os, time
try:
    print(os.getpid(), flush=True)
    time.sleep(600)
finally:
    time.sleep(0.2)
    open("tidied", "w").close()
"""
WITH_WORKERS = """
import multiprocessing, os, time
from concurrent.futures import ProcessPoolExecutor
context = multiprocessing.get_context("fork")
pool = ProcessPoolExecutor(1, context)
daemon = context.Process(target=time.sleep, args=[60], daemon=True)
daemon.start()
print(os.getpid(), daemon.pid, pool.submit(os.getpid).result(), flush=True)
input()
"""


@pytest.fixture(scope="module")
def server():
    with job_server(SERVING, {"PYTHONUNBUFFERED": ""}) as server:
        yield server


def started(server, folder, script, threads="1", stdout=subprocess.PIPE):
    (folder / "script.py").write_text(script)
    return subprocess.Popen(
        [server.python, "script.py", "argument"],
        cwd=folder,
        env=os.environ | {"GIVEN": "variable", "OMP_NUM_THREADS": threads},
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
    )


def assert_reports(client, folder, is_forked):
    assert client.communicate("line\n") == (f"{is_forked} argument {folder} variable line\n", "a warning\n")
    assert client.returncode == 5


def test_a_fork_has_the_clients_surroundings_and_gives_it_the_status(server, tmp_path):
    assert_reports(started(server, tmp_path, REPORTING), tmp_path, is_forked=True)


def test_a_job_with_more_threads_gets_an_ordinary_python(server, tmp_path):
    assert_reports(started(server, tmp_path, REPORTING, threads="2"), tmp_path, is_forked=False)


def test_so_does_a_job_whose_server_has_died(tmp_path):
    with job_server([sys.executable, "-c", f"{BARE_SERVER}listener.accept()"]) as server:
        for _ in ("while it waits", "before it starts"):
            assert_reports(started(server, tmp_path, REPORTING), tmp_path, is_forked=False)
    assert not server.folder.exists()


def test_so_does_a_job_without_a_standard_output(server, tmp_path):
    (tmp_path / "script.py").write_text("import sys\nprint('lost')\nsys.exit(hasattr(sys, 'was_preloaded'))")
    assert subprocess.run(f"{server.python} script.py >&-", shell=True, cwd=tmp_path).returncode == 0


def test_an_error_has_its_traceback(server, tmp_path):
    client = started(server, tmp_path, "1 / 0")
    assert "ZeroDivisionError" in client.communicate()[1] and client.returncode == 1


def test_a_killed_fork_fails_its_job(server, tmp_path):
    client = started(server, tmp_path, WAITING)
    fork_id = int(client.stdout.readline())
    assert server.fork_of(client.pid) == fork_id
    os.kill(fork_id, signal.SIGKILL)
    assert "was killed" in client.communicate()[1] and client.returncode == 1


def test_a_killed_fork_fails_its_job_although_its_workers_live(server, tmp_path):
    with started(server, tmp_path, WITH_WORKERS) as client:
        fork_id, *worker_ids = map(int, client.stdout.readline().split())
        os.kill(fork_id, signal.SIGKILL)
        try:
            assert client.wait(timeout=20) == 1
        finally:
            for worker_id in worker_ids:
                os.kill(worker_id, signal.SIGKILL)


def test_a_scripts_workers_end_with_it(server, tmp_path):
    client = started(server, tmp_path, WITH_WORKERS)
    workers = [psutil.Process(int(number)) for number in client.stdout.readline().split()[1:]]
    try:
        assert client.communicate("\n", timeout=20) == ("", "") and client.returncode == 0
    finally:
        left = [worker for worker in workers if worker.is_running()]
        for worker in left:
            worker.kill()
    assert not left


def test_a_pool_that_is_just_closing_fails_no_job(server, tmp_path):
    """Its clean-up then writes to a closed pipe."""
    script = "import os, threading\nthreading._register_atexit(os.write, -1, b'')"
    client = started(server, tmp_path, script)
    client.communicate(timeout=20)
    assert client.returncode == 0


def test_a_busy_worker_ends_when_the_client_is_killed(server, tmp_path):
    """Like a trial of a search, which waits for its worker even when it is interrupted."""
    script = WITH_WORKERS.replace("input()", "with pool: pool.submit(time.sleep, 60).result()")
    client = started(server, tmp_path, script)
    workers = [psutil.Process(int(number)) for number in client.stdout.readline().split()[1:]]
    time.sleep(0.2)
    client.kill()
    try:
        client.communicate(timeout=20)  # the workers hold these streams for as long as they live
    finally:
        for worker in workers:
            with suppress(psutil.NoSuchProcess):
                worker.kill()


def test_nothing_is_lost_of_a_file_that_a_script_leaves_open(server, tmp_path):
    """Like a plugin, whose module keeps the file and whose thread still writes."""
    script = """
import sys, threading
sys.notes = open("notes.txt", "w")
sys.notes.write("early")
threading.Timer(0.2, sys.notes.write, [" and late"]).start()
"""
    started(server, tmp_path, script).communicate()
    assert (tmp_path / "notes.txt").read_text() == "early and late"


def test_a_terminal_shows_each_line_at_once(server, tmp_path):
    screen, terminal = pty.openpty()
    client = started(server, tmp_path, "import sys\nprint('epoch 1')\nsys.stdin.read()", stdout=terminal)
    is_shown = select.select([screen], [], [], 20)[0]
    client.communicate()
    assert is_shown and os.read(screen, 7) == b"epoch 1"
    os.close(screen)
    os.close(terminal)


def test_after_ctrl_c_a_job_lasts_until_its_script_has_tidied_up(server, tmp_path):
    with started(server, tmp_path, TIDYING) as client:
        client.stdout.readline()
        os.killpg(client.pid, signal.SIGINT)
        assert client.wait(timeout=60) == 130 and (tmp_path / "tidied").exists()


def test_a_job_does_not_outlive_the_run(tmp_path):
    """It could overwrite a later run's result. A killed run, too, closes the server's input."""
    with job_server(SERVING) as server:
        client = started(server, tmp_path, TIDYING.replace("600", "20"))
        client.stdout.readline()
    client.communicate()
    assert client.returncode and (tmp_path / "tidied").exists()


@pytest.mark.parametrize(("send", "number"), [(os.kill, signal.SIGKILL), (os.killpg, signal.SIGINT)])
def test_a_fork_ends_with_its_client(server, tmp_path, send, number):
    client = started(server, tmp_path, WAITING)
    assert psutil.Process(int(client.stdout.readline())).is_running()
    send(client.pid, number)
    client.communicate(timeout=60)  # the fork holds these streams for as long as it lives
    assert client.returncode


@pytest.mark.parametrize("name", ["with a space", "long" * 30])
def test_there_is_none_in_an_unfit_folder(tmp_path, monkeypatch, name):
    (tmp_path / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / name))
    with job_server() as server:
        assert server is None


def test_only_a_run_of_many_jobs_on_the_cpu_has_one(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.delenv("HOPCAST_JOB_SERVER", raising=False)
    experiments = [{"name": "e", "models": [{"kind": "hopcast"}]}]
    studies = {"studies": [{"name": "s", "dataset": {"kind": "generated"}, "experiments": experiments}]}
    config = load_config(studies, [])
    assert is_worth_a_server(config, LEAST_JOBS)
    assert not is_worth_a_server(config, LEAST_JOBS - 1)
    assert not is_worth_a_server(load_config(studies | {"training": {"device": "cuda"}}, []), LEAST_JOBS)
    monkeypatch.setenv("HOPCAST_JOB_SERVER", "off")
    assert not is_worth_a_server(config, LEAST_JOBS)
