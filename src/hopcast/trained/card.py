"""What `hopcast predict` must know of a model, and tells its users."""

from pydantic import BaseModel

from hopcast.models.family import Seen
from hopcast.trained.extent import Extent


class Score(BaseModel):
    """An error on held-out networks: a MAPE in percent, or for the loss an MAE in points."""

    experiment: str
    target: str
    networks: int
    seeds: int | None = None
    """The trainings behind it. With one, its interval leaves out the training's own variance."""
    error: float
    median_error: float | None
    baseline: str
    baseline_error: float
    beats_baseline: bool
    """Whether the paired 95% interval lies wholly on its side."""


class Card(BaseModel):
    name: str
    equipment: str
    credit: str
    networks: int
    extent: Extent
    schedulers: list[str]
    framings: list[str] = ["none"]
    has_node_delays: bool
    """Whether the networks that it learnt from stated any."""
    link_delays_s: tuple[float, float] | None = None
    """The least and the most that their links stated, if the file records it."""
    node_delays_s: tuple[float, float] | None = None
    """The same for their nodes."""
    unsupported: list[str]
    """Quantiles of which most labels had under ten packets beyond them."""
    scores: list[Score]

    @property
    def seen(self) -> Seen:
        return Seen(self.schedulers, self.framings, self.has_node_delays or any(self.link_delays_s or ()))
