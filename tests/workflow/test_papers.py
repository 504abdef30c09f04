"""config/papers.yaml on the real data, with two folds and hardly any training."""

import re
import shutil
import subprocess

import pandas as pd
import pytest
import yaml
from support import ROOT, Checkout, mirrored

from hopcast.config.load import load_config
from hopcast.evaluation.predictions import PREDICTIONS
from hopcast.pipeline import scorecard_plan
from hopcast.pipeline.planned_job import Job
from hopcast.report.scorecard.claim import judged
from hopcast.report.scorecard.run import Run
from hopcast.report.scorecard.sim2hw_claims import SIM2HW

pytestmark = pytest.mark.workflow
PAPERS = ROOT / "config/papers.yaml"


def papers():
    return load_config(yaml.safe_load(PAPERS.read_bytes()), [PAPERS])


def test_it_is_planned_from_another_folder_without_the_default_studies(tmp_path):
    plan = Checkout.installed(tmp_path, ROOT / "src").snakemake(
        "--snakefile", ROOT / "Snakefile", "--dry-run", "--summary", "--configfile", PAPERS
    )
    folders = set(re.findall(r"(?m)^results/([\w-]+)/", plan))
    assert folders == {"downloads", "papers", *papers().scorecard.studies}


def tiny_budgets():
    config = papers()
    settings = [
        f"{name}.interpretation={{networks: 1, flows: 5}}" for name in ("mhnet-baselines", "traffic-models")
    ]
    settings += [f"mhnet-baselines.dataset.parts.{part}.networks=8" for part in ("train", "gbn")]
    for part in config.study("traffic-models").dataset.parts:
        settings += [f"traffic-models.dataset.parts.{part}.{key}" for key in ("networks=6", "duration_s=500")]
    settings += ["hvnet.bounds.split.folds=2", "nc-gnn-variants.three-folds.split={test_share: 0.2}"]
    settings += ["hvnet-variants.paper-split.seeds=[0, 1, 2]", "hvnet-variants.importance.repeats=1"]
    for path in config.scorecard.runs.values():
        model = path.replace("/", ".")
        settings += [f"{model}.epochs=1", f"{model}.networks_per_epoch=8"]
    return ("--config", "set=" + "; ".join(settings), "--configfile", "config/papers.yaml")


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    mirrored("gnnet-2020")
    checkout = Checkout.at(tmp_path_factory.mktemp("papers"))
    checkout.snakemake(*tiny_budgets(), HOPCAST_MIRROR=str(mirrored("sim2hw").parent))
    return checkout


@pytest.mark.release
def test_every_claim_with_a_run_is_judged_and_untrained_models_fail(checkout):
    table = pd.read_csv(checkout.folder / "results/papers/scorecard.csv")
    rows = table.groupby(["paper", "place"])["status"].agg(set)
    for place in (("sim2hw", "Table 2"), ("mhnet", "Table 2"), ("mhnet", "Table 3"), ("mhnet", "Table 4")):
        assert rows[place] == {"reproduced"}, place
    for place in (
        ("sim2hw", "Section 5.1"),
        ("sim2hw", "Figure 6"),
        ("mhnet", "Figure 3"),
        ("mhnet", "Section VI-E"),
    ):
        assert rows[place] == {"not reproduced"}, place
    untested = table.loc[table["status"] == "not testable here", "reason"]
    assert untested.str.contains(
        "^(?:They are|It describes|It illustrates|Give config/|All flows have)"
    ).all()
    assert (
        table.query("paper == 'sim2hw' and place == 'Section 5.1'")["notes"]
        .str.contains("Smaller budget")
        .all()
    )


@pytest.mark.release
def test_the_page_has_a_figure_for_each_link_and_the_tables_compile(checkout, tmp_path):
    folder = checkout.folder / "results/papers"
    page = (folder / "scorecard.html").read_text(encoding="utf-8")
    links = set(re.findall(r'href="#figure-(\w+)"', page))
    assert len(links) > 20 and links == set(re.findall(r'<figure id="figure-(\w+)"', page))
    assert not (checkout.folder / "results/example").exists()
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    tables = "\n\n".join(path.read_text() for path in folder.glob("tables/*.tex"))
    (tmp_path / "a.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}\relax {tables}\end{{document}}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "a.tex"], cwd=tmp_path, check=True, capture_output=True)


@pytest.mark.release
def test_a_second_run_does_nothing_and_a_figures_key_reruns_that_figure_and_the_page(checkout):
    assert checkout.would_run("all", *tiny_budgets()) == set()
    (checkout.folder / "figure.yaml").write_text("figures: {error_cdf: {max_error_percent: 80}}")
    assert checkout.would_run("all", *tiny_budgets(), "figure.yaml") == {"plot_error_cdf", "write_scorecard"}


@pytest.mark.release
def test_another_model_in_a_role_is_judged_anew_and_trains_nothing(checkout):
    (checkout.folder / "role.yaml").write_text("scorecard: {runs: {gatv2: hvnet-variants/paper-split/ggnn}}")
    assert checkout.would_run("all", *tiny_budgets(), "role.yaml") == {"judge_papers", "write_scorecard"}


@pytest.mark.release
def test_the_authors_own_predictions_pass_the_rules_for_their_values(checkout, tmp_path, monkeypatch):
    theirs = pd.read_csv(mirrored("sim2hw") / "gnn/results/rel_errs.csv")
    rows = pd.DataFrame(
        {
            "network": "nw-" + theirs["topo_num"].astype(str),
            "flow": "f" + theirs["flow_num"].astype(str),
            "target": theirs["target"].str.replace(".", "_") + "_s",
            "actual": theirs["label"] * 1e-6,
            "predicted": theirs["prediction"] * 1e-6,
        }
    )
    thrice = pd.concat(rows.assign(experiment="e", model="theirs", seed=seed) for seed in range(3))
    PREDICTIONS.write(thrice, tmp_path / "theirs.parquet", labels="HVNet", simulation="OMNeT++")
    monkeypatch.chdir(checkout.folder)
    files = scorecard_plan.runs(Job(papers()))["sim2hw"]["files"]
    runs = {"sim2hw": Run("theirs", files | {"predictions": [tmp_path / "theirs.parquet"]})}
    places = ("Section 5.1", "Figure 6", "Figure 7", "Figure 8", "Figure 10")
    checks = [
        check for claim in SIM2HW.claims if claim.place in places for check in judged(claim, runs, {}).checks
    ]
    assert [check.fault for check in checks if check.fault] == []
    stated = [check for check in checks if check.rule in ("near", "reaches")]
    assert len(stated) == 8 and [check.value_text for check in stated] == [
        f"{float(check.paper):.1f}" for check in stated
    ]
