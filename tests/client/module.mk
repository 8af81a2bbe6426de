# Never sanitized: it stands in front of the sanitizer's allocator.
$(BUILD)/tests/libinjector.so: tests/support/injector.c tests/support/injector.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) $(if $(WERROR),-Werror) -O2 -g -fPIC -fno-builtin -shared -pthread $< -o $@

$(BUILD)/tests/test_library: $(call objects,tests/client/test_library.c tests/unit/suite.c) $(BUILD)/obj/client.a
	@mkdir -p $(@D)
	$(LINK) $^ $(CLIENT_LIBS) $(CHECK_LIBS) -o $@

$(BUILD)/tests/frontend $(BUILD)/tests/queued: $(BUILD)/tests/%: $(BUILD)/obj/tests/client/%.o $(BUILD)/libcoopclient.so
	@mkdir -p $(@D)
	$(LINK) $< -L$(BUILD) -lcoopclient -Wl,-rpath,'$$ORIGIN/..' -o $@

$(BUILD)/tests/from_cxx: tests/client/from_cxx.cpp $(BUILD)/libcoopclient.a
	@mkdir -p $(@D)
	$(CXX) -std=c++11 -Wall -Wextra -pedantic -Werror -Iclient/include -pthread $(SANITIZERS) $^ $(CLIENT_LIBS) -o $@

CHECK_SUITES += $(BUILD)/tests/test_library
TEST_PROGRAMS += $(addprefix $(BUILD)/tests/,libinjector.so frontend queued from_cxx)
