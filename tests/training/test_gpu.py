"""Trainings with `training.device: cuda`. They are skipped without a GPU."""

import numpy as np
import pytest
import torch
from support import ROOT, KilledAfter, fitted, predict

from hopcast.config.models import MODEL
from hopcast.config.splits import Split
from hopcast.models.queue.gru import Gru
from hopcast.models.queue.walks import Walks
from hopcast.tables.statistics import BNNET_TARGETS
from hopcast.training.checkpoint import Checkpoint
from hopcast.training.splits import split_networks

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

QUEUE_KINDS = ("mhnet", "mhnet-plus", "routenet-fermi", "rnn", "gat")
# A GPU draws other random numbers than a CPU, so none of these has dropout or noise.
NO_DROPOUT = {"dropout": 0, "cell_dropout": 0}
MODELS = {
    **{kind: {"kind": kind} for kind in QUEUE_KINDS},
    **{
        f"sim2hw-{operator}": {"kind": "sim2hw", "operator": operator, **NO_DROPOUT}
        for operator in ("sage", "gatv2", "ggnn")
    },
    "nc-gnn": {"kind": "nc-gnn", **NO_DROPOUT},
    "nc-gnn-gat": {"kind": "nc-gnn", "operator": "gat", "loss": "quantile", **NO_DROPOUT},
    "hopcast": {"kind": "hopcast", "members": 2, "input_noise": 0, "rounds": 1},
    "hopcast-scale": {"kind": "hopcast", "members": 2, "input_noise": 0, "correction": "scale"},
    "gin": {"kind": "plugin", "file": str(ROOT / "examples/own-model/gin.py")},
    "along-paths": {"kind": "plugin", "file": str(ROOT / "examples/own-model/along_paths.py")},
}


@pytest.fixture
def answers(features, queue_features):
    def of_trained(settings, **options):
        """Train a model, and return what it predicts on the CPU."""
        has_queues = settings["kind"] in QUEUE_KINDS
        data = queue_features if has_queues else features
        targets = BNNET_TARGETS if has_queues else ["mean_s", "p99_s"]
        split = split_networks(data.networks, {}, Split(test_share=0.25))
        model = MODEL.validate_python({"epochs": 4, "networks_per_epoch": 6} | settings)
        return predict(fitted(data, split, model, targets, **options), data)

    return of_trained


def assert_alike(found, expected):
    """Rounding moves single answers, so the median of the relative gaps is compared."""
    assert np.median(np.abs(found / expected - 1)[expected > 0]) < 1e-3


@pytest.mark.parametrize("name", MODELS)
def test_a_gpu_trains_about_the_same_model_as_a_cpu(answers, name):
    assert_alike(answers(MODELS[name], device="cuda"), answers(MODELS[name], device="cpu"))


@pytest.mark.parametrize(
    "settings",
    [{"kind": "mhnet"}, {"kind": "nc-gnn", "dropout": 0.5}, {"kind": "hopcast", "input_noise": 1}],
    ids=lambda settings: settings["kind"],
)
def test_a_killed_training_goes_on_with_the_same_random_numbers(answers, tmp_path, settings):
    file = tmp_path / "progress"
    with pytest.raises(KeyboardInterrupt):
        answers(settings, device="cuda", checkpoint=KilledAfter(file, "settings", [], every_s=0))
    resumed = answers(settings, device="cuda", checkpoint=Checkpoint(file, "settings", [], every_s=9))
    assert_alike(resumed, answers(settings, device="cuda"))


@pytest.mark.parametrize("before_step", [False, True])
def test_the_gru_and_its_gradients_are_those_of_the_compiled_loops(before_step):
    def walked_on(device):
        torch.manual_seed(0)
        lengths = torch.randint(1, 5, (130,))
        visited = torch.randint(53, (int(lengths.sum()),))
        gru = Gru(35, 32).to(device)
        queues = (4 * torch.randn(53, 35)).to(device).requires_grad_()
        start = torch.randn(130, 32).to(device).requires_grad_()
        walks = Walks.of(lengths.to(device), visited.to(device))
        walked = gru.walk(walks, queues, start, torch.rand(len(visited)).to(device), before_step)
        total = sum((output * torch.randn(output.shape).to(device)).sum() for output in walked)
        return [*walked, *torch.autograd.grad(total, [queues, start, *gru.parameters()])]

    for found, expected in zip(walked_on("cuda"), walked_on("cpu"), strict=True):
        torch.testing.assert_close(found.cpu(), expected, rtol=0, atol=1e-5 * expected.abs().max().item())
