"""The completion times of transfers, against those of other simulators."""

from against_m3 import comparison
from support import mirrored


def test_the_p99_slowdown_agrees_with_the_runs_of_m3(tmp_path):
    mirrored("m3")
    errors = comparison(tmp_path)["built-in"].abs()
    assert len(errors) == 19
    assert errors.mean() < 0.09 and errors.median() < 0.05
