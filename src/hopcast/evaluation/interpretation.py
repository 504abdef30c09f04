"""The MHNet paper's equations 18 to 21: do a prediction's gradients point to the flow's neighbourhood?

A flow's neighbourhood is the flows that share a link with it, and their links. IoU is the overlap of that set
with as many flows or links of the largest gradient norm. Gamma is the set's share of all gradient norms.
"""

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from scipy.stats import hypergeom

from hopcast.base.arrays import Flags, Floats
from hopcast.base.seeds import stream
from hopcast.config.importance import Interpretation
from hopcast.features.feature_tables import Features
from hopcast.features.hops import Hops
from hopcast.features.shards import Shards
from hopcast.models.queue.queue_graph import columns_of
from hopcast.trained.inference import GraphPredictor
from hopcast.trained.model_file import TrainedModel

# Gradients are taken in batches of about this many hops times predictions.
BATCH_HOPS = 12_000


def neighbourhoods(hops: Hops, flows: NDArray[np.int64]) -> tuple[Flags, Flags]:
    """What lies near each of `flows`: T_f [flows given, flows] and T_l [flows given, links]."""
    uses = np.zeros((len(hops.flows), hops.link[-1] + 1), np.float32)
    uses[hops.flow, hops.link[hops.queue]] = 1
    near = uses[flows] @ uses.T > 0
    return near, near @ uses > 0


def overlap(norms: Floats, relevant: Flags, rng: np.random.Generator) -> dict[str, float]:
    """IoU and Gamma as means over the rows, beside those of a random ranking. Ties fall at random."""
    ranks = np.lexsort((rng.random(norms.shape), -norms)).argsort(axis=1)
    size = relevant.sum(axis=1)
    candidates = relevant.shape[1]
    hits = (relevant & (ranks < size[:, None])).sum(axis=1)
    possible = np.arange(candidates + 1)[:, None]
    chance = hypergeom.pmf(possible, candidates, size, size) * possible / np.maximum(2 * size - possible, 1)
    moved = norms.sum(axis=1) > 0
    return {
        "iou": float(np.mean(hits / (2 * size - hits))),
        "gamma": float(np.mean((norms * relevant)[moved].sum(axis=1) / norms[moved].sum(axis=1))),
        "iou_random": float(chance.sum(axis=0).mean()),
        "gamma_random": float(size.mean() / candidates),
    }


def gradient_norms(predictor: GraphPredictor, network: Features, flows: NDArray[np.int64]) -> list[Floats]:
    """The gradient norms of the flows' log predictions: [targets, flows given, flows], then for links."""
    (graph,) = predictor.scaled(predictor.graphs(network))
    x = graph.x.requires_grad_()
    outputs = predictor.outputs(graph)[flows].T
    # The scores ignore the scale of a gradient, and that of a tiny loss would underflow.
    outputs = outputs / outputs.detach().clamp(min=1e-30)
    rows = {"flow": slice(len(network.flows)), "link": slice(len(network.flows) + len(network.queues), None)}
    norms: dict[str, list[torch.Tensor]] = {kind: [] for kind in rows}
    for picks in torch.eye(outputs.numel()).split(max(1, BATCH_HOPS // graph.edges.shape[1])):
        (gradients,) = torch.autograd.grad(
            outputs.flatten(), x, picks, retain_graph=True, is_grads_batched=True
        )
        for kind, nodes in rows.items():
            norms[kind].append(gradients[:, nodes, columns_of(predictor.inputs, kind)].double().norm(dim=2))
    return [torch.cat(parts).view(*outputs.shape, -1).numpy() for parts in norms.values()]


def interpret(trained: TrainedModel, test: Shards, settings: Interpretation) -> pd.DataFrame:
    """The table of IoU and Gamma, with a row per target for flows and for links."""
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    predictor = GraphPredictor(trained)
    rng = stream(settings.seed, "interpretation")
    rows = []
    predictor.module.requires_grad_(False)
    for features in test.select(rng.permutation(sorted(test.networks))[: settings.networks]):
        for network in features.each_network():
            flows = rng.permutation(len(network.flows))[: settings.flows]
            near = neighbourhoods(Hops.of(network), flows)
            norms = gradient_norms(predictor, network, flows)
            for kind, relevant, by_target in zip(("flows", "links"), near, norms, strict=True):
                for target, values in zip(trained.header.targets, by_target, strict=True):
                    rows.append({"target": target, "of": kind} | overlap(values, relevant, rng))
    table = pd.DataFrame(rows).groupby(["target", "of"], sort=False).mean().reset_index()
    return table.assign(
        model=predictor.settings.name, seed=trained.header.seed, labels=test.sources["labels"]
    )
