import json
from dataclasses import replace

import jsonschema
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from support import ROOT

from hopcast.base.errors import HopcastError
from hopcast.formats.network_file.schema import json_schema
from hopcast.formats.readers import read_cases
from hopcast.network.flow import Flow, Shaper
from hopcast.network.link import Link, Queue
from hopcast.network.network_tables import read_networks, write_networks
from hopcast.network.traffic import Gamma, OnOff

VIDEO, OFFICE = ((ROOT / f"examples/{name}.yaml").read_text(encoding="utf-8") for name in ("video", "office"))


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")

    def load(text, name="net.yaml"):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return next(read_cases(folder / name)).network

    return load


def test_the_smallest_example(load):
    network = load(VIDEO)
    assert network.links == (
        Link("a", "b", 1e9, 50e-9),
        Link("b", "a", 1e9, 50e-9),
        Link("b", "c", 1e8, queues=(Queue(buffer_packets=64),)),
        Link("c", "b", 1e8, queues=(Queue(buffer_packets=64),)),
    )
    assert network.flows == (Flow("video", ("a", "b", "c"), 2e7, 2904, slo=(("p99_9_s", 0.002),)),)


def test_defaults_schedulers_and_traffic(load, tmp_path):
    network = load(OFFICE)
    assert {node.name: node.delay_s for node in network.nodes}.items() >= {
        "router": 2e-5,
        "cloud": 5e-6,
    }.items()
    uplink = network.links[network.link_index["router", "cloud"]]
    assert (uplink.rate_bps, uplink.scheduler) == (1e8, "drr")
    assert uplink.queues == (Queue(60, 256), Queue(30, 256), Queue(10, 256))
    calls, web, backup = network.flows
    assert (calls.path, dict(calls.slo)) == (
        ("phones", "switch", "router", "cloud"),
        {"p99_s": 0.005, "loss": 0.001},
    )
    assert (web.traffic, web.size_mix) == (OnOff(0.02, 0.03), ((512, 0.4), (11200, 0.6)))
    assert (backup.traffic, backup.shaper, backup.traffic_class) == (
        Gamma(0.5),
        Shaper(5e7, 120_000, True),
        2,
    )
    write_networks([network], {}, tmp_path, "test")
    assert read_networks(tmp_path) == [network]


def test_names_stay_as_typed(load):
    network = load(
        "links: [{nodes: [no, 007], rate: 1Gbps}, {nodes: [007, 1e3], rate: 1Gbps},"
        "{nodes: [7, null], rate: 1Gbps}]\n"
        "flows: [{name: 1.10, from: no, to: 1e3, rate: 1Mbps, packet_size: 100B}]"
    )
    assert [node.name for node in network.nodes] == ["no", "007", "1e3", "7", "null"]
    assert (network.flows[0].name, network.flows[0].path) == ("1.10", ("no", "007", "1e3"))


def test_other_ways_to_save_it_give_the_same_network(load):
    as_json = json.dumps(yaml.load(OFFICE, yaml.BaseLoader), indent="\t")
    for content, name in [
        (OFFICE.replace("\n", "\r\n").encode("utf-8-sig"), "a.yml"),
        (OFFICE.encode("utf-16"), "a.yaml"),
        (OFFICE.replace("drr", "DRR").replace("on-off", "On_Off").replace(" us", "µs"), "a.yaml"),
        (as_json.encode("utf-8-sig"), "a.JSON"),
    ]:
        assert load(content, name) == load(OFFICE)


def test_yaml_anchors_and_merges(load):
    network = load(VIDEO.replace("  - name: video", "  - &v\n    name: video") + "  - {<<: *v, name: copy}\n")
    assert network.flows[1] == replace(network.flows[0], name="copy")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("20 Mbit/s", "20", "line 7: flows[0].rate: '20' needs a unit"),
        ("20 Mbit/s", "-20 Mbit/s", "flows[0].rate: '-20 Mbit/s' is not between"),
        ("1 Gbit/s", "1,5 Gbit/s", "line 2: links[0]: a comma splits the value"),
        ("buffer: 64 packets", "buffer: 64", "links[1].buffer: '64' needs a unit"),
        ("buffer:", "bufer:", "line 3: links[1]: unknown key 'bufer' (did you mean buffer?)"),
        ("buffer: 64 packets", "scheduler: wfq", "links[1]: scheduler wfq needs weights"),
        ("buffer: 64 packets", "weights: [1, 2]", "scheduler fifo takes no weights"),
        ("rate: 100 Mbit/s, ", "", "line 3: links[1]: rate is missing"),
        ("[b, c]", "[b, a]", "already is a link from b to a"),
        ("[b, c]", "[b, c, d]", "at most 2 entries"),
        ("[a, b, c]", "[a, c]", "flows[0]: there is no link from a to c"),
        ("[a, b, c]", "[a, B]", "node 'B' is on no link"),
        ("path: [a, b, c]", "from: a", "either path, or from and to"),
        ("poisson", "gamma", "gamma traffic is written {model: gamma, shape: ...}"),
        ("poisson", "pareto", "not 'pareto'"),
        ("p99.9", "p98", "unknown or repeated key 'p98'"),
        ("p99.9: 2 ms", "loss: 1", "write 1%, or 100% if it is a share"),
        ("traffic: poisson", "rate: 1 Mbit/s", "line 9: the key 'rate' is given twice"),
        ("traffic: poisson", "shaper: {burst: 100 B}", "burst of flow video is less than its largest packet"),
        ("name: video", 'name: "a\\e[2J"', "control character"),
        ("links:", "version: 2\nlinks:", "version 2: it needs a newer hopcast"),
        ("    path", "\tpath", "line 6: not valid YAML"),
        (VIDEO, "", "is empty"),
        (VIDEO, "[" * 100_000, "nesting depth"),
        (VIDEO, "a: &a [*a]", "which is the limit"),
    ],
    ids=lambda text: text[:20],
)
def test_a_fault_is_named_with_its_place(load, old, new, message):
    with pytest.raises(HopcastError) as error:
        load(VIDEO.replace(old, new))
    assert message in str(error.value) and "net.yaml" in str(error.value)


@pytest.mark.parametrize(("typed", "share"), [("1e-6", 1e-6), ("0.01", 0.01), ("0", 0), ("0.5%", 0.005)])
def test_a_small_bare_loss_is_a_share(load, typed, share):
    text = VIDEO.replace("p99.9: 2 ms", f"loss: {typed}")
    as_json = json.dumps(yaml.safe_load(text))
    assert load(text).flows[0].slo == load(as_json, "net.json").flows[0].slo == (("loss", share),)


def test_utf_16_is_read_and_a_windows_code_page_is_named(load):
    text = VIDEO.replace("50 ns", "0.05 µs")
    for name, content in (
        ("net.yaml", text),
        ("net.json", json.dumps(yaml.safe_load(text), ensure_ascii=False)),
    ):
        assert load(content.encode("utf-16"), name) == load(VIDEO)
        with pytest.raises(HopcastError, match="not UTF-8"):
            load(content.encode("cp1252"), name)


def test_a_class_needs_a_queue(load):
    with pytest.raises(
        HopcastError, match="flow backup has class 3, for which link router->cloud has no queue"
    ):
        load(OFFICE.replace("class: 2", "class: 3"))


@settings(max_examples=300)
@given(st.data())
def test_any_edit_gives_a_network_or_a_message(load, data):
    words = OFFICE.replace(",", " ,").replace("}", " }").split(" ")
    odd = st.sampled_from([*words, "", "[]", "{}", "0", "1e999", "~", "[[1]]", "{a: b}", "*x"]) | st.text(
        max_size=4
    )
    words[data.draw(st.sampled_from([i for i, word in enumerate(words) if word]))] = data.draw(odd)
    try:
        assert load(" ".join(words)).flows
    except HopcastError as error:
        assert "net.yaml" in str(error)


def test_the_published_schema_is_current_and_fits_the_files():
    published = (ROOT / "docs/network.schema.json").read_text(encoding="utf-8")
    assert published == json_schema(), "run `make reference`"
    validator = jsonschema.Draft202012Validator(json.loads(published))
    for path in [*(ROOT / "examples").glob("*.yaml"), *(ROOT / "tests/fixtures/omnet").glob("*.yaml")]:
        validator.validate(
            yaml.safe_load(path.read_text().replace(" on:", " 'on':").replace("off:", "'off':"))
        )
    for old, new in (("buffer", "bufer"), ("20 Mbit/s", "20")):
        assert not validator.is_valid(yaml.safe_load(VIDEO.replace(old, new)))
