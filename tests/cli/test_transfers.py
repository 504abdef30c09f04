"""Transfers as `simulate` and `predict` print, write and draw them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from support import ROOT

from hopcast import api
from hopcast.api import transfers_file
from hopcast.simulate import builtin
from hopcast.tables.value_text import value_text

VIDEO = ROOT / "examples/video.yaml"
# The sender b is further from c than a is.
LINKS = """
defaults: {link: {rate: 1 Gbit/s, delay: 2 us, buffer: 300 kB}, flow: {packet_size: 1448 B}}
links: [{nodes: [a, s]}, {nodes: [b, s], delay: 50 us}, {nodes: [s, c]}, {nodes: [a, t]}, {nodes: [t, u]},
        {nodes: [u, c]}]
flows:
"""
WEB = """{name: web, senders: [b, a], receivers: c, rate: 100 Mbit/s,
    traffic: {model: transfers,
        sizes: [{size: 500 B, share: 100}, {size: 5 kB, share: 100}, {size: 50 kB, share: 1}]},
    slo: {completion: {p90: 10 ms}, slowdown: {p99: 1.01, up_to: 10 kB}}}"""
VOICE = "{name: voice, path: [a, s, b], rate: 1 Mbit/s, packet_size: 200 B}"
REPLAY = "{name: replay, path: [a, s, c], traffic: {model: transfers, file: list.csv}}"


@pytest.fixture
def network(tmp_path):
    (tmp_path / "list.csv").write_text("time_s,size_bytes\n0,5000\n0.001,100\n70,30000\n")

    def write(*flows, links=LINKS):
        (tmp_path / "n.yaml").write_text(links + "".join(f"  - {flow}\n" for flow in flows))
        return tmp_path / "n.yaml"

    return write


def cells(printed, label, below=0):
    """Those of the first line with this label, or of a line below it."""
    lines = [re.split(r" {2,}", line.strip()) for line in printed.splitlines()]
    return lines[[line[0] for line in lines].index(label) + below][1:]


def test_the_rows_of_the_transfers_add_up_to_the_table_by_size(hopcast, network, monkeypatch):
    monkeypatch.setattr(transfers_file, "ROWS_AT_ONCE", 1000)
    monkeypatch.setattr("hopcast.simulate.engine.run.WINDOW_PACKETS", 2000)
    file = network(VOICE, WEB)
    printed = hopcast(
        "simulate", file, "--duration", "2s", "--transfers", "t.parquet", "--by-size", "-o", "o.csv"
    )
    rows = pd.read_parquet("t.parquet")
    assert pq.ParquetFile("t.parquet").num_row_groups > 2  # it was written during the run
    assert rows.attrs["source"] == "built-in simulator"
    assert set(zip(rows["flow"], rows["sender"], rows["receiver"], strict=True)) == {
        ("web", end, "c") for end in "ab"
    }
    assert rows.groupby("sender")["slowdown"].min().tolist() == pytest.approx([1, 1])
    assert rows["completion_s"][rows["sender"] == "b"].min() > 100e-6 > rows["completion_s"].min()

    table = pd.read_csv("o.csv")
    assert table["flow"].tolist() == ["voice", *["web"] * 5]
    assert table["sizes"].tolist()[1:] == [
        "all",
        "up to 1 kB",
        "over 1 kB up to 10 kB",
        "over 10 kB up to 100 kB",
        "up to 10 kB",
    ]
    for row in table[1:].itertuples():
        own = rows[rows["size_bytes"].between(row.over_bytes, row.up_to_bytes, "right")]
        assert row.transfers == len(own)
        assert row.completion_mean_s == pytest.approx(own["completion_s"].mean())
        assert row.slowdown_max == pytest.approx(own["slowdown"].max(), rel=1e-4)

    small = table.iloc[2]
    assert cells(printed, "up to 1 kB")[:5] == [
        f"{small['transfers']:,.0f}",
        *(
            value_text(name, small[name])
            for name in ("completion_mean_s", "completion_p50_s", "completion_p99_s")
        ),
        "few",
    ]
    assert "web: from b, a to c." in printed and cells(printed, "voice")


def test_a_list_is_played_to_its_end_or_the_output_says_what_is_left_out(hopcast, network):
    printed = hopcast("simulate", network(REPLAY), "--transfers", "t.csv")
    rows = pd.read_csv("t.csv")
    assert list(rows) == ["flow", "start_s", "size_bytes", "completion_s", "slowdown", "sender", "receiver"]
    assert rows[["start_s", "size_bytes", "slowdown"]].to_numpy().tolist() == [
        [0, 5000, 1],
        [0.001, 100, 1],
        [70, 30000, 1],
    ]
    assert "leaves out" not in printed and "Raise --duration" not in printed
    printed = hopcast("simulate", "n.yaml", "--duration", "70s", "--transfers", "t.csv")
    assert "It leaves out 1 of the 3 transfers" in printed and len(pd.read_csv("t.csv")) == 2


def test_an_unfinished_transfer_takes_for_ever(hopcast, network):
    file = network(REPLAY, links=LINKS.replace("[s, c]", "[s, c], loss: 99%"))
    printed = hopcast("simulate", file, "--transfers", "t.csv")
    assert np.isinf(pd.read_csv("t.csv")[["completion_s", "slowdown"]]).all(axis=None)
    assert cells(printed, "replay")[:3] == ["3", "3", "∞"] and "unfinished: " in printed
    row = api.predict(file, effort=0.001).iloc[0]
    assert row["transfers_unfinished"] > 0 and row["upper_completion_mean_s"] == np.inf


def test_an_overloaded_flow_gets_the_reason_and_no_times(hopcast, network):
    file = network(WEB.replace("100 Mbit/s", "2 Gbit/s"))
    printed = hopcast("simulate", file, "--duration", "5ms", "--by-size", "-o", "o.csv")
    assert "no completion time for web: port s->c is overloaded" in printed
    assert "long run" not in printed and pd.read_csv("o.csv")["sizes"].tolist() == ["all"]


def test_names_stay_text_in_a_spreadsheet_and_as_they_are_in_parquet(network, tmp_path):
    file = network(REPLAY.replace("replay", "'=1+\"2\",3'"))
    file.write_text(file.read_text().replace("[a,", "['@a',"))
    for ending, read, mark in (("csv", pd.read_csv, "'"), ("parquet", pd.read_parquet, "")):
        api.simulate(file, transfers=tmp_path / f"t.{ending}")
        assert read(tmp_path / f"t.{ending}").loc[0, ["flow", "sender"]].tolist() == [
            f'{mark}=1+"2",3',
            f"{mark}@a",
        ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", VIDEO, "--transfers", "t.csv"], "--transfers needs a flow whose traffic has the model"),
        (["predict", VIDEO, "--by-size"], "--by-size needs a flow whose traffic has the model"),
        (["simulate", ".", "--transfers", "t.csv"], "not a folder"),
        (["simulate", "n.yaml", "--engine", "omnet", "--transfers", "t.csv"], "only the built-in engine"),
        (["simulate", "n.yaml", "--transfers", "t.json"], "ends in .csv, .parquet"),
        (["simulate", "n.yaml", "--transfers", "list.csv"], "would be overwritten"),
        (["simulate", "n.yaml", "--transfers", "t.csv", "-o", "t.csv"], "name the same file"),
    ],
)
def test_a_refusal_names_its_cause(hopcast, network, arguments, message):
    network(REPLAY)
    assert message in hopcast(*arguments, status=2)
    assert sorted(path.name for path in Path().iterdir()) == ["list.csv", "n.yaml"]


def test_an_interrupted_run_leaves_the_old_file_and_no_draft(hopcast, network, monkeypatch):
    def interrupted(*arguments):
        simulate_transfers(*arguments)
        raise KeyboardInterrupt

    simulate_transfers = builtin.simulate_transfers
    monkeypatch.setattr(builtin, "simulate_transfers", interrupted)
    Path("t.csv").write_text("old")
    hopcast("simulate", network(REPLAY), "--transfers", "t.csv", status=130)
    assert Path("t.csv").read_text() == "old" and len(list(Path().iterdir())) == 3


@pytest.mark.parametrize("command", ["simulate", "predict"])
def test_a_network_without_transfers_has_no_such_columns_in_text_files(hopcast, command):
    assert "transfer" not in hopcast(command, VIDEO, "--duration", "0.1s", "-o", "o.json")
    (record,) = json.loads(Path("o.json").read_text())
    assert "p99_s" in record and not [
        name for name in record if re.search("transfers|completion|slowdown", name)
    ]


@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_a_forecast_has_each_limit_beside_its_sizes_in_print_file_and_page(hopcast, network):
    file = network(VOICE, WEB.replace("name: web", "name: <web>"))
    options = ("--duration", "4s", "--by-size", "-o", "o.parquet", "--report", "r.html")
    printed = hopcast("predict", file, *options, status=1)
    table = pd.read_parquet("o.parquet").set_index(["flow", "sizes"])
    whole, limited = table.loc["<web>", "all"], table.loc["<web>", "up to 10 kB"]
    assert whole["verdict"] == "misses" and pd.isna(limited["verdict"])
    assert (
        whole["transfers"]
        == limited["transfers"] + table.loc[("<web>", "over 10 kB up to 100 kB"), "transfers"]
    )
    assert (
        1.01
        < limited["lower_slowdown_p99"]
        < limited["slowdown_p99"]
        < limited["upper_slowdown_p99"]
        < np.inf
    )
    assert pd.isna(table.loc[("voice", "all"), "transfers"])

    assert cells(printed, "<web>")[-2:] == ["p90 completion ≤ 10 ms", "misses"]
    assert cells(printed, "<web>")[3] == value_text("completion_p90_s", whole["completion_p90_s"])
    slowdown = value_text("slowdown_p99", limited["slowdown_p99"])
    assert cells(printed, "up to 10 kB")[-2:] == [slowdown, "p99 slowdown ≤ 1.01"]
    assert cells(printed, "up to 10 kB", below=1)[-1].startswith(
        value_text("slowdown_p99", limited["lower_slowdown_p99"])
    )
    assert cells(printed, "over 10 kB up to 100 kB")[-1] == "few"

    page = Path("r.html").read_text(encoding="utf-8")
    assert "<web>" not in page and f"<td>{slowdown}<br>" in page and ">p99 ≤ 1.01</text>" in page
    assert "<title>p99 slowdown up to 1 kB" in page and "<title>p99 slowdown over 10 kB" not in page
    assert page.count('aria-label="Latency by quantile"') == page.count('aria-label="Slowdown by size"') == 1

    # The path that stands for the flow starts at b. Packets from a are quicker than any on that path.
    assert whole["lower_p25_s"] < whole["p25_s"] < 50e-6
    assert whole[["slowest_hop", "propagation_s", "bound_s"]].isna().all()


def test_a_failure_shows_a_detour_only_for_a_stated_path_and_keeps_each_flows_sizes(hopcast, network):
    one_size = "rate: 10 Mbit/s, traffic: {model: transfers, sizes: 5 kB}"
    file = network(
        f"{{name: cut, from: b, to: c, {one_size}, slo: {{slowdown: {{p50: 9, over: 1 kB}}}}}}",
        f"{{name: stated, path: [a, s, c], {one_size}}}",
        f"{{name: routed, from: a, to: c, {one_size.replace('5 kB', '500 B')}}}",
    )
    printed = hopcast(
        "predict", file, "--duration", "2s", "--fail", "s", "--by-size", "-o", "o.csv", status=1
    )
    rows = pd.read_csv("o.csv").query("case != 'base'").fillna({"note": ""})
    assert rows[["flow", "sizes", "note"]].to_numpy().tolist() == [
        ["cut", "all", "it is cut off"],
        ["stated", "all", "its transfers leave their stated path"],
        ["stated", "over 1 kB up to 10 kB", ""],
        ["routed", "all", ""],
        ["routed", "up to 1 kB", ""],
    ]
    assert cells(printed, "cut (fail s)")[-2:] == ["p50 slowdown over 1 kB ≤ 9", "misses"]


def test_many_flows_print_their_size_classes_on_request(hopcast, network):
    file = network(*(WEB.replace("web", f"f{number}").replace("100 M", "1 M") for number in range(11)))
    printed = hopcast("simulate", file, "--duration", "1s")
    assert "up to 1 kB" not in printed and "--by-size adds" in printed
    assert hopcast("simulate", file, "--duration", "1s", "--by-size").count("  up to 1 kB") == 11
    assert (
        len(api.simulate(file, duration_s=1)) == 11
        and len(api.simulate(file, duration_s=1, by_size=True)) == 55
    )
