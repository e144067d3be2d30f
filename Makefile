PYTHON ?= python3
BIN := .venv/bin
# The folder of evaluation sets that the benchmarks read; see docs/performance.md.
DATA ?= ../shared/data

.PHONY: train test bench gpu format

train: .venv/.web
	$(BIN)/python train.py model=svm features=synset_lexicon

test: .venv/.dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/pytest --numprocesses 2 --dist loadfile

bench: .venv/.bench
	$(BIN)/python -m benchmarks --data $(DATA) $(ARGS)

gpu: .venv/.gpu
	$(BIN)/python -c "import sys, torch; sys.exit(None if torch.cuda.is_available() else 'torch finds no CUDA device.')"
	$(BIN)/pytest tests/scale/test_cuda.py
	$(BIN)/python -m benchmarks --data $(DATA) --only gpu $(ARGS)

format: .venv/.dev
	$(BIN)/ruff check --fix
	$(BIN)/ruff format

$(BIN)/python:
	$(PYTHON) -m venv .venv

# Each stamp stands for an install of the extras that it is named after.
.venv/.%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[$*]"
	$(BIN)/python -c "import moodbag.fitting, moodbag.features.topics.gibbs"  # compiles the kernels
	$(BIN)/python -m compileall -q src  # as pip does for a package that it copies
	touch $@
