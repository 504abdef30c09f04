"""Verdicts behind gates and under a clock error. Most networks here could pass a careless simulation."""

import pytest
from judging import MEETS, judged, planned, written

from hopcast import api
from hopcast.base.errors import HopcastError

SP = {"scheduler": "sp"}
BULK = {"path": list("abc"), "class": 1, "rate": "300 Mbit/s"}


def window(start_us, length_us, cycle_us=200, others="1"):
    """Class 0 has this window, and the other class the rest."""
    entries = [(start_us, others), (length_us, "0"), (cycle_us - start_us - length_us, others)]
    return {"gates": "; ".join(f"{lasts} us: {queues}" for lasts, queues in entries if lasts)}


def stream(slo, period="200 us", **keys):
    return {"path": list("abc"), "period": period, "offset": "0 us", "slo": slo} | keys


EXACT = {"a-b": window(0, 10), "b-c": window(10, 10)}


def test_a_run_shows_that_a_variation_is_missed(tmp_path):
    links = {"a-b": window(0, 10, cycle_us=200), "b-c": window(10, 20, cycle_us=400)}
    row = judged(written(tmp_path, links, {"s": stream({"variation": "100 us"})}, SP)).loc["s"]
    assert (row["verdict"], row["basis"]) == ("misses", "simulation") and "variation" in row["reason"]


def test_a_rare_frame_in_the_way_of_a_full_window_is_not_left_to_luck(tmp_path):
    """Each time that it is in the way, the stream falls another cycle behind."""
    links = {"a-b": {}, "b-c": {"gates": "10 us: 1; 10 us: 0, 1; 180 us: 1"}}
    flows = {"s": stream({"p90": "1 ms"}), "rare": BULK | {"path": ["b", "c"], "rate": "1 bit/s"}}
    row = judged(written(tmp_path, links, flows, SP)).loc["s"]
    assert row["verdict"] == "cannot tell" and "no room to spare" in row["reason"]


def test_a_rare_frame_that_fits_no_window_is_a_miss(tmp_path):
    sizes = {"packet_size": [{"size": "100 B", "share": 0.9999999}, {"size": "1400 B", "share": 1e-7}]}
    flows = {"s": {"path": list("abc"), "rate": "1 Mbit/s", "slo": {"p50": "1 s"}} | sizes}
    path = written(tmp_path, EXACT, flows, SP | {"buffer": "100 packets"})
    row = judged(path).loc["s"]
    assert row["verdict"] == "misses" and "longest window" in row["reason"]
    assert planned(path, effort=0)[1]["", "s"] == "overload"


def test_a_period_that_drifts_slowly_is_not_confirmed_at_the_phases_of_a_few_runs(tmp_path):
    """For 2% of a day, its frames just miss their window."""
    flows = {"s": stream({"p99": "22 us"}, period="200.000001 us")}
    links = {"a-b": {"gates": "199 us: 0; 1 us: 1"}, "b-c": {}}
    row = judged(written(tmp_path, links, flows, SP)).loc["s"]
    assert row["verdict"] == "cannot tell" and "drifts against the gates" in row["reason"]


@pytest.mark.parametrize(("limit", "expected"), [("150 us", MEETS), ("100 us", "misses")])
def test_a_free_clock_meets_the_gates_at_all_phases(tmp_path, limit, expected):
    """Its wait is spread evenly up to 170 us, for 85% of its frames."""
    flows = {"s": {"path": list("abc"), "period": "200 us", "slo": {"p75": limit}}}
    row = judged(written(tmp_path, {"a-b": window(0, 40), "b-c": {}}, flows, SP)).loc["s"]
    assert (row["verdict"], row["basis"]) == (expected, "simulation")


@pytest.mark.parametrize(("limit", "expected"), [("2 ms", MEETS), ("200 us", "cannot tell")])
def test_a_simulation_allows_for_the_clock_error(tmp_path, limit, expected):
    flows = {"s": stream({}), "bulk": BULK | {"slo": {"p90": limit}}}
    assert judged(written(tmp_path, EXACT, flows, SP, clock_error="1 us"), 3e6)["verdict"]["bulk"] == expected


def test_a_clock_error_costs_nothing_where_one_clock_times_all(tmp_path):
    flows = {"s": stream({}), "bulk": BULK | {"slo": {"p90": "100 us"}}}
    row = judged(written(tmp_path, EXACT | {"b-c": {}}, flows, SP, clock_error="1 us")).loc["bulk"]
    assert (row["verdict"], row["remarks"]) == (MEETS, "")


@pytest.mark.parametrize("options", [{"equipment": "linux"}, {"model": "hvnet"}])
def test_measured_models_refuse_gates_by_name(tmp_path, options):
    with pytest.raises(HopcastError, match="gates of link"):
        api.predict(written(tmp_path, EXACT, {"s": stream({})}, SP), **options)
