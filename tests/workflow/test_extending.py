"""A model with its own loss, a data set and a figure each take one new module and one entry in a registry."""

import pandas as pd
import pytest
from support import Checkout

pytestmark = pytest.mark.workflow

MODULES = {
    "models/path/linear.py": """
from torch import nn

from hopcast.models.path.path_family import PathFamily
from hopcast.models.path.path_graph import SIMULATED_LATENCY


class Linear(nn.Linear):
    def forward(self, x, edges, flow_nodes):
        return super().forward(x[flow_nodes])


class LinearModel(PathFamily):
    def inputs(self):
        return SIMULATED_LATENCY

    def build_module(self, inputs, targets):
        return Linear(len(inputs), len(targets))

    def loss(self, targets):
        return lambda output, labels: (output - 2 * labels).abs().nanmean()
""",
    "datasets/millisecond.py": """
from hopcast.config.dataset_settings import DatasetSettings


class Millisecond(DatasetSettings):
    has_distributions = False

    def read(self, shard, inputs):
        import pandas as pd

        from hopcast.datasets.random_networks import generate_testbed_network
        from hopcast.network.shard_data import ShardData

        networks = [generate_testbed_network(str(number), 0) for number in range(6)]
        rows = [(network.name, flow.name, 1e-3) for network in networks for flow in network.flows]
        return ShardData(networks, pd.DataFrame(rows, columns=["network", "flow", "mean_s"]), "made up")
""",
    "report/general/plot_latencies.py": """
from hopcast.report.prediction_errors import Errors


def draw(canvas, settings, predictions):
    rows = Errors.read(predictions).featured
    (axes,) = canvas.panels(1)
    axes.hist(rows["predicted"])
    return rows[["network", "flow", "predicted"]]
""",
}
ENTRIES = {
    "models.py": ("MODEL_KINDS = {", '"linear": Kind("shared.ScaledTargets", "path.linear.LinearModel"),'),
    "datasets.py": ("]] = {", '"millisecond": class_named("datasets.millisecond.Millisecond"),'),
    "figures.py": (
        "FIGURES = {",
        '"latencies": Figure("general.plot_latencies", "featured", ("predictions",), ""),',
    ),
}


def test_all_three_work_together(tmp_path):
    checkout, package = Checkout.at(tmp_path), tmp_path / "src/hopcast"
    for name, text in MODULES.items():
        (package / name).write_text(text)
    for name, (start, entry) in ENTRIES.items():
        registry = package / "config" / name
        registry.write_text(registry.read_text().replace(start, start + entry))
    model = {"kind": "linear", "epochs": 60, "learning_rate": 0.02, "schedule": "one-cycle"}
    study = {
        "name": "s",
        "dataset": "millisecond",
        "simulate": {"duration_s": 0.1},
        "experiments": [{"name": "e", "targets": ["mean_s"], "calibrate": False, "models": [model]}],
    }
    output = checkout.snakemake("results/s/figures/latencies.png", config={"studies": [study]})
    assert "rule plot_latencies" in output and "rule import_millisecond" in output
    log = (tmp_path / "results/s/logs/train_model/e/linear/fold-0.seed-0.log").read_text()
    last_error = float(log.rpartition(", error ")[2].split()[0])
    assert last_error > 1000, "its own loss leads it to twice the labels' logarithm"
    assert len(pd.read_parquet(tmp_path / "results/s/experiments/e/linear/predictions.parquet")) > 5
