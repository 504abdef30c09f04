"""A model's steps of Adam: its loss, its gradient and its learning rate."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.optim import lr_scheduler

from hopcast.config.models import EnsembleModel, NeuralSettings, ScaledTargets
from hopcast.learning.balance import set_balanced_gradients
from hopcast.learning.losses import Loss, MhNetLoss, hopcast_loss

MHNET_EPSILON = 1e-7
WARM_UP_SHARE = 0.1


class Optimiser:
    def __init__(
        self, module: nn.Module, settings: NeuralSettings, targets: Sequence[str], steps: int
    ) -> None:
        self._settings, self._parameters = settings, list(module.parameters())
        self.losses: Callable[[Tensor, Tensor], Tensor]
        if isinstance(settings, ScaledTargets):
            weights = {str(name): weight for name, weight in settings.loss_weights.items()}
            self.losses, epsilon = Loss(settings.loss, targets, weights), 1e-8
        elif isinstance(settings, EnsembleModel):
            self.losses, epsilon = hopcast_loss, 1e-8
        else:
            self.losses, epsilon = MhNetLoss(targets), MHNET_EPSILON
        self.adam = torch.optim.Adam(self._parameters, settings.learning_rate, eps=epsilon, fused=True)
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
        if self._settings.is_balanced:
            set_balanced_gradients(losses, self._parameters)
        else:
            losses.sum().backward()
        if self._settings.max_gradient_norm:
            nn.utils.clip_grad_norm_(self._parameters, self._settings.max_gradient_norm, foreach=True)
        self.adam.step()
        if self._settings.schedule == "one-cycle":
            self.schedule.step()
        return losses.detach().sum()

    def end_epoch(self, loss: float) -> None:
        if isinstance(self.schedule, lr_scheduler.ReduceLROnPlateau):
            self.schedule.step(loss)
