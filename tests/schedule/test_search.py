from dataclasses import replace

import pytest
import yaml

from hopcast import api
from hopcast.bounds.bounds_table import NOT_PROVED
from hopcast.bounds.guarantees import guarantees
from hopcast.formats.network_file.stated import stated_in
from hopcast.formats.readers import read_cases
from hopcast.network.what_if import failure_named
from hopcast.schedule.request import Request
from hopcast.schedule.search import find_schedule

STAR = ["a s", "b s", "s c"]
RING = ["a s", "b s", "s t", "s u", "u t", "t c"]


def periodic(name, max_us, source="a", size="200 B", period="1 ms", **keys):
    slo = {"max": f"{max_us} us"}
    return {"name": name, "from": source, "to": "c", "period": period, "packet_size": size, "slo": slo} | keys


def poisson(rate="100 Mbit/s", **keys):
    return {"name": "bulk", "from": "b", "to": "c", "rate": rate, "packet_size": "1500 B"} | keys


@pytest.fixture
def ask(tmp_path):
    """A request for 1 Gbit/s links, on which 200 B take 1.664 µs, and 1500 B with their gap 12.16 µs."""

    def request(flows, links=STAR, link=None, **options):
        entries = [each if isinstance(each, dict) else {"nodes": each.split()} for each in links]
        defaults = {"link": {"rate": "1 Gbit/s", "framing": "ethernet"} | (link or {})}
        path = tmp_path / "network.yaml"
        path.write_text(yaml.safe_dump({"defaults": defaults, "links": entries, "flows": flows}))
        (case,) = read_cases(path)
        stated = stated_in(case.document, case.network)
        return Request(case.network, stated.classes, stated.schedulers, **options)

    return request


def unproved(schedule):
    table = guarantees([schedule.network]).flows
    return set(table["flow"][table["verdict"] == NOT_PROVED])


def flow(schedule, name):
    return next(each for each in schedule.network.flows if each.name == name)


def port(schedule, source, target):
    return schedule.network.links[schedule.network.link_index[source, target]]


def again(schedule, request, **options):
    """The request for the written file, which states every class."""
    names = frozenset(each.name for each in schedule.network.flows)
    return replace(request, network=schedule.network, stated_classes=names, **options)


def failing(schedule, request, name):
    return find_schedule(again(schedule, request, failed_links=failure_named(schedule.network, name).links))


def test_a_proved_network_comes_back_as_it_is(ask):
    request = ask([periodic("one", 100), periodic("two", 100, "b")])
    assert find_schedule(request).network is request.network


def test_priorities_are_enough_for_a_loose_deadline(ask):
    texts = []
    schedule = find_schedule(ask([periodic("control", 20), poisson()], on_progress=texts.append))
    assert not unproved(schedule) and not schedule.setbacks and texts
    assert [each.traffic_class for each in schedule.network.flows] == [0, 1]
    assert [link.name for link in schedule.network.links if link.scheduler == "sp"] == ["s->c"]
    assert not any(link.gates or link.idle_slopes_bps for link in schedule.network.links)
    assert flow(schedule, "control").offset_s is None


def test_a_higher_class_without_a_limit_is_shaped_and_gets_most_of_the_link(ask):
    schedule = find_schedule(ask([periodic("control", 500, **{"class": 1}), poisson(**{"class": 0})]))
    assert not unproved(schedule) and not schedule.setbacks
    assert port(schedule, "s", "c").idle_slopes_bps[0] > 800e6


def test_a_deadline_below_the_idle_latency_is_impossible(ask):
    schedule = find_schedule(ask([periodic("hasty", 3), periodic("calm", 50), poisson()]))
    assert unproved(schedule) == {"hasty"}
    assert [(each.streams, each.is_impossible) for each in schedule.setbacks] == [(("hasty",), True)]


def test_a_stated_fifo_port_stays_and_is_named(ask):
    links = ["a s", "b s", {"nodes": ["s", "c"], "scheduler": "fifo"}]
    schedule = find_schedule(ask([periodic("control", 20), poisson()], links))
    assert port(schedule, "s", "c").scheduler == "fifo"
    assert [(each.streams, each.port, each.is_impossible) for each in schedule.setbacks] == [
        (("control",), "s->c", False)
    ]


def test_a_repair_moves_only_the_streams_of_the_failed_link_and_names_those_cut_off(ask):
    request = ask([periodic("far", 60), periodic("near", 60, to="b"), poisson()], RING)
    schedule = find_schedule(request)
    repaired = failing(schedule, request, "s-t")
    assert not unproved(repaired) and set(repaired.moved) == {"far", "bulk"}
    assert flow(repaired, "far").path == ("a", "s", "u", "t", "c")
    cut = failing(schedule, request, "t-c")
    assert [(each.streams, each.port, each.is_impossible) for each in cut.setbacks] == [
        (("far", "bulk"), "t->c", True)
    ]
    assert not cut.moved


def test_a_tight_deadline_gets_windows_and_a_loose_one_none(ask):
    schedule = find_schedule(ask([periodic("brake", 4), periodic("door", 200), poisson()]))
    assert not unproved(schedule) and not schedule.setbacks
    assert flow(schedule, "brake").offset_s is not None and flow(schedule, "door").offset_s is None
    gates = port(schedule, "s", "c").gates
    bulk = flow(schedule, "bulk").traffic_class
    assert sum(entry.duration_s for entry in gates if bulk not in entry.open_queues) < 2e-6
    assert not port(schedule, "b", "s").gates


def test_a_stream_leaves_the_shortest_path_only_if_it_may_and_must(ask):
    links = ["a s", "b s", {"nodes": ["s", "t"], "rate": "10 Mbit/s"}, "s u", "u t", "t c"]
    stated = periodic("stated", 50, path=["a", "s", "t", "c"])
    del stated["from"], stated["to"]
    schedule = find_schedule(ask([periodic("hasty", 50), periodic("calm", 900, "b"), stated], links))
    assert unproved(schedule) == {"stated"}
    assert ["u" in each.path for each in schedule.network.flows] == [True, False, False]


def test_gated_streams_go_round_a_lossy_link(ask):
    links = ["a s", "b s", {"nodes": ["s", "t"], "loss": "0.1%"}, "s u", "u t", "t c"]
    schedule = find_schedule(ask([periodic("brake", 7), poisson()], links))
    assert not unproved(schedule) and "u" in flow(schedule, "brake").path


def test_stated_classes_offsets_gates_and_slopes_are_kept(ask):
    stated = {"scheduler": "sp", "one_way": True}
    links = [
        *STAR,
        {"nodes": ["a", "s"], "gates": "100 us: 0..2; 900 us: 1, 2"} | stated,
        {"nodes": ["s", "c"], "idle_slopes": {2: "300 Mbit/s"}} | stated,
    ]
    flows = [periodic("brake", 4, offset="30 us"), periodic("steer", 4), poisson(**{"class": 2})]
    request = ask(flows, links)
    schedule = find_schedule(request)
    assert not unproved(schedule) and port(schedule, "s", "c").gates
    assert flow(schedule, "brake").offset_s == pytest.approx(30e-6)
    assert flow(schedule, "bulk").traffic_class == 2
    assert port(schedule, "a", "s").gates == port(request, "a", "s").gates
    assert port(schedule, "s", "c").idle_slopes_bps[2] == 300e6


def crowd(max_us):
    """Six streams of one class, whose frames take 12.16 µs each."""
    return [periodic(f"f{n}", max_us, "ab"[n % 2], "1500 B", **{"class": 0}) for n in range(6)]


def test_shaped_streams_get_offsets_only_as_far_as_a_deadline_needs(ask):
    options = {"gated_classes": frozenset({1}), "shaped_classes": frozenset({0})}
    aside = periodic("aside", 500, "c", **{"class": 0}) | {"to": "a"}
    schedule = find_schedule(ask([*crowd(40), aside], **options))
    assert not unproved(schedule) and port(schedule, "s", "c").idle_slopes_bps[0]
    assert flow(schedule, "f0").offset_s is not None and flow(schedule, "aside").offset_s is None


def test_without_gated_classes_no_stream_gets_an_offset(ask):
    schedule = find_schedule(ask(crowd(40), gated_classes=frozenset()))
    assert unproved(schedule) and all(each.offset_s is None for each in schedule.network.flows)
    assert {(each.port, each.is_impossible) for each in schedule.setbacks} == {("s->c", False)}


def test_a_loose_deadline_reserves_little_of_the_link(ask):
    request = ask([periodic("audio", 900, **{"class": 0}), poisson()], shaped_classes=frozenset({0}))
    schedule = find_schedule(request)
    assert not unproved(schedule)
    assert 1.76e6 < port(schedule, "s", "c").idle_slopes_bps[0] < 50e6


def test_windows_keep_out_a_split_flow_on_each_of_its_paths(ask):
    links = ["a s", "b s", "s t", "s u", "t v", "u v", "v c"]
    streams = [periodic(via, 7, path=["a", "s", via, "v", "c"]) for via in "tu"]
    for each in streams:
        del each["from"], each["to"]
    schedule = find_schedule(ask([*streams, poisson(split=True)], links))
    assert not unproved(schedule) and port(schedule, "s", "t").gates and port(schedule, "s", "u").gates


@pytest.mark.parametrize(("links", "is_impossible"), [(STAR, True), (["a s", "b s", "s c", "b c"], None)])
def test_an_overload_is_impossible_only_if_no_path_avoids_it(ask, links, is_impossible):
    flows = [
        periodic("control", 20),
        poisson("600 Mbit/s"),
        poisson("600 Mbit/s", name="web", **{"from": "a"}),
    ]
    schedule = find_schedule(ask(flows, links))
    assert not unproved(schedule)
    expected = [(("bulk", "web"), "s->c", True)] if is_impossible else []
    assert [(each.streams, each.port, each.is_impossible) for each in schedule.setbacks] == expected


@pytest.mark.parametrize(
    ("link", "keys", "words"),
    [
        ({"queues": 1}, {}, "states queues: 1"),
        ({"scheduler": "fifo"}, {}, "states scheduler: fifo"),
        ({}, {"clock": "own"}, "free clock own"),
        ({}, {"slo": {"variation": "0 us"}, "clock": "own"}, "for a limit of 0 ns"),
    ],
)
def test_a_setback_names_what_the_file_rules_out(ask, link, keys, words):
    (setback,) = find_schedule(ask([periodic("brake", 4, **keys), poisson()], link=link)).setbacks
    assert (setback.streams, setback.port, setback.is_impossible) == (("brake",), "s->c", False)
    assert words in setback.reason


def test_the_time_limit_leaves_a_first_draft_and_is_named(ask):
    schedule = find_schedule(ask([periodic("brake", 4), periodic("door", 200), poisson()], time_limit_s=0.0))
    assert unproved(schedule) == {"brake"}
    assert ["within the time limit" in each.reason for each in schedule.setbacks] == [True]


def test_a_repair_keeps_the_windows_of_other_streams(ask):
    near = periodic("near", 4, "b") | {"to": "a"}
    request = ask([periodic("far", 7), near, poisson(), poisson(name="web", to="a")], RING)
    schedule = find_schedule(request)
    repaired = failing(schedule, request, "s-t")
    assert not unproved(repaired) and set(repaired.moved) == {"far", "bulk"}
    assert port(repaired, "s", "a").gates == port(schedule, "s", "a").gates != ()
    assert port(repaired, "s", "u").gates and not port(schedule, "s", "u").gates


def test_a_repair_that_cannot_hold_all_gives_up_the_lowest_class(ask):
    links = ["a s", "b s", "s t", {"nodes": ["s", "u"], "rate": "100 Mbit/s"}, "u t", "t c"]
    flows = [periodic(f"class-{n}", 400, size="1500 B", period="200 us", **{"class": n}) for n in (1, 0)]
    request = ask(flows, links)
    repaired = failing(find_schedule(request), request, "s-t")
    assert unproved(repaired) == {"class-1"}
    assert [(each.port, each.is_impossible) for each in repaired.setbacks] == [("s->u", True)]


@pytest.mark.parametrize(("further", "via", "traffic_class"), [([], "u", 1), (["s v", "v w", "w t"], "v", 5)])
def test_a_repair_changes_a_class_only_if_no_path_has_its_queue(ask, further, via, traffic_class):
    small = {"nodes": ["s", "u"], "scheduler": "sp", "queues": 2, "buffer": ["100 kB", "100 kB"]}
    request = ask([periodic("control", 60), poisson(**{"class": 5})], [*RING[:3], small, *RING[4:], *further])
    repaired = failing(find_schedule(request), request, "s-t")
    assert not unproved(repaired)
    assert via in flow(repaired, "bulk").path and flow(repaired, "bulk").traffic_class == traffic_class


def test_offsets_that_no_deadline_needs_are_taken_back(ask):
    flows = [periodic(name, 26, size="1500 B", **{"class": 0}) for name in ("one", "two", "three")]
    flows.append(periodic("aside", 500, "s", "64 B", **{"class": 0}) | {"to": "b"})
    schedule = find_schedule(ask(flows, gated_classes=frozenset({1})))
    assert not unproved(schedule)
    assert [each.name for each in schedule.network.flows if each.offset_s is not None] == [
        "one",
        "two",
        "three",
    ]


def test_a_stream_without_windows_is_named_where_it_holds_up_its_class(ask):
    brake = periodic("brake", 4, period="110 us", **{"class": 0})
    video = periodic("video", 500, "b", "1500 B", "130 us", **{"class": 0})
    (setback,) = find_schedule(ask([brake, video], gated_classes=frozenset({0}))).setbacks
    assert (setback.streams, setback.port, setback.is_impossible) == (("brake",), "s->c", False)
    assert "share a queue with video" in setback.reason and "common divisor" in setback.reason


def test_a_setback_names_a_streams_last_receiver_as_the_written_file_does(ask, tmp_path):
    ask([periodic("sync", 3, to=["b", "c"])])
    table = api.schedule(tmp_path / "network.yaml", fail="b-s")
    assert {name for each in table.attrs["setbacks"] for name in each["streams"]} == set(table["flow"])


def test_a_network_without_a_schedule_gets_one_for_what_a_failure_leaves(ask):
    request = ask([periodic("brake", 6), poisson()], RING)
    schedule = find_schedule(replace(request, failed_links=failure_named(request.network, "s-u").links))
    assert not unproved(schedule) and port(schedule, "s", "t").gates
