import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import warm_python
from support import ROOT

from hopcast import api
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.report.model_card import write_card
from hopcast.trained.model_file import TrainedModel
from hopcast.trained.shipped_models import SHIPPED, model_path

EXAMPLES = ROOT / "examples"
ROUTERS = ROOT / "tests/fixtures/routers/network.yaml"
BACKBONE = (EXAMPLES / "backbone/topology.graphml", "--flows", EXAMPLES / "backbone/flows.csv")
QUICK = ("--duration", "5s")
SLOW_LINKS = """
defaults:
  link: {rate: 25 kbit/s, framing: none, buffer: 32 packets}
  flow: {packet_size: [300 bit, 1700 bit]}
links: [{nodes: [a, b]}, {nodes: [b, c], scheduler: sp}]
flows:
  - {name: f, path: [a, b, c], rate: 1.5 kbit/s, slo: {mean: 1 s}}
  - {name: g, path: [b, c], rate: 1.5 kbit/s, class: 1}
"""


def edited(tmp_path, path, old, new):
    assert old in path.read_text()
    (tmp_path / path.name).write_text(path.read_text().replace(old, new))
    return path.name


def test_the_smallest_example_gets_numbers_and_a_verdict(hopcast):
    printed = hopcast("predict", EXAMPLES / "video.yaml", "-o", "out.json")
    assert hopcast("predict", EXAMPLES / "video.yaml") in (ROOT / "README.md").read_text(encoding="utf-8")
    (row,) = json.loads(Path("out.json").read_bytes())
    assert (row["model"], row["verdict"], row["slowest_hop"]) == ("simulation", "meets in simulation", "b->c")
    assert row["min_s"] == pytest.approx(417 * 8 * 1.1e-8 + 50e-9)
    assert row["lower_p99_9_s"] < row["p99_9_s"] < row["upper_p99_9_s"] < 2e-4
    assert all(
        text in printed
        for text in ("meets in simulation", "for each flow by itself", "no measured equipment")
    )


def test_what_if_stands_beside_the_base_case_and_sets_the_status(hopcast):
    hopcast("predict", *BACKBONE, *QUICK)
    printed = hopcast(
        "predict",
        *BACKBONE,
        *QUICK,
        "--fail",
        "north-east",
        "--fail",
        "island-south",
        "-o",
        "o.csv",
        status=1,
    )
    rows = pd.read_csv("o.csv").set_index(["flow", "case"]).sort_index()
    assert rows.loc["trading", "verdict"].tolist() == ["meets in simulation", "misses"]
    assert rows.loc["trading", "min_s"].round(4).tolist() == [0.001, 0.0055]
    assert rows.loc["video", "verdict"].iloc[1] == "misses" and rows.loc["video", "mean_s"].isna().iloc[1]
    assert "cut off" in printed and "north > west > south > east" in printed


def test_more_traffic_that_overloads_a_link_misses_but_an_overloaded_file_is_refused(hopcast, tmp_path):
    assert "south->island is overloaded" in hopcast("predict", *BACKBONE, *QUICK, "--scale", "1.6", status=1)
    flows = edited(tmp_path, BACKBONE[2], ",60,", ",99,")
    assert "topology.graphml: port south->island is overloaded" in hopcast(
        "predict", *BACKBONE[:2], flows, status=2
    )


def test_the_office_example_keeps_its_calls_safe_under_more_traffic():
    rows = api.predict(EXAMPLES / "office.yaml", scale=1.5).set_index(["flow", "case"])
    assert rows.loc["calls", "verdict"].tolist() == ["meets in simulation"] * 2
    assert rows.loc[("backup", "scale 1.5"), "loss"] > 0.1 > rows.loc[("backup", "base"), "loss"]


def test_a_learnt_model_names_its_equipment_and_stands_beside_the_simulation(hopcast):
    printed = hopcast("predict", ROUTERS, *QUICK, "-o", "o.parquet", status=1)
    rows = pd.read_parquet("o.parquet").set_index("flow")
    assert all(
        text in printed
        for text in ("HVNet's virtual-machine routers", "    simulation", "Best to measure next")
    )
    assert rows["outside_range"].isna().all() and (rows["p50_s"] > 3 * rows["sim_p50_s"]).all()
    assert rows["verdict"].dropna().to_dict() == {"control": "cannot tell", "telemetry": "meets"}


def test_probes_move_and_narrow_the_other_flows():
    before, after = (
        api.predict(ROUTERS, probes=probes, effort=0.02).set_index("flow")
        for probes in (None, ROUTERS.with_name("probes.csv"))
    )
    assert after.loc["sync", "p99_s"] == pytest.approx(380e-6) and after.loc["control", "verdict"] == "meets"
    ratios = [
        rows.loc["control", "upper_p99_s"] / rows.loc["control", "lower_p99_s"] for rows in (before, after)
    ]
    assert ratios[1] < 0.8 * ratios[0]


def test_outside_its_range_a_model_never_says_meets(hopcast):
    printed = hopcast("predict", EXAMPLES / "video.yaml", "--model", "hvnet", *QUICK, status=1)
    assert "link rate below" in printed and "cannot tell" in printed and " meets" not in printed


def test_mhnet_answers_a_network_of_its_kind_about_as_the_simulation_does(tmp_path):
    (tmp_path / "slow.yaml").write_text(SLOW_LINKS)
    rows = api.predict(tmp_path / "slow.yaml", model="mhnet")
    assert rows["mean_s"].tolist() == pytest.approx(rows["sim_mean_s"].tolist(), rel=0.1)
    assert rows[["variance_s2", "loss"]].notna().all(axis=None)
    assert rows["verdict"][0] == "meets in simulation", "its card says that it did not beat the simulation"


@pytest.mark.parametrize(
    ("network", "options", "message"),
    [
        (
            EXAMPLES / "office.yaml",
            ["--model", "hvnet"],
            "scheduler drr of link router->cloud. Use --model simulation.",
        ),
        ("slow.yaml", ["--model", "hvnet"], "Use --model simulation or mhnet."),
        (
            EXAMPLES / "video.yaml",
            ["--model", "mhnet"],
            "unlimited buffer of link a->b. Use --model simulation.",
        ),
        (EXAMPLES / "video.yaml", ["--model", "absent"], "there is no model absent"),
        (
            EXAMPLES / "video.yaml",
            ["--model", ROOT / "tests/fixtures/format-1/sim2hw.safetensors"],
            "has no card",
        ),
        (
            EXAMPLES / "video.yaml",
            ["--probes", ROUTERS.with_name("probes.csv")],
            "the network has no flow 'sync'",
        ),
        (EXAMPLES / "video.yaml", ["--fail", "a-c"], "is no link, like a-b"),
        (
            EXAMPLES / "video.yaml",
            ["--duration", "1e6s", "--link-rate", "1Tbps", "--scale", "1000"],
            "the limit",
        ),
        (BACKBONE[0], [], "needs --flows"),
    ],
)
def test_a_refusal_names_its_cause_and_leaves_the_output_alone(hopcast, tmp_path, network, options, message):
    (tmp_path / "slow.yaml").write_text(SLOW_LINKS)
    (tmp_path / "o.csv").write_text("before")
    assert message in hopcast("predict", network, *options, "-o", "o.csv", status=2)
    assert (tmp_path / "o.csv").read_text() == "before"


def test_names_stay_text_in_the_report_and_in_a_spreadsheet(hopcast, tmp_path):
    (tmp_path / "n.yaml").write_text(
        'name: "<i>n"\nlinks: [{nodes: ["=cmd", "<script>"], rate: 1 Mbit/s}]\n'
        'flows: [{name: "@<b>", path: ["=cmd", "<script>"], rate: 1 kbit/s, packet_size: 9 B}]'
    )
    hopcast("predict", "n.yaml", "--scale", "2", "--report", "r.html", "-o", "o.csv")
    page, rows = (tmp_path / "r.html").read_text(encoding="utf-8"), pd.read_csv("o.csv")
    assert not any(tag in page for tag in ("<script", "<i>", "@<b>")) and "&lt;script&gt;" in page
    assert page.count("<polygon") == page.count('class="map"') == 2
    assert rows.loc[0, ["flow", "slowest_hop"]].tolist() == ["'@<b>", "'=cmd-><script>"]


@pytest.mark.parametrize("name", SHIPPED)
def test_the_docs_have_each_shipped_models_own_card(name, tmp_path):
    write_card(TrainedModel.load(model_path(name)).header, tmp_path / "card")
    assert (tmp_path / "card").read_bytes() == (ROOT / f"docs/models/{name}.md").read_bytes()


def test_in_a_new_process_hvnet_gives_what_the_workflow_got(sim2hw_data, tmp_path):
    command = [warm_python.with_libraries() / "hopcast", "predict", "--model", "hvnet"]
    command += [sim2hw_data / "network-configs/nw-0.json", "--duration", "1s", "-o", tmp_path / "o.parquet"]
    subprocess.run(
        [*command, "--gamma", sim2hw_data / "hvnet-flow-gamma-params/gamma-params.json"], check=True
    )
    ours = pd.read_parquet(tmp_path / "o.parquet").set_index("flow")
    theirs = PREDICTIONS.read(ROOT / "tests/fixtures/hvnet.sample.parquet")
    for column, prefix in (("predicted", ""), ("lower", "lower_"), ("upper", "upper_")):
        values = [
            ours.loc[flow, prefix + target]
            for flow, target in zip(theirs["flow"], theirs["target"], strict=True)
        ]
        np.testing.assert_allclose(values, theirs[column], rtol=1e-5)


def test_the_api_does_what_the_commands_do(hopcast):
    for command, table in (
        ("simulate", api.simulate(EXAMPLES / "shaped.yaml")),
        ("bound", api.bound(EXAMPLES / "shaped.yaml")),
    ):
        hopcast(command, EXAMPLES / "shaped.yaml", "-o", "o.parquet")
        pd.testing.assert_frame_equal(pd.read_parquet("o.parquet"), table)


def test_a_reason_that_several_flows_share_is_said_of_each(hopcast, tmp_path):
    (tmp_path / "two.yaml").write_text(
        "defaults: {flow: {period: 1 ms, packet_size: 100 B, slo: {max: 1 ms}}}\n"
        "links: [{nodes: [a, b], rate: 1 Gbit/s}]\n"
        "flows: [{name: left, path: [a, b]}, {name: right, path: [a, b]}]\n"
    )
    printed = hopcast("predict", "two.yaml", *QUICK)
    assert "Each of left, right: meets in simulation, since its worst case is within its limits." in printed
