"""The names of the per-flow statistics, which every stage shares."""

from functools import cache
from typing import Literal, get_args

from hopcast.tables.transfer_statistics import SLOWDOWN, TRANSFER_STATISTICS, TransferStatistic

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
PacketTarget = Literal[Latency, "variance_s2", "loss"]
# The same as `TRANSFER_STATISTICS`, spelt out for the type checker.
TransferTarget = Literal[
    "completion_mean_s",
    "completion_p50_s",
    "completion_p90_s",
    "completion_p95_s",
    "completion_p99_s",
    "completion_p99_9_s",
    "slowdown_mean",
    "slowdown_p50",
    "slowdown_p90",
    "slowdown_p95",
    "slowdown_p99",
    "slowdown_p99_9",
]
# What a model can learn to predict.
Target = Literal[PacketTarget, TransferTarget]
ANY_TARGETS: tuple[Target, ...] = get_args(Target)
# How long a packet or a transfer takes. The relative errors of these are scored together.
Duration = Literal[Latency, TransferTarget]
DURATIONS: tuple[str, ...] = (*LATENCIES, *TRANSFER_STATISTICS)
# Those of a flow of packets.
TARGETS: tuple[Target, ...] = get_args(PacketTarget)
STATISTICS: tuple[str, ...] = (*TARGETS, "packets")
# A flow's longest latency less its shortest, which TSN calls jitter.
VARIATION = "variation_s"

# The ten that Sim2HW publishes, takes as input and predicts.
SIM2HW_LATENCIES: tuple[Latency, ...] = tuple(name for name in LATENCIES if name not in ("p90_s", "max_s"))
# The delay, jitter and loss of MHNet and RouteNet-Fermi; BNNetSimulator's data has two quantiles too.
MHNET_TARGETS: tuple[Target, ...] = ("mean_s", "variance_s2", "loss")
BNNET_TARGETS: tuple[Target, ...] = (*MHNET_TARGETS, "p50_s", "p90_s")


def short_name(statistic: str) -> str:
    """How people write a statistic: 'p99.9' for p99_9_s, and 'p99 slowdown' for slowdown_p99."""
    if of_transfers := TransferStatistic.named(statistic):
        return of_transfers.text
    return statistic.removesuffix("_s2").removesuffix("_s").removesuffix("_bps").replace("_", ".")


# By their keys in an SLO. A limit on the jitter is kept as one on the variance.
# The limit on the goodput is the least that must arrive. All others are upper limits.
SLO_STATISTICS: dict[str, str] = {short_name(name): name for name in LATENCIES}
SLO_STATISTICS |= {"jitter": "variance_s2", "loss": "loss", "goodput": "goodput_bps", "variation": VARIATION}


def slo_name(statistic: str) -> str:
    return "jitter" if statistic == "variance_s2" else short_name(statistic)


QUANTILES: dict[str, float] = {
    name: round(float(short_name(name)[1:]) / 100, 9) for name in LATENCIES if name.startswith("p")
}
# A quantile is printed or judged only if at least this many packets lie beyond it.
MIN_PACKETS_BEYOND = 10


@cache
def level_of(statistic: str) -> float | None:
    """Return the level of a quantile of packets or of transfers, and None for any other statistic."""
    of_transfers = TransferStatistic.named(statistic)
    return QUANTILES.get(f"{of_transfers.summary}_s" if of_transfers else statistic)


def is_slowdown(statistic: str) -> bool:
    of_transfers = TransferStatistic.named(statistic)
    return of_transfers is not None and of_transfers.measure == SLOWDOWN


def is_supported(statistic: str, count: float) -> bool:
    """Whether so many packets or transfers are enough for it. An unknown (NaN) count is taken to be."""
    level = level_of(statistic)
    return level is None or not round(count * (1 - level), 6) < MIN_PACKETS_BEYOND
