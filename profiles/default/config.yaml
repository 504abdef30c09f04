# Snakemake reads this on every run. It must have no `default-resources`, which would erase a cluster profile's.
rerun-incomplete: true
