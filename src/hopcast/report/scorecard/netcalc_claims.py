"""The tables, figures and claims of the network-calculus paper."""

import numpy as np
import pandas as pd

from hopcast.bounds.bounds_table import BOUNDS, HELD_OUT_BOUNDS
from hopcast.report.general.dataset_summary import egress_interfaces
from hopcast.report.netcalc.claims import EQUAL_WITHIN
from hopcast.report.scorecard.claim import Claim, Findings, Paper, untestable
from hopcast.report.scorecard.dataset_ranges import range_checks
from hopcast.report.scorecard.rules import (
    Check,
    NotTestableError,
    Value,
    equal,
    higher,
    limited,
    lower,
    no_worse,
    reaches_error,
    same,
)
from hopcast.report.scorecard.run import Run
from hopcast.report.scorecard.scores import gap, gap_of_gaps, gap_over_seeds, score
from hopcast.tables.statistics import short_name
from hopcast.training.splits import SPLIT

# The paper's three high targets, each with the nearest that HVNet's published statistics have.
HIGH_TARGETS = (("p90_s", "p95_s"), ("p99_s",), ("max_s", "p99_999_s"))
# The paper counts a flow's length in nodes, which is one more. The other flows are the short ones.
LONG_FLOW_HOPS = 3


def _high_targets(run: Run) -> list[str]:
    return [run.first_target_of(*choices) for choices in HIGH_TARGETS]


def _stand_ins(run: Run) -> Findings:
    for (wanted, *_), taken in zip(HIGH_TARGETS, _high_targets(run), strict=True):
        if taken != wanted:
            yield f"{short_name(taken)} stands in for {short_name(wanted)}."


def _how_bounds_hold(run: Run) -> str:
    flows = run.parquet("held_out_bounds", HELD_OUT_BOUNDS).dropna(subset="actual_s")
    lesser_s = flows[["tfa_s", "sfa_s"]].min(axis=1)
    holds = (lesser_s >= flows["actual_s"])[np.isfinite(lesser_s)]
    if holds.empty:
        return "No label shows whether the bounds hold."
    origin = "are fitted to the training networks, and " if flows["fitted"].all() else ""
    statistic = short_name(flows["statistic"].iloc[0])
    return f"The bounds {origin}hold for the {statistic} of {holds.mean():.1%} of the held-out flows."


def _accuracy(run: Run) -> Findings:
    errors = {target: score(run.of(target), median=True) for target in run.predictions["target"].unique()}
    ranked = sorted(errors, key=lambda target: errors[target].value)
    for word, target, paper in (("best", ranked[0], 8), ("worst", ranked[-1], 29)):
        what = f"MdAPE of the {word} target, {short_name(target)} (%)"
        baseline = score(run.baseline.of(target), median=True)
        yield reaches_error(what, paper, errors[target], f"{run.baseline.name}: {baseline.value:.1f}")
    yield from _stand_ins(run)
    yield "We have one measurement of each network. The paper also has repeats, and 175 in all."


def _bounds_help(run: Run, without: Run) -> Findings:
    for target in ("mean_s", *_high_targets(run)):
        what = f"MAPE of {short_name(target)} with bounds minus without"
        yield lower(what, gap(run.of(target), without.of(target)))
    yield _how_bounds_hold(run)
    yield from _stand_ins(run)


def _bounds_leave_low_targets(run: Run, without: Run) -> Findings:
    for target in ("min_s", "p50_s"):
        what = f"MAPE of {short_name(target)} with bounds minus without"
        yield same(what, gap(run.of(target), without.of(target)))


def _bounds_mend_large_errors(run: Run, without: Run) -> Findings:
    targets = ["mean_s", *_high_targets(run)]
    first, second = (pd.concat(map(each.of, targets)) for each in (run, without))
    quartile = second["error"].quantile(0.75)
    first, second = (rows.assign(share=100.0 * (rows["error"] > quartile)) for rows in (first, second))
    yield lower("Share of large errors with bounds minus without (points)", gap(first, second, "share"))
    yield (
        "This pools the mean and the high targets. An error is large above the third quartile of the model "
        f"without bounds, which is {quartile:.0f}%."
    )


def _high_targets_are_harder(run: Run) -> Findings:
    highest = _high_targets(run)[-1]
    for target in ("min_s", "p50_s"):
        what = f"MdAPE of {short_name(highest)} minus {short_name(target)}'s"
        yield higher(what, gap(run.of(highest), run.of(target), median=True))


def _ranges(run: Run) -> Findings:
    yield equal("Networks", 100, run.parquet("split", SPLIT)["network"].nunique())
    yield from range_checks(run, "Flows per network", 20, 60)
    yield from range_checks(run, "Egress interfaces per network", 5, 25)
    yield from range_checks(run, "Nodes on a flow's path", 2, 9)
    yield "The ranges are those of the networks that have a measurement. We do not count the packets."


def _tails(run: Run) -> Findings:
    highest = _high_targets(run)[-1]
    flows = run.features.flows.dropna(subset=["p25_s", "p50_s", "p75_s", highest])
    flows = flows.assign(spread=flows["p75_s"] / flows["p25_s"])
    yield limited("p75 over p25, of the median flow", score(flows, "spread", median=True), most=2)
    outlier = Value.of(flows[highest].max() / flows["p50_s"].median())
    yield limited(f"The highest {short_name(highest)} over the median flow's p50", outlier, 10, form=",.0f")


def _count_beyond(what: str, ratios: "pd.Series[float]") -> Check:
    """Check that no flow's ratio of two bounds is above 1."""
    ratios = ratios.dropna()
    if ratios.empty:
        raise NotTestableError("The study's bounds lack an analysis. DiscoDNC has them all.")
    return equal(f"{what}, of {len(ratios):,}", 0, (ratios > 1 + EQUAL_WITHIN).sum())


def _sfa_is_tighter(run: Run) -> Findings:
    bounds = run.parquet("bounds", BOUNDS)
    yield _count_beyond("Flows whose SFA bound is above their TFA bound", bounds["sfa_s"] / bounds["tfa_s"])
    yield "These are the study's bounds under FIFO, before any fit."
    if run.parquet("held_out_bounds", HELD_OUT_BOUNDS)["fitted"].all():
        yield "Our figure has the fitted ones, so its count differs."


def _other_analyses(run: Run) -> Findings:
    bounds = run.parquet("bounds", BOUNDS)
    tightest = bounds[["tfa_s", "sfa_s"]].min(axis=1)
    for method in ("pmoo", "tma", "ulp"):
        yield _count_beyond(f"Flows for which {method.upper()} is tighter", tightest / bounds[f"{method}_s"])


def _flow_length(run: Run, without: Run) -> Findings:
    def long_and_short(each: Run) -> tuple[pd.DataFrame, pd.DataFrame]:
        rows = run.with_flows(each.predictions, "hops")
        is_long = rows["hops"] >= LONG_FLOW_HOPS
        return rows[is_long], rows[~is_long]

    long, short = long_and_short(run)
    long_without, short_without = long_and_short(without)
    yield lower("MdAPE of long flows minus short ones'", gap(long, short, median=True))
    yield lower(
        "Change in MdAPE from the bounds, on long flows minus on short ones",
        gap_of_gaps((long, long_without), (short, short_without)),
    )
    yield f"A long flow crosses {LONG_FLOW_HOPS} links or more."


def _large_and_small(run: Run, sizes: "pd.Series[int]") -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the predictions in the networks above the median size, and those in the others."""
    is_large = run.predictions["network"].map(sizes) > sizes.median()
    return run.predictions[is_large], run.predictions[~is_large]


def _flow_count(run: Run) -> Findings:
    large, small = _large_and_small(run, run.features.flows.groupby("network").size())
    yield same(
        "MdAPE in the half of the networks with more flows minus the rest's", gap(large, small, median=True)
    )


def _interface_count(run: Run) -> Findings:
    large, small = _large_and_small(run, egress_interfaces(run.features))
    what = "MdAPE in the half of the networks with more interfaces minus the rest's"
    yield lower(what, gap(large, small, median=True))


def _attribution_of_bounds(run: Run) -> Findings:
    table = run.csv("attribution")
    highest = _high_targets(run)[-1]

    def of(group: str, **wanted: str) -> "pd.Series[float]":
        return run.by_seed(table, "attribution", input=group, **wanted)

    yield higher("Attribution of SFA minus TFA's", gap_over_seeds(of("SFA bound"), of("TFA bound")), digits=3)
    yield higher(
        f"Attribution of SFA for {short_name(highest)} minus for the mean",
        gap_over_seeds(of("SFA bound", target=highest), of("SFA bound", target="mean_s")),
        digits=3,
    )
    yield "These intervals are over the seeds alone."


def _attribution_of_burst(run: Run) -> Findings:
    if run.features.flows["burst_bits"].nunique() < 2:
        raise NotTestableError("All flows have the same burst, so our attribution cannot give it any weight.")
    table = run.csv("attribution")
    flow_rate = run.by_seed(table, "attribution", input="flow rate")
    for group in ("link rate", "flow burst"):
        difference = gap_over_seeds(run.by_seed(table, "attribution", input=group), flow_rate)
        yield higher(f"Attribution of the {group} minus the flow rate's", difference, digits=3)


def _layers(sage: Run, gat: Run) -> Findings:
    yield lower("MAPE of GraphSAGE minus GAT's", gap(sage.predictions, gat.predictions))


def _losses(huber: Run, quantile: Run) -> Findings:
    yield no_worse(
        "MAPE with Huber's loss minus the quantile loss", gap(huber.predictions, quantile.predictions)
    )


MAIN = ("nc-gnn",)
BOTH = ("nc-gnn", "no-bounds")
NETWORK_CALCULUS = Paper(
    "network-calculus",
    "The network-calculus GNN",
    "Helm and Carle, GNNet 2023",
    [
        Claim(
            "Abstract", "The range of the median errors over the targets", _accuracy, MAIN, "error_targets"
        ),
        Claim(
            "Figure 6",
            "Bounds help with the mean and the high quantiles",
            _bounds_help,
            BOTH,
            "error_targets",
        ),
        Claim(
            "Figure 6", "Bounds mainly mend large errors", _bounds_mend_large_errors, BOTH, "error_targets"
        ),
        Claim(
            "Figure 6",
            "Bounds change nothing for the minimum and the median",
            _bounds_leave_low_targets,
            BOTH,
            "error_targets",
        ),
        Claim(
            "Figure 6",
            "High quantiles are harder than low ones",
            _high_targets_are_harder,
            MAIN,
            "error_targets",
        ),
        untestable("Figures 1 to 3", "The method, the testbed and the two curves", "They are drawings."),
        untestable("Table 1", "Related work", "It describes other papers."),
        Claim("Table 2", "The ranges of the data set", _ranges, MAIN, needs_seeds=False),
        untestable(
            "Figure 4", "Three of the networks", "It illustrates, and claims nothing.", "example_networks"
        ),
        Claim(
            "Figure 5",
            "Latency is steady in the low quantiles, and has large outliers in the high ones",
            _tails,
            MAIN,
            "hdr_networks",
            needs_seeds=False,
        ),
        Claim(
            "Section 4.2",
            "PMOO, TMA and ULP tighten no bound of TFA and SFA",
            _other_analyses,
            ("all-analyses",),
            needs_seeds=False,
        ),
        Claim("Section 4.3", "GraphSAGE does better than GAT", _layers, ("nc-sage", "nc-gat")),
        Claim(
            "Figure 7",
            "Long flows have smaller errors, and gain more from the bounds",
            _flow_length,
            BOTH,
            "error_flow_length",
        ),
        Claim(
            "Figure 8", "The error does not follow the number of flows", _flow_count, MAIN, "error_flow_count"
        ),
        Claim(
            "Figure 9",
            "Networks with more egress interfaces have smaller errors",
            _interface_count,
            MAIN,
            "error_egress_interfaces",
        ),
        Claim(
            "Figure 10",
            "The model leans on SFA rather than TFA, most of all for the maximum",
            _attribution_of_bounds,
            MAIN,
            "attribution",
        ),
        Claim(
            "Figure 10", "Link rate and burst are weighty inputs", _attribution_of_burst, MAIN, "attribution"
        ),
        Claim("Figure 11", "SFA is never above TFA", _sfa_is_tighter, MAIN, "tfa_sfa", needs_seeds=False),
        Claim("Section 5.2", "A quantile loss gains nothing", _losses, ("nc-sage", "nc-quantile")),
        untestable(
            "Table 3",
            "The settings of the models",
            "They are no result. Model nc-gnn has them as its defaults.",
        ),
    ],
)
