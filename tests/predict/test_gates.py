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


def test_a_proved_schedule_meets_without_a_run(tmp_path):
    flows = {"s": stream({"max": "20.01 us", "variation": "10 ns"}), "bulk": BULK}
    row = judged(written(tmp_path, EXACT, flows, SP), most_work=0).loc["s"]
    assert (row["verdict"], row["basis"]) == (MEETS, "proof")


def test_the_table_has_the_values_behind_the_gates_and_the_variation(tmp_path):
    links = {"a-b": window(0, 10), "b-c": window(50, 10)}
    flows = {"s": stream({"max": "1 ms", "variation": "1 us"}), "bulk": BULK | {"slo": {"p99": "1 ms"}}}
    table = api.predict(written(tmp_path, links, flows, SP), effort=0.01).set_index("flow")
    assert (table["verdict"] == MEETS).all() and table["assumptions"].isna().all()
    assert table["mean_s"]["s"] == pytest.approx(60e-6, abs=1e-9) and table["queueing_hop"]["s"] == "b->c"
    assert table["variation_s"]["s"] <= table["variation_bound_s"]["s"] < 1e-8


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


def test_a_clock_error_that_costs_a_cycle_is_a_miss_at_a_corner(tmp_path):
    flows = {"s": stream({"p99": "50 us"})}
    row = judged(written(tmp_path, EXACT, flows, SP, clock_error="1 us")).loc["s"]
    assert row["verdict"] == "misses" and "the clock of a is 1 µs late" in row["remarks"]
    roomy = EXACT | {"b-c": window(9, 12)}
    row = judged(written(tmp_path, roomy, flows, SP, clock_error="1 us"), most_work=0).loc["s"]
    assert (row["verdict"], row["basis"]) == (MEETS, "proof")


@pytest.mark.parametrize(("limit", "expected"), [("2 ms", MEETS), ("100 us", "cannot tell")])
def test_a_simulation_allows_for_the_clock_error(tmp_path, limit, expected):
    flows = {"s": stream({}), "bulk": BULK | {"slo": {"p90": limit}}}
    assert judged(written(tmp_path, EXACT, flows, SP, clock_error="1 us"), 3e6)["verdict"]["bulk"] == expected


def in_slots(slo, **keys):
    """Five senders whose frames reach x one after the other, and their links."""
    flows = {
        name: stream(slo, "10 ms", path=[name, "x", "y"], offset=f"{10 * number} us", **keys)
        for number, name in enumerate("abcde")
    }
    return {f"{name}-x": {} for name in flows}, flows


@pytest.mark.parametrize(("buffer", "holds"), [("2 packets", False), ("2500 B", False), ("20 packets", True)])
def test_a_buffer_must_hold_the_streams_that_a_clock_error_brings_together(tmp_path, buffer, holds):
    links, flows = in_slots({"loss": "1%"})
    flows["bulk"] = {"path": ["x", "y"], "rate": "1 kbit/s"}  # so that nothing is proved
    table = judged(written(tmp_path, links | {"x-y": {"buffer": buffer}}, flows, clock_error="50 us"), 1e6)
    assert (table["verdict"][list("abcde")] == MEETS).tolist() == [holds] * 5


@pytest.mark.parametrize(("pool", "holds"), [("7 kB", False), ("100 kB", True)])
def test_a_shared_buffer_must_hold_the_streams_of_all_its_ports(tmp_path, pool, holds):
    links, flows = in_slots({})
    flows["other"] = stream({"loss": "1%"}, "10 ms", path=["x", "z"], offset="55 us")
    nodes = [{"name": "x", "shared_buffer": pool, "buffer_alpha": 8}]
    path = written(tmp_path, links | {"x-y": {}, "x-z": {}}, flows, nodes=nodes, clock_error="50 us")
    assert (judged(path, 1e6)["verdict"]["other"] == MEETS) == holds


def test_a_named_clock_is_said_to_have_no_error(tmp_path):
    links, flows = in_slots({"p90": "25 us"}, clock="query")
    table = api.predict(written(tmp_path, links | {"x-y": {}}, flows, clock_error="50 us"), effort=0.001)
    assert table["assumptions"].str.contains("whatever the clock_error").all()


def test_a_clock_error_costs_nothing_where_one_clock_times_all(tmp_path):
    flows = {"s": stream({}), "bulk": BULK | {"slo": {"p90": "100 us"}}}
    row = judged(written(tmp_path, EXACT | {"b-c": {}}, flows, SP, clock_error="1 us")).loc["bulk"]
    assert (row["verdict"], row["remarks"]) == (MEETS, "")


def test_a_plan_judges_a_rerouted_stream_at_gates_that_were_not_made_for_it(tmp_path):
    links = EXACT | {"a-d": window(0, 10), "d-c": window(10, 5)}
    table, breaks = planned(written(tmp_path, links, {"s": stream({"max": "30 us"})}, SP))
    assert breaks == {("a-b", "s"): "overload", ("b-c", "s"): "overload"}
    assert table.attrs["headroom"] == 1 and table.attrs["has_overload"]


@pytest.mark.parametrize("options", [{"equipment": "linux"}, {"model": "hvnet"}])
def test_measured_models_refuse_gates_by_name(tmp_path, options):
    with pytest.raises(HopcastError, match="gates of link"):
        api.predict(written(tmp_path, EXACT, {"s": stream({})}, SP), **options)


def test_a_clock_error_can_put_a_whole_burst_ahead_of_a_frame(tmp_path):
    """With clocks that agree, the frame leaves just before the burst comes."""
    burst = {"path": list("xbc"), "rate": "100 Mbit/s", "offset": "9.5 us"}
    burst["traffic"] = {"model": "bursts", "on": "20 us", "off": "1980 us"}
    flows = {"s": stream({"p90": "100 us"}, period="2 ms") | {"class": 1}, "burst": burst}
    links = {"a-b": {}, "x-b": {"rate": "10 Gbit/s"}, "b-c": {}}
    assert judged(written(tmp_path, links, flows, SP))["verdict"]["s"] == MEETS
    assert judged(written(tmp_path, links, flows, SP, clock_error="1 us"))["verdict"]["s"] == "misses"


def test_full_windows_without_chance_are_confirmed_once_the_queue_is_seen_not_to_grow(tmp_path):
    """No proof knows which of the two goes first, but each does half of the time."""
    flows = dict.fromkeys("st", stream({"mean": "28 us"}))
    rows = judged(written(tmp_path, {"a-b": window(0, 20), "b-c": {}}, flows, SP))
    assert (rows["verdict"] == MEETS).all() and (rows["basis"] == "simulation").all()


def test_a_queue_that_falls_behind_once_in_a_long_hyperperiod_is_not_confirmed(tmp_path):
    flows = {"s": stream({"p50": "1 s"}), "slow": stream({}, period="1000 s", packet_size="400 B")}
    rows = judged(written(tmp_path, {"a-b": window(0, 12), "b-c": {}}, flows, SP))
    assert rows["verdict"]["s"] != MEETS


def test_a_gate_that_lets_no_acknowledgement_through_starves_tcp_in_a_plan(tmp_path):
    links = {"a-b": {"one_way": True}, "b-a": {"one_way": True, "gates": "200 us: 0"}}
    flows = {"t": {"path": ["a", "b"], "traffic": "tcp", "class": 1}}
    assert planned(written(tmp_path, links, flows, SP | {"buffer": "50 packets"}))[1]["", "t"] == "overload"


def test_a_what_if_says_that_the_gates_stay(tmp_path):
    links = EXACT | {"a-d": window(0, 10), "d-c": window(10, 5)}
    path = written(tmp_path, links, {"s": stream({"max": "30 us"})}, SP)
    for options, note in (({"fail": ["a-b"]}, "schedule --fail"), ({"scale": 0.9}, "leave their windows")):
        table = api.predict(path, effort=0.001, **options)
        assert table["verdict"].tolist() == [MEETS, "misses"] and note in table.attrs["notes"][-1]
