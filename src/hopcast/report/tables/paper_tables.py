"""The network-calculus paper's claims, and the MHNet paper's tables."""

from hopcast.report.report_table import Column, ReportTable, Row
from hopcast.report.study_results import StudyResults
from hopcast.report.tables.score_tables import TARGET_NAMES

_EXPERIMENT = Column("Experiment", "{experiment}")


def claims(results: StudyResults) -> ReportTable:
    comparison = results.study.bounds_comparison
    assert comparison
    columns = [
        Column("Claim", "{claim}", is_prose=True),
        Column("Here", "{verdict}", is_name=True, bold_if="verdict"),
        Column("Evidence", "{evidence}", is_prose=True),
    ]
    caption = (
        f"Tested on {comparison.with_bounds} in experiment {comparison.experiment}. "
        "The bounds are inputs of the model, and prove nothing about the equipment. "
        "The last row says how often they hold."
    )
    return ReportTable("claims", caption, columns, results.rows("claims"))


def balance(results: StudyResults) -> ReportTable:
    columns = [
        _EXPERIMENT,
        Column("With it", "{balanced_mae_points:.2f}"),
        Column("Without", "{plain_mae_points:.2f}"),
        Column("Gap", "{gap_points:+.2f}", "({gap_low_points:+.2f} to {gap_high_points:+.2f})"),
        Column("Seeds won", "{seeds_won} of {seeds}"),
        Column("Verdict", "{verdict}", "{note}", is_prose=True, bold_if="verdict"),
    ]
    caption = (
        "The loss's MAE in points, with and without Algorithm 1. The interval resamples whole networks, "
        "and takes in the variance between seeds if there are several."
    )
    return ReportTable("balance", caption, columns, results.rows("balance"))


def r_squared(results: StudyResults) -> ReportTable:
    rows: dict[str, dict[str, object]] = {}
    for row in results.rows("r_squared"):
        own = rows.setdefault(row["experiment"], {"experiment": row["experiment"], "seeds": row["seeds"]})
        own |= {f"{row['target']}.{field}": row[field] for field in ("r2", "r2_paper")}
    columns = [
        _EXPERIMENT,
        *(
            Column(name, f"{{{each}.r2:.3f}}", f"({{{each}.r2_paper:.3f}})")
            for each, name in TARGET_NAMES.items()
        ),
        Column("Seeds", "{seeds}"),
    ]
    caption = "Table 1: R², as a mean over seeds, with the paper's in brackets."
    return ReportTable("r_squared", caption, columns, list(rows.values()))


def _stages(results: StudyResults, quantity: str, title: str) -> ReportTable:
    rows: dict[str, dict[str, object]] = {}
    topologies = dict.fromkeys(row["topology"] for row in results.rows(quantity))
    for row in results.rows(quantity):
        own = rows.setdefault(row["stage"], {"stage": row["stage"]})
        own |= {row["topology"]: row[quantity], f"{row['topology']}.paper": row["paper"]}
    columns = [
        Column("Stage", "{stage}"),
        *(Column(name.upper(), f"{{{name}:,}}", f"({{{name}.paper:.3g}})") for name in topologies),
    ]
    caption = f"{title} for one network on shortest paths, with the paper's in brackets."
    return ReportTable(quantity, caption, columns, list(rows.values()))


def flops(results: StudyResults) -> ReportTable:
    return _stages(results, "flops", "Table 2: FLOPs")


def activations(results: StudyResults) -> ReportTable:
    return _stages(results, "activations", "Table 4: activations")


def parameters(results: StudyResults) -> ReportTable:
    columns = [Column("Module", "{module}"), Column("Parameters", "{parameters:,}", "({paper:,})")]
    caption = "Table 3: parameters, with the paper's, which has three digits, in brackets."
    return ReportTable("parameters", caption, columns, results.rows("parameters"))


def interpretation(results: StudyResults) -> ReportTable:
    columns = [
        _EXPERIMENT,
        Column("Target", "{target}", is_name=True),
        Column("Of", "{of}", is_name=True),
        Column("IoU", "{iou:.2f}", "({iou_paper:.2f})"),
        Column("random", "{iou_random:.2f}"),
        Column("Γ", "{gamma:.2f}", "({gamma_paper:.2f})"),
        Column("random", "{gamma_random:.2f}"),
        Column("Seeds", "{seeds}"),
    ]
    rows: list[Row] = [
        {**row, "target": TARGET_NAMES[row["target"]]} for row in results.rows("interpretation")
    ]
    caption = (
        "Table 5: where the gradients point, as a mean over seeds, with the paper's values in brackets, "
        "and those of a random ranking."
    )
    return ReportTable("interpretation", caption, columns, rows)
