"""The error for a measurement that the machine, and not the network, has spoilt."""

from hopcast.base.errors import HopcastError

# The testbed's process reports a DisturbedError with this exit status.
DISTURBED_STATUS = 75


class DisturbedError(HopcastError):
    """The machine sent late, lost packets or changed its clock. A faster or idle one may succeed."""
