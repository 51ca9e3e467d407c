PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/.installed
BENCH := build/bench
GITEA ?= $(CURDIR)/.tools/gitea/bin/gitea

.PHONY: install demo test test-real bench simulate mutants soak smoke lint pins schemas

install: $(INSTALLED)

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv

# Bytecode is compiled as pip does it. Where Python may not write any, each command would take twice as long to start.
$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --constraint constraints.txt --editable . --group dev \
		--compile-bytecode
	$(BIN)/python -m compileall -q layers/pollhook cli/pollhook_cli
	touch $@

demo: install
	$(BIN)/pollhook demo

# Many tests wait for other processes, so four workers pay on two cores. tests/support/scheduling.py sets the order.
# pytest keeps the test files that it has rewritten only if Python may write bytecode.
test: install
	$(BIN)/python -m compileall -q layers/pollhook cli/pollhook_cli examples testkit
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --ignore tests/real --numprocesses 4 --no-loadscope-reorder

test-real: install $(GITEA)
	GITEA="$(GITEA)" $(BIN)/pytest tests/real

$(GITEA):
	micromamba create --yes --quiet --prefix .tools/gitea --override-channels --channel conda-forge gitea=1.25

# The layer is built as `sam build` does it, but for this machine and for the Python that dlt runs on.
bench: install
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python $(BENCH)/peers
	$(BIN)/uv pip install --quiet --compile-bytecode --python $(BENCH)/peers --requirement benchmarks/peers/requirements.txt
	$(BIN)/python -m compileall -q layers/pollhook cli/pollhook_cli
	rm -rf $(BENCH)/layer
	PATH="$(CURDIR)/$(BIN):$$PATH" $(MAKE) --silent --file layers/Makefile ARTIFACTS_DIR=$(BENCH)/layer \
		LAYER_ARCHITECTURE=$$(uname -m) LAYER_PYTHON=$$($(BIN)/python -c 'import sysconfig; print(sysconfig.get_python_version())')
	$(BIN)/python -m benchmarks --layer $(BENCH)/layer --peers $(BENCH)/peers/bin/python $(if $(ONLY),--only $(ONLY))

# SEED and RUNS choose the schedules. SEED and CRASH repeat one crash point.
simulate: install
	$(BIN)/python -m tests.simulation $(if $(SEED),--seed $(SEED)) $(if $(RUNS),--runs $(RUNS)) $(if $(CRASH),--crash $(CRASH))

mutants: install
	$(BIN)/python -m tests.mutants

soak: install
	$(BIN)/python -u -m checks.soak

# With STACK=name, on that deployed stack. Without, on a local one.
smoke: install
	$(BIN)/python -m checks.smoke $(if $(STACK),--stack "$(STACK)")

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy layers/pollhook cli/pollhook_cli checks benchmarks
	MYPYPATH=cli $(BIN)/mypy --explicit-package-bases functions examples
	$(BIN)/lint-imports --no-logo
	$(BIN)/cfn-lint template.yaml
	$(BIN)/python -m checks.translated_template

# After a change of routes, models or flags. The last line only adds to the snapshot of the public surface.
schemas: install
	$(BIN)/python -m pollhook_cli.openapi > docs/openapi.json
	$(BIN)/pollhook schema connector > schemas/connector.schema.json
	$(BIN)/pollhook schema connection > schemas/connection.schema.json
	$(BIN)/pollhook schema subscription > schemas/subscription.schema.json
	$(BIN)/python -m checks.surface

# After a change of dependencies. The layer gets the versions that the tests run on.
pins: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --group dev --universal --python-version 3.11 \
		--no-annotate --custom-compile-command "make pins" --output-file constraints.txt
	$(BIN)/uv pip compile --quiet layers/requirements.in --constraint constraints.txt \
		--python-version 3.13 --python-platform linux \
		--no-annotate --custom-compile-command "make pins" --output-file layers/requirements.txt
