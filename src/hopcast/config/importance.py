"""Settings of permutation importance."""

from pydantic import Field

from hopcast.config.base import Seed, Settings


class Importance(Settings):
    """Permutation importance of the featured model's inputs, on its held-out networks."""

    repeats: int = Field(10, ge=1)
    """Permutations of each group of inputs, for each trained seed."""
    within_network: bool = False
    """Permute inside each network, as Sim2HW's code does, not across networks, as its paper says."""
    seed: Seed = 0
    """Seeds the permutations."""
