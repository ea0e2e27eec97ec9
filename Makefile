PYTHON ?= python3
PYTHON37 ?= $(firstword $(wildcard $(HOME)/.pyenv/versions/3.7.*/bin/python) python3.7)
UV ?= uv
DOCKER ?= docker
IMAGE ?= baselines_imit:legacy

CURRENT = PATH="$(CURDIR)/.venv/bin:$$PATH"
LEGACY = PATH="$(CURDIR)/.venv-legacy/bin:$$PATH"
COMPILE = $(UV) pip compile --quiet setup.py --no-header --no-annotate $(addprefix --extra ,build mpich test arrow atari box2d video mlflow wandb ray)
# stable-baselines asks for these two. The atari extra's OpenCV, which needs no libGL, and ale-py take their places.
LEGACY_ONLY = --extra stable-baselines --no-emit-package opencv-python --no-emit-package atari-py --generate-hashes

.PHONY: install install-legacy train test test-slow test-legacy image lint bench lock which-python37

install: .venv/installed

install-legacy: .venv-legacy/installed

train: .venv/installed
	$(CURRENT) mpirun -np 8 python run.py --alg=gail --env=Hopper-v2

test: .venv/installed
	$(CURRENT) python -m pytest -n 2 -m 'not slow'

test-slow: .venv/installed
	$(CURRENT) python -m pytest -n 2 -m slow

test-legacy: .venv-legacy/installed
	$(LEGACY) python -m pytest -n 2 -m 'not slow'

image:
	$(DOCKER) build --tag $(IMAGE) .

lint: .venv/installed
	$(CURRENT) ruff check .
	$(CURRENT) ruff format --check .
	$(CURRENT) mypy

bench: .venv/installed
	$(CURRENT) python benchmarks/tasks.py
	$(CURRENT) python benchmarks/compare.py
	$(CURRENT) python benchmarks/ranks.py
	$(CURRENT) python benchmarks/whole_runs.py
	$(CURRENT) python benchmarks/loading.py
	$(CURRENT) python benchmarks/many_runs.py

lock:
	{ echo '# The current stack: Python 3.11 and later. Rewritten by `make lock`.'; \
	  $(COMPILE) --extra lint --universal --python-version 3.11; } > requirements/current.new
	{ echo '# The legacy stack: Python 3.7 on x86-64 Linux. Rewritten by `make lock`.'; \
	  $(COMPILE) $(LEGACY_ONLY) --python $(PYTHON37) --python-version 3.7; } > requirements/legacy.new
	mv requirements/current.new requirements/current.txt
	mv requirements/legacy.new requirements/legacy.txt

which-python37:
	@echo $(PYTHON37)

.venv/installed: requirements/current.txt setup.py
	requirements/install.sh $(PYTHON) .venv requirements/current.txt
	touch $@

.venv-legacy/installed: requirements/legacy.txt setup.py
	requirements/install.sh $(PYTHON37) .venv-legacy requirements/legacy.txt
	touch $@
