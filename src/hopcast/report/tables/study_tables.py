"""The registry of the tables. `hopcast.pipeline.report_plan.table_keys` says which ones a study has."""

from collections.abc import Callable
from dataclasses import replace

from hopcast.report.report_table import ReportTable
from hopcast.report.study_results import ExperimentResults, StudyResults
from hopcast.report.tables import paper_tables, score_tables, setup_tables

OF_AN_EXPERIMENT: dict[str, Callable[[StudyResults, ExperimentResults], ReportTable]] = {
    "scores": score_tables.scores,
    "curve": score_tables.curve,
    "comparisons": score_tables.comparisons,
    "targets": score_tables.targets,
    "under_half": score_tables.under_half,
    "intervals": score_tables.intervals,
    "dataset": setup_tables.dataset,
}
OF_THE_STUDY: dict[str, Callable[[StudyResults], ReportTable]] = {
    "claims": paper_tables.claims,
    "balance": paper_tables.balance,
    "r_squared": paper_tables.r_squared,
    "flops": paper_tables.flops,
    "parameters": paper_tables.parameters,
    "activations": paper_tables.activations,
    "interpretation": paper_tables.interpretation,
    "searches": setup_tables.searches,
    "settings": setup_tables.settings,
}


def kind_of(key: str) -> str:
    return key.partition("-")[0]


def study_table(key: str, results: StudyResults) -> ReportTable:
    """Return the table with a key like `settings` or `scores-<experiment>`."""
    kind, _, experiment = key.partition("-")
    if experiment:
        table = OF_AN_EXPERIMENT[kind](results, results.experiments[experiment])
    else:
        table = OF_THE_STUDY[kind](results)
    return replace(table, key=key, labels=results.labels)
