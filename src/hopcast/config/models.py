"""The registry of the kinds of model.

No code hash covers this file, so that a new kind retrains no other. So it holds nothing but the registry.
"""

from typing import TYPE_CHECKING, NamedTuple

from pydantic import TypeAdapter

from hopcast.config.choice import class_named, one_of_kinds
from hopcast.config.kinds.shared import ModelSettings


class Kind(NamedTuple):
    settings: str
    """Its class of settings, below `hopcast.config.kinds`. The Snakefile imports it, so it needs no torch."""
    model: str
    """Its class of model, below `hopcast.models`."""


MODEL_KINDS = {
    "hopcast": Kind("hopcast.Hopcast", "visit.hopcast.HopcastModel"),
    "sim2hw": Kind("sim2hw.Sim2hw", "path.sim2hw.Sim2hwModel"),
    "nc-gnn": Kind("nc_gnn.NcGnn", "path.nc_gnn.NcGnnModel"),
    "hop-count": Kind("hop_count.HopCount", "baselines.hop_count.HopCountModel"),
    "scaled-simulation": Kind(
        "scaled_simulation.ScaledSimulation", "baselines.scaled_simulation.ScaledModel"
    ),
    "calibrated-simulation": Kind(
        "calibrated_simulation.CalibratedSimulation", "baselines.calibrated_simulation.CalibratedModel"
    ),
    "mhnet": Kind("mhnet.MhNet", "queue.mhnet.MhNetModel"),
    "mhnet-plus": Kind("mhnet_plus.MhNetPlus", "queue.mhnet_plus.MhNetPlusModel"),
    "routenet-fermi": Kind("routenet_fermi.RouteNetFermi", "queue.routenet_fermi.RouteNetFermiModel"),
    "rnn": Kind("rnn.Rnn", "queue.rnn.RnnModel"),
    "gat": Kind("gat.Gat", "queue.gat.GatModel"),
    "queueing": Kind("queueing.Queueing", "baselines.queueing.QueueingModel"),
    "spare-share": Kind("spare_share.SpareShare", "baselines.spare_share.SpareShareModel"),
    "simulation": Kind("simulation.PlainSimulation", "baselines.simulation.SimulationModel"),
    "plugin": Kind("plugin.Plugin", "outside.plugin.plugin_model"),
    "predictions": Kind("prediction_file.PredictionFile", "outside.prediction_file.PredictionFileModel"),
}

if TYPE_CHECKING:
    Model = ModelSettings
else:
    Model = one_of_kinds(
        {name: class_named(f"config.kinds.{kind.settings}") for name, kind in MODEL_KINDS.items()}
    )
MODEL: TypeAdapter[ModelSettings] = TypeAdapter(Model)
