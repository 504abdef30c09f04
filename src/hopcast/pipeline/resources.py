"""What jobs ask a cluster for. benchmarks/resources.py compares that with what the jobs of a run took."""

from hopcast.pipeline import model_plan
from hopcast.pipeline.planned_job import Job


def on_attempt(amount: int, attempt: int) -> int:
    """Twice as much on each retry."""
    return amount * 2 ** (attempt - 1)


def predictions_mb(files_mb: float) -> int:
    """Memory for scoring. In a frame, with its copies, predictions take about 32 times their files' size."""
    return 1000 + round(50 * files_mb)


def training_minutes(job: Job) -> int:
    """A network takes MHNet about 0.01 s. This allows for 0.15 s, which covers larger networks and models."""
    return 60 + job.model.networks_shown(training_networks=0) // 400


def gpus(job: Job) -> int | None:
    return 1 if model_plan.device(job) == "cuda" else None


def model_group(job: Job) -> str | None:
    """Most baselines are fitted in a second, so all their folds and predictions are one cluster job."""
    return "baseline" if job.model.is_baseline and not job.model.fits_equipment else None
