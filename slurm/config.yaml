# `snakemake --profile slurm all`. Threads, memory and runtime stand in the rules; docs/cluster.md
# says how to add a partition or an account.
executor: slurm
jobs: 100
local-cores: 1
# The width of a job that groups small ones.
cores: 2
# Each retry has twice the memory and runtime.
retries: 2
latency-wait: 60
# squeue works on clusters with and without accounting.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 5
