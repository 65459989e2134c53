PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: demo test test-training test-product test-cluster check-install lint pins

demo: .venv/has-train
	$(BIN)/linkcast demo --port $(PORT)

# Apart, because torch and FAISS must not share a process, and clusters must not reach a network.
test: test-product test-training test-cluster

test-training test-product: .venv/has-dev
	$(BIN)/pytest tests/$(@:test-%=%)

test-cluster: .venv/has-dev
	scripts/on-loopback $(BIN)/pytest tests/cluster

check-install: .venv/has-dev
	.ci/check-install

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs uv. Existing pins are kept unless pyproject.toml rules them out.
pins:
	uv pip compile pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-header --no-annotate --quiet --output-file constraints.txt

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "linkcast needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

.venv/has-train: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv; torch makes the first time slow."
	$(INSTALL) '.[cpu,train]'
	@touch $@

.venv/has-dev: pyproject.toml constraints.txt | $(BIN)/pip
	@echo "Installing into .venv; torch makes the first time slow."
	$(INSTALL) '.[cpu,train,ray,storage,dev]'
	@touch $@ .venv/has-train
