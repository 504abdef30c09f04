"""A model's steps of Adam: its loss, its gradient and its learning rate."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.optim import lr_scheduler

from hopcast.models.family import Neural

WARM_UP_SHARE = 0.1


class Optimiser:
    def __init__(self, module: nn.Module, family: Neural, targets: Sequence[str], steps: int) -> None:
        settings = self._settings = family.settings
        self._family = family
        self._parameters = list(module.parameters())
        self.losses = family.loss(targets)
        self.adam = torch.optim.Adam(
            self._parameters, settings.learning_rate, eps=family.adam_epsilon, fused=True
        )
        self.schedule: lr_scheduler.LRScheduler
        if settings.schedule == "plateau":
            self.schedule = lr_scheduler.ReduceLROnPlateau(self.adam, factor=settings.learning_rate_factor)
        elif settings.schedule == "one-cycle":
            self.schedule = lr_scheduler.OneCycleLR(
                self.adam,
                settings.learning_rate,
                max(steps, 20),
                pct_start=WARM_UP_SHARE,
                cycle_momentum=False,
            )
        else:
            self.schedule = lr_scheduler.ConstantLR(self.adam, factor=1)

    def step(self, output: Tensor, labels: Tensor) -> Tensor:
        """Take one step, and return the loss before it."""
        self.adam.zero_grad()
        losses = self.losses(output, labels)
        self._family.set_gradients(losses, self._parameters)
        if self._settings.max_gradient_norm:
            nn.utils.clip_grad_norm_(self._parameters, self._settings.max_gradient_norm, foreach=True)
        self.adam.step()
        if self._settings.schedule == "one-cycle":
            self.schedule.step()
        return losses.detach().sum()

    def end_epoch(self, loss: float) -> None:
        if isinstance(self.schedule, lr_scheduler.ReduceLROnPlateau):
            self.schedule.step(loss)
