"""The shipped models against queueing theory, on small networks, through `hopcast.api.predict`.

Each flow's SLO lies 10% under its true mean delay, so every "meets" is false. `hvnet` speaks for routers
that add delays of their own, so it is only checked never to answer below theory. Arguments name the models.
"""

import json
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from hopcast import api
from hopcast.network.framing import FRAMES

# Sizes in bits, with their shares of the packets.
Sizes = tuple[tuple[int, float], ...]
ONE_SIZE: Sizes = ((1000, 1.0),)
TWO_SIZES: Sizes = ((300, 0.5), (1700, 0.5))
# Near the exponential sizes of an M/M/1 queue, in their spread.
SKEWED_SIZES: Sizes = ((400, 0.7), (2400, 0.3))
RATE_BPS = 1e4
BUFFER_PACKETS = 64
SLO_SHARE = 0.9
# Below this loss, a queue has the quantiles of one without a limit.
NEGLIGIBLE_LOSS = 1e-5


@dataclass(frozen=True)
class Truth:
    mean_s: float
    loss: float = 0.0
    p90_s: float = np.nan


@dataclass(frozen=True)
class Case:
    family: str
    name: str
    links: list[dict[str, Any]]
    flows: list[dict[str, Any]]
    truths: list[Truth]
    """Of the first flows. Any others are only background."""


def _services_s(sizes: Sizes) -> tuple[np.ndarray, np.ndarray]:
    bits, shares = np.array(sizes).T
    return bits / RATE_BPS, shares


def mg1k(load: float, sizes: Sizes, places: int) -> Truth:
    """An M/G/1/K queue, from the Markov chain of the packets that a departure leaves behind."""
    services_s, shares = _services_s(sizes)
    packets_per_s = load / (shares @ services_s)
    arrivals = shares @ stats.poisson.pmf(np.arange(places), packets_per_s * services_s[:, None])
    chain = np.zeros((places, places))
    for state in range(places):
        lowest = max(state - 1, 0)
        chain[state, lowest:] = arrivals[: places - lowest]
    chain[:, -1] += 1 - chain.sum(axis=1)
    left_behind = np.linalg.matrix_power(chain, 2**20)[0]
    loss = max(1 - 1 / (left_behind[0] + load), 0)
    packets = (1 - loss) * left_behind @ np.arange(places) + places * loss
    p90_s = mg1_p90_s(load, sizes) if loss < NEGLIGIBLE_LOSS else np.nan
    return Truth(packets / (packets_per_s * (1 - loss)), loss, p90_s)


def mg1_p90_s(load: float, sizes: Sizes) -> float:
    """By Pollaczek and Khinchine, the wait is the sum of a geometric number of residual services."""
    services_s, shares = _services_s(sizes)
    step_s = 1 / RATE_BPS
    steps = 2**19
    service = np.bincount(np.round(services_s / step_s).astype(int), shares, steps)
    residual = 1 - service.cumsum()
    wait = (1 - load) / (1 - load * np.fft.rfft(residual / residual.sum()))
    delay = np.fft.irfft(wait * np.fft.rfft(service))
    return step_s * np.searchsorted(delay.cumsum(), 0.9)


def _link(
    source: str, target: str, rate_bps: float = RATE_BPS, places: int = BUFFER_PACKETS
) -> dict[str, Any]:
    return {
        "nodes": [source, target],
        "rate": f"{rate_bps} bit/s",
        "framing": "none",
        "buffer": f"{places} packets",
    }


def _flows(path: Sequence[str], rate_bps: float, sizes: Sizes, count: int) -> list[dict[str, Any]]:
    """Poisson flows that share the rate equally."""
    mix = [{"size": f"{bits} bit", "share": f"{100 * share:g}%"} for bits, share in sizes]
    return [{"path": list(path), "rate": f"{rate_bps / count} bit/s", "packet_size": mix}] * count


def one_queue(family: str, load: float, sizes: Sizes, count: int, places: int = BUFFER_PACKETS) -> Case:
    return Case(
        family,
        f"load {load}, {len(sizes)} sizes from {sizes[0][0]} bit, {count} flows, {places} places",
        [_link("a", "b", places=places)],
        _flows("ab", load * RATE_BPS, sizes, count),
        [mg1k(load, sizes, places)] * count,
    )


def priority(loads: Sequence[float], sizes: Sizes) -> Case:
    """A flow for each class of a strict-priority port, by Cobham's formula."""
    services_s, shares = _services_s(sizes)
    residual_s = sum(loads) * (shares @ services_s**2) / (2 * shares @ services_s)
    through = np.cumsum(loads)
    waits_s = residual_s / ((1 - through) * (1 - through + loads))
    return Case(
        "priority",
        f"loads {loads}, {len(sizes)} sizes",
        [_link("a", "b") | {"scheduler": "sp"}],
        [_flows("ab", load * RATE_BPS, sizes, 1)[0] | {"class": k} for k, load in enumerate(loads)],
        [Truth(wait_s + shares @ services_s) for wait_s in waits_s],
    )


def tandem(load: float, speeds: Sequence[float], count: int) -> Case:
    """Packets of one size wait as long in a row of links as at the slowest alone, whose speed is 1."""
    path = "abcdefgh"[: len(speeds) + 1]
    alone = mg1k(load, ONE_SIZE, BUFFER_PACKETS)
    others_s = ONE_SIZE[0][0] / RATE_BPS * (sum(1 / speed for speed in speeds) - 1)
    return Case(
        "tandem",
        f"load {load}, speeds {speeds}, {count} flows",
        [_link(*ends, speed * RATE_BPS) for ends, speed in zip(pairwise(path), speeds, strict=True)],
        _flows(path, load * RATE_BPS, ONE_SIZE, count),
        [Truth(alone.mean_s + others_s, alone.loss, alone.p90_s + others_s)] * count,
    )


def crowded(case: Case) -> Case:
    """The case beside so much traffic on other links that its own queues get only a short simulation."""
    path = [f"x{number}" for number in range(8)]
    rate_bps = 30 * RATE_BPS
    links = list(case.links)
    flows = list(case.flows)
    for row in range(5):
        nodes = [f"{node}.{row}" for node in path]
        links += [_link(*ends, rate_bps) for ends in pairwise(nodes)]
        flows += _flows(nodes, 0.6 * rate_bps, ONE_SIZE, 6)
    return replace(case, family="beside other traffic", links=links, flows=flows)


def slow_cases() -> Iterator[Case]:
    """Links of kbit/s, as `mhnet` knows them."""
    for load, count in product((0.3, 0.6, 0.8, 0.9, 0.945, 0.98), (1, 9)):
        yield one_queue("M/D/1", load, ONE_SIZE, count)
    for load, (sizes, count) in product((0.3, 0.6, 0.8, 0.95), ((TWO_SIZES, 2), (SKEWED_SIZES, 30))):
        yield one_queue("M/G/1", load, sizes, count)
    for load, (sizes, places) in product(
        (0.7, 0.9, 1.0, 1.3), ((ONE_SIZE, 8), (SKEWED_SIZES, 8), (TWO_SIZES, 32))
    ):
        yield one_queue("M/G/1/K with loss", load, sizes, 3, places)
    for loads, sizes in product(
        ((0.2, 0.2), (0.1, 0.7), (0.6, 0.2), (0.3, 0.3, 0.25)), (ONE_SIZE, TWO_SIZES)
    ):
        yield priority(loads, sizes)
    for load, (speeds, count) in product(
        (0.4, 0.7, 0.9), (((1, 1), 1), ((2, 1, 1.5), 4), ((1.2, 1.1, 1, 1), 12))
    ):
        yield tandem(load, speeds, count)
    for load in (0.2, 0.4, 0.6, 0.8, 0.9):
        yield crowded(tandem(load, (2, 1), 3))


def router_cases() -> Iterator[Case]:
    """M/D/1 queues at HVNet's rates, with its packets and their framing."""
    size_bits = 363 * 8
    rate_bps = 1e9
    sending_s = (size_bits + FRAMES["udp-ethernet"].overhead) / rate_bps
    service_s = sending_s + FRAMES["udp-ethernet"].gap / rate_bps
    for load, (hops, count) in product((0.1, 0.5, 0.8, 0.95, 0.99), ((1, 1), (1, 9), (3, 4))):
        path = "abcd"[: hops + 1]
        yield Case(
            "M/D/1 at 1 Gbit/s",
            f"load {load}, {hops} hops, {count} flows",
            [{"nodes": list(ends), "rate": f"{rate_bps} bit/s"} for ends in pairwise(path)],
            _flows(path, load * size_bits / service_s, ((size_bits, 1.0),), count),
            [Truth(hops * sending_s + service_s * load / (2 * (1 - load)))] * count,
        )


def compared(case: Case, model: str) -> pd.DataFrame:
    """The forecast of each flow that theory has an answer for, with that answer in the `true_` columns."""
    flows = [flow | {"name": f"f{number}"} for number, flow in enumerate(case.flows)]
    for flow, truth in zip(flows, case.truths, strict=False):
        flow["slo"] = {"mean": f"{SLO_SHARE * truth.mean_s:.12f} s", "loss": "90%"}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "network.json")
        network = {"name": f"{case.family}, {case.name}", "links": case.links, "flows": flows}
        path.write_text(json.dumps(network), encoding="utf-8")
        rows = api.predict(path, model=model).head(len(case.truths))
    return rows.join(pd.DataFrame(case.truths).add_prefix("true_")).assign(family=case.family)


def _holds_percent(rows: pd.DataFrame, statistic: str) -> "pd.Series[float]":
    truth = rows[f"true_{statistic}"]
    return 100 * truth.between(rows[f"lower_{statistic}"], rows[f"upper_{statistic}"]).where(truth.notna())


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """Errors and coverage inside the model's range, where each network counts once, and all false "meets"."""
    flows = rows[["family", "network"]].assign(
        mean=100 * (rows["mean_s"] / rows["true_mean_s"] - 1).abs(),
        p90=100 * (rows["p90_s"] / rows["true_p90_s"] - 1).abs(),
        loss=100 * (rows["loss"] - rows["true_loss"]).abs(),
        mean_held=_holds_percent(rows, "mean_s").astype(float),
        p90_held=_holds_percent(rows, "p90_s").astype(float),
    )
    is_inside = rows["outside_range"].isna()
    flows.loc[~is_inside, ["mean", "p90", "loss", "mean_held", "p90_held"]] = np.nan
    flows = flows.assign(inside=is_inside, meets=rows["verdict"].str.startswith("meets"))
    by_network = flows.groupby(["family", "network"], sort=False)
    networks = by_network.mean().assign(worst=by_network["mean"].max(), meets=by_network["meets"].sum())
    networks = networks.reset_index()
    return (
        pd.concat([networks, networks.assign(family="all")])
        .groupby("family", sort=False)
        .agg(
            networks=("inside", "size"),
            inside_range=("inside", "sum"),
            mean_error_percent=("mean", "mean"),
            worst_percent=("worst", "max"),
            p90_error_percent=("p90", "mean"),
            loss_error_points=("loss", "mean"),
            mean_held_percent=("mean_held", "mean"),
            p90_held_percent=("p90_held", "mean"),
            false_meets=("meets", "sum"),
        )
    )


def main(models: Sequence[str]) -> None:
    for model in models:
        if model == "hvnet":
            rows = pd.concat([compared(case, model) for case in router_cases()], ignore_index=True)
            ratios = rows["mean_s"] / rows["true_mean_s"]
            print(
                f"\nhvnet: {(ratios < 1).sum()} of {len(rows)} flows in {rows['network'].nunique()} networks "
                f"have a mean below theory. The least is {ratios.min():.2f} times it. "
                f"False meets: {rows['verdict'].str.startswith('meets').sum()}"
            )
        else:
            rows = pd.concat([compared(case, model) for case in slow_cases()], ignore_index=True)
            print(f"\n{model}\n{summary(rows).round(2).to_string()}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or ["simulation", "mhnet", "hvnet"])
