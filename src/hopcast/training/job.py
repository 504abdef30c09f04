"""What one training is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from hopcast.base.own_code import source_hash
from hopcast.config.kinds.shared import ModelSettings
from hopcast.features.shards import Shards
from hopcast.models.family import stored_equipment
from hopcast.trained.model_file import ModelHeader, TrainedModel
from hopcast.training.checkpoint import Checkpoint
from hopcast.training.fold import Fold
from hopcast.training.leaks import with_our_names


@dataclass(frozen=True)
class TrainingJob:
    settings: ModelSettings
    targets: Sequence[str]
    seed: int = 0
    start: TrainedModel | None = None
    """The model to fine-tune. It gives the weights, the scaling, the inputs and the outputs."""
    device: str = "cpu"
    checkpoint: Checkpoint | None = None
    measured_only: bool = False
    """Whether to drop the targets that some training network has no label for."""
    calibrated: TrainedModel | None = None
    """The model whose equipment gives it its simulation. That was fitted on the same networks."""
    network_digests: Mapping[str, str] = field(default_factory=dict)
    """Of the networks that it learns from, and those that `start` learnt from."""
    is_trial: bool = False
    """Whether only its validation error is wanted, so that an ensemble needs no intervals."""

    def on(self, fold: Fold) -> "TrainingJob":
        """Return the job with the digests of the fold's training networks, and with its names for those."""
        ours = fold.digests
        start = with_our_names(self.start, ours) if self.start else None
        digests = dict(start.header.network_digests) if start else {}
        digests |= {name: digest for name in fold.training_networks if (digest := ours[name])}
        return replace(self, start=start, network_digests=digests)

    @property
    def equipment(self) -> str | None:
        return stored_equipment(self.calibrated.weights) if self.calibrated else None

    def header(self, training: Shards, features: Sequence[str], **more: Any) -> ModelHeader:
        """The header of a model that this job fitted on these networks."""
        plugin = self.settings.plugin_file
        known = {
            "settings": self.settings,
            "seed": self.seed,
            "recipe": training.recipe,
            "features": list(features),
            "targets": list(self.targets),
            "sources": training.sources,
            "training_networks": training.networks,
            "network_digests": self.network_digests,
            "equipment": self.equipment,
            "plugin_sha256": source_hash(plugin) if plugin else None,
        }
        if self.start:
            earlier = self.start.header.sources
            history = [earlier[key] for key in ("labels", "pretraining") if key in earlier]
            known["sources"] = training.sources | {"pretraining": ", after ".join(history)}
            known["training_networks"] = training.networks + self.start.header.seen_networks
        return ModelHeader.model_validate(known | more)
