PYTHON ?= python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)

.PHONY: all test lint bench oldest lock

all: .venv/installed
	.venv/bin/dvc repro --force
	@.venv/bin/dvc metrics show --precision 7 metrics/theta.json
	@.venv/bin/dvc metrics show --precision 7 metrics/fit.json

test: .venv/installed
	.venv/bin/pytest -n auto --dist worksteal

lint: .venv/installed
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

bench: .venv/installed
	.venv/bin/pip install -q -c requirements.lock -e ".[bench]"
	.venv/bin/python benchmarks/run.py $(ONLY)

# All the tests, with each dependency at the lower bound that pyproject.toml gives it.
oldest:
	$(PYTHON) -m venv --clear .venv-oldest
	sed -nE 's/^(    |dask = \[)"([a-z.-]+)(\[.*\])?>=([0-9.]+)".*/\2==\4/p' pyproject.toml \
		> .venv-oldest/bounds
	.venv-oldest/bin/pip install -q -c .venv-oldest/bounds -e ".[dev]"
	.venv-oldest/bin/pytest -n auto --dist worksteal

lock:
	uv pip compile -q --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml -o requirements.lock

.venv/installed: requirements.lock pyproject.toml
	test -x .venv/bin/pip || $(PYTHON) -m venv .venv
	.venv/bin/pip install -q -c requirements.lock -e ".[dev]"
	touch $@
