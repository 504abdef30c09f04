"""A small study in parts through the real Snakefile."""

import copy
import os
import signal
import subprocess
import time

import pandas as pd
import pytest
import yaml
from bnnet_files import NO_RESULT, cells, write_set
from support import Checkout

pytestmark = pytest.mark.workflow

TINY = {"epochs": 2, "networks_per_epoch": 4, "iterations": 2}
STUDY = {
    "name": "parts",
    "dataset": {
        "kind": "bnnet",
        "parts": {
            "made": {
                "source": "generated",
                "networks": 8,
                "shards": 2,
                "topologies": ["random"],
                "duration_s": 200,
            },
            "own": {"source": "local", "path": "my runs"},
        },
    },
    "simulate": {"duration_s": 20},
    "interpretation": {"networks": 1, "flows": 3},
    "experiments": [
        {
            "name": "on-off",
            "split": {"train_parts": ["made"], "test_share": 0.25},
            "models": [
                {"kind": "mhnet"} | TINY,
                {"kind": "mhnet", "name": "u", "balance_gradients": False} | TINY,
                {"kind": "mhnet-plus"} | TINY,
            ],
        },
        {"name": "unlabelled", "trained_in": "on-off", "split": {"test_parts": ["own"]}},
    ],
}
CONFIG = {"studies": [STUDY]}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = Checkout.at(tmp_path_factory.mktemp("mhnet"))
    write_set(
        checkout.folder / "my runs", simulationResults="1|" + cells({2: "0.5,0.5" + ",-1" * 9}, NO_RESULT)
    )
    checkout.snakemake("all", config=CONFIG, HOPCAST_MIRROR=None)
    return checkout


def test_the_report_has_the_papers_figures_and_tables(checkout):
    page = (checkout.folder / "results/parts/report.html").read_text(encoding="utf-8")
    assert page.count("<figcaption>") == 6 and all(f"Table {number}:" in page for number in range(1, 6))
    assert all(
        text in page for text in ("(0.995)", "Does Algorithm 1 help", "no labels", "built-in simulator")
    )


def test_unlabelled_samples_are_predicted_and_not_scored(checkout):
    results = checkout.folder / "results/parts"
    rows = pd.read_parquet(results / "predictions.parquet").query("experiment == 'unlabelled'")
    assert rows["model"].value_counts().to_dict() == {"mhnet": 3, "u": 3, "mhnet-plus": 5, "queueing": 5}
    assert rows["actual"].isna().all() and not list(results.glob("experiments/unlabelled/*/*.safetensors"))
    assert set(pd.read_csv(results / "metrics.csv")["experiment"]) == {"on-off"}


def test_a_second_run_does_nothing_and_a_figure_reruns_alone(checkout):
    assert checkout.would_run(config=CONFIG) == set()
    config = CONFIG | {"figures": {"loss_error": {"dpi": 99}}}
    assert checkout.would_run(config=config) == {"plot_loss_error", "write_mhnet_report"}


def test_a_killed_training_resumes(checkout):
    config = copy.deepcopy(CONFIG)
    config["studies"][0]["experiments"][0]["models"].append(
        {"kind": "rnn", "epochs": 300, "networks_per_epoch": 2}
    )
    target = "results/parts/experiments/on-off/rnn/fold-0.seed-0.safetensors"
    progress = (checkout.folder / target).with_suffix(".checkpoint")
    config["training"] = {"checkpoint_s": 0}
    (checkout.folder / "test.yaml").write_text(yaml.safe_dump(config))
    command = ["snakemake", "--cores", "1", "--nolock", target, "--configfile", "test.yaml"]
    with subprocess.Popen(
        command, cwd=checkout.folder, env=checkout.environment(), start_new_session=True
    ) as run:
        while not progress.exists() and run.poll() is None:
            time.sleep(0.02)
        os.killpg(run.pid, signal.SIGKILL)
    checkout.snakemake(target, "--rerun-incomplete", config=config)
    log = checkout.folder / "results/parts/logs/train_model/on-off/rnn/fold-0.seed-0.log"
    assert "going on after epoch" in log.read_text() and not progress.exists()
