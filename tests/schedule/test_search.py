from dataclasses import replace

import pytest
import yaml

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
