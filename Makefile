# `make demo` and `make test` need only Python 3.11+, git and make. docs/development.md has the rest.

NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for python in python3 python3.14 python3.13 python3.12 python3.11; do \
	$$python -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$python && break; done)
BIN := .venv/bin
FRAMEWORKS := build/frameworks
# UV=path/to/uv installs the same versions several times faster.
INSTALLER = $(if $(UV),$(UV) pip install --quiet --python $1,$1 -m pip install -qq --disable-pip-version-check)
INSTALL = $(call INSTALLER,$1/bin/python) --constraint constraints.txt
GENERATED := web/src/api/schema.d.ts src/butfor/server/api/static

.PHONY: demo install test lint format reference surface web lint-web check-web constraints clean

# Without a terminal there is nobody to press Ctrl-C, so the demo exits by itself.
demo: install
	@exec $(BIN)/butfor demo $$(test -t 0 || echo --exit) $(ARGS)

install: .venv/.installed

test: install $(FRAMEWORKS)/.installed
	$(BIN)/pytest -n 3 $(ARGS)

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix --exit-zero
	$(BIN)/ruff format

reference: install
	PYTHONPATH=tests $(BIN)/python -m surface.reference

surface: install
	PYTHONPATH=tests $(BIN)/python -m surface.snapshots $(ARGS)

web: install web/node_modules/.package-lock.json
	cd web && npm run types && npm run build

lint-web: web/node_modules/.package-lock.json
	cd web && npm run lint && npm run typecheck && npm test

check-web: web
	@changed=$$(git status --porcelain -- $(GENERATED)) && test -z "$$changed" || { \
		echo "$$changed"; echo 'The committed web app is out of date. Run `make web` and commit.'; exit 1; }

constraints:
	uv pip compile --quiet --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		--no-emit-package butfor --output-file constraints.txt $(ARGS) \
		pyproject.toml examples/frameworks/requirements.txt

clean:
	rm -rf .venv build dist web/node_modules

.venv/.installed: pyproject.toml constraints.txt
	@test -n "$(PYTHON)" || { echo 'Butfor needs Python 3.11 or newer. Name it: make PYTHON=/path/to/python'; exit 1; }
	@echo 'Installing into .venv. The first time takes a minute or two.'
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(call INSTALL,.venv) --editable '.[server,test,lint]'
	@$(BIN)/python -m compileall -q src
	@touch $@

# The agent frameworks live apart from Butfor, as they do in a user's application.
$(FRAMEWORKS)/.installed: examples/frameworks/requirements.txt pyproject.toml constraints.txt | install
	@echo 'Installing the agent frameworks into $(FRAMEWORKS).'
	@$(BIN)/python -m venv $(FRAMEWORKS)
	@$(call INSTALL,$(FRAMEWORKS)) --no-compile --requirement $< --editable .
	@touch $@

web/node_modules/.package-lock.json: web/package.json web/package-lock.json
	cd web && npm ci

# An S3 server for the cluster's tests.
build/seaweedfs/bin/weed:
	micromamba create --yes --quiet --prefix ./build/seaweedfs --channel conda-forge --override-channels seaweedfs=4.18
