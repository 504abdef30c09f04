import json
import subprocess
import sys
from functools import partial
from pathlib import Path

import pandas as pd
import pytest
from support import ROOT

VIDEO = ROOT / "examples" / "video.yaml"


@pytest.fixture
def simulate(hopcast):
    return partial(hopcast, "simulate")


def test_the_docs_show_what_the_command_prints(simulate):
    assert simulate(VIDEO) in (ROOT / "docs/simulation.md").read_text(encoding="utf-8")


def test_a_quantile_with_too_few_packets_is_withheld_in_print_but_kept_in_files(simulate):
    assert simulate(VIDEO, "--duration", "500ms", "-o", "out.csv").splitlines()[3].split().count("few") == 1
    assert pd.read_csv("out.csv")["p99_999_s"].notna().all()


def test_every_output_format_has_the_same_numbers_and_their_source(simulate, tmp_path):
    for ending in ("csv", "json", "parquet"):
        simulate(VIDEO, "--duration", "1s", "--seed", "3", "--link-rate", "500Mbps", "-o", f"out.{ending}")
    table, (record,) = pd.read_parquet("out.parquet"), json.loads((tmp_path / "out.json").read_text())
    assert table["min_s"][0] == pytest.approx(2 * 417 * 8 / 5e8 + 50e-9)
    assert (
        table["p99_s"][0] == record["p99_s"] == pytest.approx(pd.read_csv("out.csv")["p99_s"][0], rel=1e-14)
    )
    assert table.attrs["source"] == record["source"] == "built-in simulator" and record["note"] is None


def test_a_name_stays_text_on_screen_and_in_a_spreadsheet(simulate, tmp_path):
    (tmp_path / "n.yaml").write_text(VIDEO.read_text().replace("name: video", "name: '=1+[red]'"))
    assert "=1+[red]" in simulate("n.yaml", "--duration", "1ms", "-o", "out.csv")
    assert pd.read_csv("out.csv")["flow"][0] == "'=1+[red]"


def test_an_overloaded_port_is_named(simulate):
    assert "no latency for video: port a->b is overloaded" in simulate(
        VIDEO, "--link-rate", "10Mbit/s", "--duration", "1s"
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.yaml"], "absent.yaml does not exist"),
        ([VIDEO, "--duration", "60"], "needs a unit"),
        ([VIDEO, "--duration", "0s"], "is not between"),
        ([VIDEO, "--buffer", "9kB"], "not a buffer like"),
        ([VIDEO, "--gamma", VIDEO], "Gamma fits are written"),
        ([VIDEO, "-o", "out.xlsx"], "ends in .csv, .json, .parquet"),
        (["old.json", "-o", "old.json"], "would be overwritten"),
    ],
)
def test_bad_input_has_status_2_and_leaves_the_output_alone(simulate, tmp_path, arguments, message):
    (tmp_path / "old.json").write_text("old")
    assert message in simulate("-o", "old.json", *arguments, status=2)
    assert (tmp_path / "old.json").read_text() == "old"


def test_hvnet_json_with_its_gamma_fits_gives_the_published_numbers(simulate, sim2hw_data):
    options = ["--gamma", sim2hw_data / "hvnet-flow-gamma-params/gamma-params.json", "--link-rate", "1Gbit/s"]
    simulate(sim2hw_data / "network-configs/nw-0.json", *options, "--duration", "20s", "-o", "out.csv")
    theirs = pd.read_csv(sim2hw_data / "latency-analysis/results/latency-stats-omnet.csv").query(
        "topo_num == 0"
    )
    assert (pd.read_csv("out.csv")["mean_s"] * 1e6 / theirs["mean"] - 1).abs().median() < 0.003


def test_a_long_table_is_written_in_parts(hopcast, monkeypatch):
    flows = [f"{{name: f{number}, path: [a, b], rate: 1 Mbit/s, packet_size: 200 B}}" for number in range(5)]
    Path("five.yaml").write_text(f"links: [{{nodes: [a, b], rate: 1 Gbit/s}}]\nflows: [{', '.join(flows)}]")
    hopcast("simulate", "five.yaml", "--duration", "1s", "-o", "whole.csv")
    monkeypatch.setattr("hopcast.api.table_files.ROWS_AT_ONCE", 2)
    hopcast("simulate", "five.yaml", "--duration", "1s", "-o", "parts.csv")
    assert Path("parts.csv").read_bytes() == Path("whole.csv").read_bytes()


def test_help_loads_nothing_heavy():
    check = "import sys, hopcast.cli.main; print({'torch', 'numba', 'pandas', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
