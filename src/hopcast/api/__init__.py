"""What the commands do, for Python. Each function returns a table with a row for each flow, in SI units.

Bad input raises `HopcastError`, with the message that the command would print. docs/predict.md has examples.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import pandas as pd

from hopcast.api.engines import bound_file, measure_file, simulate_file
from hopcast.errors import HopcastError
from hopcast.files import StrPath
from hopcast.predict.cases import Question, as_table, forecasts

__all__ = ["HopcastError", "bound", "measure", "predict", "simulate"]


def _path(given: StrPath | None) -> Path | None:
    return None if given is None else Path(given)


def _check(**numbers: float | None) -> None:
    for name, value in numbers.items():
        if value is not None and not 0 < value < float("inf"):
            raise HopcastError(f"{name} must be a number above 0, not {value}")


def predict(
    network: StrPath,
    *,
    model: StrPath | None = None,
    probes: StrPath | None = None,
    scale: float | None = None,
    fail: str | Sequence[str] = (),
    flows: StrPath | None = None,
    link_rate_bps: float | None = None,
    gamma: StrPath | None = None,
    duration_s: float | None = None,
    seed: int = 0,
    report: StrPath | None = None,
) -> pd.DataFrame:
    """`hopcast predict`. With `scale` or `fail`, each flow has a second row, under another `case`."""
    _check(link_rate_bps=link_rate_bps, duration_s=duration_s)
    question = Question(
        Path(network),
        link_rate_bps=link_rate_bps,
        model=None if model is None else str(model),
        scale=scale,
        fail=[fail] if isinstance(fail, str) else fail,
        duration_s=duration_s,
        seed=seed,
        flows=_path(flows),
        gamma=_path(gamma),
        probes=_path(probes),
    )
    results = list(forecasts(question))
    if report:
        from hopcast.figures.forecast_report import write_forecast_report

        write_forecast_report(results, report)
    return as_table(results)


def simulate(
    network: StrPath,
    *,
    engine: Literal["builtin", "omnet"] = "builtin",
    duration_s: float | None = None,
    seed: int = 0,
    link_rate_bps: float | None = None,
    buffer_packets: int | None = None,
    gamma: StrPath | None = None,
    flows: StrPath | None = None,
) -> pd.DataFrame:
    """`hopcast simulate`."""
    _check(link_rate_bps=link_rate_bps, duration_s=duration_s, buffer_packets=buffer_packets)
    options = {"engine": engine, "seed": seed, "buffer_packets": buffer_packets}
    return simulate_file(Path(network), options, duration_s, link_rate_bps, _path(gamma), _path(flows)).table


def bound(
    network: StrPath,
    *,
    engine: Literal["builtin", "dnc"] = "builtin",
    node_latency_s: float = 0.0,
    ulp_s: float | None = None,
    link_rate_bps: float | None = None,
    flows: StrPath | None = None,
) -> pd.DataFrame:
    """`hopcast bound`. Its `attrs["source"]` says whether the values are guarantees."""
    _check(link_rate_bps=link_rate_bps, ulp_s=ulp_s, node_latency_s=node_latency_s or None)
    return bound_file(Path(network), engine, node_latency_s, ulp_s, link_rate_bps, _path(flows)).table


def measure(
    network: StrPath,
    *,
    duration_s: float = 10.0,
    seed: int = 0,
    link_rate_bps: float | None = None,
    gamma: StrPath | None = None,
    flows: StrPath | None = None,
) -> pd.DataFrame:
    """`hopcast measure`."""
    _check(link_rate_bps=link_rate_bps, duration_s=duration_s)
    return measure_file(Path(network), duration_s, seed, link_rate_bps, _path(gamma), _path(flows))[0].table
