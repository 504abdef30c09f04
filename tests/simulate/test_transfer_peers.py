"""The completion times of transfers, against those of other simulators."""

import numpy as np
import pandas as pd
from against_m3 import comparison
from listed_transfers import completions_s
from support import ROOT, mirrored
from transfer_cases import TRANSFER_CASES, Completion

NS3 = pd.read_csv(ROOT / "tests" / "fixtures" / "ns3_transfers.csv", index_col="case")
# These miss the limit on the p99, as docs/benchmarks.md explains. Their means are held to it.
STEEP_AT_P99 = [
    "cubic with ECN, star of 8, requests at 0.6, 500 packets, 5 ms",
    "cubic, star of 17, incasts of 256 kB, 250 packets, 5 ms",
]


def test_completion_times_agree_with_ns3():
    """A leaf-spine has over a thousand paths to prepare, so only one is run."""
    assert list(NS3.index) == [case.name for case in TRANSFER_CASES]
    cases = [case for case in TRANSFER_CASES if not case.has_spines]
    cases.append(next(case for case in TRANSFER_CASES if case.has_spines))
    names = [case.name for case in cases]
    ours = pd.DataFrame([Completion.of(completions_s(case.network())) for case in cases], index=names)
    errors = np.abs(ours / NS3.loc[names] - 1)
    assert (errors.median() < 0.05).all(), errors
    assert (errors["mean_s"] < 0.12).all(), errors
    assert (errors["p99_s"].drop(STEEP_AT_P99) < 0.12).all(), errors


def test_the_p99_slowdown_agrees_with_the_runs_of_m3(tmp_path):
    mirrored("m3")
    errors = comparison(tmp_path)["built-in"].abs()
    assert len(errors) == 19
    assert errors.mean() < 0.09 and errors.median() < 0.05
