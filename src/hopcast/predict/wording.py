"""What the printed table and the HTML report both say about a forecast."""

from collections.abc import Mapping
from typing import Any

from hopcast.errors import some
from hopcast.predict.forecast import Forecast
from hopcast.predict.simulation import RUNS
from hopcast.statistics import LATENCIES, is_supported, short_name
from hopcast.units import format_time

MAX_NOTES = 20
CONFIDENCE = "Intervals are 90%, for each flow by itself: among many flows, expect some to fall outside."


def method(forecast: Forecast) -> str:
    runs = f"{RUNS} runs of {forecast.duration_s / RUNS:.3g} s"
    if not forecast.model:
        return f"model simulation ({runs}, with the file's delays only, on no measured equipment)"
    return f"model {forecast.model.card.name}, which speaks for {forecast.model.card.equipment}"


def slo_text(slo: Mapping[str, float]) -> str:
    return ", ".join(
        f"loss ≤ {100 * limit:g}%" if name == "loss" else f"{short_name(name)} ≤ {format_time(limit)}"
        for name, limit in slo.items()
    )


def shown_latencies(forecast: Forecast, row: Mapping[Any, Any]) -> list[str]:
    """Those that the model predicts, and that enough packets stand behind."""
    if not forecast.model:
        return [name for name in LATENCIES if is_supported(name, row["packets"])]
    return [
        name
        for name in LATENCIES
        if name in forecast.model.header.targets and name not in forecast.model.card.unsupported
    ]


def remarks(forecast: Forecast) -> list[str]:
    flows, lines = forecast.flows, []
    if forecast.model and not all(score.beats_baseline for score in forecast.model.card.scores[:1]):
        lines.append(
            f"On held-out networks, model {forecast.model.card.name} did not clearly beat a simple baseline."
        )
    outside = flows.assign(what=flows["outside_range"].str.split("; ")).explode("what")
    for what, rows in outside.groupby("what", sort=False):
        lines.append(f"Outside the model's range ({what}): {some(rows['flow'])}.")
    grouped = [
        f"{some(rows['flow'])}: {v}, since {why}."
        for (v, why), rows in flows.groupby(["verdict", "reason"], sort=False)
    ]
    unsaid = flows[flows["note"] != flows["reason"]]
    grouped += [f"{some(rows['flow'])}: {note}." for note, rows in unsaid.groupby("note", sort=False)]
    lines += grouped[:MAX_NOTES]
    if len(grouped) > MAX_NOTES:
        lines.append(
            f"... and {len(grouped) - MAX_NOTES:,} more, which -o writes as the columns reason and note."
        )
    return lines + forecast.notes
