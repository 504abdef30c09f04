"""The built-in bounds against DiscoDNC's recorded answers, and the driver where DNC is configured."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from feed_forward_networks import feed_forward_network
from support import ROOT, line, needs_dnc

from hopcast.base.errors import HopcastError
from hopcast.bounds.bound_engines import bound_networks
from hopcast.bounds.dnc import check_installation
from hopcast.config.bounds import BuiltinBound, DncBound
from hopcast.config.installations import Dnc
from hopcast.datasets.sim2hw_files import read_network
from hopcast.network.flow import Flow, Shaper

NETWORKS = [feed_forward_network(seed) for seed in range(20)]
DNC = DncBound(engine="dnc", node_latency_s=1e-5)


@pytest.mark.parametrize(
    ("settings", "columns"),
    [
        (BuiltinBound(node_latency_s=1e-5), ["tfa_s", "sfa_s"]),
        pytest.param(
            DNC, ["tfa_s", "sfa_s", "sfa_arbitrary_s", "pmoo_s", "tma_s"], marks=needs_dnc, id="live"
        ),
    ],
)
def test_the_recorded_answers(settings, columns):
    recorded, table = (
        pd.read_csv(ROOT / "tests/fixtures/dnc/bounds.csv"),
        bound_networks(NETWORKS, settings, Dnc()),
    )
    assert table[["network", "flow"]].equals(recorded[["network", "flow"]])
    np.testing.assert_allclose(table[columns], recorded[columns], rtol=1e-9)


def test_a_missing_java_or_class_path_is_named(monkeypatch, tmp_path):
    monkeypatch.delenv("HOPCAST_DNC_CLASSPATH", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HopcastError, match="java is not on PATH"):
        check_installation(Dnc())
    (tmp_path / "java").touch(0o755)
    with pytest.raises(HopcastError, match="set HOPCAST_DNC_CLASSPATH"):
        check_installation(Dnc())


@needs_dnc
def test_live_a_wrong_class_path_and_a_time_out(tmp_path):
    with pytest.raises(HopcastError, match=r"does not run with the class path.*networkcalculus"):
        check_installation(Dnc(class_path=str(tmp_path)))
    with pytest.raises(HopcastError, match=r"did not finish in 0\.05 s"):
        bound_networks(NETWORKS, DNC, Dnc(timeout_s=0.05))


@needs_dnc
def test_live_the_linear_program_is_tight_on_a_tandem():
    network = line([Flow(path, tuple(path), 2e8, 800) for path in ("abc", "ab", "abcd")], [1e9] * 3)
    table = bound_networks([network], DNC.model_copy(update={"ulp_time_limit_s": 60}), Dnc())
    assert table["ulp_s"][1] == pytest.approx((1e9 * 1e-5 + 3 * 800) / (1e9 - 4e8))
    # PMOO serves what abcd gathers during b's latency at the first port's rate, though ab has left by then.
    assert table["pmoo_s"][0] - table["ulp_s"][0] == pytest.approx(2e8 * 1e-5 * (1 / 6e8 - 1 / 8e8))
    assert (
        bound_networks([network], DNC.model_copy(update={"ulp_time_limit_s": 0.1}), Dnc())["ulp_s"]
        .isna()
        .all()
    )


@needs_dnc
def test_live_guarantees_obstacles_and_schedulers():
    flows = [
        Flow(path, tuple(path), 6e7, 8000, shaper=Shaper(6e7, 20_000)) for path in ("abc", "ab", "bcd", "cd")
    ]
    fifo = line(flows, [1e9, 1e9, 1e8], delay_s=1e-6)
    scheduled = replace(line(flows[:2], scheduler="sp"), name="sp")
    networks = [fifo, line(["ab"], name="unshaped"), scheduled]
    ours, theirs = (
        bound_networks(networks, each, Dnc(), True) for each in (BuiltinBound(node_latency_s=1e-5), DNC)
    )
    np.testing.assert_allclose(theirs[["tfa_s", "sfa_s"]][:5], ours[["tfa_s", "sfa_s"]][:5], rtol=1e-9)
    assert theirs["overloaded"].tolist() == [False, False, True, True, False, False, False]
    assert theirs["tfa_s"][5:].isna().all() and theirs["tma_s"][5:].notna().all()


@needs_dnc
def test_live_a_fraction_too_long_for_a_double_keeps_its_value(sim2hw_data):
    table = bound_networks([read_network(sim2hw_data, "nw-16")], DncBound(engine="dnc"), Dnc())
    assert table.set_index("flow")["sfa_arbitrary_s"]["f12"] == pytest.approx(19.730873e-6, rel=1e-7)
