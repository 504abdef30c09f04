import re

import matplotlib as mpl
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from report.crowded_study import LABELS, job_with, write_results
from report.legibility import faults
from report.pdflatex import compiles

from hopcast.base.errors import HopcastError
from hopcast.config.figures import FIGURES
from hopcast.pipeline import figure_plan, report_plan
from hopcast.report import prediction_errors
from hopcast.report.drawing import draw_figure, drawn
from hopcast.report.study_report import Picture, write_report
from hopcast.report.study_results import StudyResults
from hopcast.report.tables.study_tables import OF_AN_EXPERIMENT, OF_THE_STUDY, kind_of, study_table


@pytest.fixture(scope="module")
def folder(tmp_path_factory, features):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(path := tmp_path_factory.mktemp("crowded"))
        write_results(features)
    return path


@pytest.fixture(autouse=True)
def in_the_study(folder, monkeypatch):
    monkeypatch.chdir(folder)
    monkeypatch.setattr(prediction_errors, "RESAMPLES", 3)


def planned(name, **figures):
    job = job_with(**figures)
    return figure_plan.drawing(name, job) | {"files": figure_plan.figure_files(name, job)}


# The sans font is the wider one, and the serif font has the higher lines.
@pytest.mark.parametrize(
    ("name", "font"), [*((name, "sans") for name in FIGURES), ("models", "serif"), ("error_cdf", "serif")]
)
def test_every_figure_is_legible_in_a_column(name, font):
    with drawn(**planned(name, width="column", font=font)) as (canvas, numbers):
        assert faults(canvas) == []
        assert canvas.get_figwidth() == 3.3 and len(numbers)


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda axes: axes.set_xticks([0.5, 0.52], ["one", "two"]), "overlap: one and two"),
        (lambda axes: axes.set_xticks([0.5, 0.52], ["one", "two"], rotation=45), "overlap: one and two"),
        (lambda axes: axes.set_title("wide " * 20), "cut off: wide"),
        (lambda axes: axes.set_title("tiny", fontsize=7.5), "too small: tiny"),
        (lambda axes: axes.legend(axes.plot([0, 1]), ["key"]), "over a panel: key"),
        (
            lambda axes: axes.set(yscale="log", ylim=(22, 28)).clear() or axes.minorticks_off(),
            "too few ticks",
        ),
        (lambda axes: axes.set_position((0.2, 0.2, 0.7, 0.1)), "a panel is squeezed"),
    ],
    ids=range(7),
)
def test_the_check_finds_each_kind_of_fault(spoil, fault):
    FigureCanvasAgg(figure := Figure((3.3, 3)))
    axes = figure.add_axes((0.2, 0.2, 0.7, 0.6))
    assert faults(figure) == []
    spoil(axes)
    assert any(found.startswith(fault) for found in faults(figure))


def test_the_files_have_the_width_the_font_and_the_numbers(tmp_path):
    outputs = [tmp_path / f"a.{ending}" for ending in ("pdf", "svg", "csv")]
    drawing = planned("sweep", width="page", font="serif", sweep={"width": "column"})
    with mpl.rc_context({"savefig.bbox": "tight", "pdf.use14corefonts": True}):  # a user's matplotlibrc
        draw_figure(outputs, **drawing)
    pdf, svg, _ = (path.read_bytes() for path in outputs)
    assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(3.3 * 72)
    assert b"STIXGeneral" in pdf and b"/FontFile2" in pdf and b"/Type3" not in pdf
    assert b'width="237.6pt"' in svg
    numbers = pd.read_csv(outputs[2]).set_index("model")
    scores = pd.read_csv("results/s/metrics.csv").query("target == 'all' and model.str.contains('=')")
    assert numbers["mape_percent"].to_dict() == pytest.approx(
        scores.set_index("model")["mape_percent"].to_dict()
    )
    assert numbers.loc["sim2hw+hidden_size=64+operator=sage", ["value", "line"]].tolist() == [
        64,
        "operator sage",
    ]
    assert set(numbers["labels"]) == {f"'{LABELS}"}


def test_a_figure_shows_the_chosen_models_and_panels():
    choice = {"models": ["hop-count", "a_b"], "panels": ["models"], "height_in": 2.5, "source_line": False}
    with drawn(**planned("error_cdf", error_cdf=choice)) as (canvas, numbers):
        (axes,) = canvas.axes
        assert (
            [line.get_label() for line in axes.lines] == list(numbers["model"].unique()) == choice["models"]
        )
        assert canvas.get_size_inches().tolist() == pytest.approx([7.2, 2.5]) and not canvas.get_supxlabel()


def test_a_sweeps_name_chooses_its_models_and_a_figure_of_one_model_takes_another():
    choice = {"models": ["sim2hw"], "experiments": ["paper-split"]}
    assert len(planned("models", models=choice)["values"]["shown"]) == 6
    (path,) = planned("importance", importance={"models": ["a_b"]})["files"]["importance"]
    assert path.endswith("/a_b/importance.csv")


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ({"error_cdf": {"models": ["hop-cont"]}}, "show hop-cont (did you mean hop-count?)"),
        ({"error_cdf": {"models": ["a_b", "mhnet"]}}, "figures.error_cdf.models: in no study"),
        ({"importance": {"models": ["hop-count"]}}, "can this figure show hop-count"),
        ({"models": {"experiments": ["on-off"], "models": ["a_b"]}}, "can this figure show a_b"),
        ({"hdr": {"width": "page", "width_in": 3}}, "figures.hdr: give width or width_in, not both"),
        ({"attribution": {"targets": ["max_s"]}}, "figures.attribution: study s has no target max_s"),
    ],
    ids=range(6),
)
def test_a_choice_that_cannot_be_shown_is_refused(figures, message):
    with pytest.raises(HopcastError, match=re.escape(message)):
        figure_plan.check_choices(job_with(**figures).config)


def test_the_curve_has_every_point_and_the_overview_the_last():
    only = {"experiments": ["fine-tuned-on-a-few"], "models": ["sim2hw"]}
    with drawn(**planned("learning_curve", learning_curve=only)) as (canvas, _):
        sizes, errors = canvas.axes[0].lines[0].get_data()
    assert sizes.tolist() == [2, 3, 4, 8, 16, 32, 64] and errors[0] == pytest.approx(2 * errors[-1])
    with drawn(**planned("models", models=only)) as (_, numbers):
        assert numbers[["training_networks", "mape_percent"]].to_numpy().tolist() == [[64, errors[-1]]]


def test_transfer_says_where_each_model_comes_from():
    choice = {"experiments": ["fine-tuned-on-a-few"], "models": ["hopcast", "sim2hw"]}
    with drawn(**planned("transfer", transfer=choice)) as (canvas, _):
        names = [label.get_text().replace("\n", " ") for label in canvas.axes[0].get_yticklabels()]
    assert names == [
        "fine-tuned-on-a-few: fine-tuned from hvnet, with 64 networks",
        "hopcast",
        "fine-tuned-on-a-few: fitted here, with 64 networks",
        "sim2hw",
    ]


@pytest.fixture
def results():
    job = job_with()
    return StudyResults.read(
        report_plan.study_settings(job), report_plan.searches(job), report_plan.table_inputs(job)
    )


def test_every_table_compiles_and_holds_no_formula(results, tmp_path):
    keys = report_plan.table_keys(job_with())
    assert set(map(kind_of, keys)) == {*OF_AN_EXPERIMENT, *OF_THE_STUDY}
    for key in keys:
        study_table(key, results).write(tmp_path)
    assert r"\textbf{a\_b}" in (tmp_path / "scores-paper-split.tex").read_text()
    assert pd.read_csv(tmp_path / "scores-paper-split.csv")["model"].iloc[-1].startswith("'=HYPERLINK")
    assert compiles(tmp_path)


def test_the_page_has_a_curves_last_point_and_what_a_search_chose(results, tmp_path):
    (tmp_path / "models.png").write_bytes(b"")
    keys = ["scores-fine-tuned-on-a-few", "searches", "settings"]
    write_report(results, keys, [Picture(tmp_path / "models.png", "", "", 3)], tmp_path / "page")
    page = (tmp_path / "page").read_text()
    assert "Trained and validated on 64 networks" in page and page.count("<b>sim2hw</b>") == 1
    assert f"<b>sim2hw</b></td><td>{74 * 64**-0.2:.1f}<br>" in page
    assert "0.0001 to 0.1, logarithmic" in page and "<td>0.001235</td>" in page
    assert "learning_rate: searched" in page
