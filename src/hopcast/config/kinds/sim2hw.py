"""The settings of model `sim2hw`."""

from typing import Literal

from pydantic import Field

from hopcast.config.kinds.shared import ScaledTargets
from hopcast.config.search import Range

SIM2HW_SPACE = {
    "learning_rate": Range(loguniform=[1e-6, 1e-2]),
    "learning_rate_factor": Range(uniform=[0.1, 0.9]),
    "dropout": Range(uniform=[0, 0.6]),
    "cell_dropout": Range(uniform=[0, 0.3]),
    "hidden_size": Range(integer=[8, 128]),
    "unrollings": Range(integer=[1, 5]),
    "layers": Range(integer=[1, 4]),
    "input_layer": Range(choice=[True, False]),
    "operator": Range(choice=["sage", "gatv2", "ggnn"]),
}


class Sim2hw(ScaledTargets):
    """Sim2HW. The defaults are the paper's."""

    default_space = SIM2HW_SPACE
    shape_keys = ("operator", "hidden_size", "layers", "input_layer")
    kind: Literal["sim2hw"]
    operator: Literal["sage", "gatv2", "ggnn"] = "sage"
    """The graph layer."""
    simulation_input: bool = True
    """Whether the model sees the simulation at all."""
    hidden_size: int = Field(32, ge=1)
    """The width of a node's state."""
    layers: int = Field(1, ge=1)
    """Graph layers with weights of their own."""
    unrollings: int = Field(4, ge=1)
    """How often each graph layer is applied."""
    input_layer: bool = True
    """Whether a linear layer comes before the graph layers."""
    dropout: float = Field(0.000173, ge=0, lt=1)
    """The dropout after the input layer and in the readout."""
    cell_dropout: float = Field(0.228, ge=0, lt=1)
    """The dropout after a `ggnn` layer. The other operators have none."""
