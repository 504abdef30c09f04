"""The writer, on schedules that are made by hand. It raises an error if its text reads as another network."""

import json
from dataclasses import replace

import pytest

from hopcast.formats.readers import read_cases
from hopcast.formats.writers.clock_time import clock_time
from hopcast.formats.writers.content import standing_alone
from hopcast.formats.writers.scheduled_file import scheduled_file
from hopcast.network.gates import GateEntry
from hopcast.network.what_if import with_failures

TRIANGLE = """\
# Mine.
links:
  - {nodes: [no, 007], rate: 1 Gbps}   # fast
  - nodes: [007, c]
    rate: 100 Mbps
  - {nodes: [c, no], rate: 1 Gbps}
  - {nodes: [c, d], rate: 1 Gbps}
flows:
  - &f {name: f, from: no, to: 007, period: 1ms, packet_size: 100 B}
  - {<<: *f, name: g, to: [c, d]}
"""
FABRIC = """\
fabric:
  topology: leaf-spine
  leaves: 2
  spines: 2
  hosts_per_leaf: 2
  switches: {buffer: 50 kB, delay: 1 us}
  host_links: {rate: 1 Gbit/s}
  switch_links: {rate: 10 Gbit/s, delay: 2 us}
groups: {mine: [rack1]}
links:
  - {nodes: [spine1, leaf1], one_way: true, buffer: 60 kB}
  - {nodes: [leaf1, spine1], rate: 5 Gbit/s}  # slow
flows:
  - {name: f, from: h0, to: [mine], period: 1 ms, packet_size: 100 B}
"""
GATES = (GateEntry(12.345678e-6, (0,)), GateEntry(987.654322e-6, (1,)))


def by_hand(network):
    """Give the first flow's first port gates and a shaper, and each flow an offset."""
    links = list(network.links)
    first = links[network.routes[0][0]]
    links[network.routes[0][0]] = replace(
        first, scheduler="sp", queues=first.queues[:1] * 2, gates=GATES, idle_slopes_bps=(0, 1.5e6)
    )
    flows = [replace(flow, traffic=replace(flow.traffic, offset_s=2.5e-6)) for flow in network.flows]
    return replace(network, links=tuple(links), flows=tuple(flows))


def write(path, text, fail=(), change=by_hand, flows=None):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    (case,) = read_cases(path, flows=flows)
    content = standing_alone(case.document, case.network.name)
    after = change(with_failures(case.network, fail))
    return scheduled_file(case.document, content, case.network, after, path.with_name("out.yaml"))


def test_the_schedule_is_added_and_the_rest_stays_as_typed(tmp_path):
    assert write(tmp_path / "n.yaml", TRIANGLE).body == (
        "# Mine.\nname: n\n"
        + TRIANGLE[TRIANGLE.index("links") : TRIANGLE.index("flows")]
        + "  - {nodes: [no, 007], one_way: true, scheduler: sp, idle_slopes: {1: 1.5 Mbit/s}, gates: [\n"
        "      {for: 12.345678 us, open: [0]},\n"
        "      {for: 987.654322 us, open: [1]}]}\n"
        "flows:\n"
        "  - &f {name: f, path: [no, 007], period: 1ms, packet_size: 100 B, class: 0, offset: 2.5 us}\n"
        "  - {name: g, paths: [[no, c], [no, c, d]], period: 1ms, "
        "packet_size: 100 B, class: 0, offset: 2.5 us}\n"
    )


def test_a_second_run_changes_nothing_but_the_status(tmp_path):
    first = write(tmp_path / "n.yaml", TRIANGLE).text("Old.", [])
    assert write(tmp_path / "m.yaml", first).text("New.", []) == first.replace("Old.", "New.")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_keeps_its_comments_and_line_ends(tmp_path, encoding):
    text = write(tmp_path / "n.yaml", TRIANGLE.strip().replace("\n", "\r\n").encode(encoding)).text("", [])
    assert "# fast\r\n" in text and text.count("\n") == text.count("\r\n")


def test_yaml_that_cannot_be_edited_is_written_anew(tmp_path):
    written = write(tmp_path / "n.yaml", TRIANGLE.replace("# Mine.\n", "? version\n: 1\n"))
    assert written.lost_comments and "version: 1\n" in written.body


def test_a_repair_leaves_out_what_failed_and_what_depends_on_it(tmp_path):
    extra = "nodes: [{name: d, shared_buffer: 1 MB}]\ndefaults: {node: {buffer_alpha: 2}}\n"
    extra += "groups: {far: [c, d]}\n"
    written = write(tmp_path / "n.yaml", TRIANGLE + extra, ["no-007", "d"])
    assert [(flow.name, flow.path) for flow in written.network.flows] == [
        ("f", ("no", "c", "007")),
        ("g", ("no", "c")),
    ]
    assert "fast" not in written.body and written.body.endswith("groups: {far: [c]}\n")


def test_a_fabric_stays_unless_it_loses_a_link(tmp_path):
    assert FABRIC.partition("flows")[0] in write(tmp_path / "n.yaml", FABRIC).body
    written = write(tmp_path / "n.yaml", FABRIC, ["spine0"])
    links = {link.name: link for link in written.network.links}
    assert "fabric" not in written.body and len(links) == 12
    assert (links["spine1->leaf1"].rate_bps, links["spine1->leaf1"].queues[0].buffer_bits) == (5e9, 480_000)


def test_the_ports_of_a_fabric_come_before_its_flows(tmp_path):
    text = FABRIC.partition("links:\n  - ")[0] + "flows" + FABRIC.partition("flows")[2]
    body = write(tmp_path / "n.yaml", text).body
    assert 0 < body.index("\nlinks:") < body.index("\nflows:")


def test_defaults_give_way_where_a_repair_takes_gates_and_offsets_away(tmp_path):
    defaults = "defaults:\n  link: {scheduler: sp, gates: '1 ms: 0'}\n  flow: {offset: 1 us}\n"

    def change(network):
        first, *others = network.flows
        free = replace(first, traffic=replace(first.traffic, offset_s=None))
        links = (replace(network.links[0], gates=()), *network.links[1:])
        return replace(network, links=links, flows=(free, *others))

    network = write(tmp_path / "n.yaml", defaults + TRIANGLE, change=change).network
    assert [flow.offset_s for flow in network.flows] == [None, 1e-6, 1e-6]
    assert [len(link.gates) for link in network.links[:2]] == [0, 1]


@pytest.mark.parametrize(
    ("repeats", "expected"),
    [(1, "{for: 1 us, open: [0, 1, 3..5]},"), (200, '"1 us: 0, 1, 3..5; 2 us: none; ')],
)
def test_gate_lists_are_short(tmp_path, repeats, expected):
    def change(network):
        gates = (GateEntry(1e-6, (0, 1, 3, 4, 5)), GateEntry(2e-6, ())) * repeats
        link = replace(network.links[0], scheduler="sp", queues=network.links[0].queues * 6, gates=gates)
        return replace(network, links=(link, *network.links[1:]))

    assert expected in write(tmp_path / "n.yaml", TRIANGLE, change=change).body


def test_json_keeps_its_numbers_and_nulls(tmp_path):
    flow = {
        "name": 1,
        "path": ["a: b", "#c"],
        "period": "1 ms",
        "packet_size": "1 kB",
        "slo": None,
        "rate": None,
    }
    content = {
        "defaults": {"flow": {"slo": {"max": "1 ms"}}},
        "links": [{"nodes": ["a: b", "#c"], "rate": "1 Gbit/s", "one_way": True}],
        "flows": [flow],
    }
    written = write(tmp_path / "n.json", json.dumps(content))
    assert written.network.flows[0].slo == () and written.body.count("nodes") == 1


def test_a_graph_gets_short_quantities(tmp_path):
    gml = 'graph [ node [ id 0 label "a" ] node [ id 1 label "b" ] '
    gml += 'edge [ source 0 target 1 rate "1 Gbps" delay "5 us" ] ]'
    flows = tmp_path / "flows.csv"
    flows.write_text("name,from,to,period,packet_size\nf,a,b,1 ms,100 B\n")
    assert (
        "  - {nodes: [a, b], delay: 5 us, rate: 1 Gbit/s}\n"
        in write(tmp_path / "n.gml", gml, flows=flows).body
    )


def test_what_the_file_cannot_state_is_a_fault_of_our_own(tmp_path):
    def change(network):
        return replace(network, links=(replace(network.links[0], delay_s=1e-9), *network.links[1:]))

    with pytest.raises(RuntimeError, match="differs from the schedule in link no->007"):
        write(tmp_path / "n.yaml", TRIANGLE, change=change)


def test_times_are_short_and_exact():
    times = [clock_time(time_s) for time_s in (0, 1e-12, 3 * 1e-4, 1.5, 1e-3 / 3)]
    assert times == ["0 us", "0.001 ns", "300 us", "1.5 s", "333.333333 us"]
