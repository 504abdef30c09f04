"""A GRU's walks and their gradients as compiled loops. gru.py hands them to torch.

With i = x W_i + b_i for a step's input x, and s = h W_h + b_h for its state h, each in the three parts
of `torch.nn.GRUCell`:

    reset = sigmoid(i_r + s_r)    update = sigmoid(i_u + s_u)    new = tanh(i_n + reset s_n)
    h' = new + update (h - new)

Steps are packed as in `Walks`. A name that starts with `d_` is the gradient with respect to the rest of it.
The loops are written out, since numba runs array expressions without SIMD or through a copy.
"""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from hopcast.base.arrays import Ints
from hopcast.base.compile_cache import cached
from hopcast.models.queue import small_products
from hopcast.models.queue.small_products import Singles, add_product

# So many walks take a step together, and their gates stay in the processor's cache.
BLOCK = 8 * small_products.TILE_ROWS
# Plain numbers would make the arithmetic double precision, and half as fast.
HALF = np.float32(0.5)
ONE = np.float32(1)
# Beyond this, tanh is 1 in single precision.
SATURATED = np.float32(9)
Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile a function without checks for a division by zero, which would keep loops from using SIMD."""
    return cast(Function, njit(error_model="numpy", fastmath={"contract"})(function))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk until this file or `add_product` changes."""
    function.__qualname__ += f"_{zlib.crc32(Path(small_products.__file__).read_bytes()):x}"
    return cached(compiled(function))


@compiled
def tanh(x: np.float32) -> np.float32:
    """Lambert's continued fraction x / (1 + x² / (3 + x² / (5 + ...))). The C library's tanh has no SIMD."""
    if x > SATURATED:
        x = SATURATED
    if x < -SATURATED:
        x = -SATURATED
    square = x * x
    numerator = np.float32(27)  # later terms are lost in rounding
    denominator = ONE
    for odd in range(25, 0, -2):
        numerator, denominator = np.float32(odd) * numerator + square * denominator, numerator
    return x * denominator / numerator


@compiled
def _copy_row(source: Singles, source_row: int, target: Singles, target_row: int) -> None:
    for column in range(source.shape[1]):
        target[target_row, column] = source[source_row, column]


@compiled
def _transposed(matrix: Singles) -> Singles:
    result = np.empty(matrix.shape[::-1], np.float32)
    for row in range(len(result)):
        for column in range(len(matrix)):
            result[row, column] = matrix[column, row]
    return result


@compiled
def _linear(rows: Singles, weight: Singles, bias: Singles, result: Singles) -> None:
    """`result = rows @ weight + bias`"""
    for row in range(len(result)):
        for column in range(len(bias)):
            result[row, column] = bias[column]
    add_product(rows, weight, result)


@compiled
def _add(source: Singles, target: Singles) -> None:
    """Add the first rows of `source` to those of `target`."""
    for row in range(len(target)):
        for column in range(target.shape[1]):
            target[row, column] += source[row, column]


@compiled
def _add_to_queues(rows: Singles, shares: Singles, queues: Ints, totals: Singles) -> None:
    for row in range(len(rows)):
        queue = queues[row]
        share = shares[row]
        for column in range(rows.shape[1]):
            totals[queue, column] += share * rows[row, column]


@compiled
def _add_from_queues(totals: Singles, shares: Singles, queues: Ints, rows: Singles) -> None:
    for row in range(len(rows)):
        queue = queues[row]
        share = shares[row]
        for column in range(rows.shape[1]):
            rows[row, column] += share * totals[queue, column]


@compiled
def _step(
    projected: Singles, queues: Ints, before: Singles, gates: Singles, new: Singles, after: Singles
) -> None:
    """Fill in `new` and `after` from i and s. `gates` comes as s, and leaves as (reset, update, s_n)."""
    rows, width = before.shape
    for row in range(rows):
        queue = queues[row]
        for column in range(2 * width):
            gates[row, column] = HALF + HALF * tanh(HALF * (projected[queue, column] + gates[row, column]))
    for row in range(rows):
        queue = queues[row]
        for column in range(width):
            new_part = 2 * width + column
            new[row, column] = projected[queue, new_part] + gates[row, column] * gates[row, new_part]
    flat = new.reshape(-1)
    for place in range(len(flat)):
        flat[place] = tanh(flat[place])
    for row in range(rows):
        for column in range(width):
            kept = gates[row, width + column] * (before[row, column] - new[row, column])
            after[row, column] = new[row, column] + kept


@compiled
def _step_back(
    before: Singles,
    gates: Singles,
    new: Singles,
    queues: Ints,
    d_state: Singles,
    d_gates: Singles,
    d_projected: Singles,
    d_state_bias: Singles,
) -> None:
    """Fill in `d_gates`, the gradient of s. Add to that of i, and to that of b_h's last part.

    `d_state` comes as the gradient of h', and leaves as the part of h's gradient that does not pass s.
    """
    rows, width = before.shape
    for row in range(rows):
        for column in range(width):
            reset = gates[row, column]
            update = gates[row, width + column]
            candidate = new[row, column]
            d_new = d_state[row, column] * (ONE - update)
            d_sum = d_new * (ONE - candidate * candidate)
            d_gates[row, column] = d_sum * gates[row, 2 * width + column] * reset * (ONE - reset)
            d_gates[row, width + column] = d_new * (before[row, column] - candidate) * update
            d_gates[row, 2 * width + column] = d_sum
            d_state[row, column] *= update
    # So far `d_gates` is the gradient of i. That of s differs in its last part, which the reset multiplies.
    for row in range(rows):
        queue = queues[row]
        for column in range(3 * width):
            d_projected[queue, column] += d_gates[row, column]
        for column in range(width):
            d_gates[row, 2 * width + column] *= gates[row, column]
            d_state_bias[2 * width + column] += d_gates[row, 2 * width + column]


@kernel
def forward(
    inputs: Singles,
    start: Singles,
    input_weight: Singles,
    state_weight: Singles,
    input_bias: Singles,
    state_bias: Singles,
    order: Ints,
    sizes: Ints,
    queues: Ints,
    shares: Singles,
    before_step: bool,
    keeps_gates: bool,
) -> tuple[Singles, Singles, Singles, Singles, Singles]:
    """Return the three arrays of `Walked`, then each step's gates and its `new`, which `backward` needs."""
    walks, width = start.shape
    projected = np.empty((len(inputs), 3 * width), np.float32)
    _linear(inputs, _transposed(input_weight), input_bias, projected)  # once a queue, not once a step
    to_gates = _transposed(state_weight)
    states = np.empty((walks + len(queues), width), np.float32)
    last = np.empty((walks, width), np.float32)
    heard = np.zeros((len(inputs), width), np.float32)
    all_gates = np.empty((len(queues) if keeps_gates else BLOCK, 3 * width), np.float32)
    all_new = np.empty((len(all_gates), width), np.float32)
    for walk in range(walks):
        _copy_row(start, order[walk], states, walk)

    earlier_row = 0
    first_step = 0
    for position, size in enumerate(sizes):
        going_on = sizes[position + 1] if position + 1 < len(sizes) else 0
        for first in range(0, size, BLOCK):
            count = min(BLOCK, size - first)
            step = first_step + first
            kept = step if keeps_gates else 0
            before = states[earlier_row + first :][:count]
            after = states[walks + step :][:count]
            gates = all_gates[kept:][:count]
            _linear(before, to_gates, state_bias, gates)
            _step(projected, queues[step:], before, gates, all_new[kept:][:count], after)
            _add_to_queues(before if before_step else after, shares[step:], queues[step:], heard)
            for walk in range(max(first, going_on), first + count):
                _copy_row(after, walk - first, last, order[walk])
        earlier_row = walks + first_step
        first_step += size
    return states, last, heard, all_gates, all_new


@kernel
def backward(
    d_states: Singles,
    d_last: Singles,
    d_heard: Singles,
    states: Singles,
    all_gates: Singles,
    all_new: Singles,
    inputs: Singles,
    input_weight: Singles,
    state_weight: Singles,
    order: Ints,
    sizes: Ints,
    queues: Ints,
    shares: Singles,
    before_step: bool,
    learns: bool,
) -> tuple[Singles, Singles, Singles, Singles, Singles, Singles]:
    """Return the gradients of `forward`'s first six arguments. The two weights' are zero unless it `learns`.

    An empty `d_states` or `d_heard` stands for zeros.
    """
    walks, width = d_last.shape
    d_projected = np.zeros((len(inputs), 3 * width), np.float32)
    d_state_weight = np.zeros(state_weight.shape, np.float32)
    d_state_bias = np.zeros(3 * width, np.float32)
    d_walks = np.empty((walks, width), np.float32)
    block_d_gates = np.empty((BLOCK, 3 * width), np.float32)
    for walk in range(walks):
        _copy_row(d_last, order[walk], d_walks, walk)

    first_step = len(queues)
    for position in range(len(sizes) - 1, -1, -1):
        size = sizes[position]
        first_step -= size
        earlier_row = walks + first_step - sizes[position - 1] if position else 0
        for first in range(0, size, BLOCK):
            count = min(BLOCK, size - first)
            step = first_step + first
            before = states[earlier_row + first :][:count]
            d_state = d_walks[first:][:count]
            d_gates = block_d_gates[:count]
            if len(d_states):
                _add(d_states[walks + step :], d_state)
            if len(d_heard) and not before_step:
                _add_from_queues(d_heard, shares[step:], queues[step:], d_state)
            _step_back(
                before,
                all_gates[step:],
                all_new[step:],
                queues[step:],
                d_state,
                d_gates,
                d_projected,
                d_state_bias,
            )
            add_product(d_gates, state_weight, d_state)
            if learns:
                add_product(d_gates.T, before, d_state_weight)
            if len(d_heard) and before_step:
                _add_from_queues(d_heard, shares[step:], queues[step:], d_state)

    if len(d_states):
        _add(d_states, d_walks)
    d_start = np.empty((walks, width), np.float32)
    for walk in range(walks):
        _copy_row(d_walks, walk, d_start, order[walk])
    d_inputs, d_input_weight, d_input_bias = _projection_back(inputs, input_weight, d_projected, learns)
    for column in range(2 * width):  # these two gates take the plain sum of i and s
        d_state_bias[column] = d_input_bias[column]
    return d_inputs, d_start, d_input_weight, d_state_weight, d_input_bias, d_state_bias


@compiled
def _projection_back(
    inputs: Singles, weight: Singles, d_projected: Singles, learns: bool
) -> tuple[Singles, Singles, Singles]:
    """Return the gradients of x, W_i and b_i, from that of i."""
    d_inputs = np.zeros(inputs.shape, np.float32)
    d_weight = np.zeros(weight.shape, np.float32)
    d_bias = np.zeros(len(weight), np.float32)
    add_product(d_projected, weight, d_inputs)
    if learns:
        for first in range(0, len(inputs), BLOCK):
            add_product(d_projected[first:][:BLOCK].T, inputs[first:][:BLOCK], d_weight)
    for queue in range(len(inputs)):
        for column in range(len(weight)):
            d_bias[column] += d_projected[queue, column]
    return d_inputs, d_weight, d_bias
