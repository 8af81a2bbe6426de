# The gallery races PyTorch, so it runs in a Python of the user's that has it.
TORCH_PYTHON ?= python3

.PHONY: gallery

gallery: all ## check the gallery's kernels on a GPU, and time them against PyTorch and CUB; needs both, and nvcc
	COOPD_TOOLKIT=$(CUDA_DIR) CUDA_HOME=$(CUDA_DIR) COOP_TEST_BUILD=$(BUILD) COOP_LIBRARY=$(BUILD)/libcoopclient.so \
		PYTHONPATH=tests:client/python tests/gpu/with-daemon $(BUILD)/coopd $(TORCH_PYTHON) -m gallery $(ARGS)
