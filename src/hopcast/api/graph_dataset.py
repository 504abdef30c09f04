"""An experiment's graphs and split, as a torch-geometric data set."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from torch_geometric.data import Data, Dataset

from hopcast.api.checks import check_count
from hopcast.api.study_files import recorded_experiment
from hopcast.base.errors import HopcastError
from hopcast.config.kinds.plugin import Plugin
from hopcast.features.labels import usable_labels
from hopcast.features.shards import Shards
from hopcast.models.batch import Batch
from hopcast.models.outside.plugin import ModulePlugin
from hopcast.training.examples import GraphReader
from hopcast.training.splits import SPLIT, networks_in


class StudyGraphs(Dataset):  # type: ignore[misc]
    """The networks of one fold, each as the graph that a plugin is shown, and all in memory.

    A graph has `x` [nodes, inputs], `edge_index`, `flow_mask` [nodes], `y` [flows, targets] and the names
    `network` and `flows`. `x` and `y` are scaled by the training networks alone. `y` is NaN where a flow has
    no label.
    """

    def __init__(self, folder: Path, experiment: str | None, fold: int) -> None:
        super().__init__()
        settings, features = recorded_experiment(folder, experiment)
        split = SPLIT.read(folder / "experiments" / settings["name"] / "split.parquet")
        check_count("fold", fold, 0, split["fold"].max())
        shards = Shards.at(each / "flows.parquet" for each in features)
        training = shards.select(networks_in(split, "train", fold))
        if not training.shards:
            raise HopcastError(f"experiment {settings['name']} trains nothing: take {settings['trained_in']}")
        labelled = training.flows()[settings["targets"]].notna().any()
        self.targets: list[str] = list(labelled.index[labelled])
        plugin = {"kind": "plugin", "file": "none", "targets": self.targets}
        self._family = ModulePlugin(Plugin.model_validate(plugin))
        inputs = self._family.inputs()
        self.inputs = [each.name for each in inputs]
        self._scalings = GraphReader(self._family, inputs, self.targets, self.targets).fit_scalings(
            training, 0
        )
        self._training_count = len(training.networks)
        self._graphs: list[Data] = []
        for network in (
            *training.each_network(),
            *shards.select(networks_in(split, "test", fold)).each_network(),
        ):
            graph = Batch.of(
                self._family.build_graph(network.without_labels(), inputs), self._scalings.inputs
            )
            labels = self._scalings.targets.apply(usable_labels(network.flows, self.targets))
            self._graphs.append(
                Data(
                    x=graph.x,
                    edge_index=graph.edges,
                    flow_mask=torch.zeros(len(graph.x), dtype=torch.bool).index_fill(
                        0, graph.flow_nodes, True
                    ),
                    y=torch.tensor(labels, dtype=torch.float32),
                    network=network.networks[0],
                    flows=list(network.flows["flow"]),
                )
            )

    def len(self) -> int:
        return len(self._graphs)

    def get(self, idx: int) -> Any:
        return self._graphs[idx]

    @property
    def train(self) -> "StudyGraphs":
        return self.index_select(np.array(self.indices()) < self._training_count)

    @property
    def test(self) -> "StudyGraphs":
        return self.index_select(np.array(self.indices()) >= self._training_count)

    @torch.no_grad()
    def predictions(self, model: Callable[[Tensor, Tensor], Tensor]) -> pd.DataFrame:
        """A model's answers for these graphs in SI units, as the table that `kind: predictions` scores.

        `model` maps `x` and `edge_index` to scaled [nodes, targets]. Put a module into eval mode first.
        """
        tables = []
        for graph in self:
            scaled = model(graph.x, graph.edge_index)[graph.flow_mask].cpu().numpy()
            values = self._family.possible(self._scalings.targets.invert(scaled), self.targets)
            rows = {
                "network": graph.network,
                "flow": np.repeat(graph.flows, len(self.targets)),
                "target": np.tile(self.targets, len(graph.flows)),
                "predicted": values.ravel(),
            }
            tables.append(pd.DataFrame(rows))
        return pd.concat(tables, ignore_index=True)
