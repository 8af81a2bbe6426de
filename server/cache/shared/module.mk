# rediss:// needs hiredis_ssl, which hiredis has had since 1.0 if it was built with it.
HIREDIS_SSL_TRIAL := int main(void) { return redisInitiateSSL(0, 0); }
HAVE_HIREDIS_SSL := $(shell echo '$(HIREDIS_SSL_TRIAL)' | $(CC) $(CPPFLAGS) -include hiredis/hiredis.h \
	-include hiredis/hiredis_ssl.h -x c - -x none -pthread $(LDFLAGS) -lhiredis_ssl -lhiredis -lssl -lcrypto -ldl \
	-o /dev/null 2>/dev/null && echo 1)

LANGUAGE += $(if $(HAVE_HIREDIS_SSL),-DHAVE_HIREDIS_SSL)
SHARED_LIBS := -lcurl $(if $(HAVE_HIREDIS_SSL),-lhiredis_ssl) -lhiredis -lssl
