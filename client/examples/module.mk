$(BUILD)/obj/client/examples/%.o: CPPFLAGS += $(CUDA_CFLAGS)

$(BUILD)/demo: $(call objects,client/examples/demo.c client/gpu/gpu.c proto/host/driver.c) $(BUILD)/libcoopclient.so
	$(LINK) $(filter %.o,$^) -L$(BUILD) -lcoopclient -Wl,-rpath,'$$ORIGIN' $(CUDA_LIBS) -o $@

TEST_PROGRAMS += $(BUILD)/demo

.PHONY: demo run-demo

# A second make, since set-up may bring the toolkit that the first one looked for.
demo: ## install what is missing, build, and run the C example
	deploy/setup.sh build
	@$(MAKE) --no-print-directory -s -j$$(nproc) run-demo

run-demo: all $(BUILD)/demo
	@client/examples/run-demo.sh $(BUILD)/demo $(BUILD)/coopctl $(CUDA_DIR)
