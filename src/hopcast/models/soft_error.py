"""The error that model `hopcast` and its use of probes are fitted to."""

from torch import Tensor


def softened_error(errors: Tensor) -> Tensor:
    """A mean of absolute relative errors, in which those well over a half count less.

    Some hardware errors cannot be foreseen, and chasing them only raises the median error.
    """
    return (0.5 * (errors / 0.5).log1p()).mean()
