import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from support import statistics

from hopcast.base.errors import HopcastError
from hopcast.config.figure_settings import ErrorCdfFigure, FigureSettings, WideFigure
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.report.drawing import draw_figure
from hopcast.report.general import plot_importance
from hopcast.report.mhnet import plot_model_errors
from hopcast.report.sim2hw import plot_error_cdf, plot_scatter
from hopcast.report.sim2hw.plot_error_trend import binned
from hopcast.report.study_report import compared
from hopcast.tables.latency_tables import DISTRIBUTION
from hopcast.tables.table import write_csv


def test_flows_with_equal_values_share_a_bin():
    rows = pd.DataFrame(
        {"network": "n", "flow": range(8), "x": [1, 1, 1, 1, 2, 4, 6, 8], "error_percent": range(8)}
    )
    assert binned(rows, "x", 4).to_numpy().tolist() == [[1, 1.5], [3, 4.5], [7, 6.5]]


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
        draw_figure(module, "config.figure_settings.HdrFigure", settings, {}, files, [tmp_path / name])
        return (tmp_path / name).read_bytes()

    assert draw("a.pdf") == draw("b.pdf")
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


def test_the_curves_of_errors_span_each_models_errors(predictions):
    plot_error_cdf.draw(canvas := Figure(), ErrorCdfFigure(), predictions)
    spans = {line.get_label(): line.get_xdata()[[0, -1]].round().tolist() for line in canvas.axes[1].lines}
    assert spans == {"m": [10, 50], "hop-count": [80, 80]} and canvas.get_supxlabel() == "Labels: a lab"


@pytest.mark.parametrize(("which", "network", "point"), [("best", "a", [2, 2.2]), ("worst", "b", [2, 1])])
def test_a_scatter_shows_the_right_network(predictions, which, network, point):
    plot_scatter.draw(canvas := Figure(), FigureSettings(), predictions, which)
    (axes,) = canvas.axes
    assert axes.get_title().startswith(f"{network}, the {which}")
    assert axes.collections[0].get_offsets().tolist() == [pytest.approx(point)]


def test_inputs_stand_in_the_order_of_their_importance(tmp_path):
    rows = pd.DataFrame({"input": list("abc"), "mape_rise_points": [2, 9, 1], "model": "007", "labels": "x"})
    write_csv(rows, tmp_path / "t")
    plot_importance.draw(canvas := Figure(), FigureSettings(), [tmp_path / "t"])
    (axes,) = canvas.axes
    assert [label.get_text() for label in axes.get_yticklabels()] == list("cab") and "007" in axes.get_title()


def test_the_loss_has_bars_of_its_absolute_error(tmp_path):
    rows = pd.DataFrame({"model": list("abc"), "target": ["loss", "loss", "mean_s"], "mae_points": [1, 3, 7]})
    write_csv(rows.assign(experiment="e", labels="x"), tmp_path / "t")
    plot_model_errors.draw(canvas := Figure(), WideFigure(), [tmp_path / "t"], "loss")
    assert [bar.get_height() for bar in canvas.axes[0].patches] == [1, 3]
