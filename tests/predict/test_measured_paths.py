"""A measurement is an answer of its own. The equipment here explains nothing, so no fit can hide a fault."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from hopcast import api
from hopcast.base.errors import HopcastError
from hopcast.calibrate import trial_runs
from hopcast.calibrate.unexplained import Unexplained
from hopcast.formats.equipment_file import equipment_text, parse_equipment
from hopcast.network.equipment import Device, Equipment
from hopcast.network.evidence import Calibration, FitEvidence
from hopcast.network.measured_path import MeasuredPath


@pytest.fixture(autouse=True)
def short_runs(monkeypatch, tmp_path):
    monkeypatch.setattr(trial_runs, "FULL_WORK", 2e5)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "plain.yaml").write_text("kinds: {default: {}}")


def rtts_ms(count=1000, floor_ms=10.1, jitter_ms=0.2):
    return floor_ms + np.random.default_rng(0).exponential(jitter_ms, count)


def predict(links, flows, logs, equipment="plain.yaml", command=api.predict, link=None, **options):
    """Each link takes 5 ms. A flow is named after its ends, and `logs` has round trips by file name."""
    network = {
        "defaults": {
            "link": {"rate": "20 Mbit/s", "delay": "5 ms", **(link or {})},
            "flow": {"packet_size": "172 B"},
        },
        "links": [{"nodes": link.split("-")} for link in links.split()],
        "flows": [
            {"name": name, "from": name[0], "to": name[1], "rate": "70 kbit/s"} | keys
            for name, keys in flows.items()
        ],
    }
    Path("n.yaml").write_text(yaml.safe_dump(network))
    for name, times_ms in logs.items():
        Path(name).write_text(f"192.0.2.1 : {' '.join(f'{ms:.3f}' for ms in times_ms).replace('nan', '-')}\n")
    probes = [f"{name[:3]}={name}" for name in logs]
    table = command("n.yaml", equipment=equipment, probes=probes, **{"effort": 0.005} | options)
    return table.set_index("flow") if command is api.predict else table


def slo(**limits):
    return {"slo": limits}


def test_a_flow_meets_only_if_it_does_with_all_of_the_wait_on_its_way():
    flows = {f"ab{limit}": slo(mean=f"{limit} ms") for limit in (8, 12, 16)}
    rows = predict("a-b", flows, {"a-b": rtts_ms(jitter_ms=8)})
    assert list(rows["verdict"]) == ["misses", "cannot tell", "meets"]
    assert list(rows["basis"].dropna()) == ["measurement"] * 2
    assert "may arise in its direction" in rows.loc["ab12", "reason"]
    assert rows.loc["ab8", "lower_mean_s"] < 5.2e-3 and rows.loc["ab8", "mean_s"] == pytest.approx(
        9e-3, rel=0.05
    )


def test_the_files_own_traffic_explains_on_which_way_packets_wait():
    load = {"rate": "17 Mbit/s", "packet_size": "1400 B"}
    flows = {"ab": slo(mean="6 ms"), "ba": slo(mean="6 ms"), "ab-load": load}
    rows = predict("a-b", flows, {"a-b": rtts_ms(5000, jitter_ms=2.2)})
    assert list(rows["verdict"][:2]) == ["misses", "meets"]
    idle = predict("a-b", flows | {"ab-load": load | {"rate": "18.6 Mbit/s"}}, {"a-b": rtts_ms()})
    assert idle.loc["ba", "mean_s"] > 5e-3
    assert (
        idle.loc["ba", "verdict"] == "meets in simulation"
        and "Did that traffic run?" in idle.attrs["notes"][-1]
    )


def test_a_buffer_that_tcp_fills_one_way_does_not_make_the_other_way_miss():
    upload = {"traffic": "tcp", "rate": "30 Mbit/s", "packet_size": "1448 B"}
    logs = {"a-b": rtts_ms(floor_ms=280, jitter_ms=10)}
    rows = predict("a-b", {"ab": upload, "ba": slo(p99="50 ms")}, logs, link={"buffer": "20 ms"})
    assert rows.loc["ba", "verdict"] == "cannot tell"


def test_rare_spikes_reach_the_tail_and_the_jitter():
    times_ms = rtts_ms(400)
    times_ms[::40] = np.linspace(170, 224, 10)
    flows = {
        "ab": slo(p99="80 ms"),
        "ba": slo(jitter="5 ms"),
        "ab2": slo(p99="150 ms"),
        "ab3": slo(p50="6 ms"),
    }
    assert list(predict("a-b", flows, {"a-b": times_ms})["verdict"]) == [
        "misses",
        "misses",
        "cannot tell",
        "meets",
    ]


def test_ten_pings_bound_no_loss_and_no_tail():
    flows = {"ab": slo(loss="0.1%"), "ab2": slo(p99="1 s"), "ab3": slo(p50="10 ms")}
    rows = predict("a-b", flows, {"a-b": rtts_ms(10)})
    assert list(rows["verdict"]) == ["cannot tell", "cannot tell", "meets"]
    assert "allow for 25.9%" in rows.loc["ab", "reason"] and "takes 299 packets" in rows.loc["ab2", "reason"]


def test_a_bad_site_is_named_and_the_others_clear_the_link_that_they_share():
    bad_ms = rtts_ms(floor_ms=40, jitter_ms=20)
    bad_ms[::10] = np.nan
    logs = {"h-a": rtts_ms(floor_ms=20.2), "h-b": rtts_ms(floor_ms=20.2), "h-c": bad_ms}
    flows = {name: slo(p99="25 ms") for name in ("ha", "hc", "pc", "hp", "hd")}
    rows = predict("h-p p-a p-b p-c p-d", flows, logs)
    assert list(rows["verdict"]) == ["meets", "misses", "cannot tell", "meets", "meets in simulation"]
    (note,) = [note for note in rows.attrs["notes"] if "the file explains" in note]
    assert "h<->c" in note and "the loss is 10%" in note


def test_a_good_log_does_not_hide_a_bad_one_of_the_same_path():
    logs = {"a-b by night": rtts_ms(), "a-b by day": rtts_ms(jitter_ms=2)}
    assert predict("a-b", {"ab": slo(p99="12 ms")}, logs).loc["ab", "verdict"] == "cannot tell"


def test_unexplained_waits_may_grow_with_the_load_and_only_that_load_is_vouched_for():
    flows = {"ab": slo(p99="40 ms"), "ab-load": {"rate": "7 Mbit/s", "packet_size": "1400 B"}}
    quiet, queued = (
        predict("a-b", flows, {"a-b": rtts_ms(floor_ms=floor_ms, jitter_ms=jitter_ms)}, scale=2).loc["ab"]
        for floor_ms, jitter_ms in ((10.1, 0.17), (10.3, 3))
    )
    assert list(quiet["verdict"]) == ["meets", "meets in simulation"]
    assert list(queued["verdict"]) == ["meets", "cannot tell"] and "may grow" in queued["reason"].iloc[1]


@pytest.mark.parametrize(
    ("times_ms", "verdict"),
    [
        (rtts_ms(2000), "meets in simulation"),
        (rtts_ms(20), "cannot tell"),
        (rtts_ms(2000, jitter_ms=5), "cannot tell"),
    ],
)
def test_tcps_goodput_must_hold_under_the_loss_and_the_traffic_that_pings_allow(times_ms, verdict):
    transfer = {"traffic": "tcp", "rate": "5 Mbit/s", "packet_size": "1448 B", **slo(goodput="4 Mbit/s")}
    assert predict("a-b", {"ab": transfer}, {"a-b": times_ms}).loc["ab", "verdict"] == verdict


def test_pauses_that_are_rare_on_each_link_add_up_along_a_path():
    times_ms = rtts_ms(20_000)
    times_ms[::170] = 200
    logs = dict.fromkeys(("a-b", "b-c", "c-d"), times_ms)
    rows = predict("a-b b-c c-d", {"ab": slo(p99="50 ms"), "ad": slo(p99="50 ms")}, logs)
    assert list(rows["verdict"]) == ["meets", "cannot tell"]


@pytest.mark.parametrize(("limit", "is_met"), [("50 ms", True), ("11 ms", False)])
def test_a_plan_confirms_by_a_bound_that_has_the_measurements_in_it(limit, is_met):
    logs = dict.fromkeys(("a-b", "b-c", "a-c"), rtts_ms(jitter_ms=0.5))
    table = predict("a-b b-c a-c", {"ab": slo(p99=limit)}, logs, command=api.plan, effort=0)
    assert table.attrs["meets_all_slos"] == is_met


def test_a_measurement_outranks_equipment_that_is_slower():
    Path("slow.yaml").write_text("kinds: {default: {delay: 3 ms}}")
    row = predict("a-b", {"ab": slo(p99="12 ms")}, {"a-b": rtts_ms()}, "slow.yaml").loc["ab"]
    assert row["verdict"] == "meets" and row["mean_s"] == pytest.approx(5.2e-3, rel=0.02)


def test_pings_that_queue_behind_a_part_of_a_nodes_packets_say_nothing_of_its_other_core():
    flows = {"ab": slo(p99="60 ms"), "ab-load": {"rate": "7 Mbit/s", "packet_size": "1400 B"}}
    no_room_for_a_slow_node = {"a-b": rtts_ms(floor_ms=10.1, jitter_ms=3)}
    assert predict("a-b", flows, no_room_for_a_slow_node).loc["ab", "verdict"] == "meets"
    logs = {"a-b": rtts_ms(floor_ms=15, jitter_ms=3)}
    row = predict("a-b", flows, logs).loc["ab"]
    assert row["verdict"] == "cannot tell" and "another core" in row["reason"]
    predict("a-b", flows, logs, command=api.plan, breaks="breaks.csv", effort=0.02)
    assert "another core" in Path("breaks.csv").read_text()


def test_only_a_summary_with_its_minimum_shows_that_its_waits_are_no_queue():
    def queue_like_s(**measured):
        path = MeasuredPath(
            "a-b", ("a", "b"), ("b", "a"), 448, 0, (0.1, 0.1), (500, 500), 1e-4, True, 1e-4, measured, {}, {}
        )
        return Unexplained(path).queue_like_s

    assert queue_like_s(mean_s=0.010, p99_s=0.0136) == pytest.approx(1e-3, rel=0.3)
    assert queue_like_s(mean_s=0.010, p99_s=0.0136, min_s=0.005) == 0


def test_a_plan_takes_the_measurements_too():
    breaks = "breaks.csv"
    predict("a-b", {"ab": slo(p99="20 ms")}, {"a-b": rtts_ms(jitter_ms=4)}, command=api.plan, breaks=breaks)
    assert "may arise in its direction" in Path(breaks).read_text()


def test_an_equipment_file_keeps_its_measurements():
    measured = {"mean_s": 0.0301234, "p99_s": 0.09, "variance_s2": 4e-4, "loss": 0.0, "packets": 1000.0}
    steady = {"mean_s": 0.0101, "p99_s": 0.0101}
    path = MeasuredPath(
        "a<->b",
        ("a", "b"),
        ("b", "a"),
        448,
        0,
        (0.005, 0),
        (51, 51),
        0.0101,
        False,
        0.0101,
        measured,
        steady,
        steady,
    )
    evidence = FitEvidence(most_loads={"default": 0.005}, paths=(path,))
    text = equipment_text(Calibration(Equipment({"default": Device()}), "pings", evidence))
    (read,) = parse_equipment(text).evidence.paths
    assert read.measured == pytest.approx(measured) and read.hops == path.hops and read.loads == path.loads
    Path("e.yaml").write_text(text)
    assert predict("a-b", {"ab": slo(p99="60 ms")}, {}, "e.yaml").loc["ab", "verdict"] == "cannot tell"
    with pytest.raises(HopcastError, match="an entry for each of the path's 2 links"):
        parse_equipment(text.replace("[0.005, 0.0]", "[0.005]"))
