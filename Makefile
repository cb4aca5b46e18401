PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALLED := $(VENV)/.installed

.PHONY: install demo test lint-scripts gpu-check horse two-step general-basis

install: $(INSTALLED)

$(INSTALLED): setup.py
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --editable '.[dev]'
	touch $@

# Each demo gets a folder of its own, because a run never replaces an earlier one.
demo: RUN := work_dirs/demo/$(shell date +%Y%m%d_%H%M%S)
demo: $(INSTALLED)
	$(BIN)/mmpca train pcaunet_tiny_synthetic --work-dir $(RUN)
	$(BIN)/mmpca test pcaunet_tiny_synthetic "$$(cat $(RUN)/last_checkpoint)" \
		--work-dir $(RUN)/test --show-dir $(RUN)/pictures
	@$(BIN)/python -c 'import json, sys; print("\nTest IoU on synthetic shapes: %.3f" \
		% json.load(open(sys.argv[1]))["IoU"])' $(RUN)/test/*/*.json
	@echo "Pictures (truth on the left, prediction on the right): $(RUN)/pictures/vis_data/vis_image"

test: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/pytest -n 2 --dist loadfile

# The pages' JavaScript. Needs Node.js.
lint-scripts:
	npx --yes eslint@9 mmpca

# Needs a CUDA device.
gpu-check: $(INSTALLED)
	$(BIN)/python benchmarks/gpu_check.py

# Run it again to continue after an interruption.
horse: $(INSTALLED)
	$(BIN)/python tools/train.py configs/pcaunet_r50_horse.py --resume
	$(BIN)/python tools/test.py configs/pcaunet_r50_horse.py \
		"$$(cat work_dirs/pcaunet_r50_horse/last_checkpoint)"

# So does this. The joined checkpoint gets a new name each time, since none is ever replaced.
two-step: JOINED := work_dirs/frcnn-pcaunet_r50_horse/joined_$(shell date +%Y%m%d_%H%M%S).pth
two-step: $(INSTALLED)
	$(BIN)/python tools/train.py configs/frcnn_r50_horse.py --resume
	$(BIN)/python tools/train.py configs/pcaunet_r50_horse_crops.py --resume
	$(BIN)/python tools/join.py configs/frcnn-pcaunet_r50_horse.py \
		"$$(cat work_dirs/frcnn_r50_horse/last_checkpoint)" \
		"$$(cat work_dirs/pcaunet_r50_horse_crops/last_checkpoint)" -o $(JOINED)
	$(BIN)/python tools/test.py configs/frcnn-pcaunet_r50_horse.py $(JOINED)

general-basis: $(INSTALLED)
	$(BIN)/python -c 'from mmpca.shape import general as g; g.fit_general_basis().save(g.GENERAL_BASIS_FILE)'
