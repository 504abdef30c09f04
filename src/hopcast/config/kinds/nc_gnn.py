"""The settings of model `nc-gnn`."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hopcast.config.kinds.shared import LossKind, ScaledTargets, ScalingMethod
from hopcast.config.service_curves import FittedBounds


class NcGnn(ScaledTargets):
    """The network-calculus GNN. The defaults are the paper's Table 3; it does not state its scaling."""

    shape_keys = ("operator", "hidden_size", "steps")
    kind: Literal["nc-gnn"]
    epochs: int = Field(300, ge=1)
    batch_size: int = Field(8, ge=1)
    learning_rate: float = Field(0.0005, gt=0)
    validation_share: float = Field(0.2, gt=0, lt=1)
    scaling: ScalingMethod = "log-robust"
    loss: LossKind = "huber"
    operator: Literal["sage", "gat"] = "sage"
    """The graph layer."""
    bounds_input: bool = True
    """Whether the model sees the TFA and SFA bounds, and the flag of an infinite one."""
    fitted_bounds: FittedBounds | None = None
    """Fit each port's rate and latency so that those bounds hold. Without it, they are the study's."""
    simulation_input: bool = False
    """Whether it sees the simulated statistics, which the paper does not have."""
    hidden_size: int = Field(4, ge=1)
    """The width of a node's state."""
    steps: int = Field(4, ge=1)
    """Message-passing steps, each with weights of its own."""
    jumping_knowledge: bool = True
    """Whether the readout sees the state after every step."""
    dropout: float = Field(0.3, ge=0, lt=1)
    """The dropout before the readout."""
    cell_dropout: float = Field(0.1, ge=0, lt=1)
    """The dropout after each step."""

    @model_validator(mode="after")
    def _sees_what_it_fits(self) -> Self:
        if self.fitted_bounds and not self.bounds_input:
            raise ValueError("fitted_bounds needs bounds_input")
        return self
