# For `--sdm conda`. Snakemake copies this file into .snakemake/conda/, which the paths start from.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - --requirement ../../envs/requirements.txt
      - --editable ../..
