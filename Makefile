PYTHON ?= python3
OUT ?= results/demo
UPGRADE ?= --upgrade
BIN := .venv/bin
LOCK := requirements.lock
PIP_INSTALL := $(BIN)/python -m pip install --quiet --constraint $(LOCK)
BUILD_INPUTS := $(LOCK) pyproject.toml setup.py CMakeLists.txt $(wildcard msg/*.msg)

.PHONY: demo test lint bench docs lock

# `make demo CLIP=clip.mp4 MARKS=marks.yaml` replays your own clip. The shell reads both from the
# environment, so that spaces and quotes in a path stay text.
export CLIP MARKS OUT
demo: .venv/.installed
ifdef CLIP
	$(BIN)/swim-pose replay "$$CLIP" $(if $(MARKS),--marks "$$MARKS") --out "$$OUT" --overlay
else
	$(BIN)/swim-pose demo --out "$$OUT" --overlay
endif

test: .venv/.installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/.installed-dev .venv/peers/.installed
	$(BIN)/python benchmarks/speed.py --peers .venv/peers/bin/python $(ARGS)
	$(BIN)/python benchmarks/descriptor.py
	$(BIN)/python benchmarks/pages.py
	$(BIN)/python benchmarks/live.py latency
	$(BIN)/python benchmarks/live.py record --seconds 60

docs: .venv/.installed-dev
	$(BIN)/python docs/make_settings.py
	$(BIN)/python docs/make_images.py

# uv reads these from stdin. pip has --build-constraint from 25.3.
PRINT_BUILD_REQUIREMENTS := import tomllib; project = tomllib.load(open("pyproject.toml", "rb")); \
	print("pip>=25.3", *project["build-system"]["requires"], sep="\n")

lock: .venv/uv/.installed
	$(BIN)/python -c '$(PRINT_BUILD_REQUIREMENTS)' | \
	.venv/uv/bin/uv pip compile pyproject.toml - --all-extras --universal --python-version 3.11 \
		--quiet --custom-compile-command 'make lock' --output-file $(LOCK) $(UPGRADE)

$(BIN)/python:
	@$(PYTHON) -c 'import sys; (3, 11) <= sys.version_info < (3, 15) or sys.exit(sys.argv[1])' \
		'$(PYTHON) is not Python 3.11 to 3.14. Select one, as in `make demo PYTHON=python3.12`.'
	$(PYTHON) -m venv .venv

.venv/.installed: $(BUILD_INPUTS) | $(BIN)/python
	$(PIP_INSTALL) pip
	$(PIP_INSTALL) --build-constraint $(LOCK) --editable .
	$(BIN)/python -m compileall -q swim_pose_ros
	touch $@

.venv/.installed-dev: $(BUILD_INPUTS) | $(BIN)/python
	$(PIP_INSTALL) pip
	$(PIP_INSTALL) --build-constraint $(LOCK) --editable '.[dev]'
	$(BIN)/python -m compileall -q swim_pose_ros
	touch $@ .venv/.installed

# In an environment of its own, so that `make lock` works when the lock file does not install.
.venv/uv/.installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/uv
	.venv/uv/bin/pip install --quiet 'uv>=0.14,<0.15'
	touch $@

# MediaPipe pins NumPy 1, so the peers get an environment of their own.
.venv/peers/.installed: | $(BIN)/python
	$(PYTHON) -m venv .venv/peers
	.venv/peers/bin/pip install --quiet mediapipe==0.10.21
	touch $@
