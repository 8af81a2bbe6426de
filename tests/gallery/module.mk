# These race PyTorch, so they run in a Python of the user's that has it.
TORCH_PYTHON ?= python3
WITH_TORCH = COOPD_TOOLKIT=$(CUDA_DIR) CUDA_HOME=$(CUDA_DIR) COOP_TEST_BUILD=$(BUILD) \
	COOP_LIBRARY=$(BUILD)/libcoopclient.so PYTHONPATH=tests:client/python \
	tests/gpu/with-daemon $(BUILD)/coopd $(TORCH_PYTHON)

.PHONY: gallery rows-bench models-bench rows-tune

gallery: all ## check the gallery's kernels on tiles, and time them against PyTorch and CUB; needs both, and nvcc
	$(WITH_TORCH) -m gallery $(ARGS)

rows-bench: all ## check its kernels on rows, and time them against their limit, torch.compile and Triton
	$(WITH_TORCH) -m rows.race $(ARGS)
	$(WITH_TORCH) -m rows.costs

models-bench: all ## likewise its kernels for inference and training; also needs liger-kernel and the CuTe DSL
	$(WITH_TORCH) -m rows.model_race $(ARGS)

rows-tune: all ## the part of gpu-tune that checks the table in row_rules.c; needs PyTorch
	$(WITH_TORCH) -m rows.tune $(ARGS)
	$(WITH_TORCH) -m rows.tune --rows 8 $(ARGS)
