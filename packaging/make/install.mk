LIBDIR ?= $(PREFIX)/lib
CC_FOR_BUILD ?= cc
MANUALS := $(BUILD)/manuals

# `describe` writes the manual pages and the completions from the program's own tables of flags.
DESCRIBE_OBJECTS := $(patsubst %.c,$(BUILD)/%.o,$(wildcard packaging/*.c))
$(BUILD)/describe: $(DESCRIBE_OBJECTS) $(filter-out %/main.o,$(CLI_OBJECTS)) $(CORE)
	$(call show,LD) $(LINK) -o $@ $^ $(LIBS)

DESCRIBE := $(BUILD)/$(if $(SYSROOT),native/)describe
$(BUILD)/native/describe: FORCE
	$(MAKE) BUILD=$(@D) CC='$(CC_FOR_BUILD)' SYSROOT= CFLAGS=-O0 LDFLAGS= $@

$(MANUALS): $(DESCRIBE)
	@rm -rf $@ && mkdir $@
	$(call show,GEN) $< $@ || { rm -rf $@; exit 1; }

.PHONY: docs guide install uninstall deb
docs: $(MANUALS)
	cp $(MANUALS)/*.md docs/reference/

# Reruns the commands that the README and the guide show, or those of PAGES, and rewrites their output.
guide: all
	$(AS_PROFILER) env LEADSAMP=$(abspath $(BUILD)/leadsamp) /usr/bin/python3 -B tests/support/transcripts.py $(PAGES)

LINKED_FROM_DOCS := record/metrics/sets.txt $(wildcard include/*.h)
ROOT = $(DESTDIR)$(PREFIX)
install: all $(MANUALS)
	install -D -m 755 -t '$(ROOT)/bin' $(BUILD)/leadsamp
	install -D -m 644 -t '$(ROOT)/include' include/*.h
	install -D -m 644 -t '$(DESTDIR)$(LIBDIR)' $(LIBRARY)
	ln -sf $(SONAME) '$(DESTDIR)$(LIBDIR)/libleadsamp.so'
	sed -e 's|@PREFIX@|$(PREFIX)|; s|@LIBDIR@|$(LIBDIR)|; s|@VERSION@|$(VERSION)|' \
		packaging/leadsamp.pc.in | install -D -m 644 /dev/stdin '$(DESTDIR)$(LIBDIR)/pkgconfig/leadsamp.pc'
	install -D -m 644 -t '$(ROOT)/share/man/man1' $(MANUALS)/*.1
	install -D -m 644 $(MANUALS)/leadsamp.bash '$(ROOT)/share/bash-completion/completions/leadsamp'
	install -D -m 644 -t '$(ROOT)/$(ZSH_FUNCTIONS)' $(MANUALS)/_leadsamp
	install -D -m 644 -t '$(ROOT)/share/doc/leadsamp' README.md CHANGELOG.md
	for file in $(wildcard docs/*.* docs/*/*) $(LINKED_FROM_DOCS); do \
		install -D -m 644 $$file '$(ROOT)/share/doc/leadsamp/'$$file || exit; done
	$(UPDATE_LOADER_CACHE)

uninstall:
	rm -f '$(ROOT)/bin/leadsamp' '$(ROOT)/include/leadsamp.h' '$(ROOT)/include/leadsamp_region.h' \
		'$(DESTDIR)$(LIBDIR)/$(SONAME)' '$(DESTDIR)$(LIBDIR)/libleadsamp.so' \
		'$(DESTDIR)$(LIBDIR)/pkgconfig/leadsamp.pc' \
		'$(ROOT)/share/man/man1/leadsamp.1' '$(ROOT)/share/man/man1/'leadsamp-*.1 \
		'$(ROOT)/share/bash-completion/completions/leadsamp' '$(ROOT)/$(ZSH_FUNCTIONS)/_leadsamp'
	rm -rf '$(ROOT)/share/doc/leadsamp'
	$(UPDATE_LOADER_CACHE)

ZSH_FUNCTIONS ?= share/zsh/site-functions
UPDATE_LOADER_CACHE = $(if $(DESTDIR)$(SUDO),,ldconfig)

DEB_WORK = $(abspath $(BUILD))/deb
DEB_ARCHITECTURE = $(shell dpkg-architecture -t $(shell $(CC) -dumpmachine) -qDEB_HOST_ARCH 2>/dev/null)
deb: all $(MANUALS)
	rm -rf '$(DEB_WORK)'
	umask 022 && $(MAKE) install DESTDIR='$(DEB_WORK)/root' PREFIX=/usr \
		LIBDIR=/usr/lib/$$($(CC) -print-multiarch) ZSH_FUNCTIONS=share/zsh/vendor-completions
	gzip -9n '$(DEB_WORK)'/root/usr/share/man/man1/*
	mkdir -m 755 '$(DEB_WORK)/debian' '$(DEB_WORK)/root/DEBIAN'
	echo 'int main(void) { return 0; }' | \
		$(LINK) -x c - -o '$(DEB_WORK)/late' -Wl,--no-as-needed $(LATE_LIBS)
	cd '$(DEB_WORK)' && touch debian/control && \
		depends=$$(dpkg-shlibdeps -O root/usr/bin/leadsamp late) && \
		sed -e 's/@VERSION@/$(VERSION)/; s/@ARCHITECTURE@/$(DEB_ARCHITECTURE)/' \
			-e "s/@DEPENDS@/$${depends#*=}/" '$(CURDIR)/packaging/control.in' >root/DEBIAN/control
	echo 'activate-noawait ldconfig' >'$(DEB_WORK)/root/DEBIAN/triggers'
	dpkg-deb --root-owner-group --build '$(DEB_WORK)/root' $(BUILD)/leadsamp_$(VERSION)_$(DEB_ARCHITECTURE).deb

-include $(DESCRIBE_OBJECTS:.o=.d)
