"""BNNetSimulator's archives into shards."""

import math
from collections import Counter
from pathlib import Path

from hopcast.config.parts import DownloadedPart, LocalPart
from hopcast.data.shard import write_shard
from hopcast.errors import HopcastError
from hopcast.files import StrPath
from hopcast.logs import log
from hopcast.network.bnnet.samples import SOURCE, Sample, Unreadable, find_archives, read_archive

# Where a download keeps its samples. Networks are named by their path below that.
_ROOTS = {
    "gnnet-2020": "data/sample_data",
    "gnnet-2021": "data/sample_data",
    "gnnet-2022": "validation_dataset",
}
_CLIPS_S = {"gnnet-2020": 20.0}


def import_shard(part: DownloadedPart | LocalPart, source: StrPath, shard: int, folder: StrPath) -> None:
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
    labels = [sample.statistics().assign(clip_s=clip_s) for sample in samples]
    write_shard([sample.network for sample in samples], labels, left_out, folder, f"{SOURCE} ({part.source})")
