"""What a written schedule owes to real devices: isolated frames, short lists, few queues and late clocks."""

from dataclasses import replace
from itertools import product

import pytest
from placement_cases import US, latencies_s
from scheduled_runs import best_effort, scheduled

from hopcast.network.clock_error import with_late_clocks

PERIODS_US = {"a": (100, 200, 400), "b": (200, 400, 400)}


def star(clock_error_ns=0, **link):
    """Six streams from a and b meet at s. Their deadline leaves no time for a best-effort frame."""
    streams = [
        {
            "name": f"{sender}{number}",
            "from": sender,
            "to": "c",
            "period": f"{period_us} us",
            "packet_size": "500 B",
            "slo": {"max": "12 us"},
        }
        for sender, periods_us in PERIODS_US.items()
        for number, period_us in enumerate(periods_us)
    ]
    return {
        "clock_error": f"{clock_error_ns} ns",
        "defaults": {"link": {"rate": "1 Gbit/s", "framing": "ethernet"} | link},
        "links": [{"nodes": [end, "s"]} for end in "abc"],
        "flows": streams + [best_effort(*hop, 1e8) for hop in ("as", "bs", "sc")],
    }


def longest_s(network):
    found = latencies_s(network)
    return {flow.name: found[flow.name][1] for flow in network.flows if flow.slo}


def test_a_lost_frame_changes_no_other_streams_latency():
    """Both senders have the same offsets. If their frames met in one queue, a loss would speed one up."""
    content = star(framing="none")
    for stream, offset_us in zip(content["flows"], (10, 30, 50) * 2, strict=False):
        stream |= {"offset": f"{offset_us} us", "slo": {"max": "60 us"}}
    run = scheduled(content, gate=0)
    assert run.is_proved
    together_s = longest_s(run.network)
    assert max(together_s.values()) > 11 * US
    for name, expected_s in together_s.items():
        flows = tuple(flow for flow in run.network.flows if flow.name == name or not flow.slo)
        assert longest_s(replace(run.network, flows=flows))[name] == pytest.approx(expected_s, abs=1e-9)


@pytest.mark.parametrize("entries", [3, 4, 7])
def test_no_list_is_longer_than_its_device_holds(entries):
    run = scheduled(star(max_gate_entries=entries), gate=0)
    assert run.is_proved and run.is_confirmed()
    assert 0 < run.longest_list <= entries


def test_those_lists_are_longer_without_a_limit():
    assert scheduled(star(), gate=0).longest_list > 7


def test_a_device_without_room_for_a_list_gets_none():
    run = scheduled(star(max_gate_entries=1), gate=0)
    assert (run.proved, run.longest_list) == (set(), 0)


@pytest.mark.parametrize(("queues", "is_proved"), [(1, False), (2, True)])
def test_gates_need_a_queue_for_the_streams_and_one_for_the_rest(queues, is_proved):
    run = scheduled(star(queues=queues), gate=None)
    assert run.is_proved == is_proved
    assert run.is_confirmed()
    assert max(len(link.queues) for link in run.network.links) == queues


def longest_with_late_clocks_s(network, error_s):
    """Each of the three sending nodes is on time, or late by the whole error."""
    lateness = (dict(zip("abs", late_s, strict=True)) for late_s in product((0, error_s), repeat=3))
    return max(max(longest_s(with_late_clocks(network, late_s)).values()) for late_s in lateness)


@pytest.mark.parametrize(("clock_error_ns", "holds"), [(0, False), (1000, True)])
def test_only_a_schedule_for_a_clock_error_survives_it(clock_error_ns, holds):
    run = scheduled(star(clock_error_ns), gate=0)
    assert run.is_proved
    assert (longest_with_late_clocks_s(run.network, 1 * US) <= 12 * US) == holds


def test_the_simulator_refutes_a_schedule_without_its_gates():
    run = scheduled(star(), gate=0)
    links = tuple(replace(link, gates=()) for link in run.network.links)
    assert not replace(run, network=replace(run.network, links=links)).is_confirmed()
