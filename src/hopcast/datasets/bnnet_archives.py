"""BNNetSimulator's archives into shards."""

import math
from collections import Counter
from pathlib import Path

import pandas as pd

from hopcast.base.errors import HopcastError
from hopcast.base.files import StrPath
from hopcast.base.logs import log
from hopcast.datasets.bnnet_parts import DownloadedPart, LocalPart
from hopcast.formats.bnnet.samples import SOURCE, Sample, Unreadable, find_archives, read_archive
from hopcast.network.shard_data import ShardData

# Where a download keeps its samples. Networks are named by their path below that.
_ROOTS = {
    "gnnet-2020": "data/sample_data",
    "gnnet-2021": "data/sample_data",
    "gnnet-2022": "validation_dataset",
}
_CLIPS_S = {"gnnet-2020": 20.0}


def read_shard(part: DownloadedPart | LocalPart, source: StrPath, shard: int) -> ShardData:
    """Read every `part.shards`-th archive below `source`. What gives no usable sample is listed, with why."""
    root = Path(source, _ROOTS.get(part.source, ""))
    wanted = f"/{Path(part.folder).as_posix()}/".replace("/./", "/")
    archives = [path for path in find_archives(root) if wanted in f"/{path.relative_to(root).as_posix()}"]
    if len(archives) < part.shards:
        raise HopcastError(
            f"{root} has {len(archives)} archives in {wanted}: too few for {part.shards} shards"
        )
    most = part.networks and math.ceil(part.networks / part.shards)
    samples: list[Sample] = []
    left_out: dict[str, str] = {}
    for sample in (each for path in archives[shard :: part.shards] for each in read_archive(path, root)):
        if isinstance(sample, Unreadable):
            left_out[sample.name] = sample.reason
        elif not sample.converged:
            left_out[sample.network.name] = "BNNetSimulator did not converge"
        else:
            samples.append(sample)
        if len(samples) == most:
            break
    reasons = Counter(left_out.values())
    log.info("%d samples; left out: %s", len(samples), dict(reasons))
    if not samples:
        raise HopcastError(
            f"{archives[shard]} and the rest of its shard have no usable sample: {dict(reasons)}"
        )
    clip_s = part.clip_s if isinstance(part, LocalPart) else _CLIPS_S.get(part.source)
    labels = pd.concat([sample.statistics() for sample in samples], ignore_index=True).assign(clip_s=clip_s)
    networks = [sample.network for sample in samples]
    return ShardData(networks, labels, f"{SOURCE} ({part.source})", left_out=left_out)
