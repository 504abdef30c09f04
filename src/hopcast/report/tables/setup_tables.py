"""The tables of what a study was made of: its data, its settings, and those that a search chose."""

from collections.abc import Mapping
from typing import Any

from hopcast.config.search import Range
from hopcast.config.sweep import value_text
from hopcast.report.report_table import Column, ReportTable
from hopcast.report.study_results import ExperimentResults, StudyResults

_SUMMARY = {"min": "Minimum", "median": "Median", "max": "Maximum"}


def dataset(results: StudyResults, experiment: ExperimentResults) -> ReportTable:
    summary = results.datasets[experiment.name].to_dict("records")
    columns = [
        Column("Metric", "{metric}"),
        *(Column(name, f"{{{key}:,.12g}}") for key, name in _SUMMARY.items()),
    ]
    rows = [row | {key: float(f"{row[key]:.3g}") for key in _SUMMARY} for row in summary]
    caption = f"The {summary[0]['networks']:,} networks and {summary[0]['flows']:,} flows, to three digits."
    return ReportTable("dataset", caption, columns, rows)


def _range_text(values: Range) -> str:
    if values.choice:
        return ", ".join(map(value_text, values.choice))
    low, high = values.uniform or values.loguniform or values.integer or []
    return f"{low:g} to {high:g}" + (", logarithmic" if values.loguniform else "")


def _value(value: Any) -> str | float:
    """Return a number with the digits that tell a search's trials apart, and anything else as text."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return value_text(value)
    return value if isinstance(value, int) else float(f"{value:.4g}")


def searches(results: StudyResults) -> ReportTable:
    columns = [
        Column("Search", "{search}"),
        Column("Setting", "{setting}", is_name=True),
        Column("Range", "{range}", is_name=True),
        Column("Without a search", "{before}"),
        Column("Chosen", "{chosen}"),
    ]
    rows = [
        {
            "search": search.name,
            "setting": key,
            "range": _range_text(search.model.tuning.space[key]),
            "before": _value(search.model.value_of(key)),
            "chosen": _value(value),
        }
        for search in results.searches
        if search.model.tuning
        for key, value in (search.best.settings or {}).items()
    ]
    caption = "The settings of each search's best trial, to four digits. Its best.json has them in full."
    return ReportTable("searches", caption, columns, rows)


def _listed(section: Mapping[str, Any]) -> str:
    shown = {key: value for key, value in section.items() if key not in ("name", "search", "sweep")}
    return ", ".join(f"{key}: {value_text(value)}" for key, value in shown.items() if value is not None)


def settings(results: StudyResults) -> ReportTable:
    study = results.study
    sections = {"data set": study.dataset.model_dump(mode="json")}
    if not study.dataset.has_transfers:
        sections["bounds"] = study.bound.model_dump(mode="json")
    for name, simulation in study.simulations.items():
        sections[f"simulation {name}"] = simulation.model_dump(mode="json")
    for experiment, model in study.fitted_models:
        searched = dict.fromkeys(model.tuning.space if model.tuning else (), "searched")
        sections[f"{experiment.name} / {model.name}"] = model.model_dump(mode="json") | searched
    columns = [Column("Of", "{of}"), Column("Settings", "{settings}", is_prose=True)]
    rows = [{"of": name, "settings": _listed(section)} for name, section in sections.items()]
    return ReportTable("settings", "All settings, with their defaults.", columns, rows)
