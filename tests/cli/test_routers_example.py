"""The example in which probes of two flows turn a third one's "cannot tell" into "meets"."""

import pandas as pd
import pytest
from support import ROOT

from hopcast import api

FOLDER = ROOT / "examples/routers"
NETWORK = FOLDER / "network.yaml"
PROBES = FOLDER / "probes.csv"
LIMIT_S = 600e-6
# The limit keeps this factor from the ends of both intervals, so that the example outlasts a retraining.
MARGIN = 1.25


@pytest.fixture(scope="module")
def stand_in():
    """What the flows really get on the routers from which the probes come."""
    return api.simulate(NETWORK, equipment=FOLDER / "stand-in.yaml", duration_s=5).set_index("flow")


def test_its_probes_come_from_where_their_file_says(stand_in):
    probes = pd.read_csv(PROBES, comment="#", index_col="flow")
    assert list(probes.index) == ["sync", "backup"]
    for name in ("mean", "p50", "p99", "p99.9"):
        simulated_s = stand_in.loc[probes.index, f"{name.replace('.', '_')}_s"]
        assert (probes[f"{name} (us)"] * 1e-6).tolist() == pytest.approx(simulated_s.tolist(), rel=0.02)


def test_probes_of_two_other_flows_confirm_control_and_are_right(stand_in):
    before, after = (
        api.predict(NETWORK, probes=probes, effort=0.02).set_index("flow") for probes in (None, PROBES)
    )
    assert list(before.loc[["control", "telemetry"], "verdict"]) == ["cannot tell", "meets"]
    assert list(after.loc[["control", "telemetry"], "verdict"]) == ["meets", "meets"]
    assert before.loc["control", "upper_p99_9_s"] > MARGIN * LIMIT_S
    assert stand_in.loc["control", "p99_9_s"] < after.loc["control", "upper_p99_9_s"] < LIMIT_S / MARGIN
