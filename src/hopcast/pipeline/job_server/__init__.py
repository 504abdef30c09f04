"""A `python` that starts with its imports done, for the jobs of a local run.

A small job spends most of its time on imports. So a server imports once, and forks for each script, which
still has a process of its own. Snakemake starts `client.py`, which hands the script over and waits for it.
"""
