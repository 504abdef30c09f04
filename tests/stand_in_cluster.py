"""An executor that runs jobs here, but that Snakemake treats as it does Slurm and any other cluster."""

OPTIONS = ["--executor", "elsewhere", "--jobs", "3"]
_PLUGIN = """
from snakemake.executors.local import Executor
from snakemake_interface_executor_plugins.settings import CommonSettings

common_settings = CommonSettings(non_local_exec=True, implies_no_shared_fs=False, job_deploy_sources=False)
"""


def install(checkout):
    """Snakemake looks for plugins when it is imported, so a run with this one cannot be `warm`."""
    folder = checkout.folder / "src/snakemake_executor_plugin_elsewhere"
    folder.mkdir()
    (folder / "__init__.py").write_text(_PLUGIN)
