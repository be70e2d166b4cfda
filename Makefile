PYTHON ?= python3
TESTS ?= -m "not paddle"

.PHONY: demo test lint

demo: .venv/.installed
	.venv/bin/wheelhound demo

test: .venv/.installed-dev
	.venv/bin/python -m pytest -n auto --dist loadgroup $(TESTS)

lint: .venv/.installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports

.venv/bin/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Wheelhound needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	.venv/bin/python -m pip install --quiet uv

.venv/.installed: setup.cfg | .venv/bin/uv
	.venv/bin/uv pip install --quiet --python .venv --compile-bytecode --editable .
	@touch $@

.venv/.installed-dev: setup.cfg | .venv/bin/uv
	.venv/bin/uv pip install --quiet --python .venv --compile-bytecode --editable '.[dev]'
	@touch $@
