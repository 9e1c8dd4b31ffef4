PYTHON ?= python3
PORT ?= 8082
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraints constraints.txt

.PHONY: all install install-all test lint luigid bench quality finetune reproduce

all: install
	$(BIN)/pldl run

install: .venv/.installed

install-all: .venv/.installed-all

test: .venv/.installed-tests
	$(BIN)/pytest --numprocesses auto --dist loadgroup

lint: .venv/.installed-tests
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# On loopback only: luigid has no login.
luigid: install
	mkdir -p .pldl
	$(BIN)/luigid --address 127.0.0.1 --port $(PORT)

bench quality finetune reproduce: install-all
	$(BIN)/python -m benchmarks $@ $(ONLY)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt uv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --editable .
	touch $@

# bnpy pins a joblib that no longer installs, and works without it.
.venv/.installed-tests: .venv/.installed
	$(INSTALL) --editable '.[test,bnpy]'
	$(INSTALL) --no-deps bnpy
	touch $@

# pip, unlike uv, takes PyTorch from a local folder of wheels where one is configured.
.venv/.installed-all: .venv/.installed-tests
	$(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt torch
	$(INSTALL) --editable '.[finetune,bench]'
	touch $@
