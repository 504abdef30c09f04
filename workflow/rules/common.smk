# The validated config, and the bridge from Snakemake's wildcards to the plans of hopcast.pipeline.

import inspect
import os
import re
import sys
from contextlib import contextmanager
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

from snakemake.exceptions import WorkflowError
from snakemake.jobs import Job as SnakemakeJob
from snakemake.output_index import OutputIndex
from snakemake.settings.types import DeploymentMethod

from hopcast.base.errors import HopcastError
from hopcast.base.garbage import collect_garbage_rarely
from hopcast.config.datasets import DATASET_KINDS
from hopcast.config.figures import FIGURES
from hopcast.config.load import load_config
from hopcast.datasets.downloads.public_files import BNNET_SAMPLES, BNNET_ZIPS, RAW_HVNET, ROUTERS, SIM2HW
from hopcast.datasets.testbed import GENERATOR_VERSION
from hopcast.pipeline import (
    costly_plan,
    data_plan,
    early_checks,
    leak_plan,
    model_plan,
    paths,
    pretraining_plan,
    report_plan,
    resources,
    search_plan,
    targets,
)
from hopcast.pipeline.fingerprint import code_hash, data_hash
from hopcast.pipeline.planned_job import Job


@contextmanager
def plain_errors():
    try:
        yield
    except HopcastError as error:
        raise WorkflowError(str(error)) from None


collect_garbage_rarely()
with plain_errors():
    CONFIG = load_config(config, workflow.configfiles)
ROOT = Path(workflow.basedir)
ENVIRONMENT = str(ROOT / "envs" / "hopcast.yaml")
# A conda environment imports hopcast from here: see envs/hopcast.post-deploy.sh.
os.environ.update(HOPCAST_SOURCE=str(Path(find_spec("hopcast").origin).parent.parent))
USES_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
PYTHON = "python" if USES_CONDA else sys.executable
# Local jobs take this machine's GPU in turn. A limit on `gpu` itself would hold back a cluster's jobs too.
workflow.global_resources.setdefault("local_gpu", 1)

# Snakemake searches all rules for each input of each job, although many jobs read the same hundreds of shards.
OutputIndex.match_producers = cache(OutputIndex.match_producers)


def let_checksums_stand_for_tables():
    """A job that asks for a shard's checksums reads all its tables, so a deleted one is built again."""
    missing_among = SnakemakeJob.missing_output

    async def missing_output(job, requested):
        missing = [file async for file in missing_among(job, requested)]
        if not missing and job.rule.name == "build_features" and job.output.checksums in requested:
            missing = [file async for file in missing_among(job, job.output)]
        for file in missing:
            yield file

    SnakemakeJob.missing_output = missing_output


let_checksums_stand_for_tables()


def one_of(names):
    """A wildcard constraint that matches these names and, if there are none, nothing."""
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    **paths.WILDCARDS,
    study=one_of(study.name for study in CONFIG.studies),


onstart:
    # Snakemake's limit on jobs per second is for clusters. Under it, each finished job leaves a timer that
    # plans all waiting jobs anew every second, which soon takes a core. No option turns it off.
    if workflow.local_exec:
        workflow.scheduler.job_rate_limiter = None
    with plain_errors():
        # A job on a cluster's node or in a conda environment has a PATH of its own, and checks for itself.
        jobs = [job for job in workflow.dag.needrun_jobs() if job.is_local and not USES_CONDA]
        costly_plan.check_programs([(job.rule.name, Job(CONFIG, dict(job.wildcards))) for job in jobs])
        early_checks.check_early(
            [
                (job.rule.name, Job(CONFIG, dict(job.wildcards)), job.output)
                for job in workflow.dag.needrun_jobs()
            ]
        )
    fork_local_scripts()


def with_signature(function):
    """Snakemake would work out the signature anew for each job."""
    function.__signature__ = inspect.signature(function)
    return function


def planned(plan, *arguments):
    """An input or param function, from a plan that takes its `arguments` and then the job."""

    @with_signature
    def of_wildcards(wildcards):
        with plain_errors():
            return plan(*arguments, Job(CONFIG, dict(wildcards)))

    return of_wildcards


def code(script, modules=lambda job: ()):
    """As a param, this reruns a rule when its script, its modules or its conda environment change."""
    path = ROOT / "workflow" / "scripts" / f"{script}.py"
    environment = data_hash(Path(ENVIRONMENT)) if USES_CONDA else ""
    return planned(lambda job: code_hash(path, *modules(job)) + environment)


def unrecorded_command(plan):
    """Snakemake keeps no record of a param that takes the output, so a change to this one reruns nothing."""
    return lambda wildcards, output: costly_plan.command(PYTHON, planned(plan)(wildcards))


def growing(amount):
    """A resource, from a number or a plan, that doubles on each retry."""
    first = planned(amount) if callable(amount) else amount

    @with_signature
    def on_attempt(wildcards, attempt):
        return resources.on_attempt(first(wildcards) if callable(first) else first, attempt)

    return on_attempt


def memory_for_predictions(wildcards, input, attempt):
    return resources.on_attempt(resources.predictions_mb(input.size_mb), attempt)


def local_gpus(wildcards):
    return planned(resources.gpus)(wildcards) if workflow.local_exec else None


def omnet_runs(wildcards):
    checkpoints.write_omnet_models.get(**wildcards)
    return planned(costly_plan.omnet_runs)(wildcards)
