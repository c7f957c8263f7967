.PHONY: install
install: all
	install -D -m 755 $(BUILD)/leadsamp '$(DESTDIR)$(PREFIX)/bin/leadsamp'
