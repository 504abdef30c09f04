"""Checks of leaks and of a curve's sizes before a run starts, wherever the networks can be read by then.

The jobs check the same again, which covers the data that is still to be downloaded or measured.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from hopcast.base.errors import HopcastError
from hopcast.pipeline import data_plan, leak_plan, paths
from hopcast.pipeline.planned_job import Job


class _Splits:
    """The splits as the run will make them. Those that are not there yet go to a scratch folder."""

    def __init__(self, to_be_made: set[str], scratch: Path) -> None:
        self._to_be_made = to_be_made
        self._scratch = scratch

    def is_ready(self, path: str) -> bool:
        return path not in self._to_be_made and Path(path).exists()

    def _tables(self, shard: Job) -> Path | None:
        path = data_plan.shard_files(shard)["networks"]
        if self.is_ready(path):
            return Path(path).parent
        inputs = data_plan.shard_sources(shard)
        if shard.dataset.has_parts or not all(map(self.is_ready, inputs)):
            return None
        folder = (self._scratch / path).parent
        if not folder.exists():
            folder.mkdir(parents=True)
            shard.dataset.write_networks(shard.shard, inputs, folder)
        return folder

    def of(self, job: Job) -> Path | None:
        """Return the file of the experiment's split, or None if its networks cannot be read yet."""
        from hopcast.training.splits import split_tables

        path = job.path(paths.SPLIT)
        if self.is_ready(path):
            return Path(path)
        early = self._scratch / path
        if not early.exists():
            split = job.experiment.split
            folders = []
            for shard in job.each_shard(split.parts):
                folder = self._tables(shard)
                if not folder:
                    return None
                folders.append((shard.shard.part, folder))
            early.parent.mkdir(parents=True, exist_ok=True)
            split_tables(folders, split, early)
        return early


def _check_sizes(job: Job, splits: _Splits) -> None:
    from hopcast.training.splits import SPLIT, training_count

    if split := splits.of(job):
        job.experiment.check_sizes(training_count(SPLIT.read(split)))


def _check_leaks(job: Job, splits: _Splits) -> None:
    from hopcast.training.origins import Origin, check_origins

    split = splits.of(job)
    if not split:
        return
    for origin, keys in zip(leak_plan.origins(job), leak_plan.origin_settings(job), strict=True):
        if isinstance(origin, Path):
            file = origin if splits.is_ready(str(origin)) else None
        else:
            file = splits.of(origin.job)
        if file:
            check_origins([Origin(file, **keys)], split)


def check_early(planned: Sequence[tuple[str, Job, Iterable[str]]]) -> None:
    """Refuse a run that would fail later. It is given each job with its rule's name and its outputs."""
    curves = {job.path(paths.EXPERIMENT): job for rule, job, _ in planned if rule == "train_model"}
    checks = [(_check_sizes, job) for job in curves.values() if job.experiment.training_networks]
    checks += [(_check_leaks, job) for rule, job, _ in planned if rule == "check_leaks"]
    if not checks:
        return
    with TemporaryDirectory() as scratch:
        splits = _Splits({str(path) for *_, outputs in planned for path in outputs}, Path(scratch))
        for check, job in checks:
            try:
                check(job, splits)
            except (HopcastError, ValueError) as error:
                raise HopcastError(f"{job.study.name}/{job.experiment.name}: {error}") from None
