"""The judge's rules, on answers that are written by hand."""

from dataclasses import replace

import numpy as np
import pytest

from hopcast.answers.answer import Answer, Basis, Cause, Estimate, Interval, texts
from hopcast.answers.judge import Verdict, judge
from hopcast.answers.lost_as_late import with_lost_as_late
from hopcast.answers.slos import Slos
from hopcast.network.flow import Flow
from hopcast.network.traffic import Tcp


def between(low, high, value=np.nan):
    ends = Interval(np.array([float(low)]), np.array([float(high)]))
    return Estimate.of(np.array([float(value)]), ends, ends)


def said(basis, longest_s=np.inf, cause=Cause.QUEUEING, **statistics):
    return Answer.of(basis, 1, cause, longest_s=np.array([longest_s]), statistics=statistics)


def judged(slo, *answers, **flow):
    verdicts = judge(Slos.of([Flow("f", ("a", "b"), 1e6, 1000, slo=tuple(slo.items()), **flow)]), answers)
    return Verdict(verdicts.verdicts[0]).text, Basis(verdicts.bases[0]), verdicts.reasons[0]


def verdict(slo, loss=(0, 0, 0), floors=None):
    """By a measured model, p99 is 1 to 2, p99.9 is 3 to 4, and the mean is 0.5 to 0.6."""
    arriving = {"p99_s": between(1, 2), "p99_9_s": between(3, 4), "mean_s": between(0.5, 0.6)}
    least, value, most = loss
    model = said(Basis.MEASURED_MODEL, **with_lost_as_late(arriving, between(least, most, value)))
    probe = said(Basis.MEASUREMENT, **{name: between(low, np.inf) for name, low in (floors or {}).items()})
    return judged(slo, model, probe)[0]


@pytest.mark.parametrize(
    ("slo", "options", "expected"),
    [
        ({"p99_s": 2}, {}, "meets"),
        ({"p99_s": 1.5}, {}, "cannot tell"),
        ({"p99_s": 0.9}, {}, "misses"),
        ({"p99_s": 2, "mean_s": 0.4}, {}, "misses"),
        ({"p95_s": 2}, {}, "meets"),  # a higher quantile vouches for it
        ({"p99_99_s": 99}, {}, "cannot tell"),
        ({"p99_99_s": 2}, {}, "misses"),
        # Lost packets are late.
        ({"p99_s": 99}, {"loss": (0.011, 0.02, 0.03)}, "misses"),
        ({"p99_s": 99}, {"loss": (0.005, 0.009, 0.013)}, "cannot tell"),
        ({"p99_s": 2}, {"loss": (0.001, 0.002, 0.003)}, "cannot tell"),
        ({"p99_s": 4}, {"loss": (0.001, 0.002, 0.003)}, "meets"),
        ({"p99_s": 2}, {"loss": (0.0095, 0.0096, 0.0097)}, "misses"),
        ({"mean_s": 1}, {"loss": (0.1, 0.2, 0.3)}, "cannot tell"),
        ({"mean_s": 1, "loss": 0.3}, {"loss": (0.1, 0.2, 0.3)}, "meets in simulation"),
        ({"max_s": 99}, {"loss": (1e-7, 1e-6, 1e-5)}, "misses"),
        ({"p99_s": 2}, {"loss": (0, 0, 1e-4)}, "meets"),
        ({"p99_s": 2}, {"loss": (0, 0, 0.05)}, "cannot tell"),
        ({"max_s": 99}, {}, "cannot tell"),
        ({"p99_s": 2}, {"floors": {"p99_s": 2.1}}, "misses"),
    ],
)
def test_the_verdicts_of_a_measured_model(slo, options, expected):
    assert verdict(slo, **options) == expected


NO_LOSS = between(0, 0, 0)
IN_SIMULATION = "meets in simulation"


@pytest.mark.parametrize("ends", [(0, 1), (3, 4)])
def test_an_estimate_neither_confirms_nor_refutes(ends):
    estimate = said(Basis.ESTIMATE, longest_s=ends[1], p99_s=between(*ends), loss=NO_LOSS)
    assert judged({"p99_s": 2}, estimate)[0] == "cannot tell"


def test_nothing_is_confirmed_without_an_answer():
    for name in ("p99_s", "mean_s", "min_s", "max_s", "variance_s2", "loss", "goodput_bps"):
        assert judged({name: 0.5})[0] == judged({name: 0.5}, said(Basis.PROOF))[0] == "cannot tell"


@pytest.mark.parametrize("basis", [basis for basis in Basis if basis > Basis.ESTIMATE])
def test_only_a_proof_confirms_a_maximum(basis):
    word, *_ = judged({"max_s": 2}, said(basis, longest_s=1, max_s=between(0, 1), loss=NO_LOSS))
    assert word == (IN_SIMULATION if basis == Basis.PROOF else "cannot tell")


def test_one_answer_may_bound_the_latency_and_another_the_loss():
    buffers = said(Basis.PROOF, longest_s=1, loss=between(0, 1))
    assert judged({"p99_s": 2}, buffers)[0] == "cannot tell"
    assert judged({"p99_s": 2}, buffers, said(Basis.SIMULATION, loss=between(0, 0.02)))[0] == "cannot tell"
    word, basis, _ = judged({"p99_s": 2}, buffers, said(Basis.SIMULATION, loss=between(0, 0.005)))
    assert (word, basis) == (IN_SIMULATION, Basis.SIMULATION)


def test_a_miss_a_fault_and_a_doubt_each_outweigh_a_proof():
    proof = said(Basis.PROOF, longest_s=1, loss=NO_LOSS)
    assert judged({"p99_s": 2}, proof)[:2] == (IN_SIMULATION, Basis.PROOF)
    assert judged({"p99_s": 2}, proof, said(Basis.MEASUREMENT, p99_s=between(3, 4)))[0] == "misses"
    broken = replace(said(Basis.SIMULATION), faults=texts(1, "it is stuck"))
    assert judged({"p99_s": 2}, proof, broken) == ("misses", Basis.SIMULATION, "it is stuck")
    doubtful = said(Basis.SIMULATION).doubting(texts(1, "who knows"))
    assert judged({"p99_s": 2}, doubtful, proof) == ("cannot tell", Basis.NONE, "who knows")


def test_a_mean_needs_its_losses_ruled_out():
    assert "may lose" in judged({"mean_s": 2}, said(Basis.PROOF, longest_s=1, loss=between(0, 1)))[2]


def test_two_cases_that_disagree_cannot_be_told_and_say_what_that_depends_on():
    lucky, unlucky = (said(Basis.SIMULATION, p99_s=between(*ends), loss=NO_LOSS) for ends in ((1, 2), (5, 6)))
    either = lucky.spanning(unlucky, texts(1, "it depends"))
    assert [judged({"p99_s": limit}, either)[0] for limit in (0.5, 7)] == ["misses", IN_SIMULATION]
    assert judged({"p99_s": 3}, either) == ("cannot tell", Basis.NONE, "it depends")


@pytest.mark.parametrize(
    ("limit_bps", "expected"), [(0.85e6, IN_SIMULATION), (0.92e6, "cannot tell"), (0.96e6, "misses")]
)
def test_an_open_loop_flows_goodput_is_its_rate_less_its_loss(limit_bps, expected):
    assert judged({"goodput_bps": limit_bps}, said(Basis.SIMULATION, loss=between(0.05, 0.1)))[0] == expected


def test_lost_packets_may_be_the_large_ones():
    mix = ((100, 0.9), (9100, 0.1))
    answer = said(Basis.SIMULATION, loss=between(0.05, 0.05))
    assert judged({"goodput_bps": 0.9e6}, answer, size_mix=mix)[0] == "cannot tell"


@pytest.mark.parametrize(
    ("goodput_bps", "expected"),
    [((9.9e6, 1e7), IN_SIMULATION), ((9e6, 1e7), "cannot tell"), ((8e6, 9e6), "misses")],
)
def test_a_tcp_flow_must_get_its_rate_whatever_its_limits(goodput_bps, expected):
    answer = said(Basis.SIMULATION, p99_s=between(0, 1), goodput_bps=between(*goodput_bps))
    assert judged({"p99_s": 2}, answer, traffic=Tcp(limit_bps=1e7))[0] == expected


def test_a_limit_above_a_flows_own_rate_is_blamed_on_that_rate():
    slos = Slos.of([Flow("f", ("a", "b"), 1e6, 1000, slo=(("goodput_bps", 2e6),))])
    verdicts = judge(slos, [said(Basis.PROOF, cause=Cause.CUT_OFF)])
    assert verdicts.misses[0] and verdicts.causes[0] == Cause.OWN_RATE


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        ([said(Basis.PROOF, 5, min_s=between(4, np.inf), loss=NO_LOSS)], IN_SIMULATION),
        ([said(Basis.PROOF, 9, variation_s=between(0, 1), loss=NO_LOSS)], IN_SIMULATION),
        ([said(Basis.PROOF, 5, min_s=between(3.9, np.inf), loss=NO_LOSS)], "cannot tell"),
        ([said(Basis.PROOF, 5, min_s=between(4, np.inf))], "cannot tell"),  # it may lose packets
        ([said(Basis.STOCHASTIC_BOUND, 5, min_s=between(4, np.inf), loss=NO_LOSS)], "cannot tell"),
        (
            [said(Basis.SIMULATION, min_s=between(4, 4), max_s=between(4, np.inf), loss=NO_LOSS)],
            "cannot tell",
        ),
        ([said(Basis.SIMULATION, min_s=between(3, 4), max_s=between(5, np.inf))], "cannot tell"),
        ([said(Basis.SIMULATION, min_s=between(3, 4), max_s=between(5.1, np.inf))], "misses"),
    ],
)
def test_only_a_proof_confirms_a_variation_and_a_sample_can_show_a_miss(answers, expected):
    assert judged({"variation_s": 1}, *answers)[0] == expected
