import pytest

from hopcast.predict.verdict import Evidence, judge


def verdict(slo, loss=(0, 0, 0), packets=1e6, simulation=False, doubt="", can_drop=True):
    """p99 is 1 to 2, p99.9 is 3 to 4, and the mean is 0.5 to 0.6."""
    row = dict(zip(("lower_loss", "loss", "upper_loss"), loss, strict=True))
    row |= {"packets": packets, "packets_sent": packets, "max_s": 9, "lower_max_s": 9}
    for name, low, high in (("p99_s", 1, 2), ("p99_9_s", 3, 4), ("mean_s", 0.5, 0.6)):
        row |= {f"lower_{name}": low, f"upper_{name}": high}
    return judge(slo, Evidence(row, row, simulation, can_drop, doubt))[0]


@pytest.mark.parametrize(
    ("slo", "options", "expected"),
    [
        ({"p99_s": 2}, {}, "meets"),
        ({"p99_s": 1.5}, {}, "cannot tell"),
        ({"p99_s": 0.9}, {}, "misses"),
        ({"p99_s": 2}, {"simulation": True}, "meets in simulation"),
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
        ({"max_s": 99}, {"loss": (0, 1e-6, 1e-5)}, "misses"),
        # What a sample cannot show.
        ({"max_s": 99}, {"simulation": True}, "cannot tell"),
        ({"max_s": 8}, {"simulation": True}, "misses"),
        ({"p99_9_s": 99}, {"simulation": True, "packets": 9000}, "cannot tell"),
        ({"loss": 1e-6}, {}, "cannot tell"),
        ({"loss": 0}, {"can_drop": False}, "meets in simulation"),
        ({"p99_s": 99}, {"doubt": "out of range"}, "cannot tell"),
        ({"p99_s": 0.1}, {"doubt": "out of range"}, "misses"),
    ],
)
def test_verdicts(slo, options, expected):
    assert verdict(slo, **options) == expected
