"""The range of a model: the inputs that it was trained on, and which flows of a network lie outside."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from pydantic import BaseModel

from hopcast.features.feature_tables import Features
from hopcast.features.hops import Hops
from hopcast.features.run_error import relative_delay_errors
from hopcast.features.visits import Visits
from hopcast.trained.migration import RetiredRange

TOLERANCE = 0.02
# A queue model's intervals reach about 5% each way, whatever the flow. They cannot cover a noisier input.
MAX_RUN_ERROR = 0.03
NOISY_RUN = f"the simulation that it corrects is uncertain by over {MAX_RUN_ERROR:.0%}"
# What each is called, and its unit with the factor from SI.
QUANTITIES = {
    "hops": ("path length", "hops", 1),
    "rate_bps": ("flow rate", "Mbit/s", 1e-6),
    "packet_size_bits": ("mean packet size", "B", 1 / 8),
    "link_rate_bps": ("link rate", "Mbit/s", 1e-6),
    "max_link_utilisation": ("highest link utilisation", "%", 100),
    "node_load_bps": ("load of the busiest node", "Mbit/s", 1e-6),
    "buffer_bits": ("buffer", "kB", 1 / 8000),
    "on_s": ("mean on period", "s", 1),
    "off_s": ("mean off period", "s", 1),
    "correlation": ("correlation of gaps", "", 1),
    "sigma": ("sigma of modulation", "", 1),
}
# One flow outside the range disturbs all others, so these count for the whole network.
_SHARED = ("packet_size_bits", "on_s", "off_s", "correlation", "sigma")
# Less of these is never a surprise.
_LOADS = ("max_link_utilisation", "node_load_bps")


def _per_flow(network: Features, of_queues: bool) -> dict[str, np.ndarray]:
    """[flows, (lowest, highest)] of each quantity, or NaN for a flow without it.

    Queueing models know ratios, and no node's load.
    """
    flows = network.flows
    visits = Visits.of(network)
    values = {name: np.tile(flows[[name]].to_numpy(np.float64), 2) for name in QUANTITIES if name in flows}

    def on_path(of_visits: np.ndarray) -> np.ndarray:
        return pd.Series(of_visits).groupby(visits.flow).agg(["min", "max"]).to_numpy()

    def of_ports(table: pd.DataFrame, column: "pd.Series[float]") -> np.ndarray:
        known = dict(zip(zip(table["source"], table["target"], strict=True), column, strict=True))
        return on_path(np.array([known.get(port, np.nan) for port in visits.ports])[visits.way_out])

    values["link_rate_bps"] = of_ports(network.links, network.links["rate_bps"])
    if of_queues:
        packets_bits = network.queues["buffer_packets"] * flows["packet_size_bits"].mean()
        return values | {
            "buffer_bits": of_ports(network.queues, network.queues["buffer_bits"].fillna(packets_bits))
        }
    node_bps = visits.per_node(flows["rate_bps"].to_numpy())
    return values | {"node_load_bps": on_path(node_bps[visits.node])[:, [1, 1]]}


def _traffic(flows: pd.DataFrame) -> set[str]:
    """Poisson traffic is gamma traffic with a shape of 1."""
    return set(flows["traffic"].replace("gamma", "poisson"))


class Extent(BaseModel):
    limits: dict[str, tuple[float, float]]
    traffic: list[str]
    gamma_shapes: tuple[float, float]
    retired: RetiredRange | None = None
    """Only an older model has it."""

    @classmethod
    def of(cls, training: Iterable[Features], of_queues: bool) -> "Extent":
        limits: dict[str, tuple[float, float]] = {}
        traffic: set[str] = set()
        for network in (network for shard in training for network in shard.each_network()):
            traffic |= _traffic(network.flows)
            shapes = {"shape": network.flows["gamma_shape"].fillna(1).to_numpy()}
            for name, values in (_per_flow(network, of_queues) | shapes).items():
                if not np.isnan(values).all():
                    low, high = limits.get(name, (np.inf, -np.inf))
                    limits[name] = min(low, np.nanmin(values)), max(high, np.nanmax(values))
        return cls(gamma_shapes=limits.pop("shape"), limits=limits, traffic=sorted(traffic))

    def described(self, name: str) -> str:
        low, high = self.limits[name]
        return _amount(name, 0 if name in _LOADS else low, high)

    def outside(self, network: Features) -> list[list[str]]:
        """For each flow, what lies outside, in words that name the range and not the flow's own value."""
        reasons: list[list[str]] = [[] for _ in range(len(network.flows))]
        quantities = _per_flow(network, "buffer_bits" in self.limits)
        for name, (low, high) in self.limits.items():
            values = quantities[name]
            below = (values[:, 0] < low * (1 - TOLERANCE)) & (name not in _LOADS)
            for side, flagged in (("below", below), ("above", values[:, 1] > high * (1 + TOLERANCE))):
                for flow in np.flatnonzero(flagged | (name in _SHARED and flagged.any())):
                    reasons[flow].append(f"{QUANTITIES[name][0]} {side} {self.described(name)}")
        if network.queues["sim_packets"].notna().any():
            for flow in np.flatnonzero(relative_delay_errors(Hops.of(network)) > MAX_RUN_ERROR):
                reasons[flow].append(NOISY_RUN)
        shared = [f"{kind} traffic" for kind in sorted(_traffic(network.flows) - set(self.traffic))]
        low, high = self.gamma_shapes
        if (
            not network.flows["gamma_shape"]
            .dropna()
            .between(low * (1 - TOLERANCE), high * (1 + TOLERANCE))
            .all()
        ):
            shared.append(f"gamma shape outside {low:.3g} to {high:.3g}")
        if self.retired:
            shared += self.retired.outside(network, TOLERANCE)
        return [own + shared for own in reasons]


def _amount(name: str, *values: float) -> str:
    _, unit, factor = QUANTITIES[name]
    numbers = dict.fromkeys(f"{float(f'{value * factor:.3g}'):,.10g}" for value in values)
    return f"{' to '.join(numbers)} {unit}".replace(" %", "%").strip()
