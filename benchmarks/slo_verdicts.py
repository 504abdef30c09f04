"""How often "meets" is false on held-out HVNet networks: slo_verdicts.py results/hvnet/predictions.parquet

Each flow's SLO is a multiple of its predicted p99.9. The check of the model's range is left out, which could
only take some "meets" away.
"""

import sys

import numpy as np
import pandas as pd

from hopcast.answers.answer import Answer, Basis, Estimate, Interval
from hopcast.answers.judge import judge
from hopcast.answers.lost_as_late import with_lost_as_late
from hopcast.answers.slos import Slos
from hopcast.network.flow import Flow

TARGET = "p99_9_s"


def answer_of(rows: pd.DataFrame) -> Answer:
    ends = Interval(rows["lower"].to_numpy(), rows["upper"].to_numpy())
    arriving = {TARGET: Estimate.of(rows["predicted"].to_numpy(), ends, ends)}
    statistics = with_lost_as_late(arriving, Estimate.at_most(np.zeros(len(rows))))
    return Answer.of(Basis.MEASURED_MODEL, len(rows), statistics=statistics)


def main(path: str) -> None:
    predictions = pd.read_parquet(path).query("model == 'hopcast' and target == @TARGET")
    for experiment, rows in predictions.groupby("experiment"):
        answer = answer_of(rows)
        meets = wrong = 0
        for factor in (1, 1.5, 2):
            limits = factor * rows["predicted"]
            slos = Slos.of([Flow("f", (), 1, 1, slo=((TARGET, limit),)) for limit in limits])
            said = judge(slos, [answer]).meets
            false = (rows["actual"] > limits)[said].sum()
            meets = meets + sum(said)
            wrong = wrong + false
            print(f"{experiment}, {factor} times: {sum(said):,} of {len(rows):,} meet, {false} falsely")
        print(f"{experiment}: {wrong / meets:.1%} of all are false\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
