"""A small study through the real Snakefile, and what reruns after a change."""

import copy
import re

import pandas as pd
import pytest
from support import Checkout, edited

pytestmark = pytest.mark.workflow

SMALL = {
    "studies": [
        {
            "name": "small",
            "dataset": {"kind": "generated", "networks": 9, "labels": {"duration_s": 0.1}},
            "simulate": {"duration_s": 0.1, "networks_per_job": 5},
            "importance": {"repeats": 2},
            "bounds_comparison": {"experiment": "nc", "with_bounds": "nc-gnn", "without_bounds": "blind"},
            "experiments": [
                {
                    "name": "007",
                    "split": {"folds": 2, "leave_out": {"<b>odd</b>": ["gen-8"]}},
                    "models": [{"kind": "sim2hw", "epochs": 3}],
                    "published": [{"name": "<script>A paper", "mape_percent": 12.3, "mdape_percent": 4.5}],
                },
                {
                    "name": "nc",
                    "targets": ["min_s", "p90_s", "max_s"],
                    "models": [
                        {"kind": "nc-gnn", "epochs": 3},
                        {"kind": "nc-gnn", "name": "blind", "epochs": 3, "bounds_input": False},
                    ],
                },
            ],
        }
    ]
}
FIGURES = {"hdr", "correlation", "error_cdf", "error_flow_rate", "error_link_utilisation"}
FIGURES |= {"importance", "scatter_best", "scatter_worst"}
AFTER_TRAINING = {"train_model", "predict_held_out", "permute_features", "gather_predictions"}
AFTER_TRAINING |= {"evaluate_predictions", "write_report"} | {
    f"plot_{name}" for name in FIGURES - {"hdr", "correlation"}
}
NC_ERRORS = {
    "error_targets",
    "error_flow_length",
    "error_flow_count",
    "error_egress_interfaces",
    "attribution",
}
FIGURES |= NC_ERRORS | {"example_networks", "hdr_networks", "tfa_sfa"}
AFTER_NC_TRAINING = {
    "train_model",
    "predict_held_out",
    "attribute_features",
    "gather_predictions",
    "check_claims",
}
AFTER_NC_TRAINING |= {"evaluate_predictions", "write_report"} | {f"plot_{name}" for name in NC_ERRORS}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = Checkout.at(tmp_path_factory.mktemp("workflow") / "a checkout")
    checkout.snakemake("all", config=SMALL, HOPCAST_MIRROR=None)
    return checkout


@pytest.fixture(scope="module")
def results(checkout):
    return checkout.folder / "results" / "small"


def test_a_config_files_studies_replace_the_default(results):
    assert [path.name for path in results.parent.iterdir()] == ["small"]


def test_each_flow_is_predicted_once_by_each_model(results):
    predictions, flows = (
        pd.read_parquet(results / name) for name in ("predictions.parquet", "tables/flows.parquet")
    )
    rows = 10 * (flows["network"] != "gen-8").sum()
    assert predictions.query("experiment == '007'")["model"].value_counts().to_dict() == dict.fromkeys(
        ["sim2hw", "hop-count", "scaled-simulation"], rows
    )
    assert {path.name for path in (results / "figures").iterdir()} == {
        f"{name}.{kind}" for name in FIGURES for kind in ("pdf", "png")
    }


def test_synthetic_labels_are_marked_everywhere(results):
    for path in [results / "predictions.parquet", *results.glob("features/*/*"), *results.glob("labels/*")]:
        assert "synthetic" in str(pd.read_parquet(path).attrs), path
    for path in [*results.rglob("*.csv"), *results.rglob("*.safetensors"), results / "report.html"]:
        assert b"synthetic" in path.read_bytes(), path


def test_the_report_stands_alone_and_opens_with_the_verdict(results):
    page = (results / "report.html").read_text(encoding="utf-8")
    opening = page.partition("<img")[0]
    assert all(
        word in opening
        for word in ("sim2hw", "hop-count", "scaled-simulation", "A paper", "12.3", "007", "SFA is never")
    )
    assert re.findall(r'(?:src|href)="(.{14})', page) == ["data:image/png"] * len(FIGURES)
    assert page.count("<figcaption>") == len(FIGURES)
    assert "gen-8 (&lt;b&gt;odd&lt;/b&gt;)" in page and "<script" not in page


def test_every_job_declares_its_resources_and_keeps_to_its_thread(checkout, results):
    plan = checkout.snakemake("--dry-run", "--forceall", "all", config=SMALL)
    jobs = [
        job
        for job in re.split(r"^(?:local)?rule ", plan, flags=re.MULTILINE)[1:]
        if not job.startswith("all:")
    ]
    assert len(jobs) > 25
    assert all("mem_mb=" in job and "runtime=" in job for job in jobs)
    times = [re.search(r"wall_s=(\S+) cpu_s=(\S+)", log.read_text()) for log in results.rglob("*.log")]
    assert len(times) == len(jobs)
    assert all(float(time[2]) <= 1.1 * float(time[1]) + 0.05 for time in times)


def test_a_second_run_does_nothing(checkout):
    assert "Nothing to be done" in checkout.snakemake("all", config=SMALL)


@pytest.mark.parametrize("name", ["hdr", "error_link_utilisation", "error_flow_count"])
def test_a_figures_setting_reruns_that_figure_and_the_report(checkout, name):
    assert checkout.would_run(config=SMALL | {"figures": {name: {"width_in": 5}}}) == {
        f"plot_{name}",
        "write_report",
    }


def test_a_models_setting_reruns_its_training_only(checkout):
    config = copy.deepcopy(SMALL)
    config["studies"][0]["experiments"][0]["models"][0]["hidden_size"] = 8
    assert checkout.would_run(config=config) == AFTER_TRAINING


@pytest.mark.parametrize(
    ("file", "rules"),
    [
        ("src/hopcast/models/sim2hw.py", AFTER_TRAINING),
        ("src/hopcast/learning/trainer.py", AFTER_TRAINING | AFTER_NC_TRAINING),
        ("src/hopcast/models/nc_gnn.py", AFTER_NC_TRAINING),
        ("src/hopcast/figures/hdr.py", {"plot_hdr", "write_report"}),
        ("src/hopcast/figures/report.html.j2", {"write_report"}),
        ("workflow/report/hdr.rst", {"write_report"}),
    ],
)
def test_an_edit_reruns_what_uses_it(checkout, file, rules):
    with edited(checkout.folder / file):
        assert checkout.would_run(config=SMALL) == rules


def test_a_bad_config_stops_before_any_job(checkout):
    output = checkout.snakemake("all", config=SMALL | {"figures": {"hdr": {"widht_in": 5}}}, succeeds=False)
    assert "figures.hdr.widht_in: unknown key (did you mean width_in?)" in output
    assert "Building DAG" not in output and "Traceback" not in output


def test_a_failed_download_gives_one_message(checkout):
    target = "results/downloads/sim2hw/network-configs/nw-0.json"
    output = Checkout.at(checkout.folder.parent / "other").snakemake(
        target, succeeds=False, HOPCAST_MIRROR="absent"
    )
    assert output.count("hopcast: the mirror has no") == 1
    assert "Traceback" not in output
