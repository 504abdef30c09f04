"""What a model file holds besides its weights: its intervals, its use of probes, and its range."""

from pydantic import BaseModel

Matrix = list[list[float]]


class Intervals(BaseModel):
    """A 90% interval reaches from predicted / exp(down) to predicted * exp(up).

    Each of the two is exp(weights . [scaled risks, 1]), with a row of weights for each target.
    """

    risk_means: list[float] = []
    risk_deviations: list[float] = []
    down: Matrix
    up: Matrix


class ProbeModel(BaseModel):
    """How probes correct predictions, by the equations in probes.py. A matrix has a column a target."""

    variances: Matrix
    """Of each kind of effect, then of a flow's own."""
    soft_limit: float
    tail_weights: list[float]
    """How far a large effect, and a large own error, widen their own prior."""
    covariance: Matrix
    """Between the targets' errors, to fill in what a probe did not measure."""
    counts: list[int]
    down_factors: Matrix
    up_factors: Matrix
    """For each of `counts` probes, what brings the narrowed intervals to 90%."""
