"""How often "meets" is false on held-out HVNet networks: slo_verdicts.py results/hvnet/predictions.parquet

Each flow's SLO is a multiple of its predicted p99.9. The check of the model's range is left out, which could
only take some "meets" away.
"""

import sys

import pandas as pd

from hopcast.predict.forecast_table import MEETS, lower, upper
from hopcast.predict.learnt_verdict import Evidence, Loss, judge

TARGET = "p99_9_s"
NO_LOSS = Loss(0.0, 0.0, 0.0, "in simulation")


def main(path: str) -> None:
    predictions = pd.read_parquet(path).query("model == 'hopcast' and target == @TARGET")
    for experiment, rows in predictions.groupby("experiment"):
        ends = [{lower(TARGET): row.lower, upper(TARGET): row.upper} for row in rows.itertuples()]
        meets = wrong = 0
        for factor in (1, 1.5, 2):
            limits = factor * rows["predicted"]
            said = [
                judge({TARGET: limit}, Evidence(latency, NO_LOSS)).word == MEETS
                for limit, latency in zip(limits, ends, strict=True)
            ]
            false = (rows["actual"] > limits)[said].sum()
            meets = meets + sum(said)
            wrong = wrong + false
            print(f"{experiment}, {factor} times: {sum(said):,} of {len(rows):,} meet, {false} falsely")
        print(f"{experiment}: {wrong / meets:.1%} of all are false\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
