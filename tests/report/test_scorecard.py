import numpy as np
import pandas as pd
import pytest

from hopcast.config.figures import FIGURES
from hopcast.config.scorecard import ROLES
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.report.scorecard import rules, scores
from hopcast.report.scorecard.claim import judged
from hopcast.report.scorecard.page import write_scorecard
from hopcast.report.scorecard.papers import PAPERS, judge_papers
from hopcast.report.scorecard.rules import Gap, Value
from hopcast.report.scorecard.run import Run
from hopcast.report.scorecard.sheets import Sheet, read_sheets, write_sheets
from hopcast.report.scorecard.tables import every_comparison, paper_table
from hopcast.report.study_report import Picture

CLAIMS = [claim for paper in PAPERS for claim in paper.claims]


def gap(value, low, high):
    return Gap(Value(value, low, high), 20 + value, 20)


@pytest.mark.parametrize(
    ("check", "fault"),
    [
        (rules.equal("", 2.12e6, 2_126_336, unit=1e4), ""),
        (rules.equal("", 20, 19), "ours is 19, and not 20"),
        (rules.equal("", 0.11, 0.12, unit=0.01, form=".2f"), "ours is 0.12, and not 0.11"),
        (rules.near("", 20, Value(21.9)), ""),
        (rules.near("", 20, Value(17, 16, 18)), "it is 15% below the paper's"),
        (rules.near("", 20, Value(17, 13, 21)), ""),
        (rules.near("", 20, Value(26, 1, 99)), "it is 30% above the paper's"),
        (rules.reaches_error("", 20, Value(5, 4, 6)), ""),
        (rules.reaches_error("", 20, Value(23, 22, 24)), "it is 15% above the paper's"),
        (rules.reaches_share("", 0.8, Value(0.99)), ""),
        (rules.reaches_share("", 0.99, Value(0.986)), ""),
        (rules.reaches_share("", 0.99, Value(0.94)), "it is 0.05 below the paper's"),
        (rules.reaches_r_squared("", 0.995, Value(0.9946)), ""),
        (rules.reaches_r_squared("", 0.995, Value(0.99)), "it leaves 2.0 times as much variance unexplained"),
        (rules.lower("", gap(-2, -3, -1)), ""),
        (rules.lower("", gap(-2, -5, 1)), "the gap cannot be told from noise"),
        (rules.lower("", gap(2, 1, 3)), "the opposite holds"),
        (rules.higher("", gap(2, 1, 3)), ""),
        (rules.higher("", gap(-2, -3, -1)), "the opposite holds"),
        (rules.no_worse("", gap(-9, -20, 4)), ""),
        (rules.no_worse("", gap(3, 2.5, 3.5)), "the gap is over 10% of the second error"),
        (rules.no_worse("", gap(0, -6, 6)), "the interval is too wide to show it"),
        (rules.same("", gap(1, -3, 4)), ""),
        (rules.same("", gap(-3, -4, -2)), "the gap is over 10% of the second error"),
        (rules.limited("", Value(0.8, 0.75, 0.9), least=0.7), ""),
        (rules.limited("", Value(0.8, 0.65, 0.9), least=0.7), "its interval crosses the limit"),
        (rules.limited("", Value(40), 3.2, 32), "it is beyond the limit"),
    ],
)
def test_each_rule_passes_and_fails(check, fault):
    assert check.fault == fault


@pytest.fixture
def run(tmp_path):
    def with_error(name, error, seeds=3, departures=()):
        """A run whose predictions are too high by about this share, in 12 networks."""
        index = pd.MultiIndex.from_product(
            [
                range(seeds),
                [f"n{each}" for each in range(12)],
                list("abc"),
                ["mean_s", "variance_s2", "loss"],
            ],
            names=["seed", "network", "flow", "target"],
        )
        rows = index.to_frame(index=False).assign(experiment="e", model=name)
        rows["actual"] = np.tile(np.linspace(0.1, 0.5, len(rows) // seeds), seeds)
        rows["predicted"] = rows["actual"] * (
            1 + error * np.random.default_rng(0).uniform(0.9, 1.1, len(rows))
        )
        path = tmp_path / f"{name}-{seeds}.parquet"
        PREDICTIONS.write(rows, path, labels="made up", simulation="none")
        return Run(f"s/e/{name}", {"predictions": [path], "baseline": [path]}, departures)

    return with_error


def claim(text):
    (found,) = (each for each in CLAIMS if each.text.startswith(text))
    return found


def test_a_status_follows_the_results_and_needs_three_seeds(run):
    def row(mhnet, rnn, seeds=3):
        runs = {"mhnet": run("mhnet", mhnet, departures=["Smaller."]), "rnn": run("rnn", rnn, seeds)}
        return judged(claim("An RNN is worse"), runs, {})

    reproduced = row(0.1, 0.2)
    assert (reproduced.status, reproduced.notes) == ("reproduced", ["Smaller."])
    assert [check.ours.value for check in reproduced.checks] == pytest.approx([-10, -10, -3], abs=0.2)
    refuted = row(0.2, 0.1)
    assert refuted.status == "not reproduced" and "the opposite holds" in refuted.reason
    undecided = row(0.1, 0.2, seeds=2)
    assert (undecided.status, len(undecided.checks)) == ("not testable here", 3)
    assert "needs 3 seeds" in undecided.reason and undecided.reason.endswith("3 of 3.")


def test_a_missing_target_or_run_is_the_reason(run):
    row = judged(claim("High quantiles are harder"), {"nc-gnn": run("nc", 0.1)}, {})
    assert (row.status, row.reason) == ("not testable here", "s/e/nc does not predict p90, p95.")
    rows = [row for sheet in judge_papers({}, {"tuned": "long.yaml"}) for row in sheet.rows]
    assert {row.status for row in rows} == {"not testable here"}
    assert sum("Give long.yaml too" in row.reason for row in rows) == 1


def test_r_squared_is_the_usual_one_and_has_an_interval(run):
    rows = run("m", 0.1).of("mean_s")
    value = scores.r_squared(rows)
    expected = 1 - ((rows["predicted"] - rows["actual"]) ** 2).mean() / rows["actual"].var(ddof=0)
    assert value.value == pytest.approx(expected) and value.low < expected < value.high < 1


def test_an_interval_over_seeds_is_students():
    value = scores.over_seeds(pd.Series([1.0, 2.0, 3.0]))
    assert (value.value, *value.ends) == pytest.approx((2, 2 - 4.303 / 3**0.5, 2 + 4.303 / 3**0.5), abs=1e-3)


def test_the_claims_and_the_roles_name_each_other():
    assert {role for each in CLAIMS for role in each.roles} == set(ROLES)
    figures = {name for role in ROLES.values() for name in role.figures}
    assert {each.figure for each in CLAIMS} - {""} == figures <= set(FIGURES)


@pytest.mark.parametrize(("paper", "figures", "tables"), [(0, 10, 3), (1, 11, 3), (2, 8, 5)])
def test_every_figure_and_table_of_a_paper_has_a_row(paper, figures, tables):
    covered = set()
    for each in PAPERS[paper].claims:
        word, *numbers = each.place.split()
        if word.startswith(("Figure", "Table")):
            covered |= {(word[0], number) for number in range(int(numbers[0]), int(numbers[-1]) + 1)}
    assert covered == {("F", n + 1) for n in range(figures)} | {("T", n + 1) for n in range(tables)}


def test_the_files_show_the_numbers_and_keep_names_as_text(run, tmp_path):
    row = judged(claim("An RNN is worse"), {"mhnet": run("a_b<i>", 0.2), "rnn": run("rnn", 0.1)}, {})
    sheets = [Sheet("mhnet", "MHNet", "2025", [row])]
    write_sheets(sheets, tmp_path / "s.json")
    assert read_sheets(tmp_path / "s.json") == sheets
    table = every_comparison(sheets)
    assert table["value"].tolist() == pytest.approx([10, 10, 3], abs=0.2) and not table["passes"].any()
    assert (
        rf"a\_b$<$i$>$ minus rnn: {table['value'][0]:+.1f} ({table['low'][0]:+.1f} to"
        in paper_table(sheets[0]).latex
    )
    (tmp_path / "delay_error.png").write_bytes(b"png")
    write_scorecard(sheets, [Picture(tmp_path / "delay_error.png", "", "A caption.", 3)], tmp_path / "s.html")
    page = (tmp_path / "s.html").read_text(encoding="utf-8")
    assert "a_b&lt;i&gt;" in page and "Not reproduced" in page and 'href="#figure-delay_error"' in page
