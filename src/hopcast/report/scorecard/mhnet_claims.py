"""The tables, figures and claims of MHNet."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from statistics import mean

import pandas as pd

from hopcast.config.scorecard import TRAFFIC_MODELS
from hopcast.report.mhnet.mhnet_tables import PAPER_OVERLAP, PAPER_R2
from hopcast.report.scorecard.claim import Claim, Findings, Paper, untestable
from hopcast.report.scorecard.rules import (
    Check,
    Gap,
    Value,
    agrees,
    equal,
    limited,
    lower,
    near,
    no_worse,
    reaches_r_squared,
    reaches_share,
    same,
)
from hopcast.report.scorecard.run import Run
from hopcast.report.scorecard.scores import gap, over_seeds, r_squared, score
from hopcast.tables.statistics import MHNET_TARGETS

NAMES = {"mean_s": "delay", "variance_s2": "jitter", "loss": "loss"}
# In the order of `PAPER_OVERLAP`.
OVERLAPS = (("iou", "flows"), ("iou", "links"), ("gamma", "flows"), ("gamma", "links"))
SYMBOLS = {"iou": "IoU", "gamma": "Γ"}
OVERLAP_NOTE = "Each value is the mean over delay, jitter and loss. The intervals are over the seeds alone."


def _compared(
    rule: Callable[[str, Gap, int], Check], targets: Sequence[str], first: Run, second: Run
) -> Findings:
    first_name, second_name = (run.name.rpartition("/")[2] for run in (first, second))
    for target in targets:
        measure, digits = ("MAE", 2) if target == "loss" else ("MAPE", 1)
        what = f"{measure} of the {NAMES[target]}, {first_name} minus {second_name}"
        yield rule(what, gap(first.of(target), second.of(target)), digits)


def _matches_routenet(target: str, run: Run, routenet: Run) -> Findings:
    yield from _compared(no_worse, [target], run, routenet)
    # Two models that have learnt nothing would match as well.
    yield limited("MHNet's R²", r_squared(run.of(target)), least=0.5, form=".3f")
    yield f"The error of the baseline {run.baseline.name} is {score(run.baseline.of(target)).value:.2f}."


def _balance(run: Run, plain: Run) -> Findings:
    yield from _compared(lower, ["loss"], run, plain)
    yield from _compared(same, ["mean_s", "variance_s2"], run, plain)


def _baseline_r_squared(run: Run, target: str) -> str:
    return f"{run.baseline.name}: {r_squared(run.baseline.of(target)).value:.3f}"


def _r_squared(traffic: str, run: Run) -> Findings:
    for target, paper in zip(MHNET_TARGETS, PAPER_R2[traffic], strict=True):
        what = f"R² of the {NAMES[target]}"
        yield reaches_r_squared(what, paper, r_squared(run.of(target)), _baseline_r_squared(run, target))


def _unseen_topology(run: Run) -> Findings:
    for target in MHNET_TARGETS:
        ours = r_squared(run.of(target))
        baseline = _baseline_r_squared(run, target)
        what = f"R² of the {NAMES[target]}"
        yield limited(what, ours, least=0.93, form=".3f", beside=baseline, is_the_papers=True)


def _third_digit(number: float) -> float:
    return float(10 ** (math.floor(math.log10(number)) - 2))


def _stages(quantity: str, paper_share_percent: float, run: Run) -> Findings:
    table = run.csv(quantity).dropna(subset="paper")
    rows = table.to_dict("records")
    for row in rows:
        if row["stage"] == "total":
            what = f"Total on {row['topology'].upper()}"
            yield equal(what, row["paper"], row[quantity], _third_digit(row["paper"]), ".3g")
    stages = [row for row in rows if row["stage"] != "total"]
    differing = sum(not agrees(row["paper"], row[quantity], _third_digit(row["paper"])) for row in stages)
    yield equal(f"Values of single stages that differ, of {len(stages)}", 0, differing)
    by_stage = table.pivot_table(quantity, "topology", "stage")
    share = 100 * (by_stage["message passing"] / by_stage["total"]).mean()
    yield near("Share of the message passing (%)", paper_share_percent, Value.of(share))


def _parameters(run: Run) -> Findings:
    rows = run.csv("parameters").to_dict("records")
    differing = sum(not agrees(row["paper"], row["parameters"], unit=10) for row in rows)
    yield equal(f"Modules whose count differs, of {len(rows)}", 0, differing)
    yield f"Ours has {sum(row['parameters'] for row in rows):,} parameters in all."


def _saving(paper_percent: float, one: "pd.Series[float]", three: "pd.Series[float]") -> Check:
    saving = Value.of(100 * (1 - one / three).mean())
    return near("Saving against three models, mean of three topologies (%)", paper_percent, saving)


def _counted_saving(quantity: str, paper_percent: float, run: Run) -> Findings:
    by_stage = run.csv(quantity).pivot_table(quantity, "topology", "stage")
    yield _saving(paper_percent, by_stage["total"], by_stage["three single heads"])


def _time_saving(run: Run) -> Findings:
    times_s = run.csv("costs").pivot_table("inference_s", "topology", "model")
    yield _saving(66, times_s["mhnet"], times_s["routenet-fermi"])
    yield "We measure one CPU core, and the paper a V100 GPU. So only the ratio is compared."


def _overlap_check(run: Run, measure: str, of: str, paper: float) -> Check:
    table = run.csv("interpretation")
    ours = over_seeds(run.by_seed(table, measure, of=of), least=0, most=1)
    chance = run.by_seed(table, f"{measure}_random", of=of).mean()
    return reaches_share(f"{SYMBOLS[measure]} of {of}", paper, ours, f"by chance: {chance:.2f}")


def _overlap(traffic: str, run: Run) -> Findings:
    for (measure, of), paper in zip(OVERLAPS, zip(*PAPER_OVERLAP[traffic], strict=True), strict=True):
        yield _overlap_check(run, measure, of, mean(paper))
    yield OVERLAP_NOTE


def _focus(run: Run) -> Findings:
    yield _overlap_check(run, "gamma", "flows", 0.87)
    yield _overlap_check(run, "gamma", "links", 0.99)
    yield f"The paper's values are the lowest of its Table 5. {OVERLAP_NOTE}"


MAIN = ("mhnet",)
MHNET = Paper(
    "mhnet",
    "MHNet",
    "Ranaweera, Liu, He and Jayawickrama, 2025",
    [
        untestable("Figures 1 and 2", "The model and its updates", "They are drawings."),
        *(
            Claim(
                f"Figure {number}",
                f"One MHNet predicts the {NAMES[target]} as well as a RouteNet-Fermi of its own",
                partial(_matches_routenet, target),
                (*MAIN, "routenet-fermi"),
                f"{NAMES[target]}_error",
            )
            for number, target in enumerate(MHNET_TARGETS, start=3)
        ),
        Claim(
            "Figures 3 to 5",
            "An RNN is worse on all three",
            partial(_compared, lower, MHNET_TARGETS),
            (*MAIN, "rnn"),
            "delay_error",
        ),
        Claim(
            "Figures 3 to 5",
            "A GAT is worse still",
            partial(_compared, lower, MHNET_TARGETS),
            ("rnn", "gat"),
            "delay_error",
        ),
        Claim(
            "Algorithm 1",
            "Balanced gradients help the loss, and leave delay and jitter as they are",
            _balance,
            (*MAIN, "mhnet-u"),
            "loss_error",
        ),
        Claim(
            "Section VI-B", "R² stays above 0.93 on a topology that was never seen", _unseen_topology, MAIN
        ),
        *(
            Claim("Table 1", f"R² on {traffic} traffic", partial(_r_squared, traffic), (traffic,))
            for traffic in TRAFFIC_MODELS
        ),
        Claim(
            "Table 1",
            "R² on all-multiplexed traffic, after the paper's whole budget",
            partial(_r_squared, "all-multiplexed"),
            ("whole-budget",),
            "training_budget",
        ),
        Claim("Table 2", "Operations of each stage", partial(_stages, "flops", 96), MAIN, needs_seeds=False),
        Claim(
            "Figure 6",
            "Three heads need two thirds fewer operations than three models",
            partial(_counted_saving, "flops", 67),
            MAIN,
            "flops",
            needs_seeds=False,
        ),
        Claim(
            "Figure 7",
            "They need two thirds less time",
            _time_saving,
            MAIN,
            "inference_time",
            needs_seeds=False,
        ),
        Claim("Table 3", "Parameters of each module", _parameters, MAIN, needs_seeds=False),
        Claim(
            "Table 4",
            "Activations of each stage",
            partial(_stages, "activations", 86),
            MAIN,
            needs_seeds=False,
        ),
        Claim(
            "Figure 8",
            "Three heads keep far fewer activations than three models",
            partial(_counted_saving, "activations", 64),
            MAIN,
            "activations",
            needs_seeds=False,
        ),
        untestable(
            "Section VI-D",
            "The megabytes that the message passing takes in a training step",
            "They are TensorFlow's, and hopcast runs on PyTorch. Our figure has our own.",
            "activations",
        ),
        *(
            Claim(
                "Table 5",
                f"Gradients point to a flow's neighbours on {traffic} traffic",
                partial(_overlap, traffic),
                (traffic,),
            )
            for traffic in TRAFFIC_MODELS
        ),
        Claim("Section VI-E", "Eight rounds of messages do not smear the model's focus", _focus, MAIN),
    ],
)
