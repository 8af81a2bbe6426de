FUZZERS := $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_SECONDS ?= 60
CORPORA = $(TOOLS)/corpora

# Only the parsers, since the fuzzers have a build of their own.
$(BUILD)/fuzz-request: $(call objects,$(addprefix server/,service/request.c service/link_inputs.c \
	service/link_options.c compiler/arch.c compiler/job.c compiler/message.c compiler/toolchain.c resources.c)) \
	$(PRIMITIVES_OBJECTS) $(PROTO_OBJECTS)
$(BUILD)/fuzz-record $(BUILD)/fuzz-source: $(PROTO_OBJECTS)
$(BUILD)/fuzz-kernel: $(call objects,server/service/kernel_request.c server/compiler/arch.c) $(BUILD)/obj/client.a
$(BUILD)/fuzz-reply: $(BUILD)/obj/client.a

$(FUZZERS:%=$(BUILD)/fuzz-%): $(BUILD)/fuzz-%: $(BUILD)/obj/tests/fuzz/%.o
	$(LINK) -fsanitize=fuzzer $^ $(PROTO_LIBS) -o $@

FOR_FUZZING = $(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang SANITIZE=1 CFLAGS='-O1 -g -fsanitize=fuzzer-no-link'

.PHONY: fuzz fuzzers $(FUZZERS:%=run-fuzz-%)

fuzz: $(BUILD)/coopd ## run each fuzzer for FUZZ_SECONDS, under ASan and UBSan; after `make lint`'s set-up
	PYTHONPATH=tests COOP_TEST_BUILD=$(BUILD) CUDA_HOME=$(CUDA_DIR) $(PYTHON) tests/fuzz/seed.py $(CORPORA)
	+@$(FOR_FUZZING) $(FUZZERS:%=run-fuzz-%)

fuzzers:
	+@$(FOR_FUZZING) $(FUZZERS:%=$(BUILD)/fuzz/fuzz-%)

$(FUZZERS:%=run-fuzz-%): run-fuzz-%: $(BUILD)/fuzz-%
	$< -seed=1 -max_total_time=$(FUZZ_SECONDS) -max_len=8192 -timeout=30 -artifact_prefix=$(BUILD)/ $(CORPORA)/$* \
		2>$<.log || { tail -n 40 $<.log; false; }
	@echo "fuzz $*: $$(tail -n 1 $<.log)"
