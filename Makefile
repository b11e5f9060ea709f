PYTHON ?= python3
BIN := .venv/bin

# Tests of one file share its servers, so they stay on one core.
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: run test test-pure lint demo

run: .venv/installed
	$(BIN)/rbac-bot serve

test: .venv/installed-dev
	$(PYTEST)

test-pure: .venv/installed-dev
	ORACLES=off $(PYTEST) -rfE --ignore tests/github --ignore tests/server --ignore tests/test_package.py

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

# The example has findings, so its review exits 1.
demo: .venv/installed
	@rm -rf build/demo && mkdir -p build/demo
	@cp -R examples/cache-operator/. examples/pull-request/. build/demo
	@$(BIN)/rbac-bot review examples/cache-operator build/demo || test $$? -eq 1

.venv/installed: requirements.txt pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements.txt -e .
	@touch $@

.venv/installed-dev: requirements-dev.txt .venv/installed
	$(BIN)/pip install --quiet --disable-pip-version-check -r requirements-dev.txt
	@touch $@
