"""Where neural models are trained, and how often they save their state."""

from typing import Literal

from pydantic import Field

from hopcast.config.section import Settings


class Training(Settings):
    """How neural models are trained."""

    device: Literal["cpu", "cuda"] = "cpu"
    """With `cuda`, a training takes a GPU, locally one at a time, and is not repeatable to the last bit."""
    checkpoint_s: float = Field(30, ge=0)
    """A training saves its state at the end of an epoch, at most this often. Changing it repeats none."""
