"""The page of `hopcast predict --report`: the topology by load, and each flow's latencies or slowdowns."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hopcast.answers.forecast_table import lower, upper
from hopcast.answers.judge import Verdict
from hopcast.base.files import StrPath
from hopcast.base.units import format_time
from hopcast.network.equal_paths import in_parts
from hopcast.network.model import Network
from hopcast.predict import wording
from hopcast.predict.forecast import Forecast
from hopcast.predict.transfer_wording import ends_text, rows_by_flow, transfer_table
from hopcast.report.network_map import LOAD_COLOURS, NetworkMap
from hopcast.report.page import write_page
from hopcast.report.slowdown_plot import slowdown_plot
from hopcast.tables.statistics import QUANTILES, VARIATION, is_supported, short_name
from hopcast.tables.value_text import loss_text, value_text

MAX_DRAWN_FLOWS = 1000
PLOT_SIZE = np.array([230, 120])
# The axis of a latency curve is log(1 / (1 - quantile)), with the maximum one step after the last.
_DEPTHS = (
    {"min_s": 0.0} | {name: -math.log10(1 - level) for name, level in QUANTILES.items()} | {"max_s": 6.0}
)
_TICKS = ("min_s", "p90_s", "p99_s", "p99_9_s", "p99_999_s")


def _loads(network: Network) -> list[float]:
    """Those of split flows count on all their paths."""
    return in_parts(network).link_utilisations()


def _unbroken(names: list[str], quantiles: list[str]) -> list[str]:
    """A line to the maximum would pass over the withheld quantiles, as if they were known."""
    return [name for name in names if name != "max_s" or set(quantiles) <= set(names)]


def _loss(row: Mapping[Any, Any]) -> str:
    if math.isnan(row["loss"]):
        return "" if math.isnan(row["sim_loss"]) else f"{loss_text(row['sim_loss'])} in simulation"
    span = wording.span_text(row, "loss")
    return f"{loss_text(row['loss'])} ({span})" if span else loss_text(row["loss"])


def _curve(forecast: Forecast, row: Mapping[Any, Any]) -> dict[str, Any]:
    slo = forecast.slos[row["flow"]]
    names = [name for name in wording.shown_latencies(forecast, row) if name in _DEPTHS and row[name] > 0]
    given = [name for name in QUANTILES if row[name] > 0]
    names = _unbroken(names, given)
    banded = [name for name in names if row[upper(name)] > 0]
    beside = [name for name in _DEPTHS if row[f"sim_{name}"] > 0 and is_supported(name, row["sim_packets"])]
    lines = {
        "line": [(name, row[name]) for name in names],
        "band": [(n, row[upper(n)]) for n in banded] + [(n, row[lower(n)]) for n in banded[::-1]],
        "simulation": [(name, row[f"sim_{name}"]) for name in _unbroken(beside, list(QUANTILES))],
        "limits": [(name, limit) for name, limit in slo.items() if name in _DEPTHS and limit > 0],
        "bound": [("max_s", row["bound_s"])] if row["bound_s"] > 0 else [],
    }
    values = [value for points in lines.values() for _, value in points if 0 < value < math.inf]
    drawn: dict[str, Any] = {"row": row, "slo": wording.slo_text(slo), "loss": _loss(row), "scale": []}
    drawn["goodput"] = "" if math.isnan(row["goodput_bps"]) else value_text("goodput_bps", row["goodput_bps"])
    drawn["jitter"] = value_text("variance_s2", row["variance_s2"]) if "variance_s2" in slo else ""
    drawn["variation"] = wording.variation_text(row) if VARIATION in slo else ""
    drawn["withheld"] = [short_name(name) for name in given if name not in names]
    if values:
        low = min(values) / 1.1
        high = max(values) * 1.25

        def height(value: float) -> float:
            return round(PLOT_SIZE[1] * math.log(high / min(max(value, low), high)) / math.log(high / low), 1)

        drawn |= {
            key: [(_across(name), height(value)) for name, value in points] for key, points in lines.items()
        }
        drawn["labels"] = [f"SLO {wording.slo_text({name: limit})}" for name, limit in lines["limits"]]
        marks = (float(f"{low * (high / low) ** share:.3g}") for share in (0.08, 0.5, 0.92))
        drawn["scale"] = [(height(value), format_time(value)) for value in marks]
    return drawn


def _across(name: str) -> float:
    return round(PLOT_SIZE[0] * _DEPTHS[name] / _DEPTHS["max_s"], 1)


def _transfers(forecast: Forecast, names: Sequence[str]) -> dict[str, Any] | None:
    """Return the table and the plots of those named flows that have transfers."""
    by_name = {flow.name: flow for flow in forecast.transfer_flows}
    if not (flows := [by_name[name] for name in names if name in by_name]):
        return None
    rows = rows_by_flow(forecast.by_size)
    return {
        "table": transfer_table([forecast.by_size], flows, with_classes=True),
        "figures": [
            {"row": rows[flow.name][0], "ends": ends_text(flow), "plot": slowdown_plot(flow, rows[flow.name])}
            for flow in flows
        ],
    }


def write_forecast_report(results: Sequence[Forecast], path: StrPath) -> None:
    """`results` are the base case of one network, and perhaps another case."""
    base = results[0]
    drawn = NetworkMap(base.network.links, _loads(base.network), base.map_places)
    cases = []
    for result in results:
        urgency = result.flows["verdict"].map({Verdict.MISSES.text: 0, Verdict.CANNOT_TELL.text: 1}).fillna(2)
        rows = result.flows.loc[urgency.sort_values(kind="stable").index[:MAX_DRAWN_FLOWS]].to_dict("records")
        cases.append(
            {
                "name": result.case,
                "verdicts": result.flows["verdict"].value_counts().to_dict(),
                "remarks": wording.remarks(result),
                "lines": drawn.lines(result.network.links, _loads(result.network)),
                "curves": [_curve(result, row) for row in rows if math.isnan(row["transfers"])],
                "transfers": _transfers(result, [row["flow"] for row in rows]),
                "undrawn": len(result.flows) - len(rows),
            }
        )
    write_page(
        "forecast_report.html.j2",
        path,
        network=base.network,
        method=wording.method(base),
        confidence=wording.CONFIDENCE,
        is_learnt=bool(base.model),
        has_list=any(flow.transfers and flow.transfers.listed for flow in base.transfer_flows),
        cases=cases,
        map=drawn,
        colours=LOAD_COLOURS,
        ticks=[(_across(name), short_name(name)) for name in _TICKS],
        format_time=format_time,
        slowest_text=wording.slowest_text,
    )
