PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo corpora test configs lock

demo: .venv/installed
	$(BIN)/python -m spacy project run all

corpora: .venv/installed
	$(BIN)/python -m spacy project run corpora

test: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m pytest

configs: .venv/installed
	for task in textcat ner lm translator; do \
		$(BIN)/python -m spacy_nnlect config $$task > configs/$$task.cfg || exit; \
	done
	for task in textcat ner; do \
		$(BIN)/python -m spacy_nnlect config $$task --transformer distilbert/distilbert-base-uncased \
			> configs/$${task}_transformer.cfg || exit; \
	done

# Pins what .venv holds now. What torch needs for CUDA differs by platform, so it stays out.
lock:
	$(BIN)/python -m pip freeze --exclude-editable \
		| grep -viE '^(nvidia|cuda|triton)' | sed 's/+.*//' > requirements.lock

.venv/installed: requirements.lock setup.cfg
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint requirements.lock --editable '.[dev]'
	touch $@
