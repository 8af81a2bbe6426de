CLUSTER_LIBRARIES ?= $(TOOLS)/libraries
export CLUSTER_LIBRARIES

.PHONY: bench-cluster tls-hiredis tls-daemon old-libcurl

# tests/coopd-tls is the daemon with TLS for Valkey. Where the system's hiredis has none, a second make finds one
# that has, and compiles again only the files that include it.
TLS_HIREDIS := $(CLUSTER_LIBRARIES)/hiredis-1.3
TLS_OBJECTS := $(patsubst %.c,$(BUILD)/obj/tls/%.o,$(wildcard server/cache/shared/redis_*.c))

$(TLS_OBJECTS): $(BUILD)/obj/tls/%.o: %.c
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c $< -o $@

$(BUILD)/tests/coopd-tls: $(BUILD)/obj/server/main.o $(TLS_OBJECTS) $(BUILD)/obj/server.a
	@mkdir -p $(@D)
	$(LINK) $^ $(SERVER_LIBS) -o $@

tls-hiredis:
	@PYTHON=$(PYTHON) tests/cluster/libraries.sh hiredis $(TLS_HIREDIS)

tls-daemon: tls-hiredis $(BUILD)/coopd
	@test ! -e $(TLS_HIREDIS)/complete || $(MAKE) --no-print-directory $(BUILD)/tests/coopd-tls \
		CPPFLAGS="-I$(TLS_HIREDIS)/include $(CPPFLAGS)" LDFLAGS="-L$(TLS_HIREDIS)/lib $(LDFLAGS)"

old-libcurl:
	@tests/cluster/libraries.sh libcurl $(CLUSTER_LIBRARIES)/libcurl-7.76

TEST_PROGRAMS += $(if $(HAVE_HIREDIS_SSL),$(BUILD)/tests/coopd-tls,tls-daemon) old-libcurl

bench-cluster: all ## time a shared hit on a fresh node against a plain compile
	PYTHONPATH=tests CUDA_HOME=$(CUDA_DIR) COOP_TEST_BUILD=$(BUILD) TOOLS=$(TOOLS) $(PYTHON) tests/cluster/shared_hits.py
