from collections import namedtuple
from dataclasses import replace

import numpy as np
import pytest
from exact_queues import md1
from support import line

from hopcast.answers.forecast_table import shown_columns
from hopcast.answers.judge import Verdict, judge
from hopcast.answers.slos import Slos
from hopcast.base.errors import HopcastError
from hopcast.formats.readers import Case
from hopcast.network.flow import Flow
from hopcast.network.link import Link, Queue
from hopcast.network.model import Network, Node
from hopcast.network.traffic import Gamma, OnOff
from hopcast.network.what_if import scaled, with_failures
from hopcast.predict.forecast import forecast
from hopcast.predict.models import plain_model
from hopcast.predict.simulation.simulator import Simulator

Said = namedtuple("Said", ["word", "reason"])


def one_link(load, **flow):
    return line([Flow("f", ("a", "b"), load * 1e6, 1000, **flow)], [1e6], framing="none")


def predicted(network, slo=None, seed=0, duration_s=None):
    """The first flow's row and its verdict, by the simulation alone."""
    first = replace(network.flows[0], slo=tuple((slo or {}).items()))
    network = replace(network, flows=(first, *network.flows[1:]))
    prediction = Simulator(seed, duration_s)(network, np.ones(len(network.flows), bool))
    verdicts = judge(Slos.of(network.flows), [prediction.answer])
    row = shown_columns(prediction.answer).join(prediction.details).iloc[0]
    return row, Said(Verdict(verdicts.verdicts[0]).text, verdicts.reasons[0])


def test_the_intervals_hold_the_truth_about_nine_times_in_ten():
    network, (truth,) = md1(0.8)
    rows = [predicted(network, seed=seed, duration_s=1000)[0] for seed in range(60)]
    for name, value in (("mean_s", truth.mean_s), ("p99_9_s", truth.quantile_s(0.999))):
        held = [row[f"lower_{name}"] <= value <= row[f"upper_{name}"] < np.inf for row in rows]
        assert 0.85 <= np.mean(held) < 1


def test_a_tail_of_many_packets_from_few_episodes_has_no_upper_end():
    row, verdict = predicted(md1(0.95)[0], {"p99_9_s": 1}, duration_s=300)
    assert row["packets"] > 250_000 and row["upper_p99_9_s"] == np.inf and row["upper_p90_s"] < 1
    assert verdict == ("cannot tell", "the runs are too short to confirm its limit on p99.9")


def test_the_runs_grow_only_until_the_verdict_is_clear():
    network, (truth,) = md1(0.95)
    answers = [predicted(network, {"p99_9_s": factor * truth.quantile_s(0.999)}) for factor in (2, 1.1)]
    (far, far_verdict), (near, near_verdict) = answers
    assert far_verdict.word == near_verdict.word == "meets in simulation"
    assert far["packets"] < near["packets"]


def test_the_warm_up_is_not_counted():
    """The buffer takes 10 s to fill, and then stays full."""
    network = line([Flow("f", ("a", "b"), 1.1e6, 1000)], [1e6], framing="none", queues=(Queue(1, 1000),))
    row, _ = predicted(network, duration_s=400)
    assert row["p25_s"] > 0.98 and row["loss"] == pytest.approx(1 / 11, rel=0.05)


def test_a_loss_that_was_not_seen_keeps_an_interval_as_wide_as_a_burst():
    def upper_loss(**flow):
        network = line([Flow("f", ("a", "b"), 1e4, 1000, **flow)], [1e6], queues=(Queue(1, 1000),))
        row, _ = predicted(network, duration_s=1e4)
        assert row["loss"] == 0
        return row["upper_loss"] * row["packets"]

    assert 3 <= upper_loss() < 5 and upper_loss(traffic=OnOff(1, 9)) > 3 * 100


@pytest.mark.parametrize("seed", range(5))
def test_bursts_that_rarely_meet_count_in_the_mean_before_a_run_has_seen_it(seed):
    """One burst in 300 meets the other flow's, and then waits for some 100 ms."""
    flows = [Flow(name, ("a", "b"), 1200, 1000, OnOff(1, 599)) for name in "fg"]
    network = line(flows, [1e6], framing="none")
    assert predicted(network, {"mean_s": 2.7e-3}, seed, duration_s=3e4)[1].word != "meets in simulation"


def test_a_full_link_spreads_its_queue_over_the_buffer():
    network = line([Flow("f", ("a", "b"), 1e9, 1000)], [1e9], framing="none", queues=(Queue(1, 20_000),))
    row = forecast("base", network, plain_model(Case(network), Simulator(0, duration_s=2))).flows.iloc[0]
    assert row[["p25_s", "mean_s", "p99_s"]].tolist() == pytest.approx([0.005, 0.01, 0.0198], rel=0.12)
    assert row["upper_p99_s"] == pytest.approx(0.02)


def test_queues_that_cannot_settle_never_meet():
    flows = [Flow("f", tuple("abc"), 5e8, 1000), *(Flow(p, tuple(p), 5e8, 1000) for p in ("ab", "bc"))]
    network = line(flows, framing="none", queues=(Queue(1, 20_000),))
    row, verdict = predicted(network, {"mean_s": 0.01}, duration_s=0.2)
    assert row["mean_s"] < 1e-3 and verdict.word == "cannot tell" and "long run" in verdict.reason


@pytest.mark.parametrize(
    ("slo", "places", "expected"),
    [
        ({"max_s": 1}, None, "cannot tell"),
        ({"max_s": 2e-3}, None, "misses"),
        ({"loss": 0}, None, "meets in simulation"),
        ({"loss": 0}, 99, "cannot tell"),
        ({"min_s": 1.1e-3}, None, "meets in simulation"),
        ({"p99_999_s": 1}, None, "cannot tell"),
        # 3 places lose 2.7%, and lost packets are late.
        ({"p99_s": 1}, 3, "misses"),
        ({"p95_s": 1}, 3, "meets in simulation"),
        ({"p95_s": 2.5e-3}, 3, "misses"),
        ({"mean_s": 1}, 3, "cannot tell"),
        ({"mean_s": 1, "loss": 0.05}, 3, "meets in simulation"),
    ],
)
def test_verdicts(slo, places, expected):
    network = line([Flow("f", ("a", "b"), 5e5, 1000)], [1e6], framing="none", queues=(Queue(1, places),))
    assert predicted(network, slo, duration_s=200)[1].word == expected


def test_the_hops_add_up_to_the_mean():
    network = line(
        [Flow("f", tuple("abcd"), 4e6, 8000)], [1e8, 5e6, 1e7], delay_s=1e-4, queues=(Queue(1, 999),)
    )
    row, _ = predicted(network, duration_s=2000)
    assert row["hops_s"].sum() == pytest.approx(row["mean_s"], rel=0.05)
    assert row["hops_s"].argmax() == 1


def test_scaling_reaches_a_fitted_packet_rate():
    (flow,) = scaled(one_link(0.1, traffic=Gamma(2, 0.01)), 1.5).flows
    assert (flow.rate_bps, flow.packets_per_s) == pytest.approx((1.5e5, 75))


def test_a_failed_link_is_found_among_names_with_dashes():
    cables = [("a", "b-c"), ("a-b", "c"), ("a", "a-b"), ("c", "b-c")]
    links = tuple(Link(*ends, 1e6) for cable in cables for ends in (cable, cable[::-1]))
    network = Network(
        "n", tuple(map(Node, ["a", "b-c", "a-b", "c"])), links, (Flow("f", ("a", "b-c"), 1, 8),)
    )
    assert with_failures(network, ["b-c-a"]).flows[0].path == ("a", "a-b", "c", "b-c")
    assert with_failures(network, ["a->b-c", "c-a-b"]).flows == ()
    with pytest.raises(HopcastError, match="several links"):
        with_failures(network, ["a-b-c"])


@pytest.mark.parametrize("duration_s", [20, 200])
def test_filling_a_low_class_at_the_start_leaves_no_trace_in_a_high_one(duration_s):
    flows = [Flow("high", ("a", "b"), 3e6, 1000), Flow("low", ("a", "b"), 7e6, 1000, traffic_class=1)]
    network = line(flows, [1e7], framing="none", scheduler="sp", queues=(Queue(1, 9000),) * 2)
    assert predicted(network, duration_s=duration_s)[0]["max_s"] < 2e-3


def test_a_long_last_link_does_not_bias_the_loss():
    network = line(
        [Flow("f", ("a", "b"), 2e7, 1000)],
        [1e7],
        framing="none",
        delay_s=0.05,
        queues=(Queue(1, None, 9000),),
    )
    assert predicted(network, duration_s=10)[0]["loss"] == pytest.approx(0.5, rel=0.01)


def test_a_rare_giant_packet_counts_in_the_mean_before_a_run_has_met_it():
    """It takes 10 s, and by Pollaczek and Khinchine makes the mean 3.9 ms."""
    mix = ((1000, 1 - 5e-7), (10**7, 5e-7))
    network = line([Flow("f", ("a", "b"), 1.005e5, 1005, size_mix=mix)], [1e6], framing="none")
    rows = [predicted(network, seed=seed, duration_s=5000)[0] for seed in range(4)]
    assert any(row["max_s"] < 0.1 for row in rows) and all(row["upper_mean_s"] > 3.9e-3 for row in rows)
