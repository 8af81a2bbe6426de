SHIMS := $(addprefix $(BUILD)/tests/,driver_shim.so driver_shim_12_3.so)

$(BUILD)/tests/driver_shim_12_3.so: SHIM_FLAGS := -DBEFORE_12_4

$(SHIMS): tests/support/driver_shim.c
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(if $(WERROR),-Werror) $(SHIM_FLAGS) -O2 -fPIC -shared -Wl,-soname,libcuda.so.1 $< -o $@

TEST_PROGRAMS += $(SHIMS)
