"""The registry of the kinds of data set."""

from typing import TYPE_CHECKING

from pydantic import TypeAdapter

from hopcast.config.choice import class_named, one_of_kinds
from hopcast.config.dataset_settings import DatasetSettings

DATASET_KINDS: dict[str, type[DatasetSettings]] = {
    "hvnet": class_named("datasets.hvnet.HvnetDataset"),
    "generated": class_named("datasets.generated.GeneratedDataset"),
    "testbed": class_named("datasets.testbed.TestbedDataset"),
    "own": class_named("datasets.own.OwnDataset"),
    "gnnet-2023": class_named("datasets.routers.RoutersDataset"),
    "bnnet": class_named("datasets.bnnet.BnnetDataset"),
    "fabrics": class_named("datasets.fabrics.FabricsDataset"),
}

if TYPE_CHECKING:
    Dataset = DatasetSettings
else:
    Dataset = one_of_kinds(DATASET_KINDS)
DATASET: TypeAdapter[DatasetSettings] = TypeAdapter(Dataset)
