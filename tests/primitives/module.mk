# A daemon whose table and device code hold one more family. Its objects come before the archive, so they stand
# in for those two members, and all the rest is the real daemon's.
$(BUILD)/generated/sample_headers.c: server/primitives/embed.sh $(DEVICE_HEADERS) tests/primitives/device/sample.cuh
	@mkdir -p $(@D)
	sh $^ >$@

$(BUILD)/tests/coopd-sample: $(BUILD)/obj/server/main.o \
		$(call objects,tests/primitives/sample_family.c $(BUILD)/generated/sample_headers.c) $(BUILD)/obj/server.a
	@mkdir -p $(@D)
	$(LINK) $^ $(SERVER_LIBS) -o $@

$(BUILD)/tests/test_digests: $(call objects,tests/primitives/test_digests.c tests/unit/suite.c) $(BUILD)/obj/server.a
	@mkdir -p $(@D)
	$(LINK) $^ $(SERVER_LIBS) $(CHECK_LIBS) -o $@

TEST_PROGRAMS += $(BUILD)/tests/coopd-sample
CHECK_SUITES += $(BUILD)/tests/test_digests
