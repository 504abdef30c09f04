"""A GRU that walks along sequences of queues: in compiled loops on a CPU, and as torch's cell elsewhere."""

from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hopcast.models.queue import gru_kernels
from hopcast.models.queue.walks import Walks


class Walked(NamedTuple):
    states: Tensor
    """[sequences + steps, width]: the starts, longest sequence first, then the state after each step."""
    last: Tensor
    """[sequences, width]: the state at the end of each."""
    heard: Tensor
    """[queues, width]: the sum of the states that passed each queue."""


class Gru(nn.GRUCell):
    def walk(
        self,
        walks: Walks,
        queues: Tensor,
        start: Tensor,
        shares: Tensor | None = None,
        before_step: bool = False,
    ) -> Walked:
        """Walk each sequence from its row of `start`. A step's input is its queue's row of `queues`.

        A queue hears the state after a step, or with `before_step` the one before it, times the step's share.
        """
        # The compiled loops check no index.
        assert queues.shape[1] == self.input_size and start.shape == (len(walks.order), self.hidden_size)
        if shares is None:
            shares = start.new_ones(len(walks.queue))
        if not start.is_cpu or start.dtype != torch.float32 or shares.requires_grad:
            return self.walk_cell_by_cell(walks, queues, start, shares, before_step)
        weights = (self.weight_ih, self.weight_hh, self.bias_ih, self.bias_hh)
        steps = (walks.order, walks.sizes, walks.queue, shares)
        flags = (before_step, torch.is_grad_enabled())
        return Walked(*_CompiledWalk.apply(queues, start, *weights, *steps, *flags))  # type: ignore[no-untyped-call]

    def walk_cell_by_cell(
        self, walks: Walks, queues: Tensor, start: Tensor, shares: Tensor, before_step: bool
    ) -> Walked:
        """`walk` in torch's own operations, which suit any device and any derivative."""
        states = [start.index_select(0, walks.order)]
        before = []
        for inputs in queues.index_select(0, walks.queue).split(walks.sizes.tolist()):
            before.append(states[-1][: len(inputs)])
            states.append(self(inputs, before[-1]))
        after = torch.cat(states[1:])
        told = shares[:, None] * (torch.cat(before) if before_step else after)
        heard = start.new_zeros(len(queues), self.hidden_size).index_add(0, walks.queue, told)
        return Walked(torch.cat([states[0], after]), after.index_select(0, walks.last), heard)


def _call(kernel: Any, *arguments: Tensor | bool) -> tuple[Tensor, ...]:
    """Call a kernel on the tensors' own memory. torch allows that only while it records no gradient."""
    plain = [each if isinstance(each, bool) else each.contiguous().numpy() for each in arguments]
    return tuple(map(torch.from_numpy, kernel(*plain)))


# The gradient is an operator of torch's, so that `autograd.grad` can take it for a batch of outputs.
_OPERATORS = torch.library.Library("hopcast", "FRAGMENT")
_OPERATORS.define(
    "walk_backward(Tensor d_states, Tensor d_last, Tensor d_heard, Tensor states, Tensor gates, Tensor new, "
    "Tensor inputs, Tensor input_weight, Tensor state_weight, Tensor order, Tensor sizes, Tensor queues, "
    "Tensor shares, bool before_step, bool learns) -> (Tensor, Tensor, Tensor, Tensor, Tensor, Tensor)"
)
_OPERATORS.impl("walk_backward", partial(_call, gru_kernels.backward), "CPU")
_NO_GRADIENT = torch.empty(0, 0)


class _CompiledWalk(torch.autograd.Function):
    """Its arguments are those of `gru_kernels.forward`."""

    @staticmethod
    def forward(ctx: Any, *arguments: Any) -> tuple[Tensor, Tensor, Tensor]:
        states, last, heard, gates, new = _call(gru_kernels.forward, *arguments)
        inputs, _, input_weight, state_weight, _, _, *steps, ctx.before_step, _ = arguments
        ctx.save_for_backward(states, gates, new, inputs, input_weight, state_weight, *steps)
        ctx.set_materialize_grads(False)  # most callers use only some of the outputs
        ctx.last_shape = last.shape
        return states, last, heard

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(
        ctx: Any, d_states: Tensor | None, d_last: Tensor | None, d_heard: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        gradients = torch.ops.hopcast.walk_backward(
            _NO_GRADIENT if d_states is None else d_states,
            torch.zeros(ctx.last_shape) if d_last is None else d_last,
            _NO_GRADIENT if d_heard is None else d_heard,
            *ctx.saved_tensors,
            ctx.before_step,
            any(ctx.needs_input_grad[2:4]),
        )
        return *gradients, *[None] * (len(ctx.needs_input_grad) - len(gradients))
