"""What the printed table and the HTML report both say about a forecast."""

import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from hopcast.answers.forecast_table import CALIBRATED, ESTIMATED, VARIATION_BOUND, lower, upper
from hopcast.base.errors import some
from hopcast.base.units import format_rate, format_time
from hopcast.predict.assumptions import assumption_lines, said_of
from hopcast.tables.statistics import LATENCIES, QUANTILES, VARIATION, is_supported, slo_name
from hopcast.tables.value_text import value_text

if TYPE_CHECKING:
    from hopcast.predict.forecast import Forecast

MAX_NOTES = 20
# As a share of the propagation.
NOTABLE_QUEUEING = 0.01
CONFIDENCE = "Intervals are 90%, for each flow by itself: among many flows, expect some to fall outside."
FEW = "few: too few packets, or too few spells of congestion, lie beyond this quantile. Raise --duration."


def method(forecast: "Forecast") -> str:
    if not forecast.model:
        runs = "no run"
        if forecast.runs:
            runs = f"{float(f'{forecast.duration_s:.3g}'):,.10g} s in {forecast.runs} run"
            if forecast.runs > 1:
                runs += "s"
        if forecast.calibration:
            return f"model {CALIBRATED} ({runs}, on the equipment of {forecast.calibration.source})"
        return f"model simulation ({runs}, with the file's delays only, on no measured equipment)"
    return f"model {forecast.model.card.name}, which speaks for {forecast.model.card.equipment}"


def _limit_text(name: str, limit: float) -> str:
    if name == "goodput_bps":
        return f"goodput ≥ {format_rate(limit)}"
    return f"{slo_name(name)} ≤ {f'{100 * limit:g}%' if name == 'loss' else value_text(name, limit)}"


def slo_text(slo: Mapping[str, float]) -> str:
    return ", ".join(_limit_text(name, limit) for name, limit in slo.items())


def slowest_text(row: Mapping[Any, Any]) -> str:
    """With its cause. If that is the distance, the hop with the most queueing follows where it matters."""
    if not isinstance(row["slowest_hop"], str):
        return ""
    text = f"{row['slowest_hop']} ({row['slowest_cause']})"
    if row["slowest_cause"] == "distance" and row["queueing_s"] > NOTABLE_QUEUEING * row["propagation_s"]:
        if row["queueing_hop"] == row["slowest_hop"]:
            return f"{row['slowest_hop']} (distance, queueing)"
        text += f", {row['queueing_hop']} (queueing)"
    return text


def variation_text(row: Mapping[Any, Any]) -> str:
    """What the runs saw, and what is proved."""
    parts = ((VARIATION, "{} in the runs"), (VARIATION_BOUND, "at most {}"))
    return ", ".join(text.format(format_time(row[name])) for name, text in parts if not math.isnan(row[name]))


def span_text(row: Mapping[Any, Any], name: str) -> str:
    """A statistic's interval, or nothing if it has none or is a point."""
    text = partial(value_text, name)
    low = row[lower(name)]
    high = row[upper(name)]
    if math.isnan(high):
        return ""
    if math.isinf(high):
        return f"from {text(low)}"
    if text(low) == text(high):
        return ""
    if name == "loss":
        return "–".join(f"{float(f'{100 * end:.2g}'):g}" for end in (low, high)) + "%"
    number, _, unit = text(low).partition(" ")
    return f"{number if text(high).endswith(f' {unit}') else text(low)}–{text(high)}"


def shown_latencies(forecast: "Forecast", row: Mapping[Any, Any]) -> list[str]:
    """Those that the model predicts, and that enough packets and episodes stand behind."""
    if not forecast.model:
        is_widened = forecast.calibration or row["flow"] in forecast.left_to_hash
        return [
            name
            for name in LATENCIES
            if name not in QUANTILES
            or (is_supported(name, row["packets"]) and (is_widened or row[upper(name)] < math.inf))
        ]
    return [
        name
        for name in LATENCIES
        if name in forecast.model.header.targets and name not in forecast.model.card.unsupported
    ]


def remarks(forecast: "Forecast") -> list[str]:
    flows = forecast.flows
    lines = []
    if forecast.model and not all(score.beats_baseline for score in forecast.model.card.scores[:1]):
        lines.append(
            f"On held-out networks, model {forecast.model.card.name} did not clearly beat a simple baseline."
        )
    if len(estimated := flows[flows["method"] == ESTIMATED]):
        names = "All flows" if len(estimated) == len(flows) else some(estimated["flow"])
        lines.append(
            f"{names}: the values are a queueing estimate, which may be low, and the intervals are bounds."
        )
    outside = flows.assign(what=flows["outside_range"].str.split("; ")).explode("what")
    for what, rows in outside.groupby("what", sort=False):
        lines.append(f"Outside the model's range ({what}): {some(rows['flow'])}.")
    grouped = [
        said_of(rows["flow"], f"{verdict}, since {why}")
        for (verdict, why), rows in flows.groupby(["verdict", "reason"], sort=False)
    ]
    unsaid = flows[flows["note"] != flows["reason"]]
    grouped += [said_of(rows["flow"], str(note)) for note, rows in unsaid.groupby("note", sort=False)]
    for row in flows[flows["shaper_wait_s"] > 0].to_dict("records"):
        wait = format_time(row["shaper_wait_s"])
        grouped.append(f"{row['flow']}: its latency includes the wait in its shaper, {wait} on average.")
    grouped += assumption_lines(flows)
    lines += grouped[:MAX_NOTES]
    if len(grouped) > MAX_NOTES:
        lines.append(
            f"... and {len(grouped) - MAX_NOTES:,} more, which -o writes as reason, note and assumptions."
        )
    return lines + forecast.notes
