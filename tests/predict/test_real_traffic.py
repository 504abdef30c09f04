"""Verdicts and intervals for TCP, traces, bursts, schedules, random loss and jitter."""

import shutil

import numpy as np
import pandas as pd
import pytest
from support import ROOT

from hopcast import api
from hopcast.base.errors import HopcastError
from hopcast.formats.readers import read_cases
from hopcast.predict.simulation.runs import Runs

EXAMPLES = ROOT / "examples"
MEETS = "meets in simulation"


@pytest.fixture
def network(tmp_path):
    def written(*flows, link="rate: 100 Mbit/s"):
        lines = [f"links: [{{nodes: [a, b], framing: none, {link}}}]", "flows:"]
        lines += [f"  - {{name: f{number}, from: a, to: b, {flow}}}" for number, flow in enumerate(flows)]
        (tmp_path / "net.yaml").write_text("\n".join(lines))
        return tmp_path / "net.yaml"

    return written


def test_an_upload_ruins_a_call_under_fifo_and_not_under_fq_codel(hopcast):
    printed = hopcast("predict", EXAMPLES / "upload.yaml", "-o", "fifo.csv", status=1)
    assert "goodput" in printed and "jitter ≤ 10 ms" in printed
    hopcast("predict", EXAMPLES / "upload-fq-codel.yaml", "-o", "fq.csv", "--report", "fq.html")
    fifo, fair = (pd.read_csv(name, index_col="flow") for name in ("fifo.csv", "fq.csv"))
    assert (fifo["verdict"]["call"], fair["verdict"]["call"]) == ("misses", MEETS)
    assert (
        fifo["p99_s"]["call"] > 0.3
        and fair["p99_s"]["call"] < 0.006
        and "1,024" in fair["assumptions"]["call"]
    )
    for table in (fifo, fair):
        assert (
            0.98
            < table["lower_goodput_bps"]["upload"] / 18.74e6
            <= table["upper_goodput_bps"]["upload"] / 18.74e6
            < 1.01
        )


@pytest.mark.parametrize("example", ["ring.yaml", "camera/network.yaml"])
def test_the_example_meets_its_slos(example):
    assert set(api.predict(EXAMPLES / example)["verdict"].dropna()) == {MEETS}


def test_the_numbers_are_the_same_on_any_number_of_cores(monkeypatch):
    tables = []
    for cores in (1, 5):
        monkeypatch.setattr("hopcast.predict.simulation.runs.usable_cores", lambda cores=cores: cores)
        tables.append(api.predict(EXAMPLES / "ring.yaml", duration_s=20))
    pd.testing.assert_frame_equal(*tables, check_exact=True)


def test_a_sawtooth_that_outlasts_the_runs_confirms_nothing(network):
    flows = [
        "packet_size: 1448 B, traffic: {model: tcp, congestion_control: reno}",
        "period: 20 ms, packet_size: 100 B, slo: {mean: 550 ms}",
    ]
    row = api.predict(network(*flows, link="rate: 20 Mbit/s, buffer: 1000 packets"), duration_s=600).iloc[1]
    assert row["verdict"] == "cannot tell" and "long run" in row["reason"]


@pytest.mark.parametrize("seed", range(3))
def test_the_one_burst_of_a_long_trace_is_not_missed(network, tmp_path, seed):
    """Its 300 packets are 3% of all, and come once in 1,000 s."""
    times_ms = [*range(0, 10**6, 100), *[654_321] * 300]
    (tmp_path / "t.csv").write_text("time_ms,size_B\n" + "".join(f"{time_ms},1250\n" for time_ms in times_ms))
    path = network(
        "traffic: {model: trace, file: t.csv}, slo: {p99: 15 ms}", "rate: 10 Mbit/s, packet_size: 1250 B"
    )
    row = api.predict(path, seed=seed).iloc[0]
    assert row["verdict"] == "misses" and row["lower_p99_s"] <= 0.0198 <= row["upper_p99_s"]
    assert api.predict(path, seed=seed, duration_s=60)["verdict"][0] != MEETS


@pytest.mark.parametrize(("limit", "verdict"), [("8 ms", "misses"), ("14 ms", MEETS)])
def test_free_bursts_are_judged_over_all_phases(network, limit, verdict):
    """Alone, neither waits. Together they build up to 12 ms."""
    flow = "rate: 20 Mbit/s, packet_size: 1250 B, traffic: {model: bursts, on: 20 ms, off: 60 ms}"
    flow += f", slo: {{p99: {limit}}}"
    assert set(api.predict(network(flow, flow))["verdict"]) == {verdict}


@pytest.mark.parametrize(
    ("second", "verdicts"),
    [
        ("period: 1 ms, offset: 500 us", {MEETS}),
        ("period: 1 ms, offset: 0 s", {"misses"}),
        ("period: 1 ms", {"misses"}),
        ("period: 1.000001 ms, offset: 500 us", {"misses", "cannot tell"}),
    ],
    ids=["apart", "either may be first", "running free", "drifting into it after 400 s"],
)
def test_a_schedule_is_judged_by_its_long_run(network, second, verdicts):
    shared = "packet_size: 1250 B, slo: {p99: 110 us}"
    assert (
        set(api.predict(network(f"period: 1 ms, offset: 0 s, {shared}", f"{second}, {shared}"))["verdict"])
        <= verdicts
    )


@pytest.mark.parametrize(
    ("slo", "verdict"), [("loss: 0.15%", "misses"), ("loss: 0.25%", MEETS), ("p99.9: 1 s", "misses")]
)
def test_a_links_loss_counts(network, slo, verdict):
    path = network(f"rate: 1 Mbit/s, packet_size: 100 B, slo: {{{slo}}}", link="rate: 1 Gbit/s, loss: 0.2%")
    assert api.predict(path)["verdict"][0] == verdict


@pytest.mark.parametrize(("limit", "verdict"), [("69 us", "misses"), ("99 us", MEETS)])
def test_the_jitter_of_m_d_1(network, limit, verdict):
    row = api.predict(network(f"rate: 50 Mbit/s, packet_size: 1250 B, slo: {{jitter: {limit}}}")).iloc[0]
    assert (
        row["lower_variance_s2"]
        < 1e-8 * (1 / 4 + 1 / 3)
        < row["upper_variance_s2"]
        < 1.3 * row["variance_s2"]
    )
    assert row["verdict"] == verdict and (verdict == MEETS or row["reason"] == "jitter is above its limit")


def test_a_rare_large_packet_that_no_run_met_keeps_a_tight_jitter_open(network):
    flows = ["period: 1 ms, packet_size: 100 B, slo: {jitter: 1 us}", "rate: 1 bit/s, packet_size: 125 kB"]
    assert api.predict(network(*flows), duration_s=60)["verdict"][0] == "cannot tell"


def test_a_probes_jitter_outranks_the_model(tmp_path):
    text = (ROOT / "tests/fixtures/routers/network.yaml").read_text()
    (tmp_path / "net.yaml").write_text(text.replace("slo: {", "slo: {jitter: 1 ms, "))
    (tmp_path / "probes.csv").write_text("flow,mean,jitter\ncontrol,300 us,2 ms\n")
    row = api.predict(tmp_path / "net.yaml", probes=tmp_path / "probes.csv").set_index("flow").loc["control"]
    assert (row["verdict"], row["reason"]) == ("misses", "its probe puts jitter at 2 ms or more")


@pytest.mark.parametrize("model", ["hvnet", "mhnet"])
@pytest.mark.parametrize(
    ("flow", "link", "named"),
    [
        ("traffic: tcp", "", "the tcp traffic of flow f0"),
        ("period: 1 s", "loss: 1%", "the random loss of link a->b"),
        ("period: 1 s", "scheduler: fq-codel", "the scheduler fq-codel"),
        ("period: 1 s", "scheduler: sp, idle_slopes: {0: 5 kbit/s}", "the credit-based shapers"),
    ],
)
def test_a_learnt_model_refuses_by_name_and_so_does_measure(network, model, flow, link, named):
    path = network(f"packet_size: 100 B, {flow}", link=f"rate: 10 kbit/s, buffer: 9 packets, {link}")
    with pytest.raises(HopcastError, match=f"cannot represent {named}.*Use --model simulation.$"):
        api.predict(path, model=model)
    with pytest.raises(HopcastError, match=f"cannot measure {named}"):
        api.measure(path)


def test_bursts_and_offsets_are_refused_by_mhnet_and_lie_outside_hvnets_range(network):
    bursts = "rate: 1 kbit/s, packet_size: 100 B, traffic: {model: bursts, on: 1 s, off: 1 s}"
    for flow, named in (
        (bursts, "the bursts traffic"),
        ("period: 1 s, offset: 0 s, packet_size: 100 B", "the offset"),
    ):
        with pytest.raises(HopcastError, match=f"cannot represent {named} of flow f0"):
            api.predict(network(flow, link="rate: 10 kbit/s, buffer: 9 packets"), model="mhnet")
    path = network(bursts.replace("kbit", "Mbit").replace("1 s", "1 ms") + ", slo: {p99: 1 s}")
    row = api.predict(path, model="hvnet", duration_s=5).iloc[0]
    assert "bursts traffic" in row["outside_range"] and row["verdict"] == "cannot tell"


@pytest.mark.parametrize("command", [api.simulate, api.predict, api.bound, api.measure])
def test_no_output_overwrites_a_trace(tmp_path, command):
    shutil.copytree(EXAMPLES / "camera", tmp_path, dirs_exist_ok=True)
    with pytest.raises(HopcastError, match="is an input"):
        command(tmp_path / "network.yaml", output=tmp_path / "camera.csv")


def test_bound_takes_a_period_for_a_shaper_and_names_what_it_cannot_bound(network, tmp_path):
    periodic = "period: 1 ms, packet_size: [100 B, 1250 B]"
    for link in ("rate: 100 Mbit/s", "rate: 100 Mbit/s, scheduler: fq-codel, loss: 1%"):
        path = network(periodic, periodic, link=link)
        bounds_s = api.bound(path)["bound_s"]
        assert (api.simulate(path)["max_s"] <= bounds_s).all() and (bounds_s < 5e-4).all()
    path = network("traffic: tcp, packet_size: 1000 B", link="rate: 100 Mbit/s, buffer: 9 packets")
    path.write_text(path.read_text() + f"\n  - {{name: back, from: b, to: a, {periodic}}}")
    table = api.bound(path)
    assert (
        table["bound_s"].isna().all()
        and "is TCP" in table["note"][0]
        and "acknowledgements" in table["note"][1]
    )


@pytest.mark.parametrize(
    ("transfers", "buffer_ms", "cycles"), [(1, 40, 2), (1, 10, 4), (2, 40, 4), (8, 40, 4)]
)
def test_tcp_on_a_fast_and_long_path_settles_within_the_usual_budget(network, transfers, buffer_ms, cycles):
    """Only a flow that has its links to itself, and a deep buffer, may warm up for fewer cycles."""
    link = f"rate: 1 Gbit/s, delay: 20 ms, buffer: {buffer_ms} ms"
    path = network(*["traffic: tcp, packet_size: 1448 B"] * transfers, link=link)
    plan = Runs(next(read_cases(path)).network, np.ones(transfers, bool), seed=0).plan
    cycle_s = plan.timescales.sawteeth[0].cycle_s
    assert plan.settled.all()
    assert plan.warm_up_s == pytest.approx(cycles * cycle_s, rel=0.02)
    assert plan.warm_ups(1, seed=0)[0].latest_tcp_start_s(0) == pytest.approx(cycle_s, rel=0.02)
