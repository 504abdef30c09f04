import numpy as np
import pandas as pd
import pytest
from support import statistics

from hopcast.base.errors import HopcastError
from hopcast.config.figure_settings import (
    ErrorCdfFigure,
    ErrorTrendFigure,
    ExperimentsFigure,
    HdrFigure,
    OneModelFigure,
    ProbesFigure,
    ScoresFigure,
    TargetsFigure,
)
from hopcast.config.load import load_config
from hopcast.datasets.sim2hw_files import read_network
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.features.describe import describe
from hopcast.report.canvas import Canvas
from hopcast.report.drawing import draw_figure
from hopcast.report.general import plot_importance, plot_models, plot_probes
from hopcast.report.mhnet import plot_model_errors, plot_training_budget
from hopcast.report.model_colours import model_style
from hopcast.report.netcalc import plot_error_size, plot_error_targets
from hopcast.report.opening import opening
from hopcast.report.sim2hw import plot_error_cdf, plot_error_trend, plot_hdr, plot_scatter
from hopcast.report.sim2hw.plot_error_trend import binned, usual_targets
from hopcast.report.study_results import compared
from hopcast.tables.latency_tables import DISTRIBUTION
from hopcast.tables.statistics import SIM2HW_LATENCIES
from hopcast.tables.table import write_csv


def test_flows_with_equal_values_share_a_bin():
    rows = pd.DataFrame(
        {"network": "n", "flow": range(8), "x": [1, 1, 1, 1, 2, 4, 6, 8], "error_percent": range(8)}
    )
    assert binned(rows, "x", 4)[["x", "error_percent"]].to_numpy().tolist() == [[1, 1.5], [3, 4.5], [7, 6.5]]


@pytest.mark.parametrize(
    ("low", "high", "start"),
    [
        (-3, -1, "better than"),
        (-3, 1, "not clearly different"),
        (1, 3, "worse than"),
        (None, None, "too few"),
    ],
)
@pytest.mark.parametrize(("target", "measure"), [("all", "mape"), ("loss", "mae")])
def test_the_verdict_follows_the_interval(low, high, start, target, measure):
    row = {"target": target, "best_baseline": "hop-count", "training_variance": "included"}
    gaps = {f"{measure}_gap{end}_points": gap for end, gap in {"": -2, "_low": low, "_high": high}.items()}
    assert compared(row | gaps).startswith(start)


def test_a_figure_is_the_same_twice_and_takes_any_name(tmp_path):
    curve = statistics({"network": r"$\x$", "quantile": [0, 0.9], "latency_s": [1e-6, 1e-5]})
    DISTRIBUTION.write(curve, tmp_path / "curve")
    files = dict.fromkeys(("labelled_distribution", "simulated_distribution"), (tmp_path / "curve",))

    def draw(name, **settings):
        module = "hopcast.report.sim2hw.plot_hdr"
        kind = "config.figure_settings.HdrFigure"
        drawing = {"module": module, "settings_class": kind, "values": {}, "files": files}
        draw_figure([tmp_path / name], settings={"width_in": 4} | settings, **drawing)
        return (tmp_path / name).read_bytes()

    assert draw("a.pdf") == draw("b.pdf") and draw("a.svg") == draw("b.svg")
    with pytest.raises(HopcastError, match="but not for nw-1"):
        draw("c.pdf", network="nw-1")


@pytest.fixture
def predictions(tmp_path):
    """Model m is 10% off in network a and 50% in b. The baseline is 80% off."""
    for model, factors in {"m": [1.1, 0.5], "hop-count": [1.8, 1.8]}.items():
        rows = pd.DataFrame({"network": ["a", "b"], "actual": 2e-6, "predicted": 2e-6 * np.array(factors)})
        rows = rows.assign(experiment="e", model=model, seed=0, flow="f", target="mean_s")
        PREDICTIONS.write(rows, tmp_path / model, labels="a lab")
    return [tmp_path / "m", tmp_path / "hop-count"]


@pytest.mark.parametrize(("end", "scale"), [(None, "log"), (125, "linear")])
def test_the_curves_of_errors_rise_at_each_models_errors(predictions, end, scale):
    plot_error_cdf.draw(canvas := Canvas(7), ErrorCdfFigure(max_error_percent=end), predictions, [], [])
    axes = canvas.axes[1]
    shares = {line.get_label(): np.interp([5, 30, 60, 90], *line.get_data()).tolist() for line in axes.lines}
    assert shares == {"m": [0, 50, 100, 100], "hop-count": [0, 0, 0, 100]} and axes.get_xscale() == scale
    assert len(axes.collections) == 2 and canvas.labels == "a lab"
    canvas.fit()
    assert canvas.get_supxlabel() == "Labels: a lab"


@pytest.mark.parametrize(("which", "network", "point"), [("best", "a", [2, 2.2]), ("worst", "b", [2, 1])])
def test_a_scatter_shows_the_right_network(predictions, which, network, point):
    plot_scatter.draw(canvas := Canvas(7), TargetsFigure(), predictions, which)
    (axes,) = canvas.axes
    assert axes.get_title().startswith(f"{network}, the {which}")
    assert axes.collections[0].get_offsets().tolist() == [pytest.approx(point)]


def test_inputs_stand_in_the_order_of_their_importance(tmp_path):
    rows = pd.DataFrame({"input": list("abc"), "mape_rise_points": [2, 9, 1], "model": "007", "labels": "x"})
    write_csv(rows, tmp_path / "t")
    plot_importance.draw(canvas := Canvas(7), OneModelFigure(), [tmp_path / "t"])
    (axes,) = canvas.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == list("bac") and "007" in axes.get_title()


def shown(models):
    return [{"experiment": "e", "model": model, "origin": ""} for model in models]


def test_the_loss_has_bars_of_its_absolute_error(tmp_path):
    rows = pd.DataFrame({"model": list("abc"), "target": ["loss", "loss", "mean_s"], "mae_points": [1, 3, 7]})
    write_csv(rows.assign(experiment="e", labels="x"), tmp_path / "t")
    plot_model_errors.draw(
        canvas := Canvas(7), ExperimentsFigure(), [tmp_path / "t"], shown("abc"), [], "loss"
    )
    assert [bar.get_height() for bar in canvas.axes[0].patches] == [1, 3]


def metrics_of(errors, experiment="e"):
    """Each model has its error, and an interval from half to twice that."""
    rows = pd.DataFrame({"model": list(errors), "target": "all", "targets": 3, "networks": 9, "labels": "x"})
    for measure in ("mape", "mdape"):
        for end, factor in {"": 1, "_low": 0.5, "_high": 2}.items():
            rows[f"{measure}{end}_percent"] = factor * np.array(list(errors.values()))
    return rows.assign(experiment=experiment)


def test_the_overview_has_all_models_in_order_with_their_intervals(tmp_path):
    write_csv(metrics_of({"simulation": 900, "mine": 10, "hop-count": 40}), tmp_path / "t")
    plot_models.draw(
        canvas := Canvas(7),
        ScoresFigure(),
        [tmp_path / "t"],
        shown(["simulation", "mine", "hop-count"]),
        ["other", "mine"],
        "experiment",
    )
    axes = canvas.axes[0]
    assert [label.get_text() for label in axes.get_yticklabels()][1:] == ["mine", "hop-count", "simulation"]
    assert [each.get_segments()[0][:, 0].tolist() for each in axes.collections] == [
        [5, 20],
        [20, 80],
        [450, 1800],
    ]
    assert (
        axes.get_xscale() == "log"
        and axes.lines[0].get_color() == model_style("mine", ["other", "mine"])["color"]
    )


def test_a_model_has_one_colour_in_all_figures(predictions, tmp_path):
    models = ["other", "m", "hop-count"]
    write_csv(metrics_of({"hop-count": 1, "m": 2}), tmp_path / "t")
    plot_models.draw(
        overview := Canvas(7), ScoresFigure(), [tmp_path / "t"], shown(models), models, "experiment"
    )
    plot_error_cdf.draw(curves := Canvas(7), ErrorCdfFigure(), predictions, [], models)
    first, second = (
        {line.get_label(): line.get_color() for line in canvas.axes[1].get_legend_handles_labels()[0]}
        for canvas in (overview, curves)
    )
    assert first == second and len({*first.values(), model_style("other", models)["color"]}) == 3


def test_a_variant_gets_no_colour_that_looks_like_one_of_its_studys():
    variants = ["a", "b", "c"]
    purple = "#AA4499"
    assert model_style("c", variants)["color"] == purple
    beside_pink = [*variants, "scaled-simulation"]
    colours = {model_style(name, beside_pink)["color"] for name in beside_pink}
    assert len(colours) == 4 and purple not in colours


def test_the_trends_show_the_minimum_and_the_tail_unless_told_otherwise():
    assert usual_targets(SIM2HW_LATENCIES) == ["min_s", "p50_s", "p99_s", "p99_999_s"]
    assert usual_targets(["mean_s", "min_s", "p50_s", "p95_s", "p99_s", "max_s"]) == [
        "min_s",
        "p50_s",
        "p95_s",
        "p99_s",
    ]


def test_whiskers_reach_the_least_and_the_greatest_error(predictions):
    numbers = plot_error_targets.draw(canvas := Canvas(7), TargetsFigure(), predictions, [])
    assert numbers.loc[0, ["min_percent", "max_percent"]].tolist() == pytest.approx([10, 50])
    whiskers = [segment[:, 1].tolist() for segment in canvas.axes[0].collections[0].get_segments()]
    assert whiskers == [pytest.approx([10, 20]), pytest.approx([40, 50])]


def predicted(flows, path):
    rows = flows[["network", "flow"]].assign(target="p99_999_s", actual=1.0, predicted=2.0)
    PREDICTIONS.write(rows.assign(experiment="e", model="m", seed=0), path, labels="x")
    return [path]


def test_a_flows_length_counts_its_nodes(features, tmp_path):
    features.write(tmp_path)
    files = predicted(features.flows, tmp_path / "m"), [tmp_path / "flows.parquet"]
    numbers = plot_error_size.draw(Canvas(7), TargetsFigure(), *files, [], "nodes")
    assert set(numbers["nodes"]) == set(features.flows["path"].map(len))


def test_sim2hws_own_predictions_give_its_figure_8_beside_a_model_of_the_same_flows(sim2hw_data, tmp_path):
    paper = [sim2hw_data / "gnn/results/rel_errs.csv"]
    names = [f"nw-{number}" for number in pd.read_csv(paper[0])["topo_num"].unique()]
    features = describe([read_network(sim2hw_data, name) for name in names])
    features.write(tmp_path)

    def draw(flows):
        files = predicted(flows, tmp_path / "m"), paper, [tmp_path / "flows.parquet"]
        return plot_error_trend.draw(Canvas(7), ErrorTrendFigure(), *files, [], "max_link_utilisation")

    points = draw(features.flows).query("model == 'Sim2HW paper'").iloc[[0, -1]]
    assert points["max_link_utilisation"].round(2).tolist() == [0.03, 0.69]
    assert points["error_percent"].round(1).tolist() == [19.0, 38.6]
    assert set(draw(features.flows[1:])["model"]) == {"m"}


def test_no_quantile_is_drawn_that_the_packets_cannot_support(tmp_path):
    levels = 1 - np.logspace(0, -4, 41)  # of 10,000 packets
    DISTRIBUTION.write(
        statistics({"network": "n", "quantile": levels, "latency_s": 1 + levels}), tmp_path / "t"
    )
    plot_hdr.draw(canvas := Canvas(7), HdrFigure(), [tmp_path / "t"], [tmp_path / "t"])
    (axes,) = canvas.axes
    assert axes.lines[0].get_xdata().max() == pytest.approx(1000)
    assert axes.get_xticklabels()[-1].get_text() == "p99.9"


def test_the_markers_of_a_flat_line_are_not_cut_off(tmp_path):
    sweep = pd.DataFrame({"choice": "random", "probes": [0, 1], "mape_percent": [20, 20.1], "labels": "x"})
    write_csv(sweep, tmp_path / "p.csv")
    plot_probes.draw(canvas := Canvas(7), ProbesFigure(panels=["mape"]), [tmp_path / "p.csv"], "m", ["m"])
    bottom, top = canvas.axes[0].get_ylim()
    assert bottom == 0 and top > 21


def test_a_training_of_one_epoch_has_whole_networks_on_its_axis():
    (axes,) = Canvas(7).panels(1)
    rows = pd.DataFrame({"model": ["m"], "networks_shown": 9, "r2": 0.5, "r2_paper": None})
    plot_training_budget._draw_curves(axes, rows, ["m"])
    assert len(axes.get_xticks()) > 1 and all(tick == round(tick) for tick in axes.get_xticks())


def test_the_opening_names_the_best_and_sets_a_trained_model_against_the_baselines():
    experiment = {"name": "e", "models": ["sim2hw"]}
    (study,) = load_config(
        {"studies": [{"name": "s", "dataset": "generated", "experiments": [experiment]}]}
    ).studies
    gaps = {f"against.hop-count.gap{end}_points": gap for end, gap in {"": 5, "_low": 1, "_high": 9}.items()}
    asked, best, against = opening(study, metrics_of({"sim2hw": 25, "hop-count": 20}).assign(**gaps))
    assert "3 models" in asked and "the best is hop-count" in best and "within 20.0%" in best
    assert against.startswith(
        "The best trained model, sim2hw, is worse than the best baseline, hop-count, by 5.0"
    )
