# `make help` lists the targets.
## Add DATASETS=x to pick datasets; the default is those of params.yaml.
PYTHON ?= python3
DATASETS ?=
TABLES := comparison ablation paragraph action_predictor decoding lambda2 latency
OUR_TABLES := our_comparison consensus distillation distilled_ablation our_latency
READY := .venv/.ready

# Spelled out on each line, because some versions of make look up commands in their own PATH.
IN_VENV := . .venv/bin/activate &&

.PHONY: all setup model distilled $(TABLES) $(OUR_TABLES) table paper results experiments apply set-aside seeds findings compare test check-gpus check-wheel help other-torch
.NOTPARALLEL:

all: $(READY) ## every table and figure of the paper, and the results page
	@$(IN_VENV) python -m scripts.run all $(DATASETS)

setup: $(READY) ## only create .venv; TORCH_INDEX=url takes another build of torch

## model: our captioner, models/<dataset>/alsonet-plus
## distilled: the one-pass captioner that learns from it, models/<dataset>/alsonet-distilled
## comparison, ablation, paragraph, action_predictor, decoding, lambda2, latency: one table of the paper
## our_comparison, consensus, distillation, distilled_ablation, our_latency: one table of our own models
model distilled $(TABLES) $(OUR_TABLES): $(READY)
	@$(IN_VENV) python -m scripts.run $@ $(DATASETS)

table: $(READY) ## TABLE=x: one of `extra_tables`, training only its own models
	@$(IN_VENV) python -m scripts.run "$(TABLE)" $(DATASETS)

paper: $(READY) ## the paper's own run, on its datasets; it first says what it will download and train
	@$(IN_VENV) python -m scripts.paper $(DATASETS)

results: $(READY) ## the page of the committed results on real video; it needs no data
	@$(IN_VENV) python -m scripts.results page

apply: $(READY) ## NAME=x: `dvc exp apply`, which also works while some stages have never run
	@$(IN_VENV) python -m scripts.experiments apply $(NAME)

set-aside: $(READY) ## stash an experiment's settings and results, and bring back the commit's
	@$(IN_VENV) python -m scripts.experiments set-aside

experiments: $(READY) ## this commit's experiments, in a table that fits the terminal
	@$(IN_VENV) python -m scripts.experiments list

## seeds: without SEEDS, it gathers the experiments that differ only in their seed
seeds: $(READY) ## SEEDS=3 [TABLE="x y"]: run what is missing, and write the means and the page
	@$(IN_VENV) python -m scripts.seeds "$(SEEDS)" "$(TABLE)" $(DATASETS)

findings: $(READY) ## the paper's findings on all real datasets that have run, as Markdown
	@$(IN_VENV) python -m scripts.results findings

compare: $(READY) ## [A=HEAD B=workspace TABLE=comparison]: two experiments, clip by clip
	@$(IN_VENV) python -m scripts.compare "$(or $(A),HEAD)" "$(or $(B),workspace)" "$(or $(TABLE),comparison)" $(DATASETS)

check-gpus: ## check every kind of training on one and two processes, and time this machine
	@$(if $(wildcard $(READY)),.venv/bin/python,$(PYTHON)) -m scripts.check_gpus

check-wheel: $(READY) ## install a built wheel in a new environment, and caption with it
	@$(IN_VENV) python -m scripts.check_wheel

test: $(READY) ## ruff, mypy and the tests
	$(IN_VENV) ruff check . && ruff format --check . && mypy && pytest -n 2 --dist loadfile --no-loadscope-reorder -m 'not gpu'
	$(IN_VENV) pytest -m gpu tests/training/test_on_gpu.py

help:
	@sed -nE 's/^([a-z-]+):.*## /\1: /p; s/^## //p' Makefile

$(READY): requirements.txt pyproject.toml $(if $(TORCH_INDEX),other-torch)
	@$(PYTHON) scripts/setup_environment.py
	@touch $@
