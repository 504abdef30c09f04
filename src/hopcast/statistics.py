"""The names of the per-flow statistics, which every stage shares."""

from typing import Literal, get_args

Latency = Literal[
    "mean_s",
    "min_s",
    "p25_s",
    "p50_s",
    "p75_s",
    "p90_s",
    "p95_s",
    "p99_s",
    "p99_9_s",
    "p99_99_s",
    "p99_999_s",
    "max_s",
]
LATENCIES: tuple[Latency, ...] = get_args(Latency)
STATISTICS: tuple[str, ...] = (*LATENCIES, "variance_s2", "loss", "packets")

# The ten that Sim2HW publishes, takes as input and predicts.
SIM2HW_LATENCIES: tuple[Latency, ...] = tuple(name for name in LATENCIES if name not in ("p90_s", "max_s"))


def short_name(statistic: str) -> str:
    """How people write a latency statistic: 'p99.9' for p99_9_s."""
    return statistic.removesuffix("_s").replace("_", ".")


QUANTILES: dict[str, float] = {
    name: round(float(short_name(name)[1:]) / 100, 9) for name in LATENCIES if name.startswith("p")
}
