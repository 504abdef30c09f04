"""After a fault no partial file passes for a result, and the next run gives an undisturbed one's numbers."""

import hashlib
import http.server
import os
import shutil
import subprocess
import threading
from importlib.util import find_spec

import pandas as pd
import pytest
import yaml
from support import Checkout, needs_namespaces

pytestmark = pytest.mark.workflow

SEARCH = {"trials": 3, "startup_trials": 2, "trials_per_round": 2}
STUDY = {
    "name": "s",
    "dataset": {"kind": "generated", "networks": 6, "labels": {"duration_s": 0.05}},
    "simulate": {"duration_s": 3},
    "experiments": [
        {
            "name": "e",
            "targets": ["mean_s", "p99_s"],
            "models": [
                {"kind": "sim2hw", "epochs": 100},
                {"kind": "hopcast", "epochs": 10, "members": 2, "search": SEARCH},
            ],
        }
    ],
}
CONFIG = {"studies": [STUDY], "training": {"checkpoint_s": 0}}
PREDICTIONS, FEATURES = "results/s/predictions.parquet", "results/s/features/main/flows.parquet"
MODELS = "results/s/experiments/e"


def assert_same(path, first, second):
    pd.testing.assert_frame_equal(
        pd.read_parquet(first / path), pd.read_parquet(second / path), check_exact=True
    )


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    """On one core and with the workflow's own job server, where the others run on two and have the tests'."""
    checkout = Checkout.at(tmp_path_factory.mktemp("undisturbed"))
    checkout.snakemake(PREDICTIONS, "--cores", "1", config=CONFIG, HOPCAST_JOB_SERVER=None)
    return checkout.folder


@pytest.fixture
def checkout(tmp_path):
    return Checkout.at(tmp_path / "a path with spaces")


def test_a_benchmark_measures_the_fork_that_trained(undisturbed):
    benchmark = pd.read_csv(
        undisturbed / "results/s/benchmarks/train_model/e/sim2hw/fold-0.seed-0.tsv", sep="\t"
    )
    # Snakemake looks every half second. What it started takes 10 MB, and torch hundreds.
    assert benchmark["s"][0] < 2 or benchmark["max_rss"][0] > 100


def test_touching_files_starts_no_job_server(checkout):
    (checkout.source / "hopcast/pipeline/job_server/server.py").write_text("open('started', 'w').close()")
    checkout.snakemake(PREDICTIONS, "--touch", config=CONFIG, HOPCAST_JOB_SERVER=None)
    assert not (checkout.folder / "started").exists()


def test_kills_in_a_simulation_a_training_and_a_search(checkout, undisturbed):
    """What precedes each job to be killed runs first, so that no other job is under way."""

    def kill_once(path, appears, target):
        checkout.kill_when((checkout.folder / appears).exists, target, config=CONFIG)
        assert not (checkout.folder / path).exists()

    shard = "results/s/simulations/main/builtin/job-0/statistics.parquet"
    checkout.snakemake("data", config=CONFIG)
    kill_once(shard, "results/s/logs/simulate_builtin/main/0.log", FEATURES)
    model = f"{MODELS}/sim2hw/fold-0.seed-0"
    checkout.snakemake(FEATURES, f"{MODELS}/split.parquet", config=CONFIG)
    kill_once(f"{model}.safetensors", f"{model}.checkpoint", f"{model}.safetensors")
    if find_spec("nni"):
        search = f"{MODELS}/hopcast/search/fold-0"
        checkout.snakemake(f"{search}/round-1.json", config=CONFIG)
        trial_log = "results/s/logs/run_trial/e/hopcast/fold-0.trial-2.log"
        kill_once(f"{search}/trial-2.json", trial_log, f"{search}/best.json")

    output = checkout.snakemake(PREDICTIONS, config=CONFIG)
    assert output.count("rule run_trial:") == (1 if find_spec("nni") else 3)
    log = checkout.folder / "results/s/logs/train_model/e/sim2hw/fold-0.seed-0.log"
    assert "going on after epoch" in log.read_text() and not list(checkout.folder.rglob("*.checkpoint*"))
    assert_same(PREDICTIONS, checkout.folder, undisturbed)


@needs_namespaces
def test_a_full_disk(checkout, undisturbed):
    """A real one: a tmpfs that only this test sees. What is left on it then moves to a disk with room."""
    (checkout.folder / "test.yaml").write_text(yaml.safe_dump(CONFIG))
    script = f"""
        mkdir results && mount -t tmpfs -o size=8k none results
        snakemake --cores 2 {FEATURES} --configfile test.yaml > full.txt 2>&1 && exit 1
        find results -type f -not -name '*.log' > left.txt
        cp -a results kept
    """
    subprocess.run(
        ["unshare", "-Urm", "bash", "-c", script], cwd=checkout.folder, env=checkout.environment(), check=True
    )
    output = (checkout.folder / "full.txt").read_text()
    assert "hopcast: the disk is full" in output and "Traceback" not in output
    assert (checkout.folder / "left.txt").read_text() == ""
    shutil.rmtree(checkout.folder / "results")
    (checkout.folder / "kept").rename(checkout.folder / "results")
    checkout.snakemake(FEATURES, config=CONFIG)
    assert_same(FEATURES, checkout.folder, undisturbed)


@pytest.mark.parametrize(
    ("behaviour", "message"),
    [("exec sleep 600", "java did not finish in 1 s"), ("kill -9 $$", "java was ended by signal 9")],
)
def test_a_program_that_hangs_or_dies(checkout, tmp_path, behaviour, message):
    """A script named java answers the run's and the job's check of the installation, and then fails."""
    (tmp_path / "java").write_text(
        f"""#!/bin/sh
        echo >> "$0.calls"
        [ "$(wc -l < "$0.calls")" -gt 2 ] && {behaviour}
        for last; do :; done
        printf '3.5 3.5\\n4 4\\n' > "$last.bounds"
        """
    )
    (tmp_path / "java").chmod(0o755)
    config = {"studies": [STUDY | {"bound": {"engine": "dnc"}}], "dnc": {"class_path": "x", "timeout_s": 1}}
    path = f"{tmp_path}{os.pathsep}{checkout.environment()['PATH']}"
    output = checkout.snakemake("bound", config=config, succeeds=False, PATH=path)
    assert f"hopcast: {message}" in output and "Traceback" not in output
    assert not list(checkout.folder.glob("results/s/bounds*/*.parquet"))
    assert checkout.would_run("bound", config=config) == {"bound_networks", "gather_bounds", "bound"}


CONTENT = bytes(range(256)) * 4096
DOWNLOAD = "results/downloads/sim2hw/file.bin"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        content = CONTENT[::-1] if self.server.fault == "corrupt" else CONTENT
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        if self.server.fault == "stall":
            self.wfile.write(content[: len(content) // 2])
            self.server.go_on.wait(60)
        else:
            self.wfile.write(content)

    def log_message(self, *arguments):
        pass


def test_a_corrupt_download_and_a_killed_one(checkout):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        server.fault, server.go_on = "corrupt", threading.Event()
        sources = checkout.folder / "src/hopcast/datasets/downloads/public_files.py"
        address = f"http://127.0.0.1:{server.server_port}"
        text = sources.read_text().replace("https://raw.githubusercontent.com", address)
        assert address in text
        sources.write_text(text)
        checksum = hashlib.sha256(CONTENT).hexdigest()
        sources.with_suffix(".sim2hw.sha256").write_text(f"{checksum}  file.bin\n{checksum}  other.bin\n")
        options = {
            "config": CONFIG | {"data": {"attempts": 2}},
            "HOPCAST_MIRROR": None,
            "no_proxy": "127.0.0.1",
        }
        file = checkout.folder / DOWNLOAD

        output = checkout.snakemake(DOWNLOAD, succeeds=False, **options)
        assert "is damaged or another file" in output and "Traceback" not in output
        assert not list(file.parent.glob("*"))

        server.fault = "stall"
        part = checkout.folder / "results/downloads/sim2hw.partial/file.bin"
        checkout.kill_when(lambda: part.exists() and part.stat().st_size, DOWNLOAD, **options)
        assert not file.exists()

        server.fault = None
        server.go_on.set()
        checkout.snakemake(DOWNLOAD, **options)
        server.shutdown()
    assert file.read_bytes() == CONTENT


SELF_EDITING_PLUGIN = """
class Model:
    def fit(self, rows, labels):
        with open(__file__, "a") as file:
            file.write("# edited\\n")

    def predict(self, rows):
        return [0.0] * len(rows)
"""


def test_a_plugin_that_is_edited_during_its_training_leaves_no_model(checkout):
    """Once the edit is undone, that model would pass for the unedited plugin's."""
    (checkout.folder / "mine.py").write_text(SELF_EDITING_PLUGIN)
    experiment = {"name": "e", "models": [{"kind": "plugin", "name": "mine", "file": "mine.py"}]}
    config = {"studies": [STUDY | {"experiments": [experiment]}]}
    model = f"{MODELS}/mine/fold-0.seed-0.safetensors"
    output = checkout.snakemake(model, config=config, succeeds=False)
    assert "hopcast: mine.py was edited during the run" in output and "Traceback" not in output
    assert not (checkout.folder / model).exists()
