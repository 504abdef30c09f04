"""The registry of the kinds of model.

No code hash covers this file, so that a new kind retrains no other. A job's hash covers the modules of the
names that it takes from here. So define nothing here but the union.
"""

from typing import Annotated

from pydantic import Field, TypeAdapter

from hopcast.config.kinds.gat import Gat as Gat
from hopcast.config.kinds.hop_count import HopCount as HopCount
from hopcast.config.kinds.hopcast import Hopcast as Hopcast
from hopcast.config.kinds.mhnet import MhNet as MhNet
from hopcast.config.kinds.mhnet_plus import MhNetPlus as MhNetPlus
from hopcast.config.kinds.nc_gnn import NcGnn as NcGnn
from hopcast.config.kinds.queue_family import QueueModel as QueueModel
from hopcast.config.kinds.queueing import Queueing as Queueing
from hopcast.config.kinds.rnn import Rnn as Rnn
from hopcast.config.kinds.routenet_fermi import RouteNetFermi as RouteNetFermi
from hopcast.config.kinds.scaled_simulation import ScaledSimulation as ScaledSimulation
from hopcast.config.kinds.shared import MAIN_SIMULATION as MAIN_SIMULATION
from hopcast.config.kinds.shared import NO_SIMULATION as NO_SIMULATION
from hopcast.config.kinds.shared import EnsembleModel as EnsembleModel
from hopcast.config.kinds.shared import ModelSettings as ModelSettings
from hopcast.config.kinds.shared import NeuralSettings as NeuralSettings
from hopcast.config.kinds.shared import ScaledTargets as ScaledTargets
from hopcast.config.kinds.shared import ScalingMethod as ScalingMethod
from hopcast.config.kinds.sim2hw import Sim2hw as Sim2hw
from hopcast.config.kinds.simulation import PlainSimulation as PlainSimulation

Model = Annotated[
    Hopcast
    | Sim2hw
    | NcGnn
    | HopCount
    | ScaledSimulation
    | MhNet
    | MhNetPlus
    | RouteNetFermi
    | Rnn
    | Gat
    | Queueing
    | PlainSimulation,
    Field(discriminator="kind"),
]
MODEL: TypeAdapter[Model] = TypeAdapter(Model)
