PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# Passed on to `manage.py up`, pytest or the benchmarks: make run ARGS="--port 8080"
ARGS ?=

PIN := $(BIN)/uv pip compile pyproject.toml --quiet --universal --python-version 3.15 \
	--no-header --no-annotate --extra connectors

.PHONY: run install test quick lint bench pin messages

run: $(VENV)/requirements.installed
	$(BIN)/python manage.py up --demo $(ARGS)

install: $(VENV)/requirements-dev.installed

test: install
	$(BIN)/python -m pytest $(ARGS)

quick: install
	$(BIN)/python -m pytest --no-servers --numprocesses auto -rf $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

# Follows a change to pyproject.toml. ARGS=--upgrade also moves every pin to its newest release.
pin: install
	$(PIN) --extra dev --output-file requirements-dev.txt $(ARGS)
	$(PIN) --constraints requirements-dev.txt --output-file requirements.txt --upgrade

# Collects new text into locale/ and compiles it. Needs GNU gettext.
messages: install
	$(BIN)/python manage.py makemessages --all --no-location --no-obsolete --no-wrap --ignore tests
	$(BIN)/python manage.py compilemessages --ignore '.*'

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("Syncdeck needs Python 3.15 or later: make PYTHON=python3.15" if sys.version_info < (3, 15) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/%.installed: %.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --requirement $< --editable .
	touch $@
