CLIENT_OBJECTS := $(call objects,$(call sources_under,client/lib))
COOPCTL_OBJECTS := $(call objects,$(call sources_under,client/coopctl))
CLIENT_LIBS := -lcurl $(PROTO_LIBS) -ldl
CLIENT_SONAME := libcoopclient.so.0
CLIENT_EXPORTS := client/lib/exports.map
OBJCOPY ?= objcopy

# The library's insides, for coopctl and tests. An archive, so that each takes only the parts that it calls.
$(BUILD)/obj/client.a: $(CLIENT_OBJECTS) $(PROTO_OBJECTS)
	rm -f $@
	$(AR) qcs $@ $^

# One object in which only the header's functions are global, so that no other name can clash with a program's.
$(BUILD)/obj/coopclient.o: $(CLIENT_OBJECTS) $(BUILD)/obj/client.a $(CLIENT_EXPORTS)
	$(LD) -r $(CLIENT_OBJECTS) $(BUILD)/obj/client.a -o $@
	$(OBJCOPY) $$(sed -n 's/^ *\(coop_.*\);/--keep-global-symbol=\1/p' $(CLIENT_EXPORTS)) $@

$(BUILD)/libcoopclient.a: $(BUILD)/obj/coopclient.o
	rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/$(CLIENT_SONAME): $(BUILD)/obj/coopclient.o
	$(LINK) -shared -Wl,-soname,$(CLIENT_SONAME),--version-script=$(CLIENT_EXPORTS) $^ $(CLIENT_LIBS) -o $@

$(BUILD)/libcoopclient.so: $(BUILD)/$(CLIENT_SONAME)
	ln -sf $(CLIENT_SONAME) $@

$(BUILD)/coopctl: $(COOPCTL_OBJECTS) $(BUILD)/obj/client.a
	$(LINK) $^ $(CLIENT_LIBS) -o $@

PROGRAMS += $(BUILD)/coopctl $(BUILD)/libcoopclient.so $(BUILD)/libcoopclient.a
