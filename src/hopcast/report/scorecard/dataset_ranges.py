"""The ranges of a data set, which Sim2HW and the network-calculus paper both give as their Table 2."""

from collections.abc import Iterator

from hopcast.report.scorecard.rules import Check, equal
from hopcast.report.scorecard.run import Run


def range_checks(run: Run, metric: str, least: float, most: float) -> Iterator[Check]:
    """`metric` is a row of the experiment's `dataset_metrics.csv`."""
    row = run.csv("dataset").set_index("metric").loc[[metric]].iloc[0]
    for end, paper, ours in (("least", least, row["min"]), ("most", most, row["max"])):
        digits = len(f"{paper:g}".partition(".")[2])
        yield equal(f"{metric}, {end}", paper, ours, 10**-digits, f".{digits}f")
