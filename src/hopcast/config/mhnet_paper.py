"""How a study's MHNet differs from the paper's."""

from hopcast.config.kinds.mhnet import MhNet
from hopcast.config.models import Model

SIZES = ("iterations", "hidden_size", "readout_size")
# Over a whole training, with repeats.
NETWORKS_SEEN = 100 * 2000


def size_differences(model: Model) -> str:
    """Such as "iterations 4, where the paper has 8"; empty if it has the paper's sizes."""
    paper = {name: MhNet.model_fields[name].default for name in SIZES}
    return "; ".join(
        f"{name} {getattr(model, name)}, where the paper has {value}"
        for name, value in paper.items()
        if getattr(model, name) != value
    )
