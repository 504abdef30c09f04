"""For each key of the network file and each source of answers: the key changes the answer, cannot matter, or
is refused by name.

A row of `ROWS` makes one edit to a small network, and says what each source does with it. A new key or kind
fails the first test until it has a row. A key that no source sees, since the reader turns it into others, has
its row in `SHORTHANDS`.
"""

from dataclasses import dataclass, field, fields, make_dataclass, replace
from functools import cache
from pathlib import Path

import dpkt
import numpy as np
import pytest
import yaml
from verdict_search.file_keys import keys_of_file, known_keys

from hopcast.answers.answer import Basis
from hopcast.answers.judge import Verdict
from hopcast.base.errors import HopcastError
from hopcast.bounds.bound_engines import bound_networks
from hopcast.bounds.bounds_table import GUARANTEED
from hopcast.bounds.guarantees import guarantees
from hopcast.config.bounds import BuiltinBound
from hopcast.config.installations import Dnc
from hopcast.config.models import MODEL
from hopcast.config.simulate import BuiltinSimulation, OmnetSimulation
from hopcast.features import input_run
from hopcast.features.describe import describe
from hopcast.formats.equipment_file import equipment_path, read_equipment
from hopcast.formats.readers import read_cases
from hopcast.measure.plan import plan
from hopcast.measure.send import packet_schedule
from hopcast.models.family import Seen, family_of
from hopcast.network.features import parts_in_use
from hopcast.plan.checker import INTACT, Budget, Checker
from hopcast.predict.assessment import assess
from hopcast.predict.estimated import estimated
from hopcast.predict.learnt.model import LearntModel
from hopcast.predict.models import equipped_model, plain_model
from hopcast.predict.paths.splits import over_splits
from hopcast.predict.simulation.simulator import Simulator
from hopcast.queueing import envelopes
from hopcast.queueing.formulas import Formulas
from hopcast.queueing.variant import Variant
from hopcast.simulate.builtin import simulate_network
from hopcast.simulate.engine.test_packets import can_take_test_packets
from hopcast.simulate.omnet.model_text import build_model
from hopcast.trained.shipped_models import model_path

DURATION_S = 2


def network_file(*edits):
    """Return a file in which the flows f, g and h take the path a > b > c. The path a > d > c is longer.

    An edit has the keys to set: on a flow such as `f`, on a link such as `ab`, on all `links`, in the
    `defaults`, and at the `top` of the file. None takes a key away.
    """
    flow = {"path": ["a", "b", "c"], "rate": "200 kbit/s", "packet_size": "250 B", "slo": {"max": "1 s"}}
    flows = {name: {"name": name, **flow} for name in "fgh"}
    flows["h"]["rate"] = "100 kbit/s"
    links = {ends: {"nodes": list(ends), "rate": "1 Mbit/s"} for ends in ("ab", "bc", "ad", "dc")}
    links["bc"]["rate"] = "900 kbit/s"
    links["dc"] |= {"rate": "2 Mbit/s", "metric": 2}
    top = {"name": "small"}
    defaults = {}
    places = {"top": [top], "defaults": [defaults], "links": links.values()}
    places |= {name: [entry] for name, entry in (flows | links).items()}
    for edit in edits:
        for place, keys in edit.items():
            for entry in places[place]:
                entry.update(keys)

    def stated(entry):
        return {key: value for key, value in entry.items() if value is not None}

    if defaults:
        top["defaults"] = defaults
    return top | {"links": list(map(stated, links.values())), "flows": list(map(stated, flows.values()))}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Return a function that reads a file's content. Two captures and a CDF lie beside the file."""
    folder = tmp_path_factory.mktemp("keys")
    (folder / "sizes.cdf").write_text("1 0\n5 1\n")
    for name, gap_s in (("one.pcap", 0.01), ("other.pcap", 0.004)):
        with (folder / name).open("wb") as file:
            writer = dpkt.pcap.Writer(file)
            for number, port in enumerate([1, 2, 1, 2, 1, 2]):
                udp = dpkt.udp.UDP(sport=9, dport=port, ulen=8 + 100 * port, data=bytes(100 * port))
                packet = dpkt.ip.IP(p=17, src=b"\x0a\0\0\1", dst=b"\x0a\0\0\2", data=udp)
                writer.writepkt(bytes(dpkt.ethernet.Ethernet(data=packet)), 1 + number**2 * gap_s / 4)

    @cache
    def case_of(text):
        (folder / "network.yaml").write_text(text)
        (case,) = read_cases(folder / "network.yaml")
        return case

    return lambda content: case_of(yaml.safe_dump(content))


# The sources. Each returns its answer in a form that can be compared, or raises a HopcastError.


def everyone(case):
    return np.ones(len(case.network.flows), bool)


def values_of(predictor, case):
    answer = over_splits(case.network, everyone(case), predictor).answer
    if answer.doubts[0]:
        raise HopcastError(answer.doubts[0])
    return [answer.estimate(name).value.tolist() for name in ("mean_s", "p99_s", "variance_s2", "loss")]


def by_simulation(case):
    return values_of(Simulator(0, DURATION_S), case)


def by_estimate(case):
    return values_of(estimated, case)


@cache
def huawei():
    return read_equipment(equipment_path("huawei"))


def on_equipment(case):
    return values_of(equipped_model(case, Simulator(0, DURATION_S), huawei(), []).predictor, case)


def by_formulas(case, finds_overloads=False):
    formulas = Formulas(case.network)
    return formulas.answers(formulas.intact, Variant(), finds_overloads)


def by_port_bounds(case, basis):
    """These bounds give no reasons, so the coverage has to name why that of f is gone."""
    answers = [each for each in by_formulas(case).answers if each.basis == basis]
    if phrase := envelopes.COVERAGE.lacks(*parts_in_use(case.network)):
        assert all(each.estimate("loss").sure.high[0] >= 1 for each in answers)
        raise HopcastError(phrase)
    return answers[-1].longest_s.tolist(), answers[-1].estimate("loss").sure.high.tolist()


def by_floors(case):
    answers = by_formulas(case).answers
    lows = [[each.estimate(name).sure.low for name in ("min_s", "mean_s", "loss")] for each in answers]
    return np.max(lows, axis=0).tolist()


def by_overloads(case):
    answer = by_formulas(case, finds_overloads=True).overloads
    return answer and (answer.faults.tolist(), answer.estimate("loss").sure.low.round(9).tolist())


def by_network_calculus(case):
    table = guarantees([case.network]).flows
    if np.isnan(table["bound_s"][0]):
        raise HopcastError(table["note"][0])
    return table["bound_s"].tolist(), table["may_lose"].tolist()


@cache
def shipped(name):
    return LearntModel(model_path(name, Path()))


def by_learnt_model(case, name):
    """Its range check is a part of its answer."""
    model = shipped(name)
    model.check(case.network)
    return model.answer(model.prepare(case.network, [])).to_dict("list")


@pytest.fixture(autouse=True)
def _short_input_runs(monkeypatch):
    monkeypatch.setattr(input_run, "AFFORDABLE_PACKET_HOPS", 0)


def as_omnet_model(case):
    return build_model(case.network, OmnetSimulation(engine="omnet", duration_s=DURATION_S))


def as_testbed(case):
    """Return the commands that build it, and the packets that it is to send."""
    return plan(case.network), [each.tolist() for each in packet_schedule(case.network, DURATION_S, 0)]


PERIODIC = {name: {"rate": None, "period": "10 ms"} for name in "fg"}
BOUNDED = PERIODIC | {"h": {"shaper": {"burst": "10 kB"}}}
# Each with the edit that makes the network one that it can answer for.
SOURCES = {
    "simulation": (by_simulation, {}),
    "equipment": (on_equipment, {"defaults": {"node": {"equipment": "router"}}}),
    "stochastic": (lambda case: by_port_bounds(case, Basis.STOCHASTIC_BOUND), {}),
    "worst-case": (lambda case: by_port_bounds(case, Basis.PROOF), BOUNDED),
    "calculus": (by_network_calculus, BOUNDED),
    "floors": (by_floors, {}),
    "overloads": (by_overloads, {"ab": {"rate": "350 kbit/s"}}),
    "estimate": (by_estimate, {}),
    "hvnet": (lambda case: by_learnt_model(case, "hvnet"), {}),
    "mhnet": (
        lambda case: by_learnt_model(case, "mhnet"),
        {"links": {"framing": "none", "buffer": "9 packets"}},
    ),
    "omnet": (as_omnet_model, {}),
    "measure": (as_testbed, {}),
}


@dataclass(frozen=True)
class Row:
    """Every source that is not listed must change its answer."""

    keys: str
    edit: dict
    given: dict = field(default_factory=dict)
    """The edit that the key needs around it. Both networks that are compared have it."""
    cannot_matter: dict = field(default_factory=dict)
    """By reason, the sources whose answer must stay the same."""
    refused: dict = field(default_factory=dict)
    """By the words that must stand in their reason, the sources that give no answer."""


def traffic(model, **keys):
    return {"f": {"period": None, "rate": "200 kbit/s", "traffic": {"model": model, **keys}}}


def on_off(on="40 ms", off="20 ms"):
    return traffic("on-off", on=on, off=off)


def trace(file, port):
    return {
        "f": traffic("trace", file=file, filter=f"dst port {port}")["f"] | {"rate": None, "packet_size": None}
    }


def tcp(congestion_control):
    return {"f": traffic("tcp", congestion_control=congestion_control)["f"] | {"rate": None}}


def transfers(**keys):
    flow = traffic("transfers", **{"sizes": "3 kB"} | keys)["f"]
    return {"f": flow | {"rate": "100 kbit/s", "slo": None}}


def between(senders, receivers):
    return {"f": transfers()["f"] | {"path": None, "senders": senders, "receivers": receivers}}


def ramp(**keys):
    return {"links": {"ecn": {"min": "1 packets", "max": "8 packets", "probability": "50%"} | keys}}


def pool(size, **keys):
    return {"top": {"nodes": [{"name": "a", "shared_buffer": size, **keys}]}}


def fabric(topology="leaf-spine", **keys):
    sizes = {"k": 2} if topology == "fat-tree" else {"leaves": 2, "spines": 1, "hosts_per_leaf": 1}
    rates = {name: {"rate": "1 Mbit/s"} for name in ("host_links", "switch_links")}
    return {"top": {"fabric": {"topology": topology} | sizes | rates | keys}}


def two_sizes(small_percent):
    shares = {"100 B": small_percent, "300 B": 100 - small_percent}
    return {"f": {"packet_size": [{"size": size, "share": f"{share}%"} for size, share in shares.items()]}}


def shaped(burst="500 B", **keys):
    return {"f": {"period": None, "rate": "200 kbit/s", "shaper": {"burst": burst, **keys}}}


def scheduler(name, **keys):
    return {"g": {"class": 1}, "h": {"class": 1}, "ab": {"scheduler": name, **keys}}


def gated(first="6 ms", open_then=(1,)):
    """The second link has the gates, so that they and the sender go by different clocks."""
    gates = [{"for": first, "open": [0]}, {"for": "9 ms", "open": list(open_then)}]
    return {"g": {"class": 1}, "h": {"class": 1}, "bc": {"scheduler": "sp", "gates": gates}}


ROUTED = {"f": {"path": None, "from": "a", "to": "c"}}
SMALL_BUFFERS = {"links": {"buffer": "9 packets"}}
LOOSE_LIMITS = {"goodput": "1 kbit/s", "loss": "50%"} | dict.fromkeys(
    [
        "jitter",
        "variation",
        "min",
        "mean",
        "max",
        "p25",
        "p50",
        "p75",
        "p90",
        "p95",
        "p99",
        "p99.9",
        "p99.99",
        "p99.999",
    ],
    "2 s",
)
TIGHT_LIMITS = {"goodput": "1 Mbit/s", "loss": "0.1%"}
OF_TRANSFERS = ["mean", "p50", "p90", "p95", "p99", "p99.9"]
LOOSE_TRANSFER_LIMITS = {
    "completion": dict.fromkeys(OF_TRANSFERS, "100 s") | {"over": "1 kB", "up_to": "9 kB"},
    "slowdown": dict.fromkeys(OF_TRANSFERS, 1000) | {"over": "1 kB", "up_to": "9 kB"},
}

ALL = " ".join(SOURCES)
FORMULAS = "stochastic worst-case calculus floors overloads estimate"

# Why a key cannot matter.
DECIDES_NOTHING = "an estimate only fills in likely values, and decides no verdict"
NO_QUEUEING = "a floor is what a packet takes if it meets no other"
MEAN_LOADS = "an overload depends only on the mean rates that a port is offered"
ANY_PHASE = "a bound holds for every phase"
NO_WORST_CASE = "this traffic has no worst case, whatever its settings are"
NO_DRAWS = "it only seeds the traffic, and this source draws none"
FOR_SCHEDULES = "it only limits what a schedule may use"
NO_FLOOR = "transfers take many paths, so they get no floor"

OF_QUEUEING = {NO_QUEUEING: "floors", DECIDES_NOTHING: "estimate"}
OF_TIMING = OF_QUEUEING | {MEAN_LOADS: "overloads"}
UNSHAPED = {"flow f has no shaper or period": "calculus"}
SHAPER = {"the shaper of flow f": "mhnet omnet"}
DRR = {"the scheduler drr of link a->b": "hvnet omnet measure"}
SP = {"the scheduler sp of link a->b": "hvnet omnet measure"}
ON_OFF = UNSHAPED | {"the on-off traffic of flow f": "omnet"}
AUTOCORRELATED = UNSHAPED | {"the autocorrelated traffic of flow f": "stochastic worst-case omnet"}
MODULATED = UNSHAPED | {"the modulated traffic of flow f": "stochastic worst-case omnet"}
TRACE = UNSHAPED | {"the trace traffic of flow f": "mhnet omnet"}
TCP = {
    "flow f is TCP": "calculus",
    "the tcp traffic of flow f": "stochastic worst-case hvnet mhnet omnet measure",
}
ECN = {"the ecn of link a->b": "hvnet mhnet omnet measure"}
ECN_AND_TCP = ECN | {"flow f is TCP": "calculus", "the tcp traffic of flow f": "stochastic worst-case"}
POOL = {"the shared_buffer of node a": "equipment stochastic worst-case calculus hvnet mhnet omnet measure"}
TRANSFERS = {
    "the transfers of": "equipment stochastic worst-case calculus estimate hvnet mhnet omnet measure"
}
GATES = {"the gates of link b->c": "equipment stochastic worst-case hvnet mhnet omnet measure"}
MULTICAST = {"the multicast of flow f": "equipment hvnet mhnet omnet measure"}
OF_WINDOWS = OF_QUEUEING | {"these windows carry all that reaches them": "overloads"}
OF_TRANSFERS_TIMING = {NO_FLOOR: "floors", MEAN_LOADS: "overloads"}

ROWS = [
    Row("version", {"top": {"version": 1}}, cannot_matter={"there is only one": ALL}),
    Row("model", {"top": {"model": "hvnet"}}, cannot_matter={"it picks the sources that are asked": ALL}),
    Row("name", {"top": {"name": "other"}}, cannot_matter={NO_DRAWS: FORMULAS}),
    Row(
        "defaults defaults.node",
        {"defaults": {"node": {"equipment": "router", "delay": "1 ms"}}},
        cannot_matter={MEAN_LOADS: "overloads"},
        refused={"the delay of node a": "mhnet omnet measure"},
    ),
    Row("defaults.link", {"defaults": {"link": {"rate": "3 Mbit/s"}}, "ab": {"rate": None}}),
    Row("defaults.flow", {"defaults": {"flow": {"packet_size": "300 B"}}, "f": {"packet_size": None}}),
    # Nodes
    Row(
        "nodes nodes.name nodes.delay",
        {"top": {"nodes": [{"name": "b", "delay": "1 ms"}]}},
        cannot_matter={MEAN_LOADS: "overloads"},
        refused={"the delay of node b": "mhnet omnet measure"},
    ),
    Row(
        "nodes.equipment",
        {"top": {"nodes": [{"name": "b", "equipment": "switch"}]}},
        cannot_matter={"it only picks a kind from an equipment file": ALL.replace("equipment", "")},
    ),
    Row("nodes.shared_buffer", pool("1 kB"), cannot_matter=OF_QUEUEING, refused=POOL),
    Row("nodes.buffer_alpha", pool("1 kB", buffer_alpha=8), pool("1 kB"), OF_TIMING, POOL),
    # Links
    Row("links links.nodes", {"dc": {"nodes": ["a", "c"], "metric": 1}}, ROUTED),
    Row("links.rate", {"ab": {"rate": "3 Mbit/s"}}),
    Row(
        "links.delay",
        {"ab": {"delay": "1 ms"}},
        cannot_matter={MEAN_LOADS: "overloads"},
        refused={"the delay of link a->b": "mhnet measure"},
    ),
    Row(
        "links.loss",
        {"ab": {"loss": "10%"}},
        cannot_matter={"a packet is lost only after it has been sent": "overloads"},
        refused={"the random loss of link a->b": "hvnet mhnet omnet measure"},
    ),
    Row(
        "links.framing links.framing=udp-ethernet",
        {"ab": {"framing": "udp-ethernet"}},
        {"ab": {"framing": "none"}},
        refused={"the framing udp-ethernet of link a->b": "mhnet"},
    ),
    *(
        Row(
            f"links.framing={name}",
            {"ab": {"framing": name}},
            refused={f"the framing {name} of link a->b": "mhnet omnet"},
        )
        for name in ("ip", "ethernet")
    ),
    Row(
        "links.framing=none",
        {"ab": {"framing": "none"}},
        {"ab": {"framing": "ip"}},
        refused={"the framing none of link a->b": "omnet"},
    ),
    Row(
        "links.vlan_tags",
        {"ab": {"vlan_tags": 1}},
        refused={"the vlan_tags of link a->b": "mhnet omnet"},
    ),
    Row("links.buffer", {"ab": {"buffer": "2 packets"}}, cannot_matter=OF_QUEUEING),
    Row(
        "links.buffer",
        {"ab": {"buffer": "600 B"}},
        cannot_matter=OF_QUEUEING,
        refused={"the buffer in bits or in time of link a->b": "omnet"},
    ),
    Row("links.scheduler links.scheduler=fifo", scheduler("fifo"), scheduler("sp"), {NO_QUEUEING: "floors"}),
    Row("links.scheduler=sp", scheduler("sp"), cannot_matter={NO_QUEUEING: "floors"}, refused=SP),
    Row(
        "links.scheduler=wfq",
        scheduler("wfq", weights=[9, 1]),
        cannot_matter=OF_QUEUEING,
        refused={"the scheduler wfq of link a->b": "hvnet mhnet omnet measure"},
    ),
    Row(
        "links.scheduler=virtual-clock",
        scheduler("virtual-clock", weights=[9, 1]),
        cannot_matter=OF_QUEUEING,
        refused={"the scheduler virtual-clock of link a->b": "hvnet omnet measure"},
    ),
    Row("links.scheduler=drr", scheduler("drr", weights=[9, 1]), cannot_matter=OF_QUEUEING, refused=DRR),
    Row(
        "links.scheduler=fq-codel",
        scheduler("fq-codel"),
        cannot_matter=OF_QUEUEING,
        refused={"the scheduler fq-codel of link a->b": "stochastic worst-case hvnet mhnet omnet measure"},
    ),
    Row("links.weights", {"ab": {"weights": [1, 9]}}, scheduler("drr", weights=[9, 1]), OF_QUEUEING, DRR),
    Row("links.quantum", {"ab": {"quantum": "20 B"}}, scheduler("drr", weights=[1, 1]), OF_TIMING, DRR),
    Row(
        "links.idle_slopes",
        {"ab": {"idle_slopes": {0: "240 kbit/s"}}},
        scheduler("sp", buffer="90 packets"),
        OF_QUEUEING,
        {"(idle_slopes) of link a->b": "stochastic worst-case hvnet mhnet omnet measure"},
    ),
    Row("links.gates", gated(), gated() | {"bc": {"scheduler": "sp"}}, OF_WINDOWS, GATES),
    Row("links.gates.for", gated(first="7 ms"), gated(), OF_WINDOWS, GATES),
    Row("links.gates.open", gated(open_then=(0, 1)), gated(), OF_WINDOWS, GATES),
    Row("links.max_gate_entries", {"ab": {"max_gate_entries": 4}}, cannot_matter={FOR_SCHEDULES: ALL}),
    Row("links.queues", {"ab": {"queues": 4}}, cannot_matter={FOR_SCHEDULES: ALL}),
    Row(
        "clock_error",
        {"top": {"clock_error": "1 ms"}},
        gated() | {"f": {"rate": None, "period": "15 ms", "offset": "0 s"}},
        OF_TIMING
        | {"its runs have clocks that agree, and a verdict then allows for the error": "simulation"},
        {
            "the gates of link b->c": "equipment stochastic worst-case",
            "the clock_error of network small": "hvnet mhnet omnet measure",
        },
    ),
    Row(
        "links.ecn",
        {"links": {"ecn": "1 packets"}},
        cannot_matter={"only TCP reacts to a mark": f"simulation equipment {FORMULAS}"},
        refused=ECN,
    ),
    *(
        Row(f"links.ecn.{key}", ramp(**{key: value}), tcp("reno") | ramp(), OF_TIMING, ECN_AND_TCP)
        for key, value in (("min", "5 packets"), ("max", "3 packets"), ("probability", "5%"))
    ),
    Row("links.metric", {"ab": {"metric": 5}}, ROUTED),
    Row(
        "links.one_way",
        {"bc": {"one_way": True}},
        ROUTED | {"bc": {"nodes": ["c", "b"]}, "g": {"path": ["a", "b"]}, "h": {"path": ["a", "b"]}},
    ),
    Row(
        "links.groups",
        {"ab": {"groups": ["duct"]}},
        cannot_matter={"it only says which links fail together": ALL},
    ),
    # Flows
    Row("flows flows.path", {"f": {"path": ["a", "d", "c"]}}),
    Row(
        "flows.name",
        {"f": {"name": "e"}},
        cannot_matter={NO_DRAWS: FORMULAS, "its flows go by number": "omnet"},
    ),
    Row("flows.from", {"f": {"from": "b"}}, ROUTED),
    Row("flows.to", {"f": {"to": "d"}}, ROUTED),
    Row("flows.to", {"f": {"to": ["c", "d"]}}, ROUTED, refused=MULTICAST),
    Row("flows.paths", {"f": {"path": None, "paths": [["a", "b", "c"], ["a", "d"]]}}, refused=MULTICAST),
    Row(
        "flows.split",
        {"f": {"split": True}},
        ROUTED | {"dc": {"metric": 1}},
        {"it takes the whole flow to be on each of its equal paths": "calculus"},
        {"flow f, which is split": "hvnet mhnet omnet measure"},
    ),
    Row(
        "flows.rate",
        {"f": {"period": None, "rate": "300 kbit/s"}},
        cannot_matter={NO_QUEUEING: "floors"},
        refused=UNSHAPED,
    ),
    Row("flows.rate", {"f": {"rate": "300 kbit/s"}}, shaped(), {NO_QUEUEING: "floors"}, SHAPER),
    Row("flows.period", {"f": {"rate": None, "period": "8 ms"}}, cannot_matter={NO_QUEUEING: "floors"}),
    Row(
        "flows.offset",
        {"f": {"offset": "0 s"}, "g": {"offset": "1 ms"}},
        PERIODIC,
        OF_TIMING | {ANY_PHASE: "stochastic worst-case"},
        {"the offset of flow f": "mhnet"},
    ),
    Row(
        "flows.clock",
        {"f": {"clock": "query"}, "g": {"clock": "query"}},
        PERIODIC,
        OF_TIMING | {ANY_PHASE: "stochastic worst-case calculus"},
        {"the clock of flow f": "hvnet mhnet omnet measure"},
    ),
    Row("flows.packet_size", {"f": {"packet_size": "300 B"}}),
    Row("flows.packet_size.size", two_sizes(small_percent=50)),
    Row(
        "flows.packet_size.share",
        two_sizes(small_percent=20),
        two_sizes(small_percent=50),
        {"at worst each period has the largest packet": "worst-case calculus"},
    ),
    Row("flows.class", {"f": {"class": 1}, "g": {"class": 0}}, scheduler("sp"), {NO_QUEUEING: "floors"}, SP),
    Row("flows.class", {"f": {"class": 1}}, cannot_matter={"a FIFO port has one queue for all classes": ALL}),
    Row("flows.shaper", shaped(rate="240 kbit/s"), cannot_matter=OF_TIMING, refused=SHAPER),
    Row(
        "flows.shaper.burst", shaped("1 kB", rate="240 kbit/s"), shaped(rate="240 kbit/s"), OF_TIMING, SHAPER
    ),
    Row(
        "flows.shaper.rate",
        shaped(rate="150 kbit/s"),
        shaped(rate="240 kbit/s"),
        {NO_QUEUEING: "floors"},
        SHAPER,
    ),
    Row(
        " ".join(["flows.slo", *(f"flows.slo.{name}" for name in LOOSE_LIMITS)]),
        {"f": {"slo": LOOSE_LIMITS}},
        cannot_matter={"a limit is for the judge alone": ALL},
    ),
    # Traffic. To state it for a flow with a shaper makes the wait in that shaper count.
    Row(
        "flows.traffic",
        traffic("poisson"),
        shaped(rate="240 kbit/s"),
        OF_TIMING,
        SHAPER | {"its traffic can wait in its shaper": "calculus"},
    ),
    Row(
        "flows.traffic.model flows.traffic.model=poisson",
        traffic("poisson"),
        traffic("cbr"),
        OF_TIMING,
        UNSHAPED,
    ),
    Row("flows.traffic.model=cbr", traffic("cbr"), traffic("poisson"), OF_TIMING, UNSHAPED),
    Row("flows.traffic.model=gamma", traffic("gamma", shape=1.2), {}, OF_TIMING, UNSHAPED),
    Row(
        "flows.traffic.shape",
        traffic("gamma", shape=1.5),
        traffic("gamma", shape=1.2),
        OF_TIMING | {NO_WORST_CASE: "worst-case"},
        UNSHAPED,
    ),
    Row("flows.traffic.model=on-off", on_off(), {}, OF_TIMING, ON_OFF),
    Row("flows.traffic.on", on_off(on="80 ms"), on_off(), OF_TIMING | {NO_WORST_CASE: "worst-case"}, ON_OFF),
    Row(
        "flows.traffic.off", on_off(off="10 ms"), on_off(), OF_TIMING | {NO_WORST_CASE: "worst-case"}, ON_OFF
    ),
    Row(
        "flows.traffic.model=bursts",
        traffic("bursts", on="40 ms", off="20 ms"),
        {},
        OF_TIMING,
        UNSHAPED | {"the bursts traffic of flow f": "mhnet omnet"},
    ),
    Row(
        "flows.traffic.model=autocorrelated",
        traffic("autocorrelated", correlation=0.5),
        {},
        OF_TIMING,
        AUTOCORRELATED,
    ),
    Row(
        "flows.traffic.correlation",
        traffic("autocorrelated", correlation=0.8),
        traffic("autocorrelated", correlation=0.5),
        OF_TIMING,
        AUTOCORRELATED,
    ),
    Row(
        "flows.traffic.model=modulated",
        traffic("modulated", correlation=0.5, sigma=1),
        {},
        OF_TIMING,
        MODULATED,
    ),
    Row(
        "flows.traffic.sigma",
        traffic("modulated", correlation=0.5, sigma=0.5),
        traffic("modulated", correlation=0.5, sigma=1),
        OF_TIMING,
        MODULATED,
    ),
    Row("flows.traffic.model=trace", trace("one.pcap", port=1), refused=TRACE),
    Row(
        "flows.traffic.file",
        trace("other.pcap", port=1),
        trace("one.pcap", port=1),
        {NO_QUEUEING: "floors"},
        TRACE,
    ),
    Row("flows.traffic.filter", trace("one.pcap", port=2), trace("one.pcap", port=1), refused=TRACE),
    Row(
        "flows.traffic.model=tcp flows.traffic.congestion_control=cubic",
        tcp("cubic"),
        SMALL_BUFFERS,
        refused=TCP,
    ),
    Row(
        "flows.traffic.congestion_control flows.traffic.congestion_control=reno",
        tcp("reno"),
        tcp("cubic") | SMALL_BUFFERS,
        OF_TIMING,
        TCP,
    ),
    Row("flows.traffic.congestion_control=dctcp", tcp("dctcp"), tcp("reno") | ramp(), OF_TIMING, ECN_AND_TCP),
    # Transfers
    Row("flows.traffic.model=transfers", transfers(), refused=TRANSFERS),
    *(
        Row(f"flows.traffic.{key}", transfers(**{key: value}), transfers(), OF_TRANSFERS_TIMING, TRANSFERS)
        for key, value in (("sizes", "5 kB"), ("initial_window", "1 kB"), ("max_window", "1 kB"))
    ),
    Row(
        "flows.traffic.min_rto",
        transfers(min_rto="10 ms"),
        transfers() | {"links": {"buffer": "3 packets"}},
        OF_TRANSFERS_TIMING,
        TRANSFERS,
    ),
    Row("flows.senders", between(["c", "b"], "d"), between("c", "d"), {NO_FLOOR: "floors"}, TRANSFERS),
    Row("flows.receivers", between("a", ["d", "b"]), between("a", "d"), {NO_FLOOR: "floors"}, TRANSFERS),
    Row(
        " ".join(
            f"flows.slo.{measure}{key}"
            for measure, limits in LOOSE_TRANSFER_LIMITS.items()
            for key in ("", *(f".{name}" for name in limits))
        ),
        {"f": {"slo": LOOSE_TRANSFER_LIMITS}},
        transfers(),
        {"a limit is for the judge alone": "simulation floors overloads"},
        TRANSFERS,
    ),
]

MIXED_SIZES = [{"size": "1 kB", "share": 1}, {"size": "9 kB", "share": 1}]
SHORTHANDS = [
    Row("fabric fabric.topology fabric.topology=leaf-spine", fabric()),
    Row("fabric.topology=fat-tree", fabric("fat-tree"), fabric()),
    Row("fabric.k", fabric("fat-tree", k=4), fabric("fat-tree")),
    Row("fabric.core_links", fabric("fat-tree", core_links={"rate": "2 Mbit/s"}), fabric("fat-tree")),
    *(Row(f"fabric.{key}", fabric(**{key: 3}), fabric()) for key in ("leaves", "spines", "hosts_per_leaf")),
    *(
        Row(f"fabric.{key}", fabric(**{key: {"rate": "2 Mbit/s"}}), fabric())
        for key in ("host_links", "switch_links")
    ),
    *(Row(f"fabric.{key}", fabric(**{key: {"delay": "1 us"}}), fabric()) for key in ("hosts", "switches")),
    Row(
        "groups",
        {"top": {"groups": {"some": ["a", "b"]}}},
        between("some", "c") | {"top": {"groups": {"some": ["a", "d"]}}},
    ),
    Row("flows.load", {"f": {"rate": None, "load": "20%"}}, transfers()),
    Row("flows.matrix", {"f": {"path": None, "matrix": {"a": {"b": 1, "c": 2}}}}, transfers()),
    Row("flows.traffic.sizes.size flows.traffic.sizes.share", transfers(sizes=MIXED_SIZES), transfers()),
    Row("flows.traffic.sizes.file", transfers(sizes={"file": "sizes.cdf", "unit": "kB"}), transfers()),
    Row(
        "flows.traffic.sizes.unit",
        transfers(sizes={"file": "sizes.cdf", "unit": "packets"}),
        transfers(sizes={"file": "sizes.cdf", "unit": "kB"}),
    ),
    Row("links.ecn=False", {"ab": {"ecn": False}}, {"defaults": {"link": {"ecn": "1 packets"}}}),
]


def test_every_key_and_kind_has_a_row():
    assert {key for row in ROWS + SHORTHANDS for key in row.keys.split()} == known_keys()
    for row in ROWS + SHORTHANDS:
        assert set(row.keys.split()) <= keys_of_file(network_file(row.given, row.edit))
        listed = " ".join([*row.cannot_matter.values(), *row.refused.values()]).split()
        assert len(listed) == len(set(listed)) and set(listed) <= SOURCES.keys(), row.keys


def test_each_shorthand_changes_the_network_that_all_sources_get(read):
    for row in SHORTHANDS:
        assert read(network_file(row.given, row.edit)).network != read(network_file(row.given)).network, (
            row.keys
        )


@dataclass(frozen=True)
class Refusal:
    reason: str


@pytest.fixture(scope="module")
def ask(read):
    """Return a function that gives a source's `Refusal`, or its answer as text, in which NaN equals NaN."""
    known = {}

    def answer(source, *edits):
        answer_for, own_edit = SOURCES[source]
        content = network_file(own_edit, *edits)
        key = source, repr(content)
        if key not in known:
            case = read(content)
            try:
                known[key] = repr(answer_for(case))
            except HopcastError as error:
                known[key] = Refusal(str(error))
        return known[key]

    return answer


def listed_under(table, source):
    return next((words for words, sources in table.items() if source in sources.split()), None)


@pytest.mark.parametrize("source", SOURCES)
def test_each_key_changes_the_answer_or_cannot_matter_or_is_refused_by_name(ask, source):
    for row in ROWS:
        after = ask(source, row.given, row.edit)
        if name := listed_under(row.refused, source):
            assert isinstance(after, Refusal) and name in after.reason, row.keys
            continue
        assert not isinstance(after, Refusal), row.keys
        is_same = after == ask(source, row.given)
        if reason := listed_under(row.cannot_matter, source):
            assert is_same, f"{row.keys} changes the answer, although {reason}"
        else:
            assert not is_same, f"{row.keys} is ignored"


@pytest.mark.parametrize("name", LOOSE_LIMITS)
def test_each_limit_decides_the_verdict(read, name):
    def verdict(limit):
        lossy = {"ab": {"loss": "1%"}} if name == "loss" else {}
        case = read(network_file(BOUNDED, lossy, {"f": {"slo": {name: limit}}}))
        model = plain_model(case, Simulator(0, DURATION_S))
        return assess(model, case.network, everyone(case)).verdicts.verdicts[0]

    assert verdict(LOOSE_LIMITS[name]) == Verdict.MEETS_IN_SIMULATION
    assert verdict(TIGHT_LIMITS.get(name, "1 us")) == Verdict.MISSES


def test_each_limit_on_transfers_decides_the_verdict(read):
    """Only the large transfers take longer than the last limits."""
    tight = {"completion": "1 ms", "slowdown": 1.01}
    limits = [{measure: {name: tight[measure]}} for measure in tight for name in OF_TRANSFERS]
    others = [{"completion": {"p50": "35 ms", end: "1 kB"}} for end in ("over", "up_to")]
    flow = transfers(sizes=MIXED_SIZES)["f"] | {
        "path": ["a", "b", "c"],
        "packet_size": "1 kB",
        "rate": "20 kbit/s",
    }
    content = network_file({"links": {"rate": "2 Mbit/s"}})
    content["flows"] = [
        {key: value for key, value in flow.items() if value} | {"name": f"t{number}", "slo": slo}
        for number, slo in enumerate(limits + others)
    ] + [{"name": "packets", "path": ["a", "b", "c"], "rate": "1 Mbit/s", "packet_size": "1 kB"}]
    case = read(content)
    verdicts = assess(plain_model(case, Simulator(0, 400)), case.network, everyone(case)).verdicts
    assert verdicts.misses.tolist()[:-1] == [True] * len(limits) + [True, False]
    assert verdicts.meets[-2]


def test_a_learnt_model_counts_the_wait_in_a_shaper_or_refuses_it(read):
    """The shaper spreads each burst of 50 ms over about 250 ms."""
    bursts = traffic("bursts", on="50 ms", off="250 ms")
    unshaped, held_back = (
        read(network_file(bursts, {"links": {"rate": "1 Gbit/s"}}, edit))
        for edit in ({}, shaped(rate="240 kbit/s"))
    )
    assert by_learnt_model(unshaped, "hvnet")["mean_s"][0] < 0.01
    simulated_s = simulate_network(held_back.network, BuiltinSimulation(duration_s=1)).statistics["mean_s"][0]
    assert simulated_s > 0.05
    assert by_learnt_model(held_back, "hvnet")["mean_s"][0] == pytest.approx(simulated_s, rel=0.05)

    without_simulation = family_of(MODEL.validate_python("hop-count"))
    seen = Seen(["fifo"])
    assert list(without_simulation.obstacles(unshaped.network, seen)) == []
    assert list(without_simulation.obstacles(held_back.network, seen)) == ["the wait in the shaper of flow f"]


# A field that is added to the network's types, and that no source has heard of.


def with_new_field(part):
    kind = make_dataclass("Extended", [("colour", int, 0)], bases=(part.__class__,), frozen=True)
    return kind(**{each.name: getattr(part, each.name) for each in fields(part)}, colour=1)


def extended(network, parts):
    """Return the network with a new field on the first of its `nodes`, `links` or `flows`."""
    first, *others = getattr(network, parts)
    return replace(network, **{parts: (with_new_field(first), *others)})


NEW_FIELDS = {
    "nodes": "the colour of node a",
    "links": "the colour of link a->b",
    "flows": "the colour of flow f",
}
# The flow f has the new field on its path. g meets f at b->c, and h meets neither.
APART = {"g": {"path": ["b", "c"]}, "h": {"path": ["d", "c"]}}


@pytest.mark.parametrize(("parts", "name"), NEW_FIELDS.items())
@pytest.mark.parametrize(
    "source", ["simulation", "equipment", "calculus", "hvnet", "mhnet", "omnet", "measure"]
)
def test_a_new_field_is_refused_by_name(read, source, parts, name):
    answer_for, own_edit = SOURCES[source]
    case = read(network_file(own_edit))
    with pytest.raises(HopcastError, match=name):
        answer_for(replace(case, network=extended(case.network, parts)))


@pytest.mark.parametrize(("parts", "name"), NEW_FIELDS.items())
def test_a_new_field_is_not_trained_on_nor_sampled_by_test_packets_nor_bounded_as_a_server(read, parts, name):
    network = read(network_file({"f": {"path": ["a", "b"]}, "g": {"path": ["a", "b"]}})).network
    with pytest.raises(HopcastError, match=name):
        describe([extended(network, parts)])
    assert can_take_test_packets(network, 1) and not can_take_test_packets(extended(network, parts), 1)

    network = extended(read(network_file(BOUNDED, APART)).network, parts)
    table = bound_networks([network], BuiltinBound(), Dnc(), guarantee=True)
    assert table["tfa_s"].notna().tolist() == [False, False, True]
    assert name in table["note"][0] and name in table["note"][1]


def verdicts_of(case):
    return assess(plain_model(case, Simulator(0, 20)), case.network, everyone(case)).verdicts


def confirmed_by_predict(case):
    return verdicts_of(case).meets.tolist()


def confirmed_by_plan(case):
    checker = Checker(plain_model(case, Simulator(0, 20, only_judges=True)), Budget(), 1, 1)
    checker.start_step()
    load = checker.load(INTACT)
    breaks = checker.by_all_sources(load, checker.by_formula(INTACT, load, 1), 1)
    return [flow not in breaks.flows for flow in range(len(case.network.flows))]


def confirmed_by_bound(case):
    return (guarantees([case.network]).flows["verdict"] == GUARANTEED).tolist()


def with_limits(**limits):
    return {name: {"slo": limits} for name in "fgh"}


def assert_confirmed(case, parts, expected, commands=(confirmed_by_predict, confirmed_by_plan)):
    """All three flows are confirmed at first, and the `expected` ones also with the new field."""
    with_field = replace(case, network=extended(case.network, parts))
    for confirmed in commands:
        assert confirmed(case) == [True, True, True], confirmed.__name__
        assert confirmed(with_field) == expected, confirmed.__name__


@pytest.mark.parametrize("parts", NEW_FIELDS)
@pytest.mark.parametrize(
    ("basis", "edit"),
    [
        (Basis.PROOF, BOUNDED),
        (Basis.STOCHASTIC_BOUND, with_limits(p90="1 s")),
        (Basis.SIMULATION, with_limits(p50="10 ms")),
    ],
    ids=["proof", "stochastic bound", "simulation"],
)
def test_a_new_field_leaves_just_the_flows_of_its_cone_unconfirmed(read, basis, edit, parts):
    case = read(network_file(APART, edit))
    assert verdicts_of(case).bases.tolist()[:2] == [basis, basis]
    assert_confirmed(case, parts, [False, False, True])
    if basis == Basis.PROOF:
        assert_confirmed(case, parts, [False, False, True], [confirmed_by_bound])


# With these, the bound of g holds however much f sends.
SHIELDS = {
    "priority": [with_limits(p90="1 s"), {"bc": {"scheduler": "sp"}, "f": {"class": 1}}],
    "buffer": [with_limits(mean="1 s", loss="100%"), SMALL_BUFFERS],
}


@pytest.mark.parametrize("shield", SHIELDS)
@pytest.mark.parametrize("parts", ["nodes", "links"])
def test_a_bound_for_any_arrivals_does_not_depend_on_a_new_field_upstream(read, shield, parts):
    assert_confirmed(read(network_file(APART, *SHIELDS[shield])), parts, [False, True, True])


@pytest.mark.parametrize("shield", SHIELDS)
def test_no_bound_holds_at_the_ports_of_a_flow_with_a_new_field(read, shield):
    """The field may change the flow's frames or its queue, and not only when it sends."""
    assert_confirmed(read(network_file(APART, *SHIELDS[shield])), "flows", [False, False, True])


def test_a_new_field_of_the_whole_network_leaves_every_flow_unconfirmed(read):
    case = read(network_file(APART, BOUNDED, SOURCES["equipment"][1]))
    case = replace(case, network=with_new_field(case.network))
    for confirmed in (confirmed_by_predict, confirmed_by_plan, confirmed_by_bound):
        assert confirmed(case) == [False, False, False], confirmed.__name__
    for source in ("simulation", "equipment", "hvnet", "mhnet", "omnet", "measure"):
        answer_for, _ = SOURCES[source]
        with pytest.raises(HopcastError, match="the colour of network small"):
            answer_for(case)
