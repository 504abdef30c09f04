import re

import pytest
from snakemake.utils import update_config
from support import ROOT

from hopcast.base.errors import HopcastError
from hopcast.config.files import read_config
from hopcast.config.load import load_config
from hopcast.pipeline import scorecard_plan, targets
from hopcast.pipeline.planned_job import Job


def job_of(*names, **more):
    files = [ROOT / f"config/{name}.yaml" for name in names]
    merged = {}
    for contents in (*map(read_config, files), more):
        update_config(merged, contents)
    return Job(load_config(merged, files))


@pytest.fixture(scope="module")
def papers():
    return job_of("papers")


def test_the_papers_share_whole_studies_and_ask_only_for_what_the_scorecard_reads(papers):
    for name, studies in (("hvnet", ["hvnet"]), ("extended", ["hvnet-variants", "traffic-models"])):
        source = job_of(name).config
        assert all(papers.config.study(study) == source.study(study) for study in studies)
    assert targets.everything(papers) == ["results/papers/scorecard.html"]
    files = scorecard_plan.result_files(papers) + scorecard_plan.figure_files(papers)
    assert "results/hvnet/experiments/bounds/nc-gnn/predictions.parquet" in files
    assert not [path for path in files if re.search("calibrated|hvnet-search|hvnet/metrics", path)]


def test_the_long_runs_join_in_either_order(papers):
    first, second = job_of("papers", "extended"), job_of("extended", "papers")
    assert first.config == second.config
    assert set(scorecard_plan.runs(first)) - set(scorecard_plan.runs(papers)) == {"tuned", "whole-budget"}
    reports = {path for path in targets.everything(first) if path.endswith(".html")}
    assert {"results/papers/scorecard.html", "results/hvnet-variants/report.html"} <= reports
    assert "results/hvnet/report.html" not in reports
    assert "all-analyses" in scorecard_plan.runs(job_of("tools", "papers"))


def test_a_figures_targets_need_only_be_in_the_studies_that_draw_it():
    job_of("papers", figures={"error_cdf": {"targets": ["p75_s"]}})
    with pytest.raises(HopcastError, match=r"figures\.error_cdf: study hvnet"):
        job_of("papers", figures={"error_cdf": {"targets": ["p90_s"]}})


def test_a_run_says_how_it_falls_short_of_its_paper(papers):
    def departures(job):
        return {role: " ".join(run["departures"]) for role, run in scorecard_plan.runs(job).items()}

    shipped = departures(papers)
    assert shipped["sim2hw"] == shipped["nc-gnn"] == ""
    assert "generated" in shipped["on-off"] and "3,000 networks" in shipped["on-off"]
    assert "gnnet-2020" in shipped["mhnet"] and "3 of the paper's 10 folds" in shipped["nc-gat"]
    settings = "hvnet.bounds.nc-gnn.epochs=5; traffic-models.on-off.mhnet.iterations=2"
    changed = departures(job_of("papers", set=settings))
    assert "5 of the paper's 300 epochs" in changed["nc-gnn"] and "iterations 2" in changed["on-off"]


@pytest.mark.parametrize(
    ("scorecard", "message"),
    [
        ({"runs": {"gat": "mhnet-baselines/unseen-topology/gatt"}}, "no model gatt (did you mean gat?)"),
        ({"runs": {"gat": "nowhere/e/gat"}}, "role gat: there is no study nowhere"),
        ({"runs": {"gat": "mhnet-baselines/unseen-topology/rnn"}}, "needs a model of kind gat"),
        ({"runs": {"sim2hw": "hvnet-variants/paper-split/gatv2"}}, "must be its study's featured model"),
        ({"runs": {"gat": "mhnet-baselines/gat"}}, "<study>/<experiment>/<model>"),
        ({"runs": {"gatt": "mhnet-baselines/unseen-topology/gat"}}, "did you mean gat?"),
    ],
)
def test_a_wrong_run_is_named(scorecard, message):
    with pytest.raises(HopcastError, match=re.escape(message)):
        job_of("papers", scorecard=scorecard)
