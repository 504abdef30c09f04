"""Bounds under gates, offsets, clock errors and multicast, on cases that are worked out by hand.

The links have 1 Gbit/s and no framing, so 1,000 bits take 1 µs. All times are in µs.
"""

import math
from dataclasses import replace

import pytest
from support import line, replayed

from hopcast.bounds.bound_engines import bound_networks
from hopcast.bounds.guarantees import guarantees
from hopcast.config.bounds import BuiltinBound
from hopcast.config.installations import Dnc
from hopcast.network.flow import Flow
from hopcast.network.gates import GateEntry
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Cbr
from hopcast.simulate.engine.run import run

US = 1e-6
ONE_WINDOW = [(20, "0"), (80, "12")]


def stream(name, frame_us, traffic_class=0, offset_us=None, period_us=100, path="ab", **slo_us):
    traffic = Cbr(is_periodic=True, offset_s=None if offset_us is None else offset_us * US)
    bits = round(1000 * frame_us)
    slo = tuple((f"{statistic}_s", limit * US) for statistic, limit in slo_us.items())
    return Flow(name, tuple(path), bits / (period_us * US), bits, traffic, (), traffic_class, slo=slo)


def streams(count, *arguments, **options):
    return [stream(f"s{number}", *arguments, **options) for number in range(count)]


def best_effort(frame_us, path="ab"):
    return Flow("rest", tuple(path), 1e6, 1000 * frame_us, traffic_class=2)


def network(flows, *gate_lists, error_us=0, **keys):
    """A line with a link for each list. An entry is its length, and its open queues as in "02"."""
    keys = {"scheduler": "sp", "queues": (Queue(),) * 3, "framing": "none"} | keys
    plain = line(flows, [1e9] * len(gate_lists), **keys)
    links = tuple(
        replace(link, gates=tuple(GateEntry(us * US, tuple(map(int, queues))) for us, queues in entries))
        for link, entries in zip(plain.links, gate_lists, strict=True)
    )
    return replace(plain, links=links, clock_error_s=error_us * US)


def rows(*arguments, **options):
    return guarantees([network(*arguments, **options)]).flows


def first_us(*arguments, **options):
    """Return the bound of the first flow."""
    return rows(*arguments, **options)["bound_s"][0] / US


def about(value):
    return pytest.approx(value, abs=2e-3)


AT_ANY_PHASE = {
    # It arrives 4 µs before its gate closes, less a moment: 4 + 80 + 4.
    "the unusable end": ([stream("x", 4)], ONE_WINDOW, 88),
    "neighbouring entries, also across the list's end": (
        [stream("x", 4)],
        [(5, "0"), (5, "01"), (80, "1"), (10, "0")],
        88,
    ),
    "a window that is too short is of no use": (
        [stream("x", 4)],
        [(20, "0"), (30, ""), (3, "0"), (47, "")],
        88,
    ),
    "an exact fit": ([stream("x", 20)], ONE_WINDOW, 120),
    # A window holds two frames of 8 µs, so the fifth starts the third: 8 + 80 + 200 + 8.
    "whole frames": (streams(5, 8, period_us=1000), ONE_WINDOW, 296),
    "a guard band keeps lower frames away": ([stream("x", 4), best_effort(12)], ONE_WINDOW, 88),
    # A lower frame takes the window's last chance, and the start of the next: 12 + 4 + 80 + 12 + 4.
    "a lower class that never closes": ([stream("x", 4), best_effort(12)], [(20, "02"), (80, "2")], 112),
    # The higher frame is sent before its window is over, so only that window is lost.
    "a higher class with windows of its own": ([stream("x", 4, 1), stream("y", 10)], ONE_WINDOW, 28),
    "gates that never close": ([stream("x", 4, 1), stream("y", 10), best_effort(12)], [(50, "012")], 26),
}


@pytest.mark.parametrize(("flows", "entries", "bound_us"), AT_ANY_PHASE.values(), ids=AT_ANY_PHASE)
def test_a_stream_without_an_offset_meets_its_gate_at_the_worst_time(flows, entries, bound_us):
    assert first_us(flows, entries) == about(bound_us)


def test_the_gap_after_a_lower_frame_can_reach_into_a_window():
    frame_us = 1.064  # with the preamble
    flows = [stream("x", 1), best_effort(12)]
    assert first_us(flows, ONE_WINDOW, framing="ethernet") == about(80 + 0.096 + 2 * frame_us)


def test_a_lower_frame_blocks_for_all_its_length_although_its_gate_soon_closes():
    """It starts at 3 µs, just before seven frames arrive. Five fit, and it blocks the next window too."""
    entries = [(15, "02"), (5, "0"), (80, "2")]
    burst = replayed(Flow("burst", ("a", "b"), 1, 1), [3 * US] * 7, [1000] * 7)
    lower = replayed(best_effort(12), [2.999 * US, 99.999 * US], [12_000] * 2)
    seen_us = (
        run(network([burst, lower], entries), 1e-3, seed=0).histograms.statistics_by_name()["max_s"][0] / US
    )
    assert seen_us == about(110.999)
    assert seen_us <= first_us([*streams(7, 1), best_effort(12)], entries) <= 112.002


def test_an_overlapping_higher_class_costs_the_less_of_its_traffic_and_its_window():
    entries = [(30, "01"), (20, "1"), (50, "")]
    light = first_us([stream("x", 4, 1), stream("y", 1, period_us=1000)], entries)
    unlimited = first_us([stream("x", 4, 1), replace(best_effort(1), traffic_class=0)], entries)
    assert (light, unlimited) == (about(4 + 50 + 1 + 4), about(4 + 50 + 30 + 4))


def test_credit_is_frozen_while_the_gate_is_closed():
    """The slope is 20% while the gate is open, so a frame of 4 µs needs 20 µs of open time.

    The third frame starts after 40 µs of that, and the unusable end of one window adds no credit that counts.
    """
    flows = streams(3, 4, 1, period_us=1000)
    bound_us = first_us(flows, [(50, "1"), (50, "")], idle_slopes_bps=(0, 1e8, 0))
    assert bound_us == about(40 + 4 + 50 + 4)


def test_a_stream_cannot_just_miss_the_window_of_each_port():
    """Whenever it leaves the first port, it waits for the second one's window at 50 µs."""
    found = rows([stream("x", 4, period_us=1000, path="abc")], ONE_WINDOW, [(50, ""), (20, "0"), (30, "")])
    assert found["least_s"][0] / US == about(54 - 16)
    assert found["bound_s"][0] / US == about(154 - 16)


def test_a_backlog_is_what_arrives_while_the_gate_is_closed():
    """Within the 82 µs of its delay, a frame arrives every 10 µs."""
    queues = guarantees([network([stream("x", 1, period_us=10)], ONE_WINDOW)]).queues
    assert queues[["backlog_packets", "backlog_bits"]].to_numpy().tolist() == [[9, 9000]]


@pytest.mark.parametrize(
    ("flows", "entries", "is_overloaded", "note"),
    [
        ([stream("x", 4)], [(100, "1")], True, "queue 0 of port a->b is overloaded: its gate never opens"),
        ([stream("x", 21)], ONE_WINDOW, True, "which is 1 µs more than its longest window"),
        # They would fit as a fluid: 3 frames of 12 µs in 2 cycles.
        (streams(3, 12, period_us=200), ONE_WINDOW, True, "overloaded (150.0% of what its windows carry"),
        (
            [stream("x", 10), best_effort(12)],
            [(20, "02"), (80, "2")],
            False,
            "a frame of another class, or the gap after it, can take so much of each window",
        ),
        (
            [stream("x", 12, period_us=100), stream("y", 7, period_us=100), stream("z", 1, period_us=200)],
            ONE_WINDOW,
            False,
            "its windows may carry its traffic, but not surely",
        ),
    ],
)
def test_a_queue_without_a_bound_has_its_reason(flows, entries, is_overloaded, note):
    found = rows(flows, entries).iloc[0]
    assert not math.isfinite(found["bound_s"])
    assert found["overloaded"] == is_overloaded
    assert note in found["note"]


WITH_OFFSETS = {
    "within its window": ([stream("x", 4, 0, 16)], ONE_WINDOW, [4]),
    "a nanosecond too late": ([stream("x", 4, 0, 16.001)], ONE_WINDOW, [87.999]),
    "one behind the other": ([stream("x", 4, 0, 90), stream("y", 6, 0, 95)], ONE_WINDOW, [14, 15]),
    "either may be first": ([stream("x", 4, 0, 90), stream("y", 6, 0, 90)], ONE_WINDOW, [20, 20]),
    "the worst frame of the hyperperiod": ([stream("x", 4, 0, 0, period_us=75)], ONE_WINDOW, [79]),
    "apart without gates": ([stream("x", 4, 0, 0), stream("y", 6, 0, 4)], [], [4, 6]),
    "overlapping without gates": ([stream("x", 4, 0, 0), stream("y", 6, 0, 1)], [], [4, 9]),
    "behind a higher frame": ([stream("x", 4, 0, 0), stream("y", 6, 1, 1)], [], [4, 9]),
    "behind a lower frame": ([stream("x", 4, 0, 1), stream("y", 6, 1, 0)], [], [9, 6]),
}


@pytest.mark.parametrize(("flows", "entries", "bounds_us"), WITH_OFFSETS.values(), ids=WITH_OFFSETS)
def test_offsets_give_each_frame_its_own_wait(flows, entries, bounds_us):
    assert (rows(flows, entries)["bound_s"] / US).tolist() == about(bounds_us)


def test_offsets_are_used_at_a_fifo_port_and_behind_a_shaper():
    flows = [stream("x", 4, 0, 0), stream("y", 4, 0, 10)]
    assert rows(flows, [], scheduler="fifo", queues=(Queue(),))["bound_s"][1] / US == about(4)
    # The first frame's credit is back at 20 µs.
    assert rows(flows, [], idle_slopes_bps=(2e8, 0, 0))["bound_s"][1] / US == about(14)


def test_a_lower_frame_that_was_delayed_blocks_a_queue_in_which_only_some_streams_have_offsets():
    """The second lower frame holds the link from 12 to 24 µs."""
    flows = [stream("x", 1, 0, 13), stream("free", 0.1), *streams(2, 12, 1, 0)]
    assert 12 <= first_us(flows, []) <= 13.11


def isolated(error_us, margin_us, **slo_us):
    """Each of three ports has a window for the frame, with this margin at both ends, beside best effort."""
    lists = [
        [(10 + 4 * hop - margin_us, "2"), (4 + 2 * margin_us, "0"), (86 - 4 * hop - margin_us, "2")]
        for hop in range(3)
    ]
    flows = [stream("x", 4, 0, 10, path="abcd", **slo_us), best_effort(12, "abcd")]
    return rows(flows, *lists, error_us=error_us).iloc[0]


@pytest.mark.parametrize("error_us", [0, 1])
def test_an_isolated_schedule_is_proved_to_a_nanosecond(error_us):
    found = isolated(error_us, error_us, max=12.0011, variation=0.0011)
    assert found["verdict"] == "guaranteed"
    assert found["least_s"] <= 12 * US <= found["bound_s"]


@pytest.mark.parametrize("slo_us", [{"max": 12}, {"variation": 0}])
def test_a_limit_that_only_the_allowance_for_rounding_exceeds_is_explained(slo_us):
    found = isolated(0, 0, **slo_us)
    assert found["verdict"] == "not proved"
    assert "the limit needs under 1 ns more" in found["reason"]
    assert "1 ns" not in isolated(0, 0, max=11.99)["reason"]


def test_a_frame_that_comes_after_its_gate_has_opened_can_be_blocked_anew():
    """A lower frame may hold the link until 2 µs. Another may start just before 1 µs, and end at 4 µs."""
    flows = [stream("x", 4, 0, 1), replace(best_effort(3), name="short", traffic_class=1), best_effort(12)]
    assert first_us(flows, [(2, "012"), (2, "01"), (16, "0"), (80, "2")]) == about(3 + 4)


def test_a_margin_below_the_clock_error_can_cost_a_cycle():
    found = isolated(1, 0.999, max=50)
    assert found["bound_s"] > 100 * US
    assert found["verdict"] == "not proved"


def test_the_clock_error_counts_once_for_a_frame_that_waits_at_each_port():
    lists = [[(10 * hop, ""), (4, "0"), (96 - 10 * hop, "")] for hop in (1, 2, 3)]
    found = rows([stream("x", 4, 0, 10, path="abcd", variation=1.9)], *lists, error_us=1).iloc[0]
    assert (found["least_s"] / US, found["bound_s"] / US) == (about(23), about(25))
    assert found["verdict"] == "not proved"
    assert "from 23 µs to 25 µs" in found["reason"]


def test_an_offset_that_the_analysis_cannot_use_is_named():
    flows = [stream("x", 4, 0, 0), stream("y", 4, 0, 5, period_us=99.999999, max=10)]
    found = rows(flows, ONE_WINDOW).iloc[1]
    assert found["bound_s"] / US == about(92)
    assert "its offset is not used" in found["reason"]


def test_a_long_closure_with_many_waiting_frames_takes_little_memory():
    flows = [stream("x", 1, 0, 0, path="abc")]
    entries = [(2e6, "0"), (8e6, "")]
    assert 8e6 - 100 < first_us(flows, entries, entries) < 16.1e6


def multicast_tree():
    """The stream fills 60% of each link, so two copies would overload the shared one."""
    copies = [replace(stream(f"x>{end}", 60, path=f"ab{end}"), multicast="x") for end in "cd"]
    links = tuple(Link(*ends, 1e9, framing="none") for ends in ("ab", "bc", "bd"))
    return Network("tree", tuple(map(Node, "abcd")), links, (*copies, stream("y", 10, path="bd")))


def test_a_multicast_counts_once_on_a_shared_link():
    found = guarantees([multicast_tree()])
    assert (found.flows["bound_s"] / US).tolist() == about([120, 130, 70])
    assert found.queues["backlog_packets"][0] == 1


@pytest.mark.parametrize(
    ("described", "note"),
    [
        (network([stream("x", 4)], ONE_WINDOW), "the gates of link a->b are not analysed"),
        (multicast_tree(), "the multicast stream x is not analysed"),
    ],
)
@pytest.mark.parametrize("guarantee", [False, True])
def test_the_analyses_for_token_buckets_refuse_by_name(described, note, guarantee):
    found = bound_networks([described], BuiltinBound(), Dnc(), guarantee).iloc[0]
    assert found["note"] == note
    assert math.isnan(found["tfa_s"])


def test_token_buckets_are_skipped_only_where_no_frame_waits():
    apart, together = (rows([stream("x", 4, 0, 0), stream("y", 4, 0, us)], []) for us in (4, 3))
    assert apart["sfa_s"].isna().all()
    assert together["sfa_s"].notna().all()
