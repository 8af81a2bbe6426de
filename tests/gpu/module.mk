GPU_MODEL := $(call objects,$(call sources_under,tests/gpu/model) proto/bytes.c)
GPU_COMMON := $(GPU_MODEL) $(call objects,$(call sources_under,tests/gpu/harness) proto/host/files.c \
	proto/host/driver.c proto/host/bindings.c) $(BUILD)/libcoopclient.a
GPU_PROGRAMS := $(BUILD)/tests/gpu-test $(BUILD)/tests/gpu-bench

$(BUILD)/tests/gpu-test: $(call objects,$(call sources_under,tests/gpu/suite) proto/digest.c) $(GPU_COMMON)
$(BUILD)/tests/gpu-bench: $(call objects,$(call sources_under,tests/gpu/bench) tests/gpu/suite/bundle.c proto/digest.c) $(GPU_COMMON)

$(GPU_PROGRAMS):
	@mkdir -p $(@D)
	$(LINK) $^ $(CLIENT_LIBS) $(CUDA_LIBS) -lm -o $@

$(BUILD)/tests/test_gpu_model: $(call objects,tests/gpu/test_model.c tests/unit/suite.c) $(GPU_MODEL)
	@mkdir -p $(@D)
	$(LINK) $^ $(CHECK_LIBS) -lm -o $@

TEST_PROGRAMS += $(GPU_PROGRAMS)
CHECK_SUITES += $(BUILD)/tests/test_gpu_model

.PHONY: gpu-test gpu-test-python gpu-test-rows gpu-bench gpu-tune

gpu-test: $(BUILD)/tests/gpu-test $(BUILD)/coopd ## check every primitive on a GPU against host references, and the Python frontends
	COOPD_TOOLKIT=$(CUDA_DIR) tests/gpu/with-daemon $(BUILD)/coopd $< --directory $(BUILD)/gpu $(ARGS)
	$(if $(ARGS),,@$(SUBMAKE) gpu-test-python gpu-test-rows -j1)

gpu-test-python: all ## the Python suites alone, which check their results where there is a GPU
	deploy/setup.sh test
	@$(PYTEST) tests/python --ignore tests/python/test_install.py $(ARGS)

# synccheck itself faults on a cluster of 16 blocks.
gpu-test-rows: all ## the tests of rows under compute-sanitizer
	deploy/setup.sh test
	set -e; for tool in memcheck racecheck synccheck; do \
		left_out=$$(test $$tool != synccheck || echo 'or 256x16 or 40001'); \
		CUDA_HOME=$(CUDA_DIR) COOP_TEST_BUILD=$(BUILD) COOP_TEST_SANITIZER=1 compute-sanitizer --tool $$tool \
			--target-processes application-only --report-api-errors no --error-exitcode 1 \
			$(PYTHON) -m pytest -q tests/python/test_rows.py tests/python/test_row_layouts.py \
			tests/python/test_topk.py tests/python/test_row_sums.py tests/python/test_narrow_floats.py \
			-k "not (mlir or cut or threshold or 2_to_the or refused or largest or architecture_gets $$left_out)"; \
	done

gpu-bench: $(BUILD)/tests/gpu-bench $(BUILD)/coopd ## time every family on a GPU against the best of CUB's algorithms
	rm -f $(BUILD)/gpu/*.tsv
	COOPD_TOOLKIT=$(CUDA_DIR) tests/gpu/with-daemon $(BUILD)/coopd $< --directory $(BUILD)/gpu $(ARGS)
	PYTHONPATH=tests python3 -m bench.recorded $(BUILD)/gpu

gpu-tune: $(BUILD)/tests/gpu-bench $(BUILD)/coopd ## time every method on a GPU, to check the tables in methods.c and row_rules.c
	COOPD_TOOLKIT=$(CUDA_DIR) tests/gpu/with-daemon $(BUILD)/coopd $< --tune --directory $(BUILD)/gpu $(ARGS)
	$(if $(ARGS),,@$(SUBMAKE) rows-tune)
