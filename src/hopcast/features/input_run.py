"""The run of the built-in engine that a recipe asks for."""

from hopcast.base.errors import HopcastError
from hopcast.config.recipe import Recipe
from hopcast.config.simulate import BuiltinSimulation
from hopcast.network.model import Network
from hopcast.simulate.engine.work import MAX_DURATION_S, packet_hops

# About a second's work.
AFFORDABLE_PACKET_HOPS = 5e6


def input_run(network: Network, recipe: Recipe) -> tuple[Network, BuiltinSimulation]:
    """The network to simulate, and how."""
    settings = recipe.simulation
    if not isinstance(settings, BuiltinSimulation):
        raise HopcastError("this model's simulation is not the built-in one, so only a study can run it")
    if recipe.lengthens_short_runs:
        affordable_s = min(AFFORDABLE_PACKET_HOPS / packet_hops(network, 1), MAX_DURATION_S)
        settings = settings.model_copy(update={"duration_s": max(settings.duration_s, affordable_s)})
    if recipe.keeps_stated_buffers:
        network = network.with_limited_buffers(settings.buffer_packets)
        settings = settings.model_copy(update={"buffer_packets": None})
    return network, settings
