"""What `hopcast plan` is asked about a network."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class PlanOptions:
    fails_nodes: bool = False
    fails_groups: bool = False
    scale: float = 1.0
    probes: Sequence[str] = ()
    equipment: str | None = None
    effort: float = 1.0
    """A factor on the budgets for simulations."""
    seed: int = 0
