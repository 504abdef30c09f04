from dataclasses import replace
from itertools import count

import pytest
from placement_cases import (
    US,
    assert_holds,
    drawn_network,
    gates,
    latencies_s,
    network_of,
    other,
    stream,
    task_of,
)

from hopcast.bounds.bounds_table import NOT_PROVED
from hopcast.bounds.guarantees import guarantees
from hopcast.network.gates import MAX_GATE_ENTRIES, cycle_ps, windows
from hopcast.network.link import Queue
from hopcast.schedule.placement.obstacles import obstacles
from hopcast.schedule.placement.place import place
from hopcast.schedule.placement.search import Search

PS_PER_US = 10**6


def placed(network, **keys):
    placement = place(task_of(network, **keys))
    assert not placement.setbacks and not placement.unplaced
    assert_holds(placement)
    return placement.network


def only_setback(network, **keys):
    placement = place(task_of(network, **keys))
    (setback,) = placement.setbacks
    assert placement.unplaced and set(placement.unplaced) <= set(setback.streams)
    return setback


def link(network, name):
    return network.links[network.link_index[tuple(name)]]


def test_a_window_is_as_long_as_its_frame_and_only_ports_with_other_traffic_have_gates():
    network = placed(network_of([stream("s", "abc", max_us=20), other("bc")]))
    assert network.flows[0].offset_s == 0
    assert link(network, "ab").gates == ()
    assert [(entry.duration_ps / PS_PER_US, entry.open_queues) for entry in link(network, "bc").gates] == [
        (10, (1, 2)),
        (10, (0,)),
        (80, (1, 2)),
    ]


def test_a_window_has_room_for_the_gap_before_it_and_for_the_clock_error():
    flows = [stream("s", "abc", sizes=[1242], max_us=20), other("bc", rate_bps=7e8)]
    network = placed(network_of(flows, framing="ethernet", clock_error_s=1 * US))
    assert windows(link(network, "bc").gates, 0) == [(8_904_000, 21_000_000)]


def test_frames_can_fill_a_link():
    flows = [
        stream(f"s{number}", "abc", period_us, max_us=20)
        for number, period_us in enumerate([40, 80] * 2 + [40])
    ]
    assert placed(network_of(flows)).link_utilisations() == pytest.approx([1, 1])


def test_windows_are_packed_into_closures_of_the_wanted_length():
    flows = [*(stream(f"s{number}", "ab", 400) for number in range(12)), other("ab")]
    for longest_us, expected_us in (1000, [120]), (40, [40] * 3), (0, [10] * 12):
        network = placed(network_of(flows), longest_closure_s=longest_us * US)
        assert [each.length_ps / PS_PER_US for each in windows(network.links[0].gates, 0)] == expected_us


def test_a_port_has_the_cycle_of_its_own_streams():
    flows = [stream("s", "abc", 200), stream("t", "bc", 300), other("ab"), other("bc")]
    assert [cycle_ps(each.gates) / PS_PER_US for each in placed(network_of(flows)).links] == [200, 600]


def test_a_short_list_joins_the_nearest_windows():
    flows = [stream(f"s{offset_us}", "ab", 400, offset_us=offset_us) for offset_us in (0, 30, 200)]
    network = placed(network_of([*flows, other("ab")], max_gate_entries=4))
    assert windows(network.links[0].gates, 0) == [(0, 40 * PS_PER_US), (200 * PS_PER_US, 210 * PS_PER_US)]


def test_a_short_list_takes_a_shorter_cycle_if_that_leaves_more_room():
    flows = [stream("often", "ab", 100), stream("rare", "ab", 2000), other("ab", rate_bps=6e8)]
    (port,) = placed(network_of(flows, max_gate_entries=4)).links
    assert (cycle_ps(port.gates), windows(port.gates, 0)) == (100 * PS_PER_US, [(0, 20 * PS_PER_US)])


@pytest.mark.parametrize("rare_us", [10**5, 10**6, 10**7])
def test_a_rare_stream_gets_a_window_in_every_cycle_of_a_short_list(rare_us):
    flows = [stream("often", "ab", 250), stream("rare", "ab", 2 * rare_us, max_us=10), other("ab")]
    (port,) = placed(network_of(flows)).links
    assert (cycle_ps(port.gates), windows(port.gates, 0)) == (250 * PS_PER_US, [(0, 20 * PS_PER_US)])


def test_no_list_is_longer_than_a_network_file_takes():
    """A window for the rare stream in every cycle would leave the other traffic no opening."""
    flows = [stream("often", "ab", 30), stream("rare", "ab", 180_000), other("ab")]
    (port,) = placed(network_of(flows)).links
    assert MAX_GATE_ENTRIES - 2 <= len(port.gates) <= MAX_GATE_ENTRIES


def test_no_entry_is_shorter_than_linux_takes():
    flows = [stream("s", "ab", offset_us=0), stream("t", "ab", offset_us=50), other("ab")]
    (port,) = placed(network_of(flows, framing="ethernet")).links
    assert min(entry.duration_ps for entry in port.gates) == 480_000


def test_mixed_sizes_wait_at_the_last_gate_to_keep_their_variation():
    flows = [stream("s", "abcd", sizes=[625, 1250], max_us=30.1, variation_us=5.1)]
    network = placed(network_of(flows))
    assert [bool(each.gates) for each in network.links] == [False, False, True]
    assert latencies_s(network)["s"] == pytest.approx((25 * US, 30 * US))


def test_a_frame_waits_where_no_offset_would_do():
    flows = [
        stream("first", "ab", 30, [2500], offset_us=10),
        stream("last", "cd", 30, [2500], offset_us=5),
        stream("s", "abcd", 30, max_us=40),
    ]
    network = placed(network_of(flows))
    assert latencies_s(network)["s"] == pytest.approx((35 * US, 35 * US))
    setback = only_setback(network_of([*flows[:2], stream("s", "abcd", 30, max_us=34)]))
    assert (setback.streams, setback.is_impossible) == (("s",), False)


def test_a_stream_that_finds_no_place_pushes_another_out():
    """The first takes the direct link, which the second must have."""
    flows = [stream("free", "ac", 15, is_routed=True), stream("bound", "ac", 30)]
    network = placed(network_of(flows, spare=["abc"]))
    assert [flow.path for flow in network.flows] == [tuple("abc"), tuple("ac")]


def test_a_path_of_more_but_faster_links_meets_the_deadline():
    flows = [stream("s", "ac", max_us=30, is_routed=True)]
    network = placed(network_of(flows, spare=["abc"], ports={"ac": {"rate_bps": 1e8}}))
    assert network.flows[0].path == tuple("abc")


def test_the_receivers_of_a_stream_share_one_slot():
    flows = [stream(f"s>{end}", f"ab{end}", 15, multicast="s", max_us=20) for end in "cd"]
    assert [flow.offset_s for flow in placed(network_of(flows)).flows] == [0, 0]


def test_stated_gates_stay_and_streams_wait_for_them():
    ports = {
        "ab": {"gates": gates((30, [2]), (10, [0]), (60, [2]))},
        "bc": {"gates": gates((70, [2]), (10, [0]), (20, [2]))},
    }
    given = network_of([stream("s", "abc", max_us=50.1), other("abc")], ports=ports)
    network = placed(given)
    assert network.links == given.links
    assert network.flows[0].offset_s == pytest.approx(30 * US, abs=0.1 * US)
    setback = only_setback(network_of([stream("s", "abc", max_us=45), other("abc")], ports=ports))
    assert (setback.port, setback.is_impossible) == ("a->b", False)


def test_a_lower_class_in_a_stated_window_counts_with_a_whole_frame():
    ports = {"ab": {"gates": gates((50, [0, 2]), (50, [2]))}}
    placed(network_of([stream("s", "ab", max_us=22.1), other("ab", rate_bps=6e8)], ports=ports))
    assert only_setback(network_of([stream("s", "ab", max_us=21), other("ab")], ports=ports)).port == "a->b"


def test_streams_whose_stated_offsets_meet_are_not_moved():
    setback = only_setback(network_of([stream("s", "ab", offset_us=0), stream("t", "ab", offset_us=5)]))
    assert (setback.port, setback.is_impossible) == ("a->b", False)
    assert "stated offsets" in setback.reason


def test_the_other_traffic_keeps_an_opening():
    setback = only_setback(network_of([*(stream(name, "ab", 30) for name in "st"), other("ab")]))
    assert (len(setback.streams), setback.port) == (1, "a->b")
    assert "no opening" in setback.reason


def test_too_little_room_for_the_other_load_is_told():
    placement = place(task_of(network_of([stream("s", "ab", 20), other("ab", rate_bps=6e8, size=500)])))
    assert not placement.unplaced
    assert [(each.streams, each.port) for each in placement.setbacks] == [(("other-a-b",), "a->b")]


def test_a_port_that_cannot_isolate_is_named():
    fifo = {"bc": {"scheduler": "fifo", "queues": (Queue(),)}}
    assert only_setback(network_of([stream("s", "abc"), other("bc")], ports=fifo)).port == "b->c"


@pytest.mark.parametrize(("period_us", "words"), [(100.001, "repeats only after"), (105, "common divisor")])
def test_periods_that_do_not_go_together_are_named(period_us, words):
    assert words in only_setback(network_of([stream("s", "ab"), stream("t", "ab", period_us)])).reason


def test_the_time_limit_ends_the_search():
    assert "time limit" in only_setback(network_of([stream("s", "ab")]), time_limit_s=0).reason


@pytest.mark.parametrize("seed", range(3))
def test_an_interrupted_search_goes_on_with_the_places_that_it_had(seed, monkeypatch):
    given = drawn_network(seed)
    checks = count()
    with monkeypatch.context() as patch:
        patch.setattr(Search, "is_out_of_time", property(lambda _: next(checks) >= 3))
        first = place(task_of(given))
    assert first.interrupted
    assert place(task_of(given, time_limit_s=0, interrupted=first.interrupted)).network == first.network


def test_a_receiver_that_is_too_far_does_not_cost_the_others_their_windows():
    flows = [stream(f"s>{path[-1]}", path, multicast="s", max_us=20) for path in ("abc", "abde")]
    placement = place(task_of(network_of([*flows, other("bc")])))
    assert [(each.streams, each.is_impossible) for each in placement.setbacks] == [(("s>e",), True)]
    assert latencies_s(placement.network)["s>c"] == pytest.approx((20 * US, 20 * US))


def test_a_device_with_too_few_entries_is_named():
    setback = only_setback(network_of([stream("s", "ab", max_us=15), other("ab")], max_gate_entries=2))
    assert "max_gate_entries is 2" in setback.reason


def test_the_more_important_stream_stays():
    network = network_of([stream(name, "ab", 15, max_us=50) for name in "st"])
    for kept, left_out in "st", "ts":
        assert place(task_of(network, importance={kept: 2})).unplaced == (left_out,)


@pytest.mark.parametrize(
    ("flows", "keys", "port"),
    [
        ([stream("s", "abc", max_us=19.9)], {"spare": ["ac"]}, None),
        ([stream(name, "ab", 15, max_us=19, is_routed=True) for name in "st"], {"spare": ["acb"]}, "a->b"),
        ([stream("s", "ab", max_us=900)], {"gates": gates((9, [0]), (9, [1]))}, "a->b"),
        ([stream("s", "ab", sizes=[625, 1250], variation_us=4)], {}, "a->b"),
    ],
)
def test_what_no_schedule_can_do_is_called_impossible(flows, keys, port):
    setback = only_setback(network_of(flows, **keys))
    assert (setback.port, setback.is_impossible) == (port, True)


@pytest.mark.parametrize(
    ("flows", "keys"),
    [
        ([stream("s", "abc", max_us=20)], {}),
        ([stream("s", "abc", max_us=10, is_routed=True)], {"spare": ["ac"]}),
        ([stream(name, "ab", 15, max_us=20, is_routed=True) for name in "st"], {"spare": ["acb"]}),
        ([stream("s", "ab", 15, max_us=20), stream("t", "ab", 15)], {}),
        ([stream("s", "ab", max_us=900)], {"gates": gates((9, [0]), (10, [1]))}),
    ],
)
def test_what_some_schedule_can_do_is_not_called_impossible(flows, keys):
    assert obstacles(network_of(flows, **keys)) == []


def repaired(flows, displaced, **keys):
    """Schedule the flows, and then fit the displaced one in."""
    before = placed(network_of(flows, **keys))
    given = replace(before, flows=(*before.flows, displaced))
    placement = place(task_of(given, is_repair=True, displaced=frozenset({displaced.name})))
    assert_holds(placement)
    return before, placement


def test_a_repair_keeps_the_other_streams_and_their_ports():
    flows = [stream("s", "abcd", sizes=[625, 1250], variation_us=6), stream("t", "ab"), other("abcd")]
    before, placement = repaired(flows, stream("new", "bc", offset_us=10))
    after = placement.network
    assert (placement.unplaced, after.flows[:3]) == ((), before.flows)
    assert [old == new for old, new in zip(before.links, after.links, strict=True)] == [True, False, True]
    assert latencies_s(after)["s"] == latencies_s(before)["s"]


def test_a_repair_moves_as_few_streams_as_it_must():
    flows = [stream(f"s{offset_us}", "ab", offset_us=offset_us) for offset_us in range(0, 100, 20)]
    before, placement = repaired(flows, stream("new", "ab", sizes=[3750]))
    assert (len(set(before.flows) - set(placement.network.flows)), placement.unplaced) == (1, ())


def test_a_repair_gives_up_no_kept_stream_for_a_displaced_one():
    before, placement = repaired([stream("s", "ab", 15)], stream("new", "ab", 15))
    assert placement.unplaced == ("new",)
    assert placement.network.flows[0] == before.flows[0]


@pytest.mark.parametrize("seed", range(12))
def test_drawn_networks_keep_what_they_state_and_hold_in_the_simulator(seed):
    given = drawn_network(seed)
    placement = place(task_of(given))
    assert placement == place(task_of(given))
    assert len(placement.unplaced) < len(task_of(given).gated) / 2
    assert set(placement.unplaced) <= {name for each in placement.setbacks for name in each.streams}
    assert_holds(placement)
    for old, new in zip(given.flows, placement.network.flows, strict=True):
        assert old.is_routed or old.path == new.path
        assert old.offset_s in (None, new.offset_s)
    for old, new in zip(given.links, placement.network.links, strict=True):
        assert old.gates in ((), new.gates)


@pytest.mark.parametrize("seed", range(12))
def test_the_bounds_prove_what_is_placed(seed):
    placement = place(task_of(drawn_network(seed)))
    flows = tuple(flow for flow in placement.network.flows if flow.name not in placement.unplaced)
    table = guarantees([replace(placement.network, flows=flows)]).flows
    assert table["flow"][table["verdict"] == NOT_PROVED].tolist() == []
