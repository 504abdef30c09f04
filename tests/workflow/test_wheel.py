"""The wheel, installed outside the checkout, and the default workflow through it."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pandas as pd
import pytest
from support import ROOT, Checkout

pytestmark = pytest.mark.workflow
# The experiments whose errors no test looks at train briefly.
SHORTER = (
    "--config",
    "set=example.bounds.seeds=[0]; example.bounds.nc-gnn.epochs=30;"
    "example.bounds.nc-gnn-no-bounds.epochs=30; example.tuned.hopcast.epochs=3;"
    "mhnet-example.unseen-topology.mhnet.epochs=1",
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("an empty folder")


@pytest.fixture(scope="module")
def hopcast(tmp_path_factory, folder):
    """The new environment borrows this one's dependencies. The source is deleted once it is built."""
    work = tmp_path_factory.mktemp("wheel")
    source = Checkout.at(work / "source").folder
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "-w", work, source], check=True)
    shutil.rmtree(source)
    venv.create(work / "env", symlinks=True)
    environment = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "HOPCAST_MIRROR")}
    into = ["--python", work / "env/bin/python"]
    subprocess.run([*pip, *into, "install", *offline, *work.glob("*.whl")], check=True, env=environment)
    (next(work.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))

    def call(*arguments, status=0):
        command = [work / "env/bin/hopcast", *arguments]
        run = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True, timeout=1800
        )
        assert run.returncode == status, run.stderr[-5000:]
        return run.stdout + run.stderr

    return call


@pytest.fixture(scope="module")
def results(hopcast, folder):
    hopcast("run", *SHORTER)
    return folder / "results"


def test_on_measured_networks_the_model_beats_the_simulation_and_the_baselines(results):
    metrics = pd.read_csv(results / "example/metrics.csv").query(
        "experiment == 'holdout' and target == 'all'"
    )
    errors = metrics.set_index("model")["mdape_percent"]
    assert errors["hopcast"] < errors[["simulation", "hop-count", "scaled-simulation"]].min()
    assert errors["calibrated-simulation"] < 12
    page = (results / "example/report.html").read_text(encoding="utf-8")
    assert "noise floor" in page and "Linux testbed" in page and "synthetic" not in page
    assert (results / "mhnet-example/report.html").is_file()


def test_a_study_records_what_made_it(results):
    record = json.loads((results / "example/provenance.json").read_bytes())
    assert record["packages"]["pandas"] == pd.__version__
    assert record["config"]["studies"][0]["simulate"]["duration_s"] == 60
    sums = "".join(f"{checksum}  {path}\n" for path, checksum in record["sha256"].items())
    assert "labels/statistics.parquet" in sums
    subprocess.run(["sha256sum", "--check", "--quiet"], input=sums, text=True, cwd=results.parent, check=True)


def test_snakemakes_own_report_has_the_figures(hopcast, results, folder):
    hopcast("run", "--report", "all.html", *SHORTER)
    page = (folder / "all.html").read_text(encoding="utf-8")
    assert all(path.name in page for path in results.glob("*/figures/*.png"))


def test_it_finds_the_packages_configs_and_profile_and_plans_the_full_size(hopcast):
    plan = hopcast(
        "run", "--dry-run", "--quiet", "rules", "--profile", "slurm", "--configfile", "config/full.yaml"
    )
    jobs = dict(re.findall(r"(?m)^(\w+) +(\d+)$", plan))
    assert (jobs["download_raw_hvnet"], jobs["import_bnnet"]) == ("100", "1020")
    assert "pipeline/slurm" in plan


def test_the_example_of_an_own_model_runs_from_the_installed_package(hopcast, results, folder):
    shutil.copytree(ROOT / "examples/own-model", folder, dirs_exist_ok=True)
    shorter = (
        "set=own-model.holdout.seeds=[0]; own-model.holdout.gin.epochs=15; own-model.simulate.duration_s=6"
    )
    target = "results/own-model/experiments/holdout/gin/predictions.parquet"
    hopcast("run", target, "--config", shorter, "--configfile", "study.yaml")
    rows = pd.read_parquet(folder / target)
    assert rows["network"].nunique() == 15 and (rows["predicted"] / rows["actual"] - 1).abs().median() < 0.4


def test_predict_has_its_models(hopcast):
    printed = hopcast("predict", ROOT / "examples/routers/network.yaml", "--duration", "1s", status=1)
    assert "HVNet's virtual-machine routers" in printed and "meets" in printed
