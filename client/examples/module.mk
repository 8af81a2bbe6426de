EXAMPLES := $(BUILD)/demo $(BUILD)/event_loop

$(BUILD)/event_loop: EXAMPLE_LIBS := -luv

$(EXAMPLES): $(BUILD)/%: $(BUILD)/obj/client/examples/%.o $(BUILD)/libcoopclient.so
	$(LINK) $< -L$(BUILD) -lcoopclient -Wl,-rpath,'$$ORIGIN' $(EXAMPLE_LIBS) -o $@

TEST_PROGRAMS += $(EXAMPLES)

.PHONY: demo run-demo

# A second make, since set-up may bring the toolkit that the first one looked for.
demo: ## install what is missing, build, and run the C example
	deploy/setup.sh build
	@$(MAKE) --no-print-directory -s -j$$(nproc) run-demo

run-demo: all $(BUILD)/demo
	@client/examples/run-demo.sh $(BUILD)/demo $(BUILD)/coopctl $(CUDA_DIR)
