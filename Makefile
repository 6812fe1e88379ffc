PYTHON ?= python3
CONDA ?= micromamba
BIN := .venv/bin
SYSTEM_PACKAGES := chromium iproute2 libgl1 libglib2.0-0 strace

.PHONY: install system-packages demo test test-cluster seaweedfs lint

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# Root on Debian gets what the browser and network tests need. Elsewhere, those tests skip and say what is missing.
system-packages:
	@if [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null \
		&& ! dpkg -s $(SYSTEM_PACKAGES) >/dev/null 2>&1; then \
		apt-get update -qq && apt-get install -qq --yes --no-install-recommends $(SYSTEM_PACKAGES); fi

demo: install
	$(BIN)/mcmot demo --out demo

test: install system-packages
	$(BIN)/pytest

test-cluster: install seaweedfs
	$(BIN)/pytest --override-ini addopts=--import-mode=importlib tests/cluster

seaweedfs: .tools/seaweedfs/bin/weed

# The S3 server of the cluster tests.
.tools/seaweedfs/bin/weed:
	@command -v $(CONDA) >/dev/null || { echo "SeaweedFS needs micromamba, or CONDA=mamba or CONDA=conda."; exit 1; }
	$(CONDA) create --yes --quiet --prefix $(CURDIR)/.tools/seaweedfs --channel conda-forge seaweedfs

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
