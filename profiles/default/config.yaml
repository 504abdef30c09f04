# Snakemake reads this on every run. It must have no `default-resources`, which would erase a cluster profile's.
rerun-incomplete: true
# Not `code` or `software-env`: a rule has a hash of both among its params, unless it is one of the costly ones,
# which must outlast any upgrade.
rerun-triggers: [mtime, params, input]
