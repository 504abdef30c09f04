# A local run forks its scripts from one process that has imported the libraries: see docs/architecture.md.

import atexit
from contextlib import ExitStack, suppress

from hopcast.pipeline.job_server.launch import is_worth_a_server, job_server


def benchmark_the_forks(server):
    """Snakemake measures the process that it started, which only waits for the fork."""
    import psutil
    from snakemake import benchmark as benchmarks

    class ForkTimer(benchmarks.BenchmarkTimer):
        def work(self):
            with suppress(psutil.Error):
                for process in (self.main, *self.main.children()):
                    if fork := server.fork_of(process.pid):
                        self.main = psutil.Process(fork)
            super().work()

    benchmarks.BenchmarkTimer = ForkTimer


def fork_local_scripts():
    """Start the job server if the scripts are to run here, and in this environment."""
    if not workflow.local_exec or workflow.touch or workflow.deployment_settings.deployment_method:
        return
    if not is_worth_a_server(CONFIG, sum(job.is_script for job in workflow.dag.needrun_jobs())):
        return
    until_exit = ExitStack()
    atexit.register(until_exit.close)
    if server := until_exit.enter_context(job_server()):
        sys.executable = str(server.python)  # Snakemake starts each script with this
        benchmark_the_forks(server)
