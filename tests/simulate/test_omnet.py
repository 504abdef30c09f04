"""The OMNeT++ model and reader, and the built-in engine against recorded and live OMNeT++ runs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from inet_ports import CASES, differences_s, in_inet
from support import ROOT, duplex, line, needs_omnet, replayed

from hopcast.base.errors import HopcastError
from hopcast.config.installations import Omnet
from hopcast.config.simulate import BuiltinSimulation, OmnetSimulation
from hopcast.formats.readers import read_cases
from hopcast.network.flow import Flow, Shaper
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Bursts, Cbr, OnOff, Tcp
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine.run import run
from hopcast.simulate.omnet.execute import Installation, applications, read_scalars, record_vector
from hopcast.simulate.omnet.model_text import build_model
from hopcast.simulate.omnet.omnet_runs import check_installation, simulate_with_omnet
from hopcast.tables.histogram import LatencyHistograms

FIXTURES = ROOT / "tests" / "fixtures" / "omnet"
NAMES = sorted(path.stem for path in FIXTURES.glob("*.yaml"))
SHORT = OmnetSimulation(engine="omnet", duration_s=1)


def fixture(name):
    return next(read_cases(FIXTURES / f"{name}.yaml")).network


def assert_close(network, theirs, mean, p99, loss):
    ours = simulate_network(network, BuiltinSimulation(duration_s=100)).statistics
    assert list(ours["flow"]) == list(theirs["flow"])
    np.testing.assert_allclose(ours["min_s"], theirs["min_s"], rtol=0, atol=1e-9)
    np.testing.assert_allclose(ours["mean_s"], theirs["mean_s"], rtol=mean)
    np.testing.assert_allclose(ours["p99_s"], theirs["p99_s"], rtol=p99)
    np.testing.assert_allclose(ours["loss"], theirs["loss"], rtol=0, atol=loss)


@pytest.mark.parametrize("name", NAMES)
def test_the_builtin_engine_agrees_with_recorded_runs(name):
    theirs = pd.read_csv(FIXTURES / "statistics.csv").query("network == @name")
    assert_close(fixture(name), theirs, mean=0.01, p99=0.03, loss=0.002)


def replaying(network):
    """Each flow sends once what it sent in OMNeT++."""
    flows = []
    for number, flow in enumerate(network.flows):
        times_s = pd.read_csv(FIXTURES / f"trace/sent-{number}.csv").iloc[:, 0].to_numpy()
        flows.append(replayed(flow, times_s, np.full(len(times_s), round(flow.packet_size_bits))))
    return replace(network, flows=tuple(flows))


@pytest.mark.parametrize("event_loop", [False, True])
def test_given_omnets_send_times_the_builtin_engine_drops_and_delays_the_same_packets(event_loop):
    network, theirs = fixture("small-buffer"), LatencyHistograms(2)
    for flow in (0, 1):
        record_vector(FIXTURES / f"trace/delay-{flow}.csv", flow, theirs)
    scalars, ini = read_scalars(FIXTURES / "trace/scalars.csv"), build_model(network, SHORT).ini
    ours = run(replaying(network), 1, 0, event_loop=event_loop)
    assert list(ours.sent) == [scalars[app, "packetSent:count"] for app in applications(ini, "UdpBasicApp")]
    assert list(theirs.counts) == [
        scalars[app, "packetReceived:count"] for app in applications(ini, "UdpSink")
    ]
    assert list(ours.dropped) == list(ours.sent - theirs.counts) and ours.dropped.all()
    columns = ["mean_s", "min_s", "p50_s", "p99_s", "max_s"]
    np.testing.assert_allclose(
        ours.histograms.statistics()[columns], theirs.statistics()[columns], rtol=0, atol=2e-11
    )


def test_a_rate_from_numpy_is_written_as_a_plain_number():
    def model(rate_bps):
        return build_model(line([Flow("f", ("a", "b"), rate_bps, 800)]), SHORT)

    assert model(np.float64(3e6)) == model(3e6)


def test_no_name_reaches_the_model():
    def named(a, b, flow):
        return Network("n", (Node(a), Node(b)), (Link(a, b, 1e9),), (Flow(flow, (a, b), 1e6, 800),))

    assert build_model(named('"\ninclude x', "${y} ü", "'/><"), SHORT) == build_model(
        named("a", "b", "f"), SHORT
    )


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (line(["ab"], scheduler="sp"), "the scheduler sp of link a->b"),
        (line(["ab"], framing="none"), "the framing none"),
        (line(["ab"], framing="ip"), "the framing ip"),
        (line(["ab"], loss=0.01), "the random loss of link a->b"),
        (line(["ab"], scheduler="fq-codel"), "the scheduler fq-codel"),
        (line(["ab"], scheduler="sp", idle_slopes_bps=(1e8,)), "credit-based shapers"),
        (line([Flow("f", ("a", "b"), 1e6, 800, Bursts(1, 1))]), "the bursts traffic of flow f"),
        (duplex([Flow("f", ("a", "b"), 0, 8000, Tcp())]), "the tcp traffic of flow f"),
        (line(["ab"], queues=(Queue(1, None, 9000),)), "the buffer in bits"),
        (line(["ab"], queues=(Queue(1, 1),)), "the buffer of 1 packet"),
        (line([Flow("f", ("a", "b"), 1e6, 800, OnOff(1, 1))]), "the on-off traffic of flow f"),
        (line([Flow("f", ("a", "b"), 1e6, 800, shaper=Shaper(1e6, 800))]), "the shaper of flow f"),
        (line([Flow("f", ("a", "b"), 1e6, 800, Cbr(), clock="query")]), "the clock of flow f"),
        (line([Flow("f", ("a", "b"), 1e6, 1500 * 8)]), "bytes from 18 to 1472"),
        (replace(line(["ab"], [1e9]), nodes=(Node("a"), Node("b", 1e-6))), "the delay of node b"),
    ],
)
def test_what_the_model_cannot_express_is_refused_by_name(network, message):
    with pytest.raises(HopcastError, match=message):
        build_model(network, SHORT)


def test_a_missing_omnet_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(HopcastError, match="opp_run is not on PATH"):
        check_installation(Omnet())


@needs_omnet
def test_live_an_inet_that_does_not_fit_is_named(tmp_path):
    with pytest.raises(HopcastError, match="has no src/libINET"):
        check_installation(Omnet(inet_root=str(tmp_path)))
    (tmp_path / "src").mkdir()
    (tmp_path / "src/libINET.so").write_text("broken")
    with pytest.raises(HopcastError, match="do not run a two-hop test"):
        check_installation(Omnet(inet_root=str(tmp_path)))


@needs_omnet
@pytest.mark.parametrize("name", NAMES)
def test_live_the_builtin_engine_agrees(name):
    """The bands are wide for 10,000 packets a flow. benchmarks/against_omnet.py has the tight ones."""
    theirs = simulate_with_omnet(fixture(name), SHORT, Installation.find(Omnet())).statistics
    assert_close(fixture(name), theirs, mean=0.05, p99=0.15, loss=0.01)


@needs_omnet
def test_live_inets_own_routes_skip_the_detour():
    settings = OmnetSimulation(engine="omnet", duration_s=0.02, routes="inet")
    least_s = simulate_with_omnet(fixture("detour"), settings, Installation.find(Omnet())).statistics["min_s"]
    assert least_s[1] == least_s[0]


@needs_omnet
def test_live_an_overloaded_and_a_silent_flow_have_no_statistics():
    network = line(
        [Flow("heavy", ("a", "b"), 2e8, 2904), Flow("silent", ("b", "c"), 0.01, 2904), "bc"], [1e8, 1e9]
    )
    settings = OmnetSimulation(engine="omnet", duration_s=0.02)
    table = simulate_with_omnet(network, settings, Installation.find(Omnet())).statistics
    assert table["mean_s"].notna().tolist() == [False, False, True]
    assert "a->b is overloaded" in table["note"][0] and table["note"][1] == "no packet was sent"


@needs_omnet
@pytest.mark.parametrize("name", ["shapers", "overlapping-windows", "two-ports"])
def test_live_gates_and_shapers_give_the_same_delays(name):
    packets = in_inet(Installation.find(Omnet()), CASES[name], 0.1)
    assert np.abs(differences_s(CASES[name], packets)).max() < 1e-9


@needs_omnet
def test_a_live_run_keeps_the_offsets():
    flows = [Flow(f"f{k}", ("a", "b"), 1e6, 1000, Cbr(is_periodic=True, offset_s=k * 1e-6)) for k in range(3)]
    network = line(flows, [1e8])
    theirs = simulate_with_omnet(network, SHORT, check_installation(Omnet())).statistics
    ours = simulate_network(network, BuiltinSimulation(duration_s=1)).statistics
    np.testing.assert_allclose(ours[["min_s", "max_s"]], theirs[["min_s", "max_s"]], rtol=0, atol=1e-10)
