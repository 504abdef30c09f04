"""A small study through the real Snakefile, and what reruns after a change."""

import re
from importlib.util import find_spec

import pandas as pd
import pytest
from support import Checkout, changed, edited, kept_to_one_thread

from hopcast import api
from hopcast.base.errors import HopcastError
from hopcast.config.root import Config
from hopcast.config.study import Study
from hopcast.trained.model_file import TrainedModel

pytestmark = pytest.mark.workflow

# A width of 0 makes its trial fail.
SEARCH = {
    "trials": 4,
    "startup_trials": 2,
    "trials_per_round": 2,
    "space": {"hidden_size": {"choice": [0, 4, 8, 12]}},
}
SMALL = {
    "studies": [
        {
            "name": "small",
            "dataset": {"kind": "generated", "networks": 9, "labels": {"duration_s": 0.1}},
            "simulate": {"duration_s": 0.1, "networks_per_job": 5},
            "importance": {"repeats": 2},
            "probe_counts": [1],
            "exports": {"mine": {"experiment": "ours", "model": "hopcast"}},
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
                        {"kind": "nc-gnn", "name": "blinder", "epochs": 1, "bounds_input": False},
                    ],
                },
                {
                    "name": "ours",
                    "models": [
                        {
                            "kind": "hopcast",
                            "epochs": 1,
                            "members": 2,
                            "search": SEARCH,
                        }
                    ],
                },
                {"name": "probed", "trained_in": "ours", "probes": 3},
            ],
        }
    ]
}
ERRORS = {"error_cdf", "error_flow_rate", "error_link_utilisation", "scatter_best", "scatter_worst"}
NC_ERRORS = {"error_targets", "error_flow_length", "error_flow_count", "error_egress_interfaces"}
FIGURES = ERRORS | NC_ERRORS | {"hdr", "correlation", "importance", "attribution", "search", "models"}
FIGURES |= {"example_networks", "hdr_networks", "tfa_sfa", "coverage", "probes", "input_worth"}
FEATURED = {f"plot_{name}" for name in [*ERRORS, "importance"]}
COMPARED = {"check_claims", *(f"plot_{name}" for name in NC_ERRORS)}
RECORDS = {"write_report", "write_tables_small", "record_provenance"}
SCORED = RECORDS | {
    "train_model",
    "predict_held_out",
    "gather_predictions",
    "score_experiment",
    "gather_metrics",
}
SCORED |= {"tabulate_coverage", "plot_coverage", "plot_models"}
AFTER_TRAINING = SCORED | FEATURED | {"permute_features"}
AFTER_NC_TRAINING = (
    SCORED | COMPARED | {"attribute_features", "plot_attribution", "bound_held_out", "plot_tfa_sfa"}
)
AFTER_HOPCAST = SCORED | {
    "export_model",
    "sweep_probes",
    "plot_probes",
    "permute_features",
    "plot_input_worth",
}
AFTER_SEARCH = AFTER_HOPCAST | {"propose_trials", "run_trial", "conclude_search", "plot_search"}
TRAINED = AFTER_TRAINING | AFTER_NC_TRAINING | AFTER_SEARCH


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
        f"{name}.{kind}" for name in FIGURES for kind in ("pdf", "png", "csv")
    }


def test_synthetic_labels_are_marked_everywhere(results):
    features = [path for path in results.glob("features/*/*") if path.name != "tables.sha256"]
    for path in [results / "predictions.parquet", *features, *results.glob("labels/*")]:
        assert "synthetic" in str(pd.read_parquet(path).attrs), path
    for path in [*results.rglob("*.csv"), *results.rglob("*.safetensors"), results / "report.html"]:
        assert b"synthetic" in path.read_bytes(), path


def test_the_report_stands_alone_and_opens_with_three_sentences_and_all_models(results):
    page = (results / "report.html").read_text(encoding="utf-8")
    opening = page.partition('class="opening">')[2].partition("</p>")[0]
    assert len(re.findall(r"\.(?: |$)", opening)) == 3 and "the best is" in opening
    assert page.index('id="models"') < page.index("<details>") < page.index("<table>")
    assert all(
        word in page
        for word in ("sim2hw", "hop-count", "scaled-simulation", "A paper", "12.3", "007", "SFA is never")
    )
    assert re.findall(r'(?:src|href)="(.{14})', page) == ["data:image/png"] * len(FIGURES)
    assert page.count("<figcaption>") == len(FIGURES)
    assert "gen-8 (&lt;b&gt;odd&lt;/b&gt;)" in page and "<script" not in page


def test_every_job_declares_its_resources_and_keeps_to_its_thread(checkout, results):
    plan = checkout.snakemake("--dry-run", "--forceall", "all", config=SMALL)
    jobs = [
        job
        for job in re.split(r"^ *(?:local)?rule ", plan, flags=re.MULTILINE)[1:]
        if not job.startswith("all:")
    ]
    assert len(jobs) > 25
    assert all("mem_mb=" in job and "runtime=" in job for job in jobs)
    logs = list(results.rglob("*.log"))
    assert len(logs) == len(jobs)
    assert all(map(kept_to_one_thread, logs))


def test_a_second_run_does_nothing(checkout):
    """A new interpreter has another hash seed, which must change no job's params."""
    assert "Nothing to be done" in checkout.snakemake("all", config=SMALL, warm=False)


@pytest.mark.parametrize("name", ["hdr", "error_link_utilisation", "error_flow_count"])
def test_a_figures_setting_reruns_that_figure_and_the_report(checkout, name):
    assert checkout.would_run(config=SMALL | {"figures": {name: {"width_in": 5}}}) == {
        f"plot_{name}",
        "write_report",
    }


JOINED = TRAINED | {"build_features", "correlate_statistics", "plot_correlation"}
JOINED |= {"plot_example_networks", "plot_hdr_networks"}
SIMULATED = JOINED | {"simulate_builtin", "gather_simulation", "plot_hdr"}
BOUNDED = JOINED | {"bound_networks", "gather_bounds"}
IMPORTED = SIMULATED | BOUNDED | {"import_generated", "split_networks", "tabulate_dataset"}
# A key below the study or the top of the config, its new value, and the rules that must run again.
CHANGES = [
    ("study.dataset.seed", 1, IMPORTED),
    ("study.dataset.labels.seed", 2, IMPORTED),
    ("study.simulate.seed", 1, SIMULATED),
    ("study.other_simulations.unused.seed", 1, RECORDS),
    ("study.bound.node_latency_s", 1e-6, BOUNDED),
    ("study.experiments.0.split.seed", 1, AFTER_TRAINING | {"split_networks", "tabulate_dataset"}),
    ("study.experiments.0.seeds", [0, 1], AFTER_TRAINING),
    (
        "study.experiments.0.probes",
        2,
        AFTER_TRAINING - {"train_model", "permute_features", "plot_importance"},
    ),
    ("study.experiments.0.models.0.hidden_size", 8, AFTER_TRAINING),
    ("study.experiments.0.published", [], RECORDS),
    ("study.experiments.1.targets", ["min_s", "p99_s"], AFTER_NC_TRAINING),
    ("study.experiments.2.models.0.search.seed", 1, AFTER_SEARCH),
    ("study.exports.mine.credit", "a lab", RECORDS | {"export_model"}),
    ("study.featured.experiment", "nc", RECORDS | FEATURED | {"permute_features", "plot_correlation"}),
    ("study.bounds_comparison.without_bounds", "blinder", RECORDS | {"check_claims"}),
    ("study.probe_counts", [2], RECORDS | {"sweep_probes", "plot_probes"}),
    ("study.importance.repeats", 3, RECORDS | {"permute_features", "plot_importance", "plot_input_worth"}),
    ("study.interpretation.flows", 7, RECORDS),
    ("training.device", "cuda", TRAINED),
    ("training.checkpoint_s", 1, set()),
    ("data.attempts", 1, set()),
    ("omnet.timeout_s", 1, set()),
    ("dnc.timeout_s", 1, set()),
    ("figures.error_cdf.dpi", 99, {"plot_error_cdf", "write_report"}),
]


def test_the_changes_cover_every_section():
    sections = {".".join(place.split(".")[: 1 + place.startswith("study.")]) for place, *_ in CHANGES}
    assert sections == {*Config.model_fields, *(f"study.{key}" for key in Study.model_fields)} - {
        "version",
        "studies",
        "study.name",
        "scorecard",  # it needs the papers' studies, so test_papers.py changes it
    }


@pytest.mark.parametrize(("place", "value", "rules"), CHANGES, ids=[place for place, *_ in CHANGES])
def test_a_change_reruns_exactly_what_depends_on_it(checkout, place, value, rules):
    assert checkout.would_run(config=changed(SMALL, place.replace("study.", "studies.0."), value)) == rules


@pytest.mark.parametrize(
    ("file", "rules"),
    [
        ("src/hopcast/models/path/sim2hw.py", AFTER_TRAINING),
        ("src/hopcast/training/trainer.py", TRAINED),
        ("src/hopcast/models/path/nc_gnn.py", AFTER_NC_TRAINING),
        ("src/hopcast/report/sim2hw/plot_hdr.py", {"plot_hdr", "write_report"}),
        ("src/hopcast/report/study_report.verdict.j2", {"write_report"}),
        ("src/hopcast/config/figures.py", set()),
    ],
)
def test_an_edit_reruns_what_uses_it(checkout, file, rules):
    with edited(checkout.folder / file):
        assert checkout.would_run(config=SMALL) == rules


def test_a_caption_redraws_its_own_figure_only(checkout):
    registry = checkout.folder / "src/hopcast/config/figures.py"
    with edited(registry):
        registry.write_text(registry.read_text().replace("The latency of all packets", "All packets"))
        assert checkout.would_run(config=SMALL) == {"plot_hdr", "write_report"}


@pytest.mark.skipif(not find_spec("nni"), reason="needs NNI")
def test_a_failed_trial_is_listed_and_training_takes_the_best(results):
    folder = results / "experiments/ours/hopcast"
    trials = pd.read_csv(folder / "search/fold-0/trials.csv").set_index("hidden_size")
    assert trials["validation_error"].isna().to_dict() == {0: True, 4: False, 8: False, 12: False}
    header = TrainedModel.load(folder / "fold-0.seed-0.safetensors").header
    assert header.settings.hidden_size == trials["validation_error"].idxmin()
    assert header.validation.error == pytest.approx(trials["validation_error"].min())


def test_more_trials_from_the_command_line_keep_the_rounds_that_have_run(checkout):
    plan = checkout.snakemake(
        "--dry-run", "all", "--config", "set=small.ours.hopcast.search.trials=5", config=SMALL
    )
    assert plan.count("rule run_trial:") == plan.count("rule propose_trials:") == 1


def test_one_experiments_target_needs_no_other_experiment(checkout):
    plan = checkout.snakemake(
        "--dry-run", "--forceall", "results/small/experiments/nc/metrics.csv", config=SMALL
    )
    assert set(re.findall(r"experiment=(\w+)", plan)) == {"nc"}


def test_the_report_compares_any_two_models(results):
    metrics = (
        api.results(results)["metrics"].query("experiment == 'nc' and target == 'all'").set_index("model")
    )
    gap = metrics.loc["blind", "against.blinder.gap_points"]
    assert gap == pytest.approx(metrics.loc["blind", "mape_percent"] - metrics.loc["blinder", "mape_percent"])
    page = (results / "report.html").read_text(encoding="utf-8")
    assert f"{gap:+.1f}".replace("-", "−") in page.partition("Model against model")[2].partition("<img")[0]


def test_outside_code_gets_the_graphs_and_the_split(results):
    from torch_geometric.loader import DataLoader

    tables, graphs = api.results(results), api.dataset(results, "007", fold=1)
    roles = tables["experiments/007/split"].query("fold == 1").groupby("role")["network"].agg(set)
    assert [{graph.network for graph in part} for part in (graphs.train, graphs.test)] == [
        roles["train"],
        roles["test"],
    ]
    (batch,) = DataLoader(graphs.train, batch_size=99)
    assert batch.x.isfinite().all() and batch.y.shape == (batch.flow_mask.sum(), len(graphs.targets))
    assert batch.y.median(0).values.abs().max() < 0.05, "the training networks alone set the scaling"

    labels = {graph.x.data_ptr(): graph for graph in graphs}

    def oracle(x, edge_index):
        graph = labels[x.data_ptr()]
        return x.new_zeros(len(x), len(graphs.targets)).index_put((graph.flow_mask,), graph.y)

    rows = graphs.test.predictions(oracle).merge(
        tables["experiments/007/sim2hw/predictions"], on=["network", "flow", "target"]
    )
    assert set(rows["network"]) == roles["test"]
    assert rows["predicted_x"].to_numpy() == pytest.approx(rows["actual"].to_numpy(), rel=1e-4)
    for call, message in [
        (lambda: api.dataset(results, "ourz"), "did you mean ours"),
        (lambda: api.dataset(results, fold=2), "fold must be a whole number from 0 to 1"),
        (lambda: api.dataset(results.parent), "has not been finished"),
        (lambda: api.results(results / "absent"), "no study's folder"),
    ]:
        with pytest.raises(HopcastError, match=message):
            call()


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
