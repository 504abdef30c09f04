import pandas as pd
import pytest
from support import statistics

from hopcast.config.figures import HdrFigure
from hopcast.errors import HopcastError
from hopcast.figures.error_trend import binned
from hopcast.figures.hdr import plot_hdr
from hopcast.figures.page import compared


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
def test_the_verdict_follows_the_interval(low, high, start):
    row = {"model": "m", "best_baseline": "hop-count", "mape_gap_points": -2, "training_variance": "included"}
    assert compared(row | {"mape_gap_low_points": low, "mape_gap_high_points": high}).startswith(start)


def test_a_figure_is_the_same_twice_and_takes_any_name(tmp_path):
    curve = statistics({"network": r"$\x$", "quantile": [0, 0.9], "latency_s": [1e-6, 1e-5]})
    for name in ("a.pdf", "b.pdf"):
        plot_hdr(curve, curve, HdrFigure(), [tmp_path / name])
    assert (tmp_path / "a.pdf").read_bytes() == (tmp_path / "b.pdf").read_bytes()
    with pytest.raises(HopcastError, match="but not for nw-1"):
        plot_hdr(curve, curve, HdrFigure(network="nw-1"), [tmp_path / "c.pdf"])
