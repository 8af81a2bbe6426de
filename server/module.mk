# Sets PRIMITIVES_OBJECTS, which include the embedded device code.
include server/primitives/module.mk
# Sets SHARED_LIBS.
include server/cache/shared/module.mk

SERVER_SOURCES := $(filter-out server/main.c server/primitives/%,$(call sources_under,server))
SERVER_LIBS := -luv -lmicrohttpd $(SHARED_LIBS) -lsystemd -lseccomp -l:libsupc++.a $(PROTO_LIBS) -ldl

# Every key covers these, so that no change to them is answered from an earlier build's records. Only what cannot
# shape a record is left out.
SHAPING_SOURCES := $(sort $(filter-out server/cache/% server/http/% proto/host/%, \
	$(shell find server proto -name '*.[ch]')))

# The folders too, since only they show that a file was deleted.
$(BUILD)/generated/source_digest.c: server/service/digest-sources.sh $(SHAPING_SOURCES) $(sort $(dir $(SHAPING_SOURCES)))
	@mkdir -p $(@D)
	@sh $< $(SHAPING_SOURCES) >$@

# An archive, so that a test links only the parts that it calls.
$(BUILD)/obj/server.a: $(call objects,$(SERVER_SOURCES)) $(PRIMITIVES_OBJECTS) $(PROTO_OBJECTS) \
	$(call objects,$(BUILD)/generated/source_digest.c)
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/coopd: $(BUILD)/obj/server/main.o $(BUILD)/obj/server.a
	$(LINK) $^ $(SERVER_LIBS) -o $@

PROGRAMS += $(BUILD)/coopd
