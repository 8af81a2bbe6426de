.PHONY: python-api wheel manylinux-wheel local-wheel bench-python bench-launch

# The launcher's extension, where there are Python's headers. Those of any version from 3.10 on give the same.
PYTHON_INCLUDE ?= $(shell python3 -c 'import sysconfig; print(sysconfig.get_path("include"))' 2>/dev/null)
EXTENSION := $(if $(wildcard $(PYTHON_INCLUDE)/Python.h),$(BUILD)/coopclient_extension.abi3.so)

$(BUILD)/obj/client/python/%.o: override CPPFLAGS += -isystem "$(PYTHON_INCLUDE)"

$(BUILD)/coopclient_extension.abi3.so: $(call objects,$(call sources_under,client/python/extension) proto/bytes.c)
	$(LINK) -shared -Wl,--version-script=client/python/extension/exports.map $^ -o $@

PROGRAMS += $(EXTENSION)

python-api: all ## bring coopclient's functions and stubs up to the daemon's catalogue
	COOP_LIBRARY=$(BUILD)/libcoopclient.so.0 PYTHONPATH=client/python \
		tests/gpu/with-daemon $(BUILD)/coopd python3 -m coopclient._core.stubs

MANYLINUX := $(BUILD)/manylinux
WHEEL_KIND := $(if $(shell command -v micromamba),manylinux,local)

wheel: $(WHEEL_KIND)-wheel ## build/wheels/coopclient-*.whl, with the daemon inside; for glibc 2.28, given micromamba

$(MANYLINUX)/prepared: deploy/manylinux/prepare.sh
	$< $(@D)
	touch $@

manylinux-wheel: $(MANYLINUX)/prepared
	rm -rf $(BUILD)/wheels
	deploy/manylinux/build-wheel.sh $(MANYLINUX) $(BUILD)/wheels

local-wheel: all
	@echo "This wheel needs a glibc as new as this machine's. With micromamba, 'make wheel' builds one for glibc 2.28."
	rm -rf $(BUILD)/wheels
	COOP_WHEEL_BUILD=$(BUILD) python3 -m pip wheel --quiet --no-deps --wheel-dir $(BUILD)/wheels .

bench-python: all ## time to first result beside NVIDIA's cuda.coop, and coop.jit's costs beside Numba's
	COOP_TEST_BUILD=$(BUILD) PYTHONPATH=tests $(PYTHON) tests/python/bench_first_result.py
	COOP_TEST_BUILD=$(BUILD) PYTHONPATH=tests:client/python $(PYTHON) tests/python/bench_jit.py

bench-launch: all ## on a GPU: a launch beside Triton's and PyTorch's, and a stored kernel beside a compile
	COOP_LIBRARY=$(BUILD)/libcoopclient.so.0 PYTHONPATH=client/python \
		tests/gpu/with-daemon $(BUILD)/coopd python3 tests/python/bench_launch.py
	COOP_TEST_BUILD=$(BUILD) PYTHONPATH=tests:client/python python3 tests/python/bench_records.py
