PYTHON ?= python3
BIN := .venv/bin
CORPUS := examples/sample_corpus
DEMO := runs/demo

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: setup.py
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable ".[test,lint]"
	touch $@

demo: install
	$(BIN)/python examples/waveflow/train.py --data $(CORPUS) --output $(DEMO) \
		--config examples/waveflow/config_small.yaml \
		--opts training.max_iteration 100 training.valid_interval 25 training.log_interval 5
	$(BIN)/python examples/waveflow/synthesize.py --input $(CORPUS)/wavs/sample-01.flac \
		--output $(DEMO)/audio --checkpoint_path waveflow-mini
	@echo
	@echo "Listen to the bundled vocoder:  $(DEMO)/audio/sample-01.wav"
	@echo "See the training in VisualDL:   $(BIN)/parakeet board $(DEMO)"

test: install
	$(BIN)/python -m pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
