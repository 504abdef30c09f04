import numpy as np
import pytest
import torch

from hopcast.models.queue import gru_kernels
from hopcast.models.queue.gru import Gru
from hopcast.models.queue.walks import Walks

QUEUES = 53  # more than a block


def example(width, sequences):
    """A GRU with saturated and open gates, and the arguments of its walk."""
    torch.manual_seed(0)
    lengths = torch.randint(1, 5, (sequences,))
    walks = Walks.of(lengths, torch.randint(QUEUES, (int(lengths.sum()),)))
    queues = (4 * torch.randn(QUEUES, width + 3)).requires_grad_()
    start = torch.randn(sequences, width, requires_grad=True)
    return Gru(width + 3, width), walks, queues, start, torch.rand(len(walks.queue))


def assert_close(found, expected):
    for each, wanted in zip(found, expected, strict=True):
        torch.testing.assert_close(each, wanted, rtol=0, atol=1e-5 * wanted.abs().max().item())


# 43 columns take strips of each width, and 130 sequences two whole blocks and a part of one.
@pytest.mark.parametrize(("width", "sequences"), [(32, 130), (43, 130), (1, 1), (8, 48)])
@pytest.mark.parametrize("before_step", [False, True])
def test_the_compiled_walk_and_its_gradients_are_those_of_torchs_cell(width, sequences, before_step):
    gru, walks, queues, start, shares = example(width, sequences)
    compiled = gru.walk(walks, queues, start, shares, before_step)
    plain = gru.walk_cell_by_cell(walks, queues, start, shares, before_step)
    assert "CompiledWalk" in compiled.last.grad_fn.name()
    assert_close(compiled, plain)
    with torch.no_grad():
        assert all(map(torch.equal, gru.walk(walks, queues, start, shares, before_step), compiled))

    directions = [torch.randn_like(output) for output in plain]
    for used in ([0], [1], [2], [0, 1, 2]):
        found, expected = (
            torch.autograd.grad(
                sum((walked[i] * directions[i]).sum() for i in used),
                [queues, start, *gru.parameters()],
                retain_graph=True,
                materialize_grads=True,
            )
            for walked in (compiled, plain)
        )
        assert_close(found, expected)


def test_a_batch_of_gradients_can_be_taken_with_the_weights_frozen():
    gru, walks, queues, start, shares = example(8, 20)
    gru.requires_grad_(False)
    directions = torch.randn(3, *start.shape)
    found, expected = (
        torch.autograd.grad(
            walk(walks, queues, start, shares, False).last, [queues, start], directions, is_grads_batched=True
        )
        for walk in (gru.walk, gru.walk_cell_by_cell)
    )
    assert_close(found, expected)


def test_what_the_compiled_walk_cannot_do_goes_to_torchs_cell():
    gru, walks, queues, start, shares = example(8, 20)
    singles = gru.walk(walks, queues, start)
    walked = gru.walk(walks, queues, start, shares.requires_grad_())
    (gradient,) = torch.autograd.grad(walked.heard.sum(), shares)
    assert_close([gradient], [walked.states[20:].sum(1)])
    doubles = gru.double().walk(walks, queues.double(), start.double())
    assert_close([each.float() for each in doubles], singles)


def test_the_compiled_tanh_is_right_to_rounding_and_hides_no_divergence():
    values = np.float32([*np.linspace(-12, 12, 2001), 1e-20, np.inf, -np.inf, np.nan])
    found = [gru_kernels.tanh(value) for value in values]
    np.testing.assert_allclose(found, np.tanh(values.astype(float)), rtol=4e-7)
