"""What a model must offer. Each owns its inputs, its scaling, its loss and its limits.

A model derives from one of four classes, by the way that it is fitted: `Formula`, `Neural`, `Ensemble` or
`Estimator`. This module loads no torch, since baselines need none.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import NDArray

from hopcast.base.arrays import Floats
from hopcast.config.choice import class_named
from hopcast.config.kinds.shared import ModelSettings, NeuralSettings
from hopcast.config.models import MODEL_KINDS
from hopcast.features.beyond_features import COVERAGE, ONLY_SIMULATED
from hopcast.features.feature_tables import Features
from hopcast.features.shards import Shards
from hopcast.models.graph import Graph, Input
from hopcast.models.scaling import Scaling
from hopcast.network.features import Coverage, parts_in_use, schedulers
from hopcast.network.model import Network

if TYPE_CHECKING:
    from torch import Tensor, nn

    from hopcast.models.batch import Batch

Weights = dict[str, NDArray[Any]]
Loss = Callable[["Tensor", "Tensor"], "Tensor"]
"""From outputs and labels, both scaled and [flows, targets], to one or several losses. A label may be NaN."""
# The weight that holds the text of a model's equipment file.
EQUIPMENT = "equipment"


def stored_equipment(weights: Weights) -> str:
    return weights[EQUIPMENT].tobytes().decode()


@dataclass(frozen=True)
class Seen:
    """What the networks that a model learnt from had."""

    schedulers: Sequence[str]
    framings: Sequence[str] = ("none",)
    has_delays: bool = False

    @property
    def features(self) -> frozenset[str]:
        """Those that the feature tables describe, but for the schedulers that it has not seen."""
        seen = schedulers(*self.schedulers)
        return frozenset(each for each in COVERAGE.features if each in seen or "scheduler=" not in each)


class Family:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings

    def fitted_settings(self, training: Shards) -> ModelSettings:
        """Return its settings, with those filled in that it fits before its weights. Its file keeps them."""
        return self.settings

    def obstacles(self, network: Network, seen: Seen) -> Iterator[str]:
        """Yield what it cannot represent of a network, each as a phrase: 'the shaper of flow f'."""
        covered = seen.features
        if self.settings.detail == "description":
            covered -= ONLY_SIMULATED
        return (gap.phrase for gap in Coverage(covered).gaps(parts_in_use(network)))

    def sending_share(self, weights: Weights) -> float:
        """The share of a path's store-and-forward sending time that its answers never go below."""
        return 0.0

    def constrain(
        self, values: Floats, targets: Sequence[str], features: Features, weights: Weights
    ) -> Floats:
        """Predictions or ends of intervals, [flows, targets], brought within what it holds possible."""
        return values


class Formula(Family, ABC):
    """A model that is fitted in closed form."""

    @abstractmethod
    def columns(self, targets: Sequence[str]) -> list[str]:
        """The columns of the features that it reads."""

    def fit(self, training: Shards, targets: Sequence[str]) -> Weights:
        return {}

    def own_factors(self, weights: Weights, targets: Sequence[str]) -> Floats | None:
        """[(lower, upper), targets]: its intervals' ends over its prediction, if its fit found those."""
        return None

    @abstractmethod
    def predict(self, weights: Weights, features: Features, targets: Sequence[str]) -> Floats:
        """[flows, targets], in SI units."""


class GraphFamily(Family, ABC):
    """A model that is shown each network as a graph with scaled inputs."""

    settings: NeuralSettings

    @abstractmethod
    def inputs(self) -> list[Input]:
        """Those of a new model. A stored one keeps the inputs that its file names."""

    @abstractmethod
    def build_graph(self, network: Features, inputs: Sequence[Input]) -> Graph: ...

    def input_scaling(self, x: Floats, inputs: Sequence[Input]) -> Scaling:
        return Scaling.fit(x, [each.unit for each in inputs], "z-score")

    def target_scaling(self, labels: Floats, targets: Sequence[str]) -> Scaling:
        """Unless a family says otherwise, it answers in SI units."""
        return Scaling.fit(labels, [None] * len(targets), "z-score")

    def possible(self, values: Floats, targets: Sequence[str]) -> Floats:
        """Its outputs in SI units, within the values that each target can take."""
        return values

    @abstractmethod
    def restore(self, weights: Weights, inputs: Sequence[Input], targets: Sequence[str]) -> "nn.Module":
        """The fitted model, as a module that maps (x, edges, flow_nodes) to scaled [flows, targets]."""


class Neural(GraphFamily):
    """A torch module, trained by Adam. Its best epoch on the validation networks is kept."""

    adam_epsilon: ClassVar[float] = 1e-8

    @abstractmethod
    def build_module(self, inputs: Sequence[Input], targets: Sequence[str]) -> "nn.Module":
        """A new module that maps (x [nodes, inputs], edges, flow_nodes) to [flows, targets]."""

    @abstractmethod
    def loss(self, targets: Sequence[str]) -> Loss: ...

    def set_gradients(self, losses: "Tensor", parameters: Sequence["Tensor"]) -> None:
        losses.sum().backward()

    def tell_scalings(self, module: "nn.Module", inputs: Scaling, targets: Scaling) -> None:
        """Before a training, it may keep in the module how the inputs and the targets are scaled."""

    def prepare(
        self, module: "nn.Module", sample: Callable[[], tuple["Batch", "Tensor"]], is_new: bool
    ) -> None:
        """Before the first step, it may look at a `sample` of training graphs with their labels."""

    def restore(self, weights: Weights, inputs: Sequence[Input], targets: Sequence[str]) -> "nn.Module":
        from hopcast.models.batch import load_weights

        return load_weights(self.build_module(inputs, targets), weights)


class Ensemble(Neural):
    """Several modules that each leave out a fold of the networks, whose errors give intervals and probes.

    The names of a member's weights start with `members.<number>.`
    """

    @property
    @abstractmethod
    def members(self) -> int: ...

    @abstractmethod
    def per_visit(self, module: "nn.Module", batch: "Batch") -> "Tensor":
        """[visits, outputs]: the seconds that each visit of a flow to a node adds."""


class Estimator(GraphFamily):
    """A model that one call fits to a row for each flow."""

    @abstractmethod
    def fit(self, x: Floats, labels: Floats, seed: int) -> Weights:
        """From scaled [flows, inputs] and [flows, targets]. A label may be NaN."""


def family_of(settings: ModelSettings) -> Family:
    """The model that these settings describe. For a plugin, this runs the user's file."""
    return class_named(f"models.{MODEL_KINDS[settings.kind].model}")(settings)
