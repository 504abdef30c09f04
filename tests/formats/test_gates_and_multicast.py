"""The keys for gates, multicast and clock errors: how they are written, refused, remarked on and stored."""

import networkx as nx
import pytest

from hopcast.api.checks import checked_slo
from hopcast.base.errors import HopcastError
from hopcast.formats.flow_files import Supplied
from hopcast.formats.network_file.stated import stated_in
from hopcast.formats.readers import read_cases
from hopcast.network.gates import GateEntry
from hopcast.network.network_tables import as_json, from_json, read_networks, write_networks

LIST = "[{for: 100 us, open: [0]}, {for: 900 us, open: [1, 2]}]"
GATES = (GateEntry(100e-6, (0,)), GateEntry(900e-6, (1, 2)))
GATED = f"scheduler: sp, gates: {LIST}"
STREAM = "{name: s, path: [a, b, c]}"
# Its link from a to b is in line 2, and its flows start in line 7.
NETWORK = """links:
  - {{nodes: [a, b], {link}}}
  - {{nodes: [b, c]}}
  - {{nodes: [b, d]}}
  - {{nodes: [c, d]}}{more_links}
flows:
{flows}
defaults:
  link: {{rate: 1 Gbit/s, framing: none, {link_defaults}}}
  flow: {{period: 1 ms, packet_size: 250 B, {flow_defaults}}}
{top}
"""


@pytest.fixture
def read(tmp_path):
    def case(*flows, more_links=(), csv=None, supplied=None, **parts):
        blank = dict.fromkeys(("link", "link_defaults", "flow_defaults", "top"), "")
        text = NETWORK.format(
            flows="\n".join(f"  - {flow}" for flow in flows or [STREAM]),
            more_links="".join(f"\n  - {link}" for link in more_links),
            **blank | parts,
        )
        (tmp_path / "net.yaml").write_text(text)
        (tmp_path / "flows.csv").write_text(csv or "")
        return next(
            read_cases(tmp_path / "net.yaml", flows=csv and tmp_path / "flows.csv", supplied=supplied)
        )

    return case


def paths(case):
    return {flow.name: "".join(flow.path) for flow in case.network.flows}


@pytest.mark.parametrize(
    "typed",
    [
        LIST,
        "[{open: 0, for: 0.1 ms}, {for: 900000 ns, open: [2, 1]}]",
        "[{for: 100 µs, open: '0'}, {for: 900 us, open: 1..2}]",
        "'100 us: 0; 900 us: 1, 2'",
        "'100us: [0]; 0,9 ms: 1 2;'",
        '''"[{'for': '100 us', 'open': [0]}, {'for': '900 us', 'open': [1, 2]}]"''',
    ],
)
def test_both_directions_get_the_gate_list(read, typed):
    there, back, other, *_ = read(link=f"scheduler: sp, gates: {typed}").network.links
    assert there.gates == back.gates == GATES
    assert (len(there.queues), other.gates) == (3, ())


@pytest.mark.parametrize("closed", ["[]", "none"])
def test_an_entry_may_close_all_gates(read, closed):
    link = read(link=f"scheduler: sp, gates: '1 us: {closed}; 9 us: 0'").network.links[0]
    assert link.gates == (GateEntry(1e-6, ()), GateEntry(9e-6, (0,)))


def test_default_gates_pass_over_other_schedulers_and_can_be_switched_off(read):
    case = read(link="scheduler: fifo", link_defaults=GATED, more_links=["{nodes: [d, e], gates: none}"])
    assert [link.gates for link in case.network.links[::2]] == [(), GATES, GATES, GATES, ()]


def test_default_gates_without_an_sp_port_are_refused(read):
    with pytest.raises(HopcastError, match="this default fits no link"):
        read(link="gates: none", link_defaults=f"gates: {LIST}")


def test_too_many_entries_are_refused_before_they_are_parsed(read):
    links = [f"{{nodes: [a, n{number}], gates: *long}}" for number in range(100)]
    with pytest.raises(HopcastError, match="over 1,000,000 gate entries"):
        read(link=f"gates: &long '{'never: parsed;' * 10_000}'", more_links=links)


def test_a_one_way_entry_changes_one_direction_of_a_link(read):
    plain = read(link="delay: 2 us, queues: 4").network.links
    case = read(link="delay: 2 us, queues: 4", more_links=[f"{{nodes: [b, a], one_way: true, {GATED}}}"])
    there, back, *others = case.network.links
    assert (there, *others) == (plain[0], *plain[2:])
    assert (back.name, back.gates, back.delay_s, back.max_queues) == ("b->a", GATES, 2e-6, 4)
    assert stated_in(case.document, case.network).schedulers == {("b", "a", 1)}


def test_a_list_of_buffers_states_a_port_s_queues(read):
    case = read(link="scheduler: sp, buffer: [1 kB, 2 kB]", link_defaults="buffer: 1 kB")
    assert stated_in(case.document, case.network).queues == {("a", "b", 1), ("b", "a", 1)}


def test_a_direction_is_changed_only_once(read):
    with pytest.raises(HopcastError, match=r"line 7: links\[5\]: there already is a link from b to a"):
        read(more_links=["{nodes: [b, a], one_way: true}"] * 2)


def test_one_direction_of_a_fabric_s_changed_link_takes_gates(read):
    fabric = "fabric: {topology: leaf-spine, leaves: 1, spines: 1, hosts_per_leaf: 1}"
    changes = [f"{{nodes: [leaf0, h0], one_way: true, {GATED}}}", "{nodes: [h0, leaf0], delay: 3 us}"]
    up, down, *_ = read(top=fabric, more_links=changes).network.links
    assert (up.gates, down.gates, up.delay_s, down.delay_s) == ((), GATES, 3e-6, 3e-6)


@pytest.mark.parametrize(
    ("link", "cause"),
    [
        (f"gates: {LIST}", "fifo takes no gates: they need scheduler: sp"),
        ("scheduler: sp, gates: [{for: 0 us, open: [0]}]", r"gates\[0\].for: an entry must last longer"),
        ("scheduler: sp, gates: [{for: 100, open: [0]}]", "needs a unit"),
        ("scheduler: sp, gates: [{for: 1 us}]", "open is missing"),
        ("scheduler: sp, gates: '1 us: ; 9 us: 0'", "write none"),
        ("scheduler: sp, gates: {for: 1 us, open: [0]}", "gates are written like"),
        ("scheduler: sp, gates: [{for: 1 us, open: [video]}]", "'video' is not a class"),
        ("scheduler: sp, gates: [{for: 1 us, open: 02}]", "not as a mask"),
        ("scheduler: sp, gates: [{for: 1 us, open: [8]}]", "class 8 has a gate, but the port has 8 queues"),
        ("scheduler: sp, gates: '1 h: 0; 1 ns: 1'", "cycle of over 1 h"),
        (f"scheduler: sp, gates: '{'1 us: 0;' * 10_001}'", "at most 10,000 entries"),
        (f"{GATED}, max_gate_entries: 1", "2 entries, and max_gate_entries is 1"),
        (f"{GATED}, queues: 2", "class 2 has a gate, but the port has 2 queues"),
        (f"{GATED}, buffer: [1 kB, 1 kB]", "class 2 has a gate, but no buffer"),
        ("scheduler: wfq, weights: [1, 1, 1], queues: 2", "for 3 classes, but it has queues: 2"),
        ("queues: 2.5", "not a whole number from 1 to 64"),
        (f"{GATED}, idle_slopes: {{0: 101 Mbit/s}}", "for class 0, but the gates give that 10% of the time"),
        (f"{GATED}, idle_slopes: {{1: 500 Mbit/s, 2: 401 Mbit/s}}", "class 1 and 2.* carries 900 Mbit/s"),
        ("clock_error: 1 us", "at the top of the file"),
        ("preemption: true", "preemption .* is not modelled"),
    ],
    ids=lambda text: text[-40:],
)
def test_gates_that_cannot_be_are_refused_at_their_line(read, link, cause):
    with pytest.raises(HopcastError, match=rf"net.yaml, line 2: .*{cause}"):
        read(link=link)


def test_idle_slopes_may_fill_their_open_time(read):
    link = read(link=f"{GATED}, idle_slopes: {{0: 100 Mbit/s, 1: 900 Mbit/s}}").network.links[0]
    assert link.idle_slopes_bps == (100e6, 900e6, 0)


def test_queues_limit_only_the_classes_that_cross_their_port(read):
    elsewhere = read(STREAM, "{name: t, path: [c, d], class: 5}", link="scheduler: sp, queues: 2")
    assert len(elsewhere.network.links[0].queues) == 2
    with pytest.raises(HopcastError, match=r"line 7: .*class 2, but link a->b has queues: 2"):
        read("{name: s, path: [a, b], class: 2}", link="scheduler: sp, queues: 2")


@pytest.mark.parametrize(
    ("flow", "note"),
    [
        ("class: 3", "no gate entry opens for these, so their frames are never sent: class 3 at a->b."),
        ("packet_size: 12501 B", "fit no window, so they block their queue for good: s at a->b"),
        ("packet_size: 12500 B", None),
        ("period: 300 us, offset: 0 s", "at changing times: s at a->b (300 µs and 1 ms)."),
        ("slo: {jitter: 1 us}", "is slo.variation"),
        ("period: 300 us", None),
        ("period: 250 us, offset: 0 s", None),
        ("period: 3 ms, offset: 0 s", None),
    ],
)
def test_gates_that_do_not_suit_a_flow_get_a_note(read, flow, note):
    notes = read(f"{{name: s, path: [a, b], {flow}}}", link=GATED).notes
    assert [note in each for each in notes] == ([True] if note else [])


@pytest.mark.parametrize(
    ("urgent", "scheduler", "is_noted"), [(7, "sp", True), (0, "sp", False), (7, "fifo", False)]
)
def test_classes_that_are_numbered_as_in_802_1q_get_a_note(read, urgent, scheduler, is_noted):
    control = f"{{name: control, path: [a, b], class: {urgent}, slo: {{max: 50 us}}}}"
    bulk = f"{{name: bulk, path: [a, b], class: {7 - urgent}}}"
    assert (
        "write its class k as 7 - k" in "".join(read(control, bulk, link=f"scheduler: {scheduler}").notes)
    ) == is_noted


@pytest.mark.parametrize(
    "ends",
    ["paths: [[a, b, c], [a, b, d]]", "from: a, to: [c, d]", "from: a, to: [listeners]"],
)
def test_a_stream_has_a_flow_for_each_receiver_and_loads_a_shared_link_once(read, ends):
    case = read(
        f"{{name: s, {ends}, class: 1}}",
        flow_defaults="slo: {max: 1 ms}",
        top="groups: {listeners: [a, c, d]}",
    )
    assert paths(case) == {"s>c": "abc", "s>d": "abd"}
    assert {(flow.multicast, flow.slo) for flow in case.network.flows} == {("s", (("max_s", 1e-3),))}
    assert case.network.link_loads_bps()[0] == 2e6
    assert stated_in(case.document, case.network).classes == {"s>c", "s>d"}


@pytest.mark.parametrize("ends", ["paths: [[a, b, c]]", "from: a, to: [c]"])
def test_one_receiver_in_a_list_is_no_multicast(read, ends):
    (flow,) = read(f"{{name: s, {ends}}}").network.flows
    assert flow == read().network.flows[0]


def test_a_receiver_may_lie_on_the_way_to_another(read):
    assert paths(read("{name: s, paths: [[a, b], [a, b, c]]}")) == {"s>b": "ab", "s>c": "abc"}


def test_a_default_split_passes_over_a_stream(read):
    case = read("{name: s, from: a, to: [c, d]}", "{name: t, from: a, to: c}", flow_defaults="split: true")
    assert [flow.is_split for flow in case.network.flows] == [False, False, True]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("paths: [[a, b, c], [b, d]]", "start at a and at b"),
        ("paths: [[a, b, c], [a, b, c]]", "receiver c is given twice"),
        ("paths: [[a, b, c, d], [a, b, d, c]]", "part and meet again at d"),
        ("paths: [[a, b, c], [a, b, a]]", "passes a node twice"),
        ("paths: [[a, b, c], [a, d]]", "no link from a to d"),
        ("paths: [a, b, c]", "a path for each receiver"),
        ("path: [[a, b, c], [a, b, d]]", "write paths"),
        ("paths: [[a, b, c]], path: [a, b]", "give either"),
        ("paths: [[a, b, c]], to: d", "give either"),
        ("from: a, to: []", "from 1 to 1,000 receivers"),
        ("from: a, to: [c, c]", "receiver c is given twice"),
        ("from: a, to: [a, c]", "a is its sender"),
        ("from: a, to: [c, x]", "'x' is neither a node"),
        ("from: a, to: 'c, d'", r"to: \[c, d\]"),
        ("from: a, receivers: [c, d]", "For multicast, write a list in to"),
        ("from: a, to: [c, d], split: true", "cannot be split"),
        ("from: a, to: [c, d], traffic: tcp", "TCP connection has one receiver"),
        ("from: a, to: [c, d], traffic: {model: transfers, sizes: 1 kB}", "transfers have no multicast"),
    ],
)
def test_a_stream_that_cannot_be_is_refused_at_its_line(read, keys, cause):
    with pytest.raises(HopcastError, match=rf"net.yaml, line 7: .*{cause}"):
        read(f"{{name: s, {keys}}}")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ("{name: s>c, path: [a, b]}", "Each receiver of the multicast stream s"),
        ("{name: s, path: [a, b]}", "another flow is named s"),
        ("{name: s, from: c, to: [a, b]}", "another flow is named s"),
    ],
)
def test_a_stream_shares_its_names_with_no_other_flow(read, other, cause):
    with pytest.raises(HopcastError, match=cause):
        read("{name: s, from: a, to: [c, d]}", other)


@pytest.mark.parametrize("cells", ['a,"c, d",', "a,c; d,", "a,\"['c', 'd']\",", ",,a > b > c; a > b > d"])
def test_a_flows_file_has_streams(read, cells):
    case = read(csv=f"name,from,to,paths,deadline (us),slo variation (us)\nm,{cells},300,20\n")
    assert paths(case) == {"s": "abc", "m>c": "abc", "m>d": "abd"}
    assert case.network.flows[-1].slo == (("max_s", 300e-6), ("variation_s", 20e-6))


def test_a_node_with_a_comma_in_its_name_is_one_receiver(read):
    case = read(more_links=["{nodes: [d, 'c, d']}"], csv='name,from,to\nm,a,"c, d"\n')
    assert case.network.flows[-1].path == ("a", "b", "d", "c, d")


def test_the_option_supplies_a_limit_on_the_variation(read):
    case = read(supplied=Supplied(slo=checked_slo(["variation=5us"])))
    assert case.network.flows[0].slo == (("variation_s", 5e-6),)


@pytest.mark.parametrize(("suffix", "write"), [("graphml", nx.write_graphml), ("gml", nx.write_gml)])
def test_a_graph_has_gates_and_a_clock_error(tmp_path, suffix, write):
    graph = nx.Graph(clock_error_ns=500)
    port = {"scheduler": "sp", "gates": "100 us: 0; 900 us: 1, 2", "queues": 4.0, "max_gate_entries": 16}
    graph.add_edge("a", "b", rate="1 Gbit/s", **port)
    graph.add_edge("b", "c", rate="1 Gbit/s")
    write(graph, tmp_path / f"net.{suffix}")
    (tmp_path / "flows.csv").write_text("name,from,to,period,packet size\ns,a,b; c,1 ms,100 B\n")
    (case,) = read_cases(tmp_path / f"net.{suffix}", flows=tmp_path / "flows.csv")
    link = case.network.links[0]
    assert (link.gates, link.max_queues, link.max_gate_entries) == (GATES, 4, 16)
    assert (case.network.clock_error_s, paths(case)) == (500e-9, {"s>b": "ab", "s>c": "abc"})
    assert "not used" not in "".join(case.notes)


def test_the_tables_keep_the_keys(read, tmp_path):
    link = f"{GATED}, queues: 4, max_gate_entries: 16"
    network = read(
        "{name: s, from: a, to: [c, d], slo: {variation: 1 us}}", link=link, top="clock_error: 1 us"
    ).network
    assert network.clock_error_s == 1e-6
    write_networks([network], {}, tmp_path, "test")
    (stored,) = read_networks(tmp_path)
    assert stored == from_json(as_json(network)) == network
    assert type(stored.links[0].max_gate_entries) is int
