"""A model has one colour in all figures of a study. If it is named after its kind, in all studies too."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.colors import to_rgb

# From the palettes of Okabe and Ito and of Paul Tol, which stay apart for colour-blind readers. The baselines
# have broken lines, and the marks tell the models apart in grey print.
SIM2HW_PAPER = "Sim2HW paper"
_OF_KINDS = {
    SIM2HW_PAPER: ("#000000", "--", "*"),
    "hopcast": ("#0072B2", "-", "o"),
    "sim2hw": ("#D55E00", "-", "s"),
    "nc-gnn": ("#882255", "-", "D"),
    "mhnet": ("#E69F00", "-", "s"),
    "mhnet-plus": ("#332288", "-", "o"),
    "routenet-fermi": ("#56B4E9", "-", "P"),
    "calibrated-simulation": ("#009E73", "-.", "^"),
    "simulation": ("#000000", ":", "x"),
    "scaled-simulation": ("#CC79A7", ":", "v"),
    "hop-count": ("#808080", "--", "+"),
    "spare-share": ("#808080", "--", "+"),
    "queueing": ("#A6A6A6", "--", "+"),
}
_SPARE = (
    ("#999933", "<"),
    ("#8C510A", "p"),
    ("#AA4499", "h"),
    ("#44AA99", ">"),
    ("#117733", "d"),
    ("#CC6677", "*"),
    ("#DDCC77", "H"),
    ("#661100", "8"),
    ("#EE3377", "2"),
    ("#225555", "P"),
    ("#6699CC", "1"),
    ("#88CCEE", "X"),
)
# With more models than spare colours, the dashes tell them apart.
_DASHES = ("-", "--", ":", "-.")
# Two colours look alike below this distance, with red, green and blue from 0 to 1.
_LEAST_DISTANCE = 0.27


def _spare_beside(models: Sequence[str]) -> list[tuple[str, str]]:
    """Return the spare colours and marks. Those that look like the colour of one of the models come last."""
    taken = [to_rgb(_OF_KINDS[name][0]) for name in models if name in _OF_KINDS]
    return sorted(
        _SPARE, key=lambda spare: any(math.dist(to_rgb(spare[0]), each) < _LEAST_DISTANCE for each in taken)
    )


def model_style(name: str, models: Sequence[str] = ()) -> dict[str, Any]:
    """For matplotlib's `plot`. `models` are all names of the study, in the order of its config."""
    others = [each for each in dict.fromkeys([*models, name]) if each not in _OF_KINDS]
    if name in _OF_KINDS:
        colour, dashes, marker = _OF_KINDS[name]
    else:
        rounds, place = divmod(others.index(name), len(_SPARE))
        colour, marker = _spare_beside(models)[place]
        dashes = _DASHES[rounds % len(_DASHES)]
    return {"color": colour, "linestyle": dashes, "marker": marker}
