"""The sequences that a GRU walks along: the queues of each flow's path, or those of each port."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Walks:
    """Sequences of queues, packed without padding: all first steps, then all second ones, and so on.

    The longest sequences come first, so those that are still under way at a step are a prefix.
    """

    order: Tensor
    """The sequences, longest first."""
    sizes: Tensor
    """How many take each step."""
    owner: Tensor
    """[steps]: the sequence of each packed step."""
    queue: Tensor
    """[steps]: its queue."""
    last: Tensor
    """[sequences]: the last packed step of each."""

    @classmethod
    def of(cls, lengths: Tensor, queues: Tensor) -> "Walks":
        """`queues` lists one sequence after the other."""
        order = lengths.argsort(descending=True, stable=True)
        sizes = len(lengths) - lengths.bincount().cumsum(0)[:-1]
        starts = lengths.cumsum(0) - lengths
        owner = torch.cat([order[:count] for count in sizes.tolist()])
        position = torch.repeat_interleave(sizes)
        last = (sizes.cumsum(0) - sizes)[lengths - 1] + order.argsort()
        return cls(order, sizes, owner, queues[starts[owner] + position], last)

    def sum(self, values: Tensor) -> Tensor:
        """From [steps, ...] to [sequences, ...]."""
        return values.new_zeros(len(self.order), *values.shape[1:]).index_add(0, self.owner, values)
