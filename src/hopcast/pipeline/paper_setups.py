"""How a model's run falls short of its paper's set-up."""

from hopcast.base.errors import some
from hopcast.config import mhnet_paper
from hopcast.config.dataset_settings import DatasetSettings
from hopcast.config.experiment import Experiment
from hopcast.config.kinds.shared import NeuralSettings
from hopcast.config.models import Model
from hopcast.datasets.bnnet import BnnetDataset

NETWORK_CALCULUS_FOLDS = 10
SIM2HW_TRIALS = 100
PAPERS_DATA = ("hvnet", "v6-traffic-models")


def _sources(dataset: DatasetSettings, experiment: Experiment) -> set[str]:
    if isinstance(dataset, BnnetDataset):
        return {dataset.parts[name].source for name in experiment.split.parts}
    return {dataset.kind}


def departures(dataset: DatasetSettings, experiment: Experiment, model: Model) -> list[str]:
    """Return a sentence for other data, for each budget below the paper's, and for other sizes."""
    assert isinstance(model, NeuralSettings)
    sentences = []
    if any(map(dataset.is_generated, dataset.shards(experiment.split.parts))):
        sentences.append("The data is generated, and is not the paper's.")
    elif other := sorted(_sources(dataset, experiment) - set(PAPERS_DATA)):
        sentences.append(f"The data is {some(other)}, and is not the paper's.")
    if model.knows_queues:
        shown = model.networks_shown(training_networks=0)
        if shown < mhnet_paper.NETWORKS_SEEN:
            sentences.append(
                f"Smaller budget: a training sees {shown:,} networks, "
                f"where the paper's sees {mhnet_paper.NETWORKS_SEEN:,}."
            )
    elif model.epochs < (epochs := type(model).model_fields["epochs"].default):
        sentences.append(f"Smaller budget: {model.epochs} of the paper's {epochs} epochs.")
    if model.kind == "nc-gnn" and (folds := experiment.split.fold_count) < NETWORK_CALCULUS_FOLDS:
        sentences.append(f"Smaller budget: {folds} of the paper's {NETWORK_CALCULUS_FOLDS} folds.")
    if model.tuning and model.tuning.trials < SIM2HW_TRIALS:
        sentences.append(f"Smaller budget: {model.tuning.trials} of {SIM2HW_TRIALS} trials.")
    if model.kind == "mhnet" and (sizes := mhnet_paper.size_differences(model)):
        sentences.append(f"Other sizes: {sizes}.")
    return sentences
