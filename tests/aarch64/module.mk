AARCH64 := $(abspath $(BUILD))/aarch64
AARCH64_ROOT := $(AARCH64)/parts/root
# g++ gives the root a libsupc++.a, in a folder that only its own compiler would search.
FOR_AARCH64 = CC='aarch64-linux-gnu-gcc --sysroot=$(AARCH64_ROOT)' AR=aarch64-linux-gnu-ar LD=aarch64-linux-gnu-ld \
	OBJCOPY=aarch64-linux-gnu-objcopy LDFLAGS=-L$$(echo $(AARCH64_ROOT)/usr/lib/gcc/aarch64-linux-gnu/*) WERROR=1

.PHONY: test-aarch64 emulated-programs

$(BUILD)/tests/emulated_exec.so: $(BUILD)/obj/tests/aarch64/emulated_exec.o
	@mkdir -p $(@D)
	$(LINK) -shared $< -o $@

emulated-programs: all $(BUILD)/tests/emulated_exec.so
	@$(MAKE) --no-print-directory $(UNIT_SUITES) $(BUILD)/tests/test_digests

test-aarch64: ## on x86 Debian: cross-build, compare the two CPUs' bytes, and use the wheel with 64 KiB pages
	deploy/setup.sh test
	@PYTHON=$(PYTHON) tests/aarch64/prepare.sh $(AARCH64)/parts
	@$(SUBMAKE) all
	@$(FOR_AARCH64) $(SUBMAKE) BUILD=$(BUILD)/aarch64/build PYTHON_INCLUDE=$$(echo $(AARCH64_ROOT)/usr/include/python3.*) \
		emulated-programs
	@rm -rf $(AARCH64)/wheels
	@$(FOR_AARCH64) PATH="$(CURDIR)/tests/aarch64/bin:$$PATH" QEMU_LD_PREFIX=$(AARCH64_ROOT) MAKEFLAGS= \
		COOP_WHEEL_BUILD=$(BUILD)/aarch64/build COOP_WHEEL_PLATFORM=linux_aarch64 \
		$(PYTHON) -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir $(AARCH64)/wheels .
	@COOP_TEST_AARCH64=1 $(PYTEST) --timeout 3600 tests/aarch64 $(ARGS)
