"""What the commands and the API share: their checks, and a status that only the verdicts set."""

import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from support import ROOT

from hopcast import api
from hopcast.base import progress

VIDEO = ROOT / "examples/video.yaml"
COMMAND = [sys.executable, "-c", "from hopcast.cli.main import main; main()"]


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (api.predict, {"report": "n.html"}, "is an input"),
        (api.predict, {"report": "page.txt"}, "ends in .html"),
        (api.predict, {"output": "p.csv", "probes": "p.csv"}, "is an input"),
        (api.predict, {"output": "p.csv/out.csv", "duration_s": 1}, "p.csv"),
        (api.predict, {"duration_s": float("nan")}, "duration_s"),
        (api.predict, {"scale": 0}, "scale: 0 is not between"),
        (api.predict, {"scale": "2"}, "scale must be a number"),
        (api.simulate, {"engine": "omnett"}, "give builtin or omnet"),
        (api.simulate, {"seed": -1}, "seed must be a whole number"),
        (api.simulate, {"duration_s": 1e7}, "duration_s"),
        (api.simulate, {"buffer_packets": 1.5}, "buffer_packets"),
        (api.simulate, {"link_rate_bps": 0}, "link_rate_bps"),
        (api.bound, {"engine": "x"}, "give builtin or dnc"),
        (api.bound, {"node_latency_s": -1}, "node_latency_s"),
        (api.measure, {"output": "o.csv", "packets": "o.csv"}, "the same file"),
    ],
)
def test_bad_options_raise_hopcasts_error_and_touch_no_file(
    tmp_path, monkeypatch, function, options, message
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(VIDEO, "n.html")
    (tmp_path / "p.csv").write_text("probes")
    with pytest.raises(api.HopcastError, match=message):
        function("n.html", **options)
    assert (tmp_path / "n.html").read_bytes() == VIDEO.read_bytes() and (
        tmp_path / "p.csv"
    ).read_text() == "probes"


def test_the_api_writes_what_it_returns_with_its_notes(tmp_path):
    table = api.simulate(
        ROOT / "tests/fixtures/verdicts/full-exact.yaml", duration_s=0.1, output=tmp_path / "o.parquet"
    )
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "o.parquet"), table)
    assert "short for the queue at a->b" in table.attrs["notes"][0]


@pytest.mark.parametrize(("options", "status"), [([], 0), (["--scale", "9"], 1)])
def test_a_closed_pipe_leaves_the_status_to_the_verdict(options, status):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, "predict", VIDEO, *options], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == status and b"Error" not in done.stderr


def test_a_code_page_that_lacks_a_sign_gives_no_traceback():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output([*COMMAND, "predict", VIDEO], env=environment).decode("cp1252")
    assert "µs" in printed and "meets in simulation" in printed


@pytest.mark.parametrize("function", [api.predict, api.simulate])
def test_a_long_simulation_shows_progress_where_asked(function, monkeypatch, capsys):
    monkeypatch.setattr(progress, "QUIET_S", 0)
    function(VIDEO, duration_s=1)
    assert not capsys.readouterr().err
    function(VIDEO, duration_s=1, progress=True)
    assert "packet-hops" in capsys.readouterr().err


def test_the_report_shows_the_loss_and_the_slo_and_withholds_what_the_terminal_does(hopcast, tmp_path):
    (tmp_path / "n.yaml").write_text(VIDEO.read_text().replace("64 packets", "2 packets"))
    printed = hopcast("predict", "n.yaml", "--duration", "1s", "--report", "r.html", "-o", "o.csv", status=1)
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (
        f"Loss {100 * pd.read_csv('o.csv')['loss'][0]:.3g}% (" in page and ">SLO p99.9 ≤ 2 ms</text>" in page
    )
    curve = page.split('<polyline points="')[2].split('"')[0].split()
    assert " few " in printed and "From p99.9 on" in page
    assert len(curve) == len(["min", "p25", "p50", "p75", "p90", "p95", "p99"])
