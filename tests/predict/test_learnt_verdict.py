import pytest

from hopcast.predict.learnt_verdict import Evidence, Loss, judge


def verdict(slo, loss=(0, 0, 0), floors=None):
    """p99 is 1 to 2, p99.9 is 3 to 4, and the mean is 0.5 to 0.6."""
    row = {}
    for name, low, high in (("p99_s", 1, 2), ("p99_9_s", 3, 4), ("mean_s", 0.5, 0.6)):
        row |= {f"lower_{name}": low, f"upper_{name}": high}
    least, value, most = loss
    return judge(slo, Evidence(row, Loss(value, least, most, "in simulation"), None, floors or {})).word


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
def test_verdicts(slo, options, expected):
    assert verdict(slo, **options) == expected
