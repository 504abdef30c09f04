import subprocess
import sys
from dataclasses import replace

import pytest
from captures import camera, pcap
from support import ROOT

from hopcast import api
from hopcast.formats.network_file.document import read_document
from hopcast.schedule import search
from hopcast.schedule.request import Schedule, Setback

VEHICLE = ROOT / "examples/vehicle.yaml"
SMALL = """\
defaults:
  link: {rate: 100 Mbit/s}
links:
  - {nodes: [a, s]}
  - {nodes: [b, s]}
  - {nodes: [s, c]}
flows:
  - {name: control, from: a, to: c, period: 1 ms, packet_size: 100 B, slo: {max: 50 us}}
  - {name: bulk, from: b, to: c, rate: 20 Mbit/s, packet_size: 1400 B, slo: {p99: 5 ms}}
"""


@pytest.fixture
def small(tmp_path):
    (tmp_path / "n.yaml").write_text(SMALL)
    return tmp_path / "n.yaml"


def searching(monkeypatch, find):
    monkeypatch.setattr(search, "find_schedule", find)


def test_the_example_is_proved_only_with_a_schedule_and_can_be_repaired(hopcast, tmp_path):
    limits = "flows with a deadline or a limit on their variation.\n"
    assert f"NOT PROVED: 5 of 6 {limits}" in hopcast("bound", VEHICLE, status=1)
    printed = hopcast("schedule", VEHICLE, "--shape", "1", "-o", "s.yaml")
    assert f"Guaranteed: 6 of 6 {limits}" in printed and "p99 of logs are not judged here" in printed
    assert f"Guaranteed: 6 of 6 {limits}" in hopcast("bound", "s.yaml")

    table = api.schedule("s.yaml", fail="left-rear", output="r.yaml")
    text = (tmp_path / "r.yaml").read_text()
    assert table.attrs["is_proved"] and table.attrs["network_file"] == text
    assert (
        "# Failed, and left out: left-rear." in text and "# The ring." in text and "[left, rear" not in text
    )
    assert 0 < table["moved"].sum() < len(table)
    assert list(api.bound("r.yaml")["bound_s"].fillna(0)) == list(table["bound_s"].fillna(0))


def test_a_deadline_that_is_cut_off_is_not_proved(hopcast, small, tmp_path):
    printed = hopcast("schedule", small, "--fail", "a", "-o", "r.yaml", "--taprio", "tc", status=1)
    assert "Cut off: control." in printed and "NOT PROVED" in printed
    text = (tmp_path / "r.yaml").read_text()
    assert text.startswith("# hopcast schedule: NOT PROVED") and "left out: control." in text
    assert all("exit 1" in (tmp_path / f"tc/{node}.sh").read_text() for node in "abcs")
    hopcast("schedule", small, "--fail", "b")


def test_the_verdict_is_the_judges_and_not_the_searchs(hopcast, small, monkeypatch):
    searching(monkeypatch, lambda request: Schedule(request.network))
    assert "not proved for control" in hopcast("schedule", small, status=1)

    setbacks = (
        Setback(("control",), "s->c", "it is full", True),
        Setback(("bulk",), None, "time ran out", False),
    )
    searching(monkeypatch, lambda request: Schedule(replace(request.network), setbacks))
    printed = hopcast("schedule", small, status=1)
    assert "No schedule can exist for control at s->c: it is full." in printed
    assert "No schedule was found for bulk: time ran out." in printed
    assert "not proved for control" not in printed and printed.endswith("NOT PROVED: 1 of 1 deadlines.\n")


@pytest.mark.parametrize(
    ("old", "new", "status", "hint"),
    [
        ("period:", "pcp: 7, period:", 2, "PCP 7 is class 0"),
        ("period:", "BAG:", 2, "write period"),
        ("period:", "jitter: 1 us, period:", 2, "slo: {variation: ...}"),
        ("[s, c]", "[s, c], gcl: none", 2, "write gates"),
        ("[s, c]", "[s, c], cut_through: true", 2, "stores a frame"),
        ("[s, c]", "[s, c], scheduler: ATS", 2, "802.1Qcr"),
        ("from: a, to: c", "paths: [[a, s, c], [a, b, c]]", 2, "802.1CB"),
        ("max:", "deadline:", 2, "write max"),
        ("max:", "jitter: 1 us, max:", 0, "write variation in its place"),
    ],
)
def test_the_words_of_other_tsn_tools_lead_to_ours(hopcast, small, old, new, status, hint):
    small.write_text(SMALL.replace(old, new))
    assert hint in hopcast("schedule", small, status=status)


def test_a_schedule_that_the_file_cannot_hold_is_our_fault_and_writes_nothing(
    hopcast, small, monkeypatch, tmp_path
):
    searching(monkeypatch, lambda request: Schedule(request.network.overridden(rate_bps=1e10)))
    hopcast("schedule", small, "-o", "s.yaml", "--taprio", "tc", status=3)
    assert list(tmp_path.iterdir()) == [small]


def test_options_reach_the_search(small, monkeypatch):
    requests = []
    searching(monkeypatch, lambda request: requests.append(request) or Schedule(request.network))
    api.schedule(small, gate=0, shape="1-3, 5", time_limit_s=2)
    api.schedule(small, gate="none", shape=[])
    assert [(each.gated_classes, each.shaped_classes, each.time_limit_s) for each in requests] == [
        ({0}, {1, 2, 3, 5}, 2),
        (set(), set(), 60),
    ]


def test_what_options_supply_is_written_in_and_traces_are_found_from_the_new_folder(hopcast, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/trace.csv").write_text("time_s,size_bytes\n0,100\n0.001,200\n0.003,100\n")
    own = "  - {name: replay, from: b, to: c, traffic: {model: trace, file: trace.csv}, slo: {}}\n"
    (tmp_path / "in/n.yaml").write_text(SMALL.partition("  - {name")[0] + own)
    (tmp_path / "flows.csv").write_text("name,from,to,period\ncontrol,a,c,1 ms\n")
    options = ["--flows", "flows.csv", "--link-rate", "1Gbps", "--packet-size", "100B", "--slo", "max=20us"]
    hopcast("schedule", "in/n.yaml", *options, "-o", "new/deep/s.yaml")
    content = read_document(tmp_path / "new/deep/s.yaml").content
    assert content["defaults"] == {
        "link": {"rate": "1 Gbit/s"},
        "flow": {"packet_size": "100 B", "slo": {"max": "20us"}},
    }
    assert content["flows"][0]["traffic"]["file"] == "../../in/trace.csv"
    assert "1 of 1 deadlines" in hopcast("bound", "new/deep/s.yaml")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-o", "n.yaml"], "is an input"),
        (["-o", "s.csv"], "ends in .yaml"),
        (["--taprio", "n.yaml"], "no folder"),
        (["--taprio", "s.yaml", "-o", "s.yaml"], "needs as its folder"),
        (["--gate", "5-1"], "--gate takes classes"),
        (["--shape", "1-8"], "queues only for 0 to 7"),
        (["--gate", "0", "--shape", "0-2"], "both name class 0"),
        (["--fail", "x"], "is no link"),
        (["--fail", "s"], "no flow has a path"),
        (["--time-limit", "0s"], "not between"),
    ],
)
def test_bad_options_are_refused_before_the_search(hopcast, small, monkeypatch, tmp_path, arguments, message):
    searching(monkeypatch, None)
    assert message in hopcast("schedule", "n.yaml", *arguments, status=2)
    assert list(tmp_path.iterdir()) == [small] and small.read_text() == SMALL


def test_what_no_file_or_bound_can_hold_is_refused(hopcast, tmp_path):
    assert "transfers" in hopcast("schedule", ROOT / "examples/incast.yaml", status=2)
    assert "not a folder" in hopcast("schedule", tmp_path, status=2)
    edge = 'edge [ source 0 target 1 rate "1 Gbps" ] '
    (tmp_path / "n.gml").write_text(f"graph [ multigraph 1 node [ id 0 ] node [ id 1 ] {edge * 2}]")
    (tmp_path / "f.csv").write_text("name,from,to,period,packet_size\nf,0,1,1 ms,100 B\n")
    assert "parallel links" in hopcast("schedule", "n.gml", "--flows", "f.csv", status=2)


def test_many_flows_are_cut_short_but_keep_the_unproved(hopcast, small, monkeypatch):
    flow = "  - {{name: f{}, from: a, to: s, period: 1 s, packet_size: 100 B, slo: {{max: {}}}}}\n"
    flows = "".join(flow.format(number, "1 us" if number == 99 else "1 s") for number in range(100))
    small.write_text(SMALL.partition("  - {name")[0] + flows)
    searching(monkeypatch, lambda request: Schedule(request.network))
    printed = hopcast("schedule", small, status=1)
    assert "\nf99 " in printed and "and 60 more flows" in printed and printed.count("\n") < 60


def test_the_report_draws_frames_and_escapes_names(hopcast, small, tmp_path):
    small.write_text(SMALL.replace("control", '"<script>x</script>"'))
    hopcast("schedule", small, "--report", "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page and page.count("<title>&lt;script&gt;x&lt;/script&gt;: ") >= 2


@pytest.mark.filterwarnings("error")
def test_the_report_draws_no_frame_without_a_bound(hopcast, small, monkeypatch, tmp_path):
    text = SMALL.replace("period: 1 ms,", "period: 1 ms, offset: 0 us,")
    small.write_text(text.replace("rate: 20 Mbit/s", "period: 100 us, offset: 0 us"))
    searching(monkeypatch, lambda request: Schedule(request.network))
    hopcast("schedule", small, "--report", "r.html", status=1)
    assert (tmp_path / "r.html").read_text().count("<title>control: ") == 1


def test_other_commands_load_neither_the_search_nor_the_writers():
    code = (
        "import sys, hopcast.api; print([m for m in sys.modules if 'ts.writers' in m or '.schedule.' in m])"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", code], text=True) == "['hopcast.schedule.request']\n"
    )


def test_a_repair_may_move_a_capture_to_a_path_with_another_framing(tmp_path):
    (tmp_path / "camera.pcap").write_bytes(pcap(camera()))
    (tmp_path / "n.yaml").write_text("""\
defaults: {link: {rate: 100 Mbit/s}}
links: [{nodes: [a, b], framing: none}, {nodes: [a, s]}, {nodes: [s, b]}]
flows:
  - {name: video, path: [a, b], traffic: {model: trace, file: camera.pcap}}
  - {name: control, path: [a, b], period: 1 ms, packet_size: 100 B, slo: {max: 2 ms}}
""")
    table = api.schedule(tmp_path / "n.yaml", fail="a-b")
    assert table.attrs["is_proved"] and "video, path: [a, s, b]" in table.attrs["network_file"]
