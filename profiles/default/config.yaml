# Snakemake reads this on every run. It must have no `default-resources`, which would erase a cluster profile's.
rerun-incomplete: true
# Not `code`: each rule has a hash of its code among its params, and the costly ones must outlast any upgrade.
rerun-triggers: [mtime, params, input, software-env]
