"""A study's plan as plain Python. The workflow's rules call it, and it knows nothing of Snakemake."""
