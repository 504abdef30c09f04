"""A small study in parts through the real Snakefile."""

import shutil

import pandas as pd
import pytest
from bnnet_files import NO_RESULT, cells, write_set
from report.pdflatex import compiles
from support import Checkout, edited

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
    "probe_counts": [1],
    "importance": {"repeats": 1},
    "interpretation": {"networks": 1, "flows": 3},
    "experiments": [
        {
            "name": "on-off",
            "split": {"train_parts": ["made"], "test_share": 0.25},
            "models": [
                {"kind": "mhnet"} | TINY,
                {"kind": "mhnet", "name": "u", "balance_gradients": False} | TINY,
                {"kind": "mhnet-plus"} | TINY,
                {"kind": "hopcast", "epochs": 2, "members": 2},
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
    assert page.count("<figcaption>") == 11 and all(f"Table {number}:" in page for number in range(1, 6))
    assert all(
        text in page
        for text in (
            "(0.995)",
            "Algorithm 1 help",
            "where the paper has 8",
            "no labels",
            "built-in simulator",
        )
    )


def test_its_tables_compile(checkout, tmp_path):
    assert compiles(shutil.copytree(checkout.folder / "results/parts/tables", tmp_path / "tables"))


def test_unlabelled_samples_are_predicted_and_not_scored(checkout):
    results = checkout.folder / "results/parts"
    rows = pd.read_parquet(results / "predictions.parquet").query("experiment == 'unlabelled'")
    assert rows["model"].value_counts().to_dict() == {
        "mhnet": 3,
        "u": 3,
        "mhnet-plus": 5,
        "hopcast": 3,
        "queueing": 5,
    }
    assert rows["actual"].isna().all() and not list(results.glob("experiments/unlabelled/*/*.safetensors"))
    assert set(pd.read_csv(results / "metrics.csv")["experiment"]) == {"on-off"}


def test_a_second_run_does_nothing_and_a_figure_reruns_alone(checkout):
    assert checkout.would_run(config=CONFIG) == set()
    config = CONFIG | {"figures": {"loss_error": {"dpi": 99}}}
    assert checkout.would_run(config=config) == {"plot_loss_error", "write_report"}
    config = CONFIG | {"figures": {"delay_error": {"formats": ["svg"], "models": ["u"]}}}
    assert checkout.would_run(config=config) == {"plot_delay_error", "write_report"}


@pytest.mark.parametrize("file", ["results_0_0.tar.gz", "graphs/g.txt", "routings/r"])
def test_a_changed_file_of_a_local_part_is_read_again_and_trains_nothing(checkout, file):
    with edited(checkout.folder / "my runs" / file):
        rules = checkout.would_run(config=CONFIG)
    assert {"import_bnnet", "predict_held_out"} <= rules and "train_model" not in rules
