"""A script that the job server runs cannot tell, but for its imports."""

import os
import signal
import subprocess
import sys
import tempfile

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
REPORTING = """
import os, sys
print(hasattr(sys, "was_preloaded"), sys.argv[1], os.getcwd(), os.environ["GIVEN"], input())
print("a warning", file=sys.stderr)
sys.exit(5)
"""
WAITING = "import os, time\nprint(os.getpid(), flush=True)\ntime.sleep(600)"


@pytest.fixture(scope="module")
def server():
    with job_server([sys.executable, "-c", f"{BARE_SERVER}serve_forks(listener)"]) as server:
        yield server


def started(server, folder, script, threads="1"):
    (folder / "script.py").write_text(script)
    return subprocess.Popen(
        [server.python, "script.py", "argument"],
        cwd=folder,
        env=os.environ | {"GIVEN": "variable", "OMP_NUM_THREADS": threads},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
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


def test_an_error_has_its_traceback(server, tmp_path):
    client = started(server, tmp_path, "1 / 0")
    assert "ZeroDivisionError" in client.communicate()[1] and client.returncode == 1


def test_a_killed_fork_fails_its_job(server, tmp_path):
    client = started(server, tmp_path, WAITING)
    fork_id = int(client.stdout.readline())
    assert server.fork_of(client.pid) == fork_id
    os.kill(fork_id, signal.SIGKILL)
    assert "was killed" in client.communicate()[1] and client.returncode == 1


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
