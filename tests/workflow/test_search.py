"""A search, probes and fine-tuning through the real Snakefile."""

import copy
from importlib.util import find_spec

import pandas as pd
import pytest
from support import Checkout

from hopcast.learning.model_file import TrainedModel

pytestmark = [pytest.mark.workflow, pytest.mark.skipif(not find_spec("nni"), reason="needs NNI")]

SEARCH = {
    "trials": 4,
    "startup_trials": 2,
    "trials_per_round": 2,
    "space": {"hidden_size": {"choice": [0, 4, 8, 12]}},
}
SMALL = {"kind": "hopcast", "epochs": 2, "members": 2}
STUDY = {
    "name": "s",
    "dataset": {"kind": "generated", "networks": 6, "labels": {"duration_s": 0.05}},
    "simulate": {"duration_s": 0.05},
    "experiments": [
        {"name": "e", "targets": ["mean_s", "p99_s"], "models": [SMALL | {"search": SEARCH}]},
        {"name": "probed", "trained_in": "e", "probes": 3},
    ],
}
CONFIG = {"studies": [STUDY]}
FOLDER = "results/s/experiments/e/hopcast"
TARGETS = [
    f"results/s/{name}" for name in ("figures/search.png", "experiments/probed/hopcast/predictions.parquet")
]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    checkout = Checkout.at(tmp_path_factory.mktemp("search"))
    checkout.snakemake(*TARGETS, config=CONFIG)
    return checkout


def test_a_failed_trial_is_listed_and_training_takes_the_best(checkout):
    trials = pd.read_csv(checkout.folder / FOLDER / "search/fold-0/trials.csv").set_index("hidden_size")
    assert trials["validation_error"].isna().to_dict() == {0: True, 4: False, 8: False, 12: False}
    header = TrainedModel.load(checkout.folder / FOLDER / "fold-0.seed-0.safetensors").header
    assert header.settings.hidden_size == trials["validation_error"].idxmin()
    assert header.validation.error == pytest.approx(trials["validation_error"].min())


def test_more_trials_keep_the_rounds_that_have_run(checkout):
    config = copy.deepcopy(CONFIG)
    config["studies"][0]["experiments"][0]["models"][0]["search"]["trials"] = 5
    plan = checkout.snakemake("--dry-run", *TARGETS, config=config)
    assert plan.count("rule run_trial:") == plan.count("rule propose_trials:") == 1
