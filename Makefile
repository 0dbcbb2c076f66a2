# `make PYTHON=...` chooses the interpreter. Otherwise it is the version in .python-version if that
# runs (a pyenv shim can exist and fail), or else the machine's default. The default is resolved
# outside the checkout, where .python-version does not redirect a shim.
PYTHON_VERSION := $(shell cat .python-version)
PRINT_EXECUTABLE := import sys; print(sys.executable)
PINNED_PYTHON = $(shell python$(PYTHON_VERSION) -c 'import ensurepip; $(PRINT_EXECUTABLE)' 2>/dev/null)
DEFAULT_PYTHON = $(or $(shell cd / && python3 -c '$(PRINT_EXECUTABLE)'),python3)
CHECK_VERSION := import sys; sys.version_info >= tuple(map(int, "$(PYTHON_VERSION)".split("."))) \
	or sys.exit("genretag requires Python $(PYTHON_VERSION) or later; found " + sys.version.split()[0])

VENV := .venv
BIN := $(VENV)/bin
# Without --compile-bytecode, every command starts slowly where PYTHONDONTWRITEBYTECODE is set.
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode \
	--constraints constraints.txt --build-constraints constraints.txt
SAMPLE := GENRETAG_HOME=.sample/home GENRETAG_CATALOG_URL= GENRETAG_MODELS_URL= $(BIN)/genretag

# Exported unexpanded, because a directory name can contain any character.
override MUSIC := $(value MUSIC)
export MUSIC

.PHONY: run test lint gpu-test upgrade

run: $(VENV)/installed
ifeq ($(strip $(MUSIC)),)
	@rm -rf .sample
	@$(BIN)/python -m genretag.shared.sample.generate .sample
	@$(SAMPLE) train .sample/train.csv --promote
	@$(SAMPLE) tag .sample/new.csv
else
	@$(BIN)/genretag tag -- "$$MUSIC"
endif

# One thread per process: on oversubscribed cores, torch's threads contend at their barriers.
test: $(VENV)/installed-dev
	@harness/install-servers
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses=2 --dist=loadfile

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.typing $(BIN)/lint-imports --no-cache

# Uses the host's own Python and torch; nothing is installed or downloaded. The host's libraries
# are not the pinned ones, so their deprecation warnings are not errors.
gpu-test:
	PYTHONPATH=.typing "$(or $(PYTHON),$(DEFAULT_PYTHON))" -m pytest \
		--override-ini=filterwarnings= --confcutdir=tests/gpu tests/gpu

# Pins the latest release of every library, for all platforms and supported Python versions.
upgrade: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --python-version $(PYTHON_VERSION) \
		--all-extras --no-annotate --custom-compile-command 'make upgrade' \
		--output-file constraints.txt pyproject.toml

# Keeps an existing environment only if its Python is supported.
$(BIN)/uv:
	@$(BIN)/python -c '$(CHECK_VERSION)' 2>/dev/null || { \
		python="$(or $(PYTHON),$(PINNED_PYTHON),$(DEFAULT_PYTHON))" && \
		"$$python" -c '$(CHECK_VERSION)' && "$$python" -m venv --clear $(VENV); }
	@$(BIN)/python -m pip install -qq --constraint constraints.txt uv

$(VENV)/installed: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing into $(VENV); torch takes a few minutes the first time." >&2
	@$(INSTALL) --editable .
	@touch $@

$(VENV)/installed-dev: pyproject.toml constraints.txt | $(BIN)/uv
	@echo "Installing into $(VENV), with the test tools." >&2
	@$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/installed
