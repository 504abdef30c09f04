"""The names of the per-flow statistics, which every stage shares."""

from typing import Literal, get_args

from hopcast.tables.transfer_statistics import TransferStatistic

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
Target = Literal[Latency, "variance_s2", "loss"]
TARGETS: tuple[Target, ...] = get_args(Target)
STATISTICS: tuple[str, ...] = (*TARGETS, "packets")

# The ten that Sim2HW publishes, takes as input and predicts.
SIM2HW_LATENCIES: tuple[Latency, ...] = tuple(name for name in LATENCIES if name not in ("p90_s", "max_s"))
# The delay, jitter and loss of MHNet and RouteNet-Fermi; BNNetSimulator's data has two quantiles too.
MHNET_TARGETS: tuple[Target, ...] = ("mean_s", "variance_s2", "loss")
BNNET_TARGETS: tuple[Target, ...] = (*MHNET_TARGETS, "p50_s", "p90_s")


def short_name(statistic: str) -> str:
    """How people write a statistic: 'p99.9' for p99_9_s."""
    return statistic.removesuffix("_s2").removesuffix("_s").removesuffix("_bps").replace("_", ".")


# By their keys in an SLO. A limit on the jitter is kept as one on the variance.
# The limit on the goodput is the least that must arrive. All others are upper limits.
SLO_STATISTICS: dict[str, str] = {short_name(name): name for name in LATENCIES}
SLO_STATISTICS |= {"jitter": "variance_s2", "loss": "loss", "goodput": "goodput_bps"}


def slo_name(statistic: str) -> str:
    if of_transfers := TransferStatistic.named(statistic):
        return of_transfers.text
    return "jitter" if statistic == "variance_s2" else short_name(statistic)


QUANTILES: dict[str, float] = {
    name: round(float(short_name(name)[1:]) / 100, 9) for name in LATENCIES if name.startswith("p")
}
# A quantile is printed or judged only if at least this many packets lie beyond it.
MIN_PACKETS_BEYOND = 10


def is_supported(statistic: str, packets: float) -> bool:
    """An unknown (NaN) number of packets is taken to be enough."""
    return (
        statistic not in QUANTILES or not round(packets * (1 - QUANTILES[statistic]), 6) < MIN_PACKETS_BEYOND
    )
