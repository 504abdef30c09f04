"""Settings of the analyses that explain a trained model."""

from pydantic import Field

from hopcast.config.section import Seed, Settings


class Importance(Settings):
    """Permutation importance of the featured model's inputs, on its held-out networks."""

    repeats: int = Field(10, ge=1)
    """Permutations of each group of inputs, for each trained seed."""
    within_network: bool = False
    """Permute inside each network, as Sim2HW's code does, not across networks, as its paper says."""
    seed: Seed = 0
    """Seeds the permutations."""


class Interpretation(Settings):
    """The MHNet paper's Table 5: which flows and links each prediction's gradient points to."""

    networks: int = Field(10, ge=1)
    """Held-out networks, drawn at random."""
    flows: int = Field(300, ge=1)
    """The most flows of each whose predictions are traced."""
    seed: Seed = 0
    """Seeds the draws of networks and flows."""
