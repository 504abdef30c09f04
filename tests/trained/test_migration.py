"""An older model's input that new models lack. `test_stored_formats.py` checks what such a model predicts."""

import shutil

import pytest
from support import ROOT

from hopcast.features.feature_tables import Features
from hopcast.trained.migration import RetiredRange
from hopcast.trained.model_file import TrainedModel

FIXTURES = ROOT / "tests/fixtures"


@pytest.fixture
def network(tmp_path):
    for part in ("flow", "link", "node"):
        shutil.copy(FIXTURES / f"format-1/{part}_features.parquet", tmp_path / f"{part}s.parquet")
    return next(iter(Features.read(tmp_path).each_network()))


def load_bps(network):
    return (network.flows["rate_bps"] * (network.flows["hops"] + 1)).sum()


@pytest.mark.parametrize("folder", ["format-1", "format-2"])
@pytest.mark.parametrize(("summed_bps", "is_outside"), [(3e9, True), (5e9, False), (8e9, True)])
def test_a_load_that_an_older_model_never_saw_stays_outside_its_range(
    folder, summed_bps, is_outside, network
):
    extent = TrainedModel.load(FIXTURES / folder / "hopcast.safetensors").header.card.extent
    network.flows["rate_bps"] *= summed_bps / load_bps(network)
    reason = "summed load of all nodes outside 3,530 to 6,947 Mbit/s"
    assert {reason in reasons for reasons in extent.outside(network)} == {is_outside}


def test_an_export_gives_that_range_only_to_a_model_with_that_input(network):
    found = RetiredRange.of(["node.load_bps", "node.network_load_bps"], [network])
    assert found.network_load_bps == pytest.approx([load_bps(network)] * 2)
    assert RetiredRange.of(["node.load_bps"], [network]) is None
