BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share
SYSTEMDDIR ?= $(PREFIX)/lib/systemd
SYSUSERSDIR ?= $(PREFIX)/lib/sysusers.d

.PHONY: install uninstall dist deb test-portability

# Installing

SPACE := $() $()
HASH := \#
# A path as the replacement in a sed script between single quotes, spelt as pkg-config or systemd reads it.
for_sed = $(subst ','\'',$(subst &,\&,$(subst |,\|,$(subst \,\\,$(1)))))
for_pkg_config = $(call for_sed,$(subst $(SPACE),\$(SPACE),$(subst $(HASH),\$(HASH),$(subst ',\',$(1)))))
for_systemd = $(call for_sed,$(subst %,%%,$(1)))

PKG_CONFIG_VALUES = -e 's|@PREFIX@|$(call for_pkg_config,$(1))|; s|@LIBDIR@|$(call for_pkg_config,$(2))|' \
	-e 's|@INCLUDEDIR@|$(call for_pkg_config,$(3))|' \
	-e 's|@VERSION@|$(VERSION)|; s|@LIBS@|$(CLIENT_LIBS)|'
# Writes the CMake package into LIBRARIES/cmake, with the way from there to INCLUDES: $(call,LIBRARIES,INCLUDES).
CMAKE_PACKAGE = for name in Config ConfigVersion; do \
	sed -e 's|@VERSION@|$(VERSION)|' \
		-e "s|@INCLUDE_FROM_HERE@|$$(realpath -ms --relative-to="$(1)/cmake/coopclient" "$(2)" | sed 's/[&|]/\\&/g')|" \
		deploy/coopclient$$name.cmake.in | \
		install -D -m 644 /dev/stdin "$(1)/cmake/coopclient/coopclient$$name.cmake" || exit; done
UNITS := system/coopd.service system/coopd.socket user/coopd.service user/coopd.socket
MAN_PAGES := $(BUILD)/man/coopd.1 $(BUILD)/man/coopctl.1

$(BUILD)/man/%.1: $(BUILD)/% deploy/man/%.1.in deploy/man/render.sh deploy/man/help.awk
	@mkdir -p $(@D)
	deploy/man/render.sh $< $(VERSION) > $@

install: all $(MAN_PAGES) ## install under PREFIX (/usr/local), staged in DESTDIR if that is set
	install -D -t "$(DESTDIR)$(BINDIR)" $(BUILD)/coopd $(BUILD)/coopctl
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(BUILD)/$(CLIENT_SONAME) $(BUILD)/libcoopclient.a
	ln -sf $(CLIENT_SONAME) "$(DESTDIR)$(LIBDIR)/libcoopclient.so"
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" client/include/coopclient.h
	sed $(call PKG_CONFIG_VALUES,$(PREFIX),$(LIBDIR),$(INCLUDEDIR)) deploy/coopclient.pc.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(LIBDIR)/pkgconfig/coopclient.pc"
	$(call CMAKE_PACKAGE,$(DESTDIR)$(LIBDIR),$(DESTDIR)$(INCLUDEDIR))
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/coopd" LICENSE $(wildcard README.md CHANGELOG.md docs/*.md proto/openapi.yaml)
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/doc/coopd/monitoring" $(wildcard deploy/monitoring/*)
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/man/man1" $(MAN_PAGES)
	install -D -m 644 systemd/sysusers.conf "$(DESTDIR)$(SYSUSERSDIR)/coopd.conf"
	for unit in $(UNITS); do \
		sed 's|=/usr/bin/coopd|="$(call for_systemd,$(BINDIR))/coopd"|' systemd/$$unit | \
			install -D -m 644 /dev/stdin "$(DESTDIR)$(SYSTEMDDIR)/$$unit" || exit; \
	done

uninstall: ## remove what `make install` wrote
	rm -f "$(DESTDIR)$(BINDIR)"/coopd "$(DESTDIR)$(BINDIR)"/coopctl "$(DESTDIR)$(INCLUDEDIR)"/coopclient.h \
		$(addprefix "$(DESTDIR)$(LIBDIR)"/,$(CLIENT_SONAME) libcoopclient.so libcoopclient.a pkgconfig/coopclient.pc) \
		$(addprefix "$(DESTDIR)$(DATADIR)"/man/man1/,$(notdir $(MAN_PAGES))) \
		$(addprefix "$(DESTDIR)$(SYSTEMDDIR)"/,$(UNITS)) "$(DESTDIR)$(SYSUSERSDIR)"/coopd.conf
	rm -rf "$(DESTDIR)$(DATADIR)/doc/coopd" "$(DESTDIR)$(LIBDIR)/cmake/coopclient"

# The relocatable folder

DIST ?= $(BUILD)/dist
# DT_RPATH, which unlike DT_RUNPATH also holds for the libraries' own libraries.
RELOCATABLE = $(LINK) -s -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib'

DIST_CLIENT_LIBS ?= $(CLIENT_LIBS)
DIST_DAEMON_OBJECTS := $(call objects,server/main.c deploy/node_authorities.c) $(BUILD)/obj/server.a

dist: all $(DIST_DAEMON_OBJECTS) ## build/dist, a folder that runs from anywhere, with its libraries
	rm -rf $(addprefix "$(DIST)"/,bin lib include licenses)
	mkdir -p $(addprefix "$(DIST)"/,bin lib/pkgconfig include licenses)
	$(RELOCATABLE) $(DIST_DAEMON_OBJECTS) $(SERVER_LIBS) -o "$(DIST)/bin/coopd"
	$(RELOCATABLE) $(COOPCTL_OBJECTS) $(BUILD)/obj/client.a $(CLIENT_LIBS) -o "$(DIST)/bin/coopctl"
	$(RELOCATABLE) -shared -Wl,-Bsymbolic-functions,-soname,$(CLIENT_SONAME),--version-script=$(CLIENT_EXPORTS) \
		$(BUILD)/obj/coopclient.o $(DIST_CLIENT_LIBS) -o "$(DIST)/lib/$(CLIENT_SONAME)"
	ln -s $(CLIENT_SONAME) "$(DIST)/lib/libcoopclient.so"
	cp client/include/coopclient.h "$(DIST)/include"
	cp LICENSE "$(DIST)/licenses/coopd"
	sed $(call PKG_CONFIG_VALUES,$${pcfiledir}/../..,$${prefix}/lib,$${prefix}/include) deploy/coopclient.pc.in \
		> "$(DIST)/lib/pkgconfig/coopclient.pc"
	$(call CMAKE_PACKAGE,$(DIST)/lib,$(DIST)/include)
	$(if $(EXTENSION),$(OBJCOPY) --strip-unneeded $(EXTENSION) "$(DIST)/lib/$(notdir $(EXTENSION))")
	deploy/bundle-libraries.sh "$(DIST)" $(patsubst -L%,%,$(filter -L%,$(LDFLAGS)))

# The Debian package

deb: all ## build/coopd_VERSION_ARCH.deb
	rm -rf $(BUILD)/deb
	$(MAKE) install DESTDIR=$(BUILD)/deb/debian/coopd PREFIX=/usr LIBDIR=/usr/lib/$$($(CC) -print-multiarch)
	deploy/deb/package.sh $(BUILD)/deb $(VERSION) $(BUILD)

# Other machines than this one

test-portability: ## try the wheel on glibc 2.28, the oldest libraries, several libcurls and aarch64; needs micromamba
	deploy/setup.sh test
	@COOP_TORTURE=1 $(SUBMAKE) run-tests \
		ARGS='tests/python/test_install.py tests/cluster/test_floors.py tests/cluster/test_s3_signatures.py'
	$(if $(filter x86_64,$(shell uname -m)),@$(SUBMAKE) test-aarch64)
