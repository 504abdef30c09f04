"""How a model's features are made from a network. Training and prediction follow the same recipe."""

from typing import Literal

from hopcast.config.section import Settings
from hopcast.config.simulate import Simulation

Detail = Literal["description", "flows", "queues"]
"""What the features hold.

- description: what is known of a network without running it.
- flows: that, with each flow's simulated statistics and its bounds.
- queues: that description, with the built-in engine's statistics of each flow and each queue.
"""


class Recipe(Settings):
    detail: Detail = "description"
    has_transfers: bool = False
    """Whether the flows are of transfers. They have tables of their own, no path and no bounds."""
    simulation: Simulation | None = None
    node_latency_s: float = 0.0
    """Of the bounds."""
    keeps_networks: bool = False
    """Whether the features hold each network whole, for a model that simulates it again."""
    keeps_stated_buffers: bool = False
    """Whether the simulation's `buffer_packets` replaces unlimited buffers only."""
    lengthens_short_runs: bool = False
    """Whether a small network is simulated for longer, as far as that costs little."""
