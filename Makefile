PYTHON ?= python3
CORES ?= all
VENV := .venv
export PATH := $(CURDIR)/$(VENV)/bin:$(PATH)

.PHONY: run test test-release test-slurm test-conda lint format reference models equipment install

run: install
	$(VENV)/bin/snakemake --cores $(CORES) all

test: install
	$(VENV)/bin/pytest -m 'not slurm and not release and not conda and not alone' --numprocesses auto --dist loadfile --no-loadscope-reorder
	$(VENV)/bin/pytest -m alone tests/measure

test-release: install
	$(VENV)/bin/pytest -m release

test-slurm: install
	$(VENV)/bin/pytest -m slurm

test-conda: install
	$(VENV)/bin/pytest -m conda

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/snakefmt --check Snakefile workflow
	$(VENV)/bin/snakemake --lint

format: install
	$(VENV)/bin/ruff format .
	$(VENV)/bin/ruff check --fix .
	$(VENV)/bin/snakefmt Snakefile workflow

reference: install
	$(VENV)/bin/python -m hopcast.config.reference config/README.md
	$(VENV)/bin/python -m hopcast.formats.network_file.schema docs/network.schema.json

models: install
	$(VENV)/bin/snakemake --cores $(CORES) results/hvnet/models/hvnet.safetensors --configfile config/hvnet.yaml
	$(VENV)/bin/snakemake --cores $(CORES) results/bnnet/models/mhnet.safetensors --configfile config/bnnet.yaml
	cp results/hvnet/models/hvnet.safetensors results/bnnet/models/mhnet.safetensors src/hopcast/shipped/
	cp results/hvnet/models/hvnet.md results/bnnet/models/mhnet.md docs/models/
	cp results/hvnet/models/hvnet.sample.parquet tests/fixtures/

FITTED := calibrated-simulation/equipment.yaml
equipment: install
	$(VENV)/bin/snakemake --cores $(CORES) results/example/experiments/holdout/$(FITTED)
	$(VENV)/bin/snakemake --cores $(CORES) results/routers/experiments/cross-validation/$(FITTED) --configfile config/routers.yaml
	cp results/example/experiments/holdout/$(FITTED) src/hopcast/shipped/linux.yaml
	cp results/routers/experiments/cross-validation/$(FITTED) src/hopcast/shipped/huawei.yaml

install: $(VENV)/installed

$(VENV)/installed: envs/requirements.txt pyproject.toml
	@$(if $(wildcard $(VENV)/bin/pip),$(VENV)/bin/python,$(PYTHON)) envs/check_python.py
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --requirement envs/requirements.txt
	$(VENV)/bin/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	$(VENV)/bin/python -m compileall -q src
	$(VENV)/bin/python -m hopcast.api.precompile
	touch $@
