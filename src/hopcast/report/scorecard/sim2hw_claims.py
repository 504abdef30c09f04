"""The tables, figures and claims of Sim2HW."""

from functools import partial

import pandas as pd

from hopcast.features.feature_tables import simulated
from hopcast.report.scorecard.claim import Claim, Findings, Paper, untestable
from hopcast.report.scorecard.dataset_ranges import range_checks
from hopcast.report.scorecard.rules import (
    NotTestableError,
    Value,
    equal,
    higher,
    limited,
    lower,
    near,
    no_worse,
    reaches_error,
)
from hopcast.report.scorecard.run import Run
from hopcast.report.scorecard.scores import gap, gap_over_seeds, over_seeds, score
from hopcast.tables.statistics import short_name
from hopcast.training.splits import SPLIT

TAIL = "p99_999_s"
# With this many bins, the authors' published predictions give the two values of their Figure 8.
UTILISATION_BINS = 6
# In those predictions, these networks have the errors that Figure 10 states. Two have that of 10a.
EASY_NETWORKS = ("nw-0", "nw-13")
HARD_NETWORKS = ("nw-4",)


def _ranges(run: Run) -> Findings:
    yield from range_checks(run, "Nodes per network", 8, 15)
    yield from range_checks(run, "Flows per network", 19, 59)
    yield from range_checks(run, "Nodes on a flow's path", 2, 9)
    yield from range_checks(run, "Flow rate (Mbit/s)", 1, 831)
    yield from range_checks(run, "Highest link utilisation on a flow's path (%)", 0.11, 87)


def _split(run: Run) -> Findings:
    split = run.parquet("split", SPLIT)
    for role, word, networks, flows in (("train", "Training", 71, 2506), ("test", "Test", 18, 685)):
        names = split.loc[split["role"] == role, "network"]
        yield equal(f"{word} networks", networks, names.nunique())
        yield equal(f"{word} flows", flows, run.features.flows["network"].isin(names).sum())


def _unmeasured(run: Run) -> Findings:
    split = run.parquet("split", SPLIT)
    left_out = split.loc[split["role"] == "left-out", "network"].drop_duplicates()
    measured = left_out.isin(run.features.flows.dropna(subset="mean_s")["network"])
    yield equal("Networks without a measurement", 11, (~measured).sum())
    yield f"Networks that have a measurement and are left out all the same: {measured.sum()}."


def _offset(run: Run) -> Findings:
    flows = run.features.flows
    flows = flows.assign(ratio=flows["p50_s"] / flows[simulated("p50_s")]).dropna(subset="ratio")
    yield limited("Measured over simulated p50, of the median flow", score(flows, "ratio", True), 3.2, 32)
    yield "The paper shows one network, and we take all. The limit spans one power of ten."


def _correlation(run: Run) -> Findings:
    table = run.csv("correlations")

    def of(statistic: str) -> pd.DataFrame:
        if statistic not in table:
            raise NotTestableError(f"The labels or the simulation lack {short_name(statistic)}.")
        return table.assign(r=table[statistic]).dropna(subset="r")

    for statistic in ("min_s", "p25_s", "p50_s", "p75_s"):
        what = f"Median |r| of {short_name(statistic)}"
        yield limited(what, score(of(statistic), "r", median=True), least=0.7, form=".2f")
    yield lower("Median |r| of p99.999 minus p75's", gap(of(TAIL), of("p75_s"), "r", median=True), digits=2)


def _accuracy(run: Run) -> Findings:
    for what, paper, median in (("MAPE (%)", 27.2, False), ("MdAPE (%)", 19.8, True)):
        baseline = score(run.baseline.predictions, median=median)
        ours = score(run.predictions, median=median)
        yield reaches_error(what, paper, ours, f"{run.baseline.name}: {baseline.value:.1f}")


def _errors_by_target(run: Run) -> Findings:
    for target, paper in (("min_s", 10.1), (TAIL, 25.0)):
        what = f"MdAPE of {short_name(target)} (%)"
        baseline = f"{run.baseline.name}: {score(run.baseline.of(target), median=True).value:.1f}"
        yield reaches_error(what, paper, score(run.of(target), median=True), baseline)
    yield lower("MdAPE of min minus p99.999's", gap(run.of("min_s"), run.of(TAIL), median=True))


def _flat_stretch(run: Run) -> Findings:
    def share_between(least: float, most: float) -> pd.DataFrame:
        rows = run.predictions
        return rows.assign(share=100.0 * rows["error"].between(least, most, inclusive="left"))

    yield limited("Share of errors under 40% (%)", score(share_between(0, 40), "share"), least=50)
    what = "Share of errors from 40 to 80% minus that from 20 to 40% (points)"
    yield lower(what, gap(share_between(40, 80), share_between(20, 40), "share"))


def _flow_rate(run: Run) -> Findings:
    rows = run.with_flows(run.predictions, "rate_bps")
    is_slowest = rows["rate_bps"] == rows["rate_bps"].min()
    yield higher("MAPE at the lowest rate minus the other flows'", gap(rows[is_slowest], rows[~is_slowest]))


def _utilisation(run: Run) -> Findings:
    rows = run.with_flows(run.of(TAIL), "max_link_utilisation")
    utilisation = rows["max_link_utilisation"]
    idlest = rows[utilisation <= utilisation.quantile(1 / UTILISATION_BINS)]
    busiest = rows[utilisation > utilisation.quantile(1 - 1 / UTILISATION_BINS)]
    yield near("MAPE of p99.999 on the idlest sixth of the paths (%)", 19.0, score(idlest))
    yield near("MAPE of p99.999 on the busiest sixth (%)", 38.6, score(busiest))
    yield higher("The busiest minus the idlest", gap(busiest, idlest))


def _importance(run: Run) -> Findings:
    table = run.csv("importance")

    def rise(group: str) -> "pd.Series[float]":
        return run.by_seed(table, "mape_rise_points", input=group)

    others = table[table["input"] != "simulated latency"]
    runner_up = str(others.groupby("input")["mape_rise_points"].mean().idxmax())
    yield higher(
        f"Rise in MAPE from shuffling the simulation minus that from the next input, {runner_up}",
        gap_over_seeds(rise("simulated latency"), rise(runner_up)),
    )
    yield higher(
        "That from the flow rate minus that from the gamma parameters",
        gap_over_seeds(rise("flow rate"), rise("gamma parameters")),
    )
    yield "These intervals are over the seeds alone."


def _two_networks(run: Run) -> Findings:
    def in_networks(names: tuple[str, ...], rows: pd.DataFrame) -> pd.DataFrame:
        if not set(names) <= set(rows["network"]):
            raise NotTestableError(f"{run.name} is not tested on {' and '.join(names)}.")
        return rows[rows["network"].isin(names)]

    for names, paper in ((EASY_NETWORKS, 13.6), (HARD_NETWORKS, 47.9)):
        by_network = in_networks(names, run.predictions).groupby(["seed", "network"])["error"].mean()
        ours = over_seeds(by_network.groupby("seed").mean(), least=0)
        yield near(f"MAPE in {' and '.join(names)} (%)", paper, ours)
    means = in_networks(HARD_NETWORKS, run.of("mean_s"))["actual"]
    what = f"Mean latency of {HARD_NETWORKS[0]}'s slowest flow over its fastest"
    over_median = f"over its median flow: {means.max() / means.median():.1f}"
    yield limited(what, Value.of(means.max() / means.min()), least=10, beside=over_median)
    yield (
        "These networks have the paper's errors in its published predictions. The intervals are over the "
        "seeds alone. Our figure shows our worst network."
    )


def _lower_mape(what: str, first: Run, second: Run) -> Findings:
    yield lower(what, gap(first.predictions, second.predictions))


def _no_gain(what: str, run: Run, variant: Run) -> Findings:
    yield no_worse(what, gap(run.predictions, variant.predictions))


def _scalings(run: Run, min_max: Run, z_score: Run) -> Findings:
    yield from _no_gain("MAPE with the logarithm minus min-max", run, min_max)
    yield from _no_gain("MAPE with the logarithm minus z-score", run, z_score)


def _layers(run: Run, gatv2: Run, ggnn: Run) -> Findings:
    yield from _lower_mape("MAPE of SAGE minus GATv2's", run, gatv2)
    yield from _lower_mape("MAPE of SAGE minus GGNN's", run, ggnn)
    yield "The other layers keep the settings that were tuned for SAGE."


def _search(tuned: Run, untuned: Run) -> Findings:
    yield from _accuracy(tuned)
    yield from _no_gain("MAPE with our search's settings minus that with Table 3's", tuned, untuned)


MAIN = ("sim2hw",)
SIM2HW = Paper(
    "sim2hw",
    "Sim2HW",
    "Späth, Helm, Jaeger and Carle, GNNet 2024",
    [
        Claim("Section 5.1", "The model's errors on unseen networks", _accuracy, MAIN, "error_cdf"),
        Claim(
            "Sections 1, 5.3",
            "The simulated input makes the model more accurate",
            partial(_lower_mape, "MAPE with the simulation minus without"),
            (*MAIN, "no-simulation"),
        ),
        untestable("Figures 1 to 3", "The testbed, the method and the model", "They are drawings."),
        untestable("Table 1", "Related work", "It describes other papers."),
        Claim("Table 2", "The ranges of the data set", _ranges, MAIN, needs_seeds=False),
        Claim("Section 4.3", "The sizes of the split", _split, MAIN, needs_seeds=False),
        Claim(
            "Footnote 2",
            "The 11 unused networks are those whose measurement failed",
            _unmeasured,
            MAIN,
            needs_seeds=False,
        ),
        Claim(
            "Figure 4",
            "Hardware takes about ten times as long as the simulation",
            _offset,
            MAIN,
            "hdr",
            needs_seeds=False,
        ),
        Claim(
            "Figure 5",
            "Simulation and hardware correlate well up to p75, and less in the tail",
            _correlation,
            MAIN,
            "correlation",
            needs_seeds=False,
        ),
        Claim(
            "Figure 6", "The error grows from the minimum to the tail", _errors_by_target, MAIN, "error_cdf"
        ),
        Claim(
            "Figure 6",
            "Most errors are under 40%, and few lie between 40% and 80%",
            _flat_stretch,
            MAIN,
            "error_cdf",
        ),
        Claim("Figure 7", "The slowest senders have larger errors", _flow_rate, MAIN, "error_flow_rate"),
        Claim(
            "Figure 8",
            "Busy links make a flow harder to predict",
            _utilisation,
            MAIN,
            "error_link_utilisation",
        ),
        Claim(
            "Figure 9",
            "The model leans most on the simulation, and more on a flow's rate than on its gaps",
            _importance,
            MAIN,
            "importance",
        ),
        Claim(
            "Figure 10",
            "One network is predicted well, and another has a few very slow flows that spoil it",
            _two_networks,
            MAIN,
            "scatter_worst",
        ),
        Claim("Section 5.5", "Other scalings gain nothing", _scalings, (*MAIN, "min-max", "z-score")),
        Claim(
            "Section 5.5",
            "Weighting the targets gains nothing",
            partial(_no_gain, "MAPE without weights minus with"),
            (*MAIN, "weighted"),
        ),
        Claim("Section 5.5", "GATv2 and GGNN do worse than SAGE", _layers, (*MAIN, "gatv2", "ggnn")),
        Claim("Table 3", "A search with NNI finds settings this good", _search, ("tuned", *MAIN), "search"),
    ],
)
