"""The MHNet paper's Tables 2 to 4, with its values beside ours."""

import pandas as pd

from hopcast.config.kinds.mhnet import MhNet
from hopcast.datasets.bnnet_generator import TOPOLOGIES
from hopcast.report.mhnet import complexity

# For NSFNET, GEANT2 and GBN. Shortest paths give these very values.
_PAPER_STAGES = {
    "flops": {
        "encoders": (7.87e5, 2.12e6, 1.12e6),
        "readouts": (1.54e6, 6.05e6, 2.79e6),
        "message passing": (6.71e7, 2.57e8, 1.21e8),
        "total": (6.94e7, 2.65e8, 1.25e8),
    },
    "activations": {
        "encoders": (2.05e4, 5.49e4, 2.92e4),
        "readouts": (6.25e4, 2.45e5, 1.13e5),
        "message passing": (4.85e5, 1.80e6, 8.58e5),
        "total": (5.68e5, 2.10e6, 1.00e6),
    },
}
_PAPER_PARAMETERS = {"U_f": 9410, "U_l": 6340, "U_q": 6340, "F_f": 1630, "F_l": 1250, "F_q": 1250}
_PAPER_READOUT_PARAMETERS = 820


def complexity_table(quantity: str, settings: MhNet) -> pd.DataFrame:
    """`quantity` is `flops`, `parameters` or `activations`."""
    if quantity == "parameters":
        counts = complexity.parameters(settings)
        paper = [_PAPER_PARAMETERS.get(name, _PAPER_READOUT_PARAMETERS) for name in counts]
        return pd.DataFrame({"module": list(counts), quantity: list(counts.values()), "paper": paper})
    count = complexity.flops if quantity == "flops" else complexity.activations
    rows = []
    for number, topology in enumerate(TOPOLOGIES):
        size = complexity.Size.of(complexity.as_batch(complexity.example(topology), settings))
        for stage, value in count(settings, size).items():
            published = _PAPER_STAGES[quantity].get(stage)
            rows.append((topology, stage, value, published and published[number]))
    return pd.DataFrame(rows, columns=["topology", "stage", quantity, "paper"])
