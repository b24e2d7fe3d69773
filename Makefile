# `make help` lists the targets.
## Add DATASETS=x to pick datasets; the default is those of params.yaml.
PYTHON ?= python3
DATASETS ?=
TABLES := comparison ablation distilled_ablation action_predictor decoding lambda2 consensus distillation latency paragraph
READY := .venv/.ready

# Spelled out on each line, because some versions of make look up commands in their own PATH.
IN_VENV := . .venv/bin/activate &&
# Sets $targets to STAGE@dataset for each dataset, and brings those stages up to date.
repro = $(IN_VENV) targets=$$(python -m scripts.targets $(1) $(DATASETS)) && dvc repro $$targets

.PHONY: all setup model distilled $(TABLES) table experiments apply set-aside seeds findings compare test check-gpus check-wheel help other-torch
.NOTPARALLEL:

all: $(READY) ## every table and figure, and the results page
	@$(call repro,report) && \
	dvc metrics show $$(echo $$targets | sed -E 's|[a-z_]*report@([^ ]+)|metrics/\1/rows/*.json|g')

setup: $(READY) ## only create .venv; TORCH_INDEX=url takes another build of torch

model: $(READY) ## one captioner, models/<dataset>/alsonet-plus
	@$(call repro,plus) $$(echo $$targets | sed -E 's|plus@([^ ]+)|assemble@\1-ar|g') && \
	for each in $$targets; do echo "The model is models/$${each#*@}/alsonet-plus (its README.md gives its data, score and limits)"; done

distilled: $(READY) ## the one-pass captioner that learns from it, models/<dataset>/alsonet-distilled
	@$(call repro,distil) && \
	for each in $$targets; do echo "The model is models/$${each#*@}/alsonet-distilled (its README.md gives its data, score and limits)"; done

## comparison, ablation, distilled_ablation, action_predictor, decoding, lambda2, consensus, distillation, latency, paragraph: one table
$(TABLES): $(READY)
	@$(call repro,$@) && python -m scripts.show $$targets

table: $(READY) ## TABLE=x: one of `extra_tables`, training only its own models
	@$(call repro,models-of:$(TABLE)) && targets=$$(python -m scripts.targets extra_table $(DATASETS)) && \
	dvc repro --single-item $$(echo $$targets | sed -E 's|[^ ]+|&-$(TABLE)|g') && \
	python -m scripts.show $$(echo $$targets | sed 's|extra_table@|$(TABLE)@|g')

apply: $(READY) ## NAME=x: `dvc exp apply`, which also works while some stages have never run
	@$(IN_VENV) python -m scripts.experiments apply $(NAME)

set-aside: $(READY) ## stash an experiment's settings and results, and bring back the commit's
	@$(IN_VENV) python -m scripts.experiments set-aside

experiments: $(READY) ## this commit's experiments, in a table that fits the terminal
	@$(IN_VENV) python -m scripts.experiments list

## seeds: without SEEDS, it gathers the experiments that differ only in their seed
seeds: $(READY) ## SEEDS=3 [TABLE="x y"]: run what is missing, and write the means and the page
	@$(IN_VENV) targets=$$(python -m scripts.targets report $(DATASETS)) && \
	python -m scripts.seeds "$(SEEDS)" "$(TABLE)" $$targets

findings: $(READY) ## the paper's findings on all real datasets that have run, as Markdown
	@$(IN_VENV) python -m scripts.findings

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
