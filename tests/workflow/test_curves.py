"""config/curves.yaml as Snakemake plans it: a learning curve with a pretraining at each point."""

import re

import pytest
from support import ROOT, Checkout

pytestmark = pytest.mark.workflow
EXPERIMENT = "results/curves/experiments/paper-split"


def test_a_pretrained_model_of_a_subset_learns_only_from_that_subsets_equipment(tmp_path):
    model = f"{EXPERIMENT}/hopcast-pretrained/networks-8"
    plan = Checkout.installed(tmp_path, ROOT / "src").snakemake(
        f"{model}/fold-0.seed-3.safetensors",
        *("--snakefile", ROOT / "Snakefile", "--dry-run", "--configfile", ROOT / "config/curves.yaml"),
    )
    jobs = re.findall(r"rule (\w+):\n +input: (.*)\n +output: (.*)", plan)
    inputs = {output.split(", ")[0]: set(files.split(", ")) for _, files, output in jobs}
    outputs = {rule: set(files.split(", ")) for rule, _, files in jobs}
    equipment = f"{EXPERIMENT}/calibrated-simulation/networks-8/fold-0.seed-3.safetensors"
    pretrained = f"{model}/pretraining/fold-0.seed-3/model.safetensors"
    trained = f"{model}/fold-0.seed-3.safetensors"

    assert {path for path in inputs if path.endswith(".safetensors")} == {equipment, pretrained, trained}
    (simulated,) = outputs["simulate_pretraining"] & inputs.keys()
    assert equipment in inputs[simulated]
    assert inputs[pretrained] == outputs["simulate_pretraining"]
    assert pretrained in inputs[trained]
