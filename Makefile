PYTHON ?= python3
PYTHON37 ?= $(firstword $(wildcard $(HOME)/.pyenv/versions/3.7.*/bin/python) python3.7)
UV ?= .venv/bin/uv
DOCKER ?= docker
IMAGE ?= baselines_imit:legacy
# `make install MPI=site` uses the MPI on PATH, and not MPICH's wheel.
MPI ?= wheel
# What `make install` brings. `make install-atari` and the like bring one.
EXTRAS = test lint docs arrow atari box2d robotics video onnx tensorboard mlflow wandb ray stable-baselines old-code
# More words for pytest, as in `make test TESTS='tests/runs -x'`.
TESTS ?=

CURRENT = PATH="$(CURDIR)/.venv/bin:$$PATH"
LEGACY = PATH="$(CURDIR)/.venv-legacy/bin:$$PATH"
INSTALL = requirements/install.sh .venv
PYTEST = python -m pytest -n 2 --dist=worksteal $(TESTS)

COMPILE = $(UV) pip compile --quiet setup.py --no-annotate --custom-compile-command 'make lock'
# stable-baselines asks for opencv-python and atari-py. The atari extra's OpenCV, which needs no libGL, and ale-py take their places.
LEGACY_EXTRAS = build mpich test arrow atari box2d video stable-baselines
LEGACY_FLAGS = --no-emit-package opencv-python --no-emit-package atari-py --generate-hashes

# Extras are byte-compiled when they are first imported, which this variable would forbid.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: train install install-legacy test test-slow test-legacy test-legacy-slow test-wheel image lint docs bench lock which-python37
.DEFAULT_GOAL := install

train: .venv/installed
	$(CURRENT) mpirun -np 8 python run.py --alg=gail --env=Hopper-v2

install: .venv/has-all

$(addprefix install-,$(EXTRAS)): install-%: .venv/has-%

install-legacy: .venv-legacy/installed

test: .venv/has-test
	$(CURRENT) $(PYTEST) -m 'not slow'

test-slow: .venv/has-test
	$(CURRENT) $(PYTEST) -m slow

test-legacy: .venv-legacy/installed
	$(LEGACY) $(PYTEST) -m 'not slow'

test-legacy-slow: .venv-legacy/installed
	$(LEGACY) $(PYTEST) -m slow

# Uses no lock and no .venv: `make test-wheel PYTHON=python3.9`.
test-wheel:
	tests/wheel.sh $(PYTHON)

image:
	$(DOCKER) build --tag $(IMAGE) .

# mypy reads the extras' own type annotations.
lint: .venv/has-all
	$(CURRENT) ruff check .
	$(CURRENT) ruff format --check .
	$(CURRENT) mypy

docs: .venv/has-docs
	$(CURRENT) mkdocs build --strict

bench: .venv/has-all
	$(CURRENT) python benchmarks/tasks.py
	$(CURRENT) python benchmarks/compare.py
	$(CURRENT) python benchmarks/off_policy.py
	$(CURRENT) python benchmarks/ranks.py
	$(CURRENT) python benchmarks/threads.py
	$(CURRENT) python benchmarks/pictures.py
	$(CURRENT) python benchmarks/whole_runs.py
	$(CURRENT) python benchmarks/loading.py
	$(CURRENT) python benchmarks/many_runs.py

# uv keeps the versions in a lock that still fit. Delete a line, or the file, to get newer ones.
lock:
	$(COMPILE) --all-extras --universal --python-version 3.8 --output-file requirements/current.txt
	$(COMPILE) $(addprefix --extra ,$(LEGACY_EXTRAS)) $(LEGACY_FLAGS) --python $(PYTHON37) --python-version 3.7 \
		--output-file requirements/legacy.txt

which-python37:
	@echo $(PYTHON37)

.venv/installed: requirements/current.txt setup.py
	requirements/create.sh $(PYTHON) .venv
	$(INSTALL) --compile $(if $(filter site,$(MPI)),mpi,mpich)
	touch $@

.venv/has-all: .venv/installed
	$(INSTALL) $(EXTRAS)
	touch $@ $(addprefix .venv/has-,$(EXTRAS))

$(addprefix .venv/has-,$(EXTRAS)): .venv/has-%: .venv/installed
	$(INSTALL) $*
	touch $@

.venv-legacy/installed: requirements/legacy.txt setup.py
	MPI=$(MPI) requirements/install-legacy.sh $(PYTHON37) .venv-legacy
	touch $@
