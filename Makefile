# Every target but test-gpu and gpu-kit sets up .venv by itself. None needs root.
PYTHON ?= python3
BIN := .venv/bin
PLUGINS := $(wildcard plugins/uieplug-*)
PIP := $(BIN)/pip install --quiet
INSTALLED := .venv/installed
TOOLS := .venv/tools-installed
NODE_TOOLS := tools/javascript/node_modules
# Without these, page faults can double a baseline's time from one run to the next. With one
# arena they hold for every thread alike.
STEADY := MALLOC_TRIM_THRESHOLD_=2000000000 MALLOC_MMAP_THRESHOLD_=2000000000 MALLOC_ARENA_MAX=1

# ONNX Runtime would report to its makers from the moment it is imported.
export ORT_DISABLE_TELEMETRY := 1

.PHONY: studio demo test test-versions test-oldest test-newest lint lint-javascript bench test-arm test-gpu docs \
	test-windows test-installer wheels installer gpu-kit rehearse-gpu

# INPUT is read from the environment, where make puts it, so that any file name is safe.
EXPAND_HOME := case "$$INPUT" in "~/"*) INPUT="$$HOME/$${INPUT\#??}";; esac

studio: $(INSTALLED)
	@if [ -n "$$INPUT" ]; then \
		$(EXPAND_HOME); \
		exec $(BIN)/uieplug studio -- "$$INPUT"; \
	else exec $(BIN)/python tools/demo_studio.py demo; fi

demo: $(INSTALLED)
	@if [ -n "$$INPUT" ]; then \
		$(EXPAND_HOME); \
		$(BIN)/uieplug enhance --compare -- "$$INPUT"; \
	else $(BIN)/python tools/demo.py demo; fi

# Whole files go to a process, in order, so that what their tests share is built once.
# Idle OpenMP threads would spin on the other processes' cores.
test: lint
	OMP_WAIT_POLICY=passive $(BIN)/python -m pytest -n logical --maxprocesses 4 \
		--dist loadfile --no-loadscope-reorder

# Each needs micromamba, for its Python, and 7 GB of temporary space.
test-versions: test-oldest test-newest
test-oldest test-newest: test-%: $(TOOLS)
	PATH="$(CURDIR)/$(BIN):$$PATH" tools/test_versions.sh $*

# Needs Debian's g++-aarch64-linux-gnu and qemu-user, and micromamba.
test-arm: $(TOOLS)
	PATH="$(CURDIR)/$(BIN):$$PATH" tools/test_arm.sh

# Needs Debian's wine and wine64, and micromamba.
test-windows: wheel-win_amd64
	PATH="$(CURDIR)/$(BIN):$$PATH" tools/windows/test.sh

# Needs Debian's nsis, librsvg2-bin, ffmpeg and mingw-w64-common, and micromamba.
installer: wheel-win_amd64
	PATH="$(CURDIR)/$(BIN):$$PATH" tools/windows/installer/build.sh

# Also needs what test-windows does, and Chromium.
test-installer: installer
	PATH="$(CURDIR)/$(BIN):$$PATH" python -m pytest tests/windows/installer_under_wine.py

wheels: $(addprefix wheel-,manylinux_2_28_x86_64 manylinux_2_28_aarch64 win_amd64 macosx_14_0_arm64)

# setuptools would pack whatever an earlier build has left in lib.
wheel-%: $(TOOLS)
	rm -rf build/$*/lib.*
	UIEPLUG_WHEEL=$* $(BIN)/python -m build --quiet --wheel --no-isolation

lint: $(TOOLS) lint-javascript
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Like a test that needs an outside program, it is left out without npm, but not in CI.
ifeq ($(shell command -v npm)$(filter 1,$(UIEPLUG_REQUIRE_PROGRAMS)),)
lint-javascript:
	@echo "The studio's JavaScript is not linted: that needs Node.js 20.19 or later, with npm."
else
lint-javascript: $(NODE_TOOLS)/.package-lock.json
	$(NODE_TOOLS)/.bin/eslint --config tools/javascript/eslint.config.js uieplug/studio/page
	$(NODE_TOOLS)/.bin/prettier --print-width 100 --check "uieplug/studio/page/**/*.{js,css}"
endif

bench: $(TOOLS)
	mkdir -p build
	$(STEADY) $(BIN)/python -m pytest -q benchmarks -m "not gpu" --results=build/cpu.json
	$(BIN)/python -m benchmarks.page build/cpu.json

# docs/gpu.md describes these three. test-gpu uses $(PYTHON) as it is, and needs no network.
OUT ?= build/gpu
KIT_PYTHON ?= 3.12
test-gpu:
	$(STEADY) $(PYTHON) tools/gpu_parts.py "$(OUT)" $(PARTS)

gpu-kit:
	rm -rf build/wheels build/site
	$(PYTHON) -m pip download -q --no-deps --only-binary :all: --python-version $(KIT_PYTHON) \
		--platform manylinux_2_28_x86_64 --platform manylinux2014_x86_64 \
		-c requirements-dev.txt -r tools/gpu-requirements.txt -d build/wheels

rehearse-gpu: gpu-kit $(TOOLS)
	PATH="$(CURDIR)/$(BIN):$$PATH" tools/rehearse_gpu.sh "$(OUT)" $(PARTS)

docs: $(INSTALLED)
	$(BIN)/python tools/command_reference.py > docs/commands.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(0 if sys.version_info >= (3, 11) else "uieplug needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	$(PYTHON) -m venv .venv

# Without torch, which only the tests and the other plugins need.
$(INSTALLED): requirements-dev.txt setup.py pyproject.toml $(PLUGINS:%=%/pyproject.toml) $(shell find csrc -type f) | $(BIN)/python
	@echo "Installing into .venv. The first time, this takes a few minutes."
	$(PIP) -c requirements-dev.txt setuptools ninja
	$(PIP) -c requirements-dev.txt -e ".[heic,raw]" -e plugins/uieplug-classic
	touch $@

$(TOOLS): $(INSTALLED)
	$(PIP) -r requirements-dev.txt --no-build-isolation $(PLUGINS:%=-e %)
	touch $@

$(NODE_TOOLS)/.package-lock.json: tools/javascript/package-lock.json
	cd tools/javascript && npm ci --no-audit --no-fund
