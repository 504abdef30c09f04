"""Framing, random loss, credit-based shapers and fq-codel, on cases that can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import yaml
from inet_ports import CASES, FIXTURES, differences_s
from support import line, replayed

from hopcast import api
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.flow import Flow
from hopcast.network.link import Queue
from hopcast.network.traffic import Cbr
from hopcast.simulate.builtin import simulate_network

US = 1e-6


def simulated(network, duration_s=1):
    return simulate_network(network, BuiltinSimulation(duration_s=duration_s)).statistics.set_index("flow")


@pytest.mark.parametrize(
    ("framing", "size_bytes", "sent_bytes"),
    [
        *[("udp-ethernet", 1472, 1526), ("udp-ethernet", 1, 72), ("ip", 1500, 1526), ("ip", 45, 72)],
        *[("ip", 47, 73), ("ethernet", 1518, 1526), ("ethernet", 60, 72), ("ethernet", 9000, 9008)],
    ],
)
def test_each_framing_pads_and_adds_the_preamble_and_the_gap(framing, size_bytes, sent_bytes):
    flows = [Flow(name, ("a", "b"), 8e3 * size_bytes, 8 * size_bytes, Cbr(offset_s=0.0)) for name in "xy"]
    table = simulated(line(flows, [8e8], framing=framing))
    assert sorted(table["max_s"]) == pytest.approx(
        [sent_bytes * 1e-8, (2 * sent_bytes + 12) * 1e-8], abs=1e-12
    )


def test_each_link_loses_its_share_after_it_has_sent_the_packet():
    network = line([Flow("f", tuple("abc"), 7e5, 1000)], [1e6, 1e9], framing="none", loss=0.1)
    row = simulated(network, 1000).loc["f"]
    assert row["loss"] == pytest.approx(0.19, abs=0.002)
    assert row["mean_s"] == pytest.approx(1e-3 * (1 + 0.7 / 0.6), rel=0.02), "M/D/1 with all packets"


def shaped_delays_us(frames, slopes_mbps):
    """Each frame is (class, arrival in µs), and takes 100 µs with its preamble and gap at 100 Mbit/s.

    Returns when each starts to be sent.
    """
    flows = [
        replayed(Flow(str(number), ("a", "b"), 1, 1, traffic_class=group), [at_us * US], [1230 * 8])
        for number, (group, at_us) in enumerate(frames)
    ]
    ports = {
        "scheduler": "sp",
        "queues": (Queue(),) * 3,
        "idle_slopes_bps": tuple(1e6 * s for s in slopes_mbps),
    }
    table = simulated(line(flows, [1e8], framing="ethernet", **ports))
    return [
        at_us + latency_s / US - 99.04 for (_, at_us), latency_s in zip(frames, table["max_s"], strict=True)
    ]


@pytest.mark.parametrize(
    ("frames", "slopes_mbps", "starts_us"),
    [
        # A frame leaves a credit of -7,500 bits, which 25 Mbit/s make up in 300 µs. The port idles meanwhile.
        ([(0, 0), (0, 1), (0, 2)], [25, 0, 0], [0, 400, 800]),
        # A lower class uses that time. The shaped one waits for its frame to end, and keeps the credit.
        ([(0, 0), (0, 1), (0, 2), (2, 350)], [25, 0, 0], [0, 450, 800, 350]),
        # Waiting for 299 µs behind a higher class earns 14,950 bits: three frames go back to back.
        (
            [(0, 0), (0, 0.5), (0, 0.7), *[(1, 1 + k) for k in range(4)]],
            [0, 50, 0],
            [0, 100, 200, 300, 400, 500, 601],
        ),
        # A positive credit is lost when the queue runs empty,
        ([(0, 0), (0, 0.5), (0, 0.7), (1, 1), (1, 401), (1, 402)], [0, 50, 0], [0, 100, 200, 300, 401, 601]),
        # but not if the next frame comes while the last is being sent.
        ([(0, 0), (0, 0.5), (0, 0.7), (1, 1), (1, 398), (1, 399)], [0, 50, 0], [0, 100, 200, 300, 400, 500]),
        # A negative credit rises while the queue is empty, and stops at 0.
        ([(0, 0), (0, 250), (0, 5000), (0, 5001)], [25, 0, 0], [0, 400, 5000, 5400]),
        # Of two shaped classes, the higher goes first whenever its credit allows.
        ([(0, 0), (0, 1), (1, 2), (1, 3), (2, 4)], [50, 20, 0], [0, 200, 100, 502, 300]),
    ],
)
def test_the_credit_based_shaper_follows_802_1qav(frames, slopes_mbps, starts_us):
    assert shaped_delays_us(frames, slopes_mbps) == pytest.approx(starts_us, abs=1e-3)


@pytest.mark.parametrize("name", CASES)
def test_on_inets_send_times_gates_and_shapers_give_inets_delays(name):
    assert np.abs(differences_s(CASES[name], pd.read_csv(FIXTURES / f"{name}.csv"))).max() < 1e-9


def test_a_shaped_class_gets_no_more_than_its_idle_slope():
    ports = {"scheduler": "sp", "idle_slopes_bps": (2e7,), "framing": "none"}
    flow = Flow("f", ("a", "b"), 4e7, 8000)
    assert simulated(line([flow], [1e8], queues=(Queue(1, 10),), **ports), 20)["loss"]["f"] == pytest.approx(
        0.5, abs=0.01
    )
    assert "200.0% of its idle slope" in simulated(line([flow], [1e8], **ports))["note"]["f"]


def fq_codel(flows, buffer_packets=10_240):
    return line(flows, [1e7], scheduler="fq-codel", framing="none", queues=(Queue(1, buffer_packets),))


@pytest.mark.parametrize("buffer_packets", [20, 10_240])
def test_fq_codel_lets_a_sparse_flow_pass_and_is_fair_to_the_others(buffer_packets):
    flows = [Flow("large", ("a", "b"), 2e7, 12_000), Flow("small", ("a", "b"), 1e7, 4000)]
    table = simulated(fq_codel([*flows, Flow("call", ("a", "b"), 5e4, 1000, Cbr())], buffer_packets), 30)
    assert table["max_s"]["call"] <= (12_000 + 1000) / 1e7 and table["loss"]["call"] == 0
    assert 12_000 * table["packets"]["large"] == pytest.approx(4000 * table["packets"]["small"], rel=0.03)


def test_a_full_fq_codel_buffer_drops_half_of_the_longest_queues_bytes():
    """The fifth packet overflows it. The first is being sent, and the second has over half of the bits."""
    burst = replayed(Flow("f", ("a", "b"), 1, 1), np.arange(5) * 1e-6, [8000, 8000, 800, 800, 800])
    assert simulated(fq_codel([burst], 4), 1)["packets_dropped"]["f"] == 1


def test_codel_drops_after_an_interval_and_then_ever_sooner():
    """A thousand packets of 1 ms come at once. That at 5 ms is the first to wait too long."""
    burst = replayed(Flow("f", ("a", "b"), 1, 1), np.zeros(1000), [10_000] * 1000)
    drops_ms = 105 + np.cumsum([0, *(100 / np.sqrt(np.arange(1, 15)))])
    for count, at_ms in enumerate(np.ceil(drops_ms)):
        before, after = (
            simulated(fq_codel([burst]), (at_ms + step) / 1e3)["packets_dropped"]["f"] for step in (-0.5, 0.5)
        )
        assert (before, after) == (count, count + 1)


def test_codel_spares_one_packet_of_the_whole_port_and_not_of_each_flow(tmp_path):
    """Twelve uploads hold one or two packets each. Sparing each one's backlog would give about 41 ms.

    The figures are those of Linux's own Cubic in `benchmarks/against_linux.py`.
    """
    link = {"nodes": ["a", "b"], "rate": "10 Mbit/s", "delay": "10 ms", "scheduler": "fq-codel"}
    upload = {"from": "a", "to": "b", "packet_size": "1448 B", "traffic": "tcp"}
    flows = [{"name": f"up{number}", **upload} for number in range(12)]
    (tmp_path / "n.yaml").write_text(yaml.safe_dump({"links": [link], "flows": flows}))
    table = api.simulate(tmp_path / "n.yaml", duration_s=300)
    assert table["mean_s"].mean() == pytest.approx(0.028, rel=0.03)
    assert table["loss"].mean() == pytest.approx(0.059, rel=0.05)


def test_what_fq_codel_spares_can_overload_the_next_port():
    network = line([Flow("flood", tuple("ab"), 1e8, 8000), Flow("f", tuple("abc"), 3e6, 8000)], [1e7, 2e6])
    first = replace(network.links[0], scheduler="fq-codel", queues=(Queue(1, 100),))
    assert "b->c is overloaded" in simulated(replace(network, links=(first, network.links[1])))["note"]["f"]
