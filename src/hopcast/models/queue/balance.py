"""The MHNet paper's Algorithm 1, lines 2 to 10: a direction to which every loss contributes equally."""

from collections.abc import Sequence

import torch
from torch import Tensor


def set_balanced_gradients(losses: Tensor, parameters: Sequence[Tensor]) -> None:
    """With g the gradient of each loss: the sum of g |sum of g| / |g|, leaving out a g that is zero."""
    rows = []
    for loss in losses:
        parts = torch.autograd.grad(loss, list(parameters), retain_graph=True, materialize_grads=True)
        rows.append(torch.cat([part.flatten() for part in parts]))
    gradients = torch.stack(rows)
    norms = gradients.norm(dim=1)
    direction = torch.where(norms > 0, gradients.sum(0).norm() / norms, 0) @ gradients
    for parameter, part in zip(
        parameters, direction.split([each.numel() for each in parameters]), strict=True
    ):
        parameter.grad = part.view_as(parameter)
