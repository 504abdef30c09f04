"""The tables of one experiment's scores."""

from collections.abc import Iterable, Sequence

from hopcast.evaluation.coverage import REFERENCE
from hopcast.evaluation.curves import SIZE, at_largest_size
from hopcast.evaluation.evaluate import ALL_TARGETS, against
from hopcast.report.main_scores import main_rows
from hopcast.report.report_table import Column, ReportTable, Row
from hopcast.report.study_results import ExperimentResults, StudyResults, compared
from hopcast.tables.statistics import short_name

TARGET_NAMES = {"mean_s": "Delay", "variance_s2": "Jitter", "loss": "Loss"}
_MODEL = Column("Model", "{model}", bold_if="is_trained")
_SEEDS = Column("Seeds", "{seeds}")


def _target_name(target: str) -> str:
    return TARGET_NAMES.get(target) or short_name(target)


def _side_by_side(rows: Iterable[Row]) -> dict[str, object]:
    """Return the rows of several targets as one, with fields like `p99_s.mape_percent`."""
    return {f"{row['target']}.{field}": value for row in rows for field, value in row.items()}


def _for_each_target(targets: Sequence[str], pattern: str, aside: str = "") -> list[Column]:
    """The patterns have TARGET where a field of `_side_by_side` has the target."""
    return [
        Column(
            short_name(target),
            pattern.replace("TARGET", target),
            aside.replace("TARGET", target),
            is_stacked=True,
        )
        for target in targets
    ]


def _with_interval(heading: str, measure: str, unit: str, form: str = ",.1f") -> Column:
    ends = f"{{{measure}_low_{unit}:{form}}} to {{{measure}_high_{unit}:{form}}}"
    return Column(heading, f"{{{measure}_{unit}:{form}}}", ends, is_stacked=True)


def _relative_errors() -> list[Column]:
    return [_with_interval("MAPE (%)", "mape", "percent"), _with_interval("MdAPE (%)", "mdape", "percent")]


def _what_was_scored(results: StudyResults, experiment: ExperimentResults) -> str:
    settings = experiment.settings
    split = settings.split

    def of_parts(parts: Sequence[str] | None) -> str:
        return f" of {results.study.dataset.described(parts)}" if parts else ""

    if settings.trained_in:
        training = f"The models of {settings.trained_in}"
    elif split.folds and not settings.training_networks:
        training = f"{split.folds} folds"
    else:
        training = (
            f"Trained and validated on {experiment.training_count} networks{of_parts(split.train_parts)}"
        )
        training += f" in each of {split.folds} folds" if split.folds else ""
    text = f"{training}; tested on {experiment.test_count} networks{of_parts(split.test_parts)}"
    if not experiment.models:
        return f"{text}. They have no labels, so there is no score. predictions.parquet has the predictions."
    flows = experiment.models[0].main_score["flows"]
    text += f", with {flows:,} scored flows and {len(experiment.targets)} targets."
    if unscored := [short_name(target) for target in settings.targets if target not in experiment.targets]:
        text += f" No model is scored on {', '.join(unscored)}, which not every network has a label for."
    if settings.probes:
        text += f" Each model was shown {settings.probes} other flows of each network."
        text += " One without a use of its own for probes is scaled by their median error."
    return text


def _pooled_scores(results: StudyResults, experiment: ExperimentResults) -> tuple[list[Column], list[Row]]:
    has_seeds = any(model.main_score["seeds"] > 1 for model in experiment.models)
    spread = [Column("SD", "{mape_seed_sd_points:.1f} / {mdape_seed_sd_points:.1f}")] if has_seeds else []
    columns = [
        Column("Model", "{model}", "on {fewer_targets} targets", bold_if="is_trained"),
        *_relative_errors(),
        _SEEDS,
        *spread,
        Column("Verdict on the MAPE", "{verdict}", is_prose=True),
    ]
    rows: list[Row] = []
    for model in experiment.models:
        count = model.main_score["targets"]
        fewer = count if count < len(experiment.targets) else None
        is_trained = not model.settings.is_baseline
        rows.append(
            {**model.main_score, "fewer_targets": fewer, "is_trained": is_trained, "verdict": model.verdict}
        )
    for row in results.rows("noise", experiment.name):
        if row["target"] == ALL_TARGETS:
            verdict = f"a second measurement of {row['networks']} networks, with {row['traffic']}"
            rows.append({**row, "model": "noise floor", "verdict": verdict})
    for paper in experiment.settings.published:
        verdict = "as published, from its own training and settings"
        rows.append({**paper.model_dump(), "model": paper.name, "verdict": verdict})
    return columns, rows


def _target_column(target: str) -> Column:
    if target == "loss":
        return Column(_target_name(target), "{loss.mae_points:.2f}")
    return Column(
        _target_name(target), f"{{{target}.mape_percent:,.1f}}", f"/ {{{target}.mdape_percent:,.1f}}"
    )


def _separate_scores(experiment: ExperimentResults) -> tuple[list[Column], list[Row]]:
    columns = [
        _MODEL,
        *map(_target_column, experiment.targets),
        _SEEDS,
        Column("Budget", "{networks_shown:,}"),
        Column("Verdict", "{verdict}", is_prose=True),
    ]
    rows: list[Row] = []
    for model in experiment.models:
        is_trained = not model.settings.is_baseline
        judged_on = f"{_target_name(model.main_score['target'])}: " if is_trained else ""
        row = {
            "model": model.name,
            "is_trained": is_trained,
            "seeds": model.main_score["seeds"],
            "networks_shown": model.networks_shown or None,
            "verdict": judged_on + model.verdict,
        }
        rows.append(row | _side_by_side(model.scores.values()))
    return columns, rows


def scores(results: StudyResults, experiment: ExperimentResults) -> ReportTable:
    columns, rows = (
        _pooled_scores(results, experiment) if experiment.is_pooled else _separate_scores(experiment)
    )
    return ReportTable("scores", _what_was_scored(results, experiment), columns, rows)


def curve(results: StudyResults, experiment: ExperimentResults) -> ReportTable:
    metrics = results.files["metrics"]
    points = main_rows(metrics[metrics["experiment"] == experiment.name]).astype({SIZE: int})
    errors = _relative_errors()
    if set(points["target"]) == {"loss"}:
        errors = [_with_interval("MAE (points)", "mae", "points", ".2f")]
    columns = [
        Column("Networks", f"{{{SIZE}}}"),
        Column("Model", "{model}", is_name=True, bold_if="is_trained"),
        Column("Target", "{target}"),
        *errors,
        Column("Verdict", "{verdict}", is_prose=True),
    ]
    rows = []
    for row in points.to_dict("records"):
        is_trained = row["model"] not in experiment.settings.baselines
        verdict = compared(row) if is_trained else "baseline"
        rows.append(row | {"target": short_name(row["target"]), "is_trained": is_trained, "verdict": verdict})
    caption = "The errors by the number of training networks, with their 95% intervals."
    return ReportTable("curve", caption, columns, rows)


def comparisons(results: StudyResults, experiment: ExperimentResults) -> ReportTable:
    names = [model.name for model in experiment.models]
    form = "+,.2f" if "loss" in experiment.targets else "+,.1f"
    columns = [Column("Model", "{model}")]
    if not experiment.is_pooled:
        columns.append(Column("Target", "{target}", is_name=True))
    for name in names:
        gap, low, high = (f"{{{against(name, end)}:{form}}}" for end in ("", "_low", "_high"))
        columns.append(Column(name, gap, f"{low} to {high}", is_stacked=True, bold_if=f"differs from {name}"))
    rows = []
    for target in [ALL_TARGETS] if experiment.is_pooled else experiment.targets:
        for row in (model.scores[target] for model in experiment.models if target in model.scores):
            differs = {
                f"differs from {name}": row.get(against(name, "_low"), 0) > 0
                or row.get(against(name, "_high"), 0) < 0
                for name in names
            }
            rows.append({**row, **differs, "target": _target_name(target)})
    measure = "MAPE of all of its targets" if experiment.is_pooled else "MAPE, or MAE of the loss,"
    caption = f"The row's {measure} minus the column's, in points, with its paired 95% interval."
    return ReportTable("comparisons", caption, columns, rows)


def _rows_by_target(experiment: ExperimentResults) -> list[Row]:
    return [{"model": model.name} | _side_by_side(model.scores.values()) for model in experiment.models]


def targets(results: StudyResults, experiment: ExperimentResults) -> ReportTable:
    noise = results.rows("noise", experiment.name)
    floors = [
        {"model": "noise floor", "traffic": traffic}
        | _side_by_side(row for row in noise if row["traffic"] == traffic)
        for traffic in sorted({row["traffic"] for row in noise})
    ]
    columns = [
        Column("Model", "{model}", "{traffic}" if floors else ""),
        *_for_each_target(experiment.targets, "{TARGET.mape_percent:,.1f}", "{TARGET.mdape_percent:,.1f}"),
    ]
    return ReportTable(
        "targets", "MAPE (%), with the MdAPE below.", columns, [*_rows_by_target(experiment), *floors]
    )


def under_half(results: StudyResults, experiment: ExperimentResults) -> ReportTable:
    columns = [
        Column("Model", "{model}"),
        *_for_each_target(experiment.targets, "{TARGET.under_half_percent:.1f}"),
    ]
    caption = "Predictions under half the truth (%), which a MAPE forgives."
    return ReportTable("under_half", caption, columns, _rows_by_target(experiment))


def intervals(results: StudyResults, experiment: ExperimentResults) -> ReportTable:
    coverage = at_largest_size(results.files["coverage"])
    rows = [
        {"model": model} | _side_by_side(own.to_dict("records"))
        for model, own in coverage[coverage["experiment"] == experiment.name].groupby("model", sort=False)
    ]
    columns = [
        Column("Model", "{model}"),
        *_for_each_target(
            [ALL_TARGETS, *experiment.targets], "{TARGET.coverage_percent:.1f}", "{TARGET.ratio:,.2f}"
        ),
    ]
    caption = (
        "The true values inside the 90% interval (%), and below that the median of its upper end over its "
        "lower end."
    )
    if REFERENCE in experiment.settings.baselines:
        columns.append(Column(REFERENCE, f"{{{ALL_TARGETS}.hop_count_ratio:,.2f}}"))
        caption += f" The last column has {REFERENCE}'s ratio on all targets, at the row's coverage."
    return ReportTable("intervals", caption, columns, rows)
