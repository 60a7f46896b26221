VERSION := $(shell cat .python-version)
PYTHON ?= python$(VERSION)
BIN := .venv/bin

.PHONY: demo test lint

# An environment of another Python is made afresh.
ifeq ($(findstring Python $(VERSION).,$(shell $(BIN)/python --version 2>/dev/null)),)
.PHONY: .venv/pyvenv.cfg
endif

demo: .venv/base
	$(BIN)/fincount demo

test: .venv/dev
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Where that Python is not installed, uv fetches it.
.venv/pyvenv.cfg:
	if $(PYTHON) --version >/dev/null 2>&1; then $(PYTHON) -m venv --clear .venv; else \
	    python3 -m venv .uv && .uv/bin/pip install --quiet uv && \
	    .uv/bin/uv venv --clear --seed --python $(VERSION) .venv; fi

.venv/base: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/dev: pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --no-compile --editable ".[dev]"
	touch $@
