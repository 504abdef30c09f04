"""Made-up results of a study that has every figure and table, long names, ten targets and a dozen models."""

from pathlib import Path

import numpy as np
import pandas as pd

from hopcast.bounds.bounds_table import HELD_OUT_BOUNDS
from hopcast.config.load import load_config
from hopcast.evaluation.evaluate import against
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.pipeline import figure_plan, report_plan
from hopcast.pipeline.planned_job import Job
from hopcast.report.input_names import _MEANINGS
from hopcast.report.mhnet.mhnet_tables import PAPER_R2
from hopcast.tables.latency_tables import DISTRIBUTION
from hopcast.tables.statistics import MHNET_TARGETS, SIM2HW_LATENCIES
from hopcast.tables.table import write_csv
from hopcast.trained.model_file import ModelHeader, TrainedModel
from hopcast.training.search.trials import Trial, trials_table, write_trials
from hopcast.training.splits import SPLIT

LABELS = "=Linux testbed & 100% of #7 at $5 (kernel 7.3.0, 2 cores of AMD EPYC) and hardware (HVNet)"
LONGEST = "W" * 20 + "-a-name-that-has-all-the-64-characters_there"
SWEEP = {"hidden_size": [16, 64, 256], "operator": ["sage", "gatv2"]}
SEARCH = {"trials": 30, "space": {"learning_rate": {"loguniform": [1e-4, 0.1]}}}
QUEUE_MODELS = ["mhnet", {"kind": "mhnet", "name": "mhnet-u", "balance_gradients": False}, "routenet-fermi"]
EXPERIMENTS = [
    {
        "name": "paper-split",
        "models": [
            {"kind": "sim2hw", "name": LONGEST},
            {"kind": "sim2hw", "name": "a_b", "search": SEARCH},
            {"kind": "hopcast", "name": "hopcast-on-calibrated-simulation"},
            "nc-gnn",
            {"kind": "nc-gnn", "name": "nc-gnn-no-bounds", "bounds_input": False},
            {"kind": "sim2hw", "sweep": SWEEP},
        ],
        "published": [{"name": "=HYPERLINK(1) &%#$ _{", "mape_percent": 27.2, "mdape_percent": 19.8}],
    },
    {
        "name": "fine-tuned-on-a-few",
        "training_networks": [2, 3, 4, 8, 16, 32, 64],
        "models": [{"kind": "hopcast", "start_from": "hvnet"}, "sim2hw"],
    },
    *({"name": name, "targets": list(MHNET_TARGETS), "models": QUEUE_MODELS} for name in PAPER_R2),
]
STUDY = {
    "name": "s",
    "dataset": {"kind": "generated", "networks": 100},
    "experiments": EXPERIMENTS,
    "bounds_comparison": {
        "experiment": "paper-split",
        "with_bounds": "nc-gnn",
        "without_bounds": "nc-gnn-no-bounds",
    },
}


def job_with(**figures):
    return Job(load_config({"studies": [STUDY], "figures": figures})).at(study="s")


def _scores(experiment, size, model, target, random):
    """The error halves from 2 training networks to 64."""
    error = 10 ** random.uniform(0.7, 3.2) if not size else (20 + 9 * len(model.name)) * size**-0.2
    row = {"experiment": experiment.name, "model": model.name, "target": target, "training_networks": size}
    row |= {"seeds": 3, "networks": 18, "targets": 10, "flows": 685, "r2": 0.9, "under_half_percent": 1.0}
    row |= {"best_baseline": "hop-count", "training_variance": "included"}
    for measure, unit in (
        [("mae", "points")] if target == "loss" else [("mape", "percent"), ("mdape", "percent")]
    ):
        for end, factor in {"": 1, "_low": 0.8, "_high": 1.3}.items():
            row[f"{measure}{end}_{unit}"] = factor * error
            row[f"{measure}_gap{end}_points"] = row[against("hop-count", end)] = -error / factor
    return row


def _metrics(study, random):
    return pd.DataFrame(
        _scores(experiment, size, model, target, random)
        for experiment in study.experiments
        for size in experiment.subset_sizes
        for model in experiment.models
        for target in ([] if "loss" in experiment.targets else ["all"])
        + model.targets_among(experiment.targets)
    )


def _grid(**columns):
    return pd.MultiIndex.from_product(columns.values(), names=columns).to_frame(index=False)


def _csv_tables(job, networks, random):
    """By the name of its file."""

    def filled(table, **ranges):
        return table.assign(**{name: random.uniform(*ends, len(table)) for name, ends in ranges.items()})

    metrics = _metrics(job.study, random)
    with_intervals = metrics[metrics["model"].str.startswith("hopcast")].iloc[:, :4]
    stages = _grid(topology=["nsfnet", "geant2", "gbn"], stage=["total", "three single heads"])
    of_inputs = _grid(model=[LONGEST], input=list(_MEANINGS), target=SIM2HW_LATENCIES)
    of_mhnets = _grid(experiment=PAPER_R2, target=MHNET_TARGETS, of=["flows"], seeds=[1])
    overlaps = [name + end for name in ("iou", "gamma") for end in ("", "_paper", "_random")]
    return {
        "metrics": metrics,
        "coverage": filled(
            with_intervals,
            coverage_percent=(85, 95),
            coverage_low_percent=(70, 85),
            coverage_high_percent=(95, 100),
            ratio=(2, 3),
        ),
        "coverage_by_network": filled(
            with_intervals.query("target == 'all'").merge(_grid(network=networks), how="cross"),
            coverage_percent=(50, 100),
        ),
        "correlations": filled(
            _grid(network=networks, simulation=["OMNeT++ (published by Sim2HW)"]),
            **dict.fromkeys(SIM2HW_LATENCIES, (0, 1)),
        ),
        "importance": of_inputs.assign(mape_rise_points=np.geomspace(0.01, 9000, len(of_inputs)) - 0.5),
        "attribution": filled(of_inputs, attribution=(0, 0.0004)),
        "probes": filled(
            _grid(choice=["random", "suggested"], probes=[0, 1, 5, 15]),
            mape_percent=(9, 20),
            mdape_percent=(5, 9),
            ratio=(1, 4),
        ),
        "claims": _grid(claim=["SFA < TFA"], verdict=["holds"], evidence=["For 95% of the flows."]),
        "dataset_metrics": _grid(
            metric=["Rate (%)"], min=[1], median=[2], max=[3e6], networks=[9], flows=[9]
        ),
        "flops": stages.assign(flops=[69_000_000, 204_000_000] * 3, paper=6.9e7),
        "activations": stages.assign(activations=[568_000, 1_578_000] * 3, paper=5.68e5),
        "costs": filled(
            _grid(topology=["nsfnet", "geant2", "gbn"], model=["mhnet", "routenet-fermi"]),
            inference_s=(0.001, 0.02),
            saved_bytes=(1e6, 3e7),
        ),
        "parameters": _grid(module=["F_f"], parameters=[1632], paper=[1630]),
        "r_squared": filled(of_mhnets, r2=(0.9, 1), r2_paper=(0.9, 1)),
        "interpretation": filled(of_mhnets, **dict.fromkeys(overlaps, (0, 1))),
        "balance": _grid(experiment=["on-off"], gap_points=[-0.1], verdict=["holds"]),
    }


def _write_model(path):
    shown = range(2000, 200_001, 2000)
    curve = [
        {"epoch": epoch, "networks_shown": count, "target": target, "r2": 1 - 20 / count**0.7}
        for epoch, count in enumerate(shown, 1)
        for target in MHNET_TARGETS
    ]
    header = ModelHeader(
        settings="mhnet",
        seed=0,
        features=[],
        targets=[],
        sources={"labels": LABELS},
        training_networks=[],
        validation={"networks": [], "epoch": 1, "mape_percent": 1, "curve": curve},
    )
    TrainedModel(header, {}).save(path)


def write_results(features):
    """Write each file that the figures and tables read, below the working folder."""
    job = job_with()
    random = np.random.default_rng(0)
    flows = features.flows[["network", "flow"]]
    actual = flows.merge(_grid(target=SIM2HW_LATENCIES), how="cross")
    actual["actual"] = 10 ** random.uniform(-5, -1, len(actual))
    tables = _csv_tables(job, features.networks, random)
    trials = [
        Trial(number=n, settings={"learning_rate": 0.00123456}, error=25 + 9 / (n + 1)) for n in range(30)
    ]
    tables["trials"] = trials_table(trials, 20)
    quantiles = 1 - np.logspace(0, -6, 40)
    inputs = [figure_plan.figure_files(name, job) for name in figure_plan.figure_names(job)]
    inputs.append(report_plan.table_inputs(job))
    for path in dict.fromkeys(Path(path) for files in inputs for paths in files.values() for path in paths):
        if path.suffix == ".csv":
            write_csv(tables[path.stem].assign(labels=LABELS), path)
        elif path.suffix == ".safetensors":
            _write_model(path)
        elif path.stem == "trials":
            write_trials(trials, path)
        elif path.stem == "predictions":
            predicted = actual["actual"] * random.lognormal(0, random.uniform(0.1, 1), len(actual))
            rows = actual.assign(experiment="e", model=path.parent.name, seed=0, predicted=predicted)
            PREDICTIONS.write(rows, path, labels=LABELS)
        elif path.stem == "distribution":
            curve = pd.DataFrame(
                {"network": "n", "quantile": quantiles, "latency_s": 1e-5 / (1.01 - quantiles)}
            )
            DISTRIBUTION.write(curve, path, source=LABELS)
        elif path.stem == "bounds":
            bounds = {
                name: 10 ** random.uniform(-5, -3, len(flows)) for name in ("tfa_s", "sfa_s", "actual_s")
            }
            rows = flows.assign(**bounds, fitted=True, statistic="p99_9_s", share=0.95)
            HELD_OUT_BOUNDS.write(rows, path, labels=LABELS)
        elif path.stem == "split":
            SPLIT.write(
                _grid(fold=[0], network=map(str, range(99))).assign(role=["train", "train", "test"] * 33),
                path,
            )
        elif path.stem == "flows":
            features.write(path.parent)
