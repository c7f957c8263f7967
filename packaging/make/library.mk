SONAME := libleadsamp.so.1
LIBRARY := $(BUILD)/$(SONAME)

all: $(LIBRARY)

# The archive gives it only what a reader needs.
$(LIBRARY): $(filter $(BUILD)/library/%,$(OBJECTS)) $(CORE) packaging/libleadsamp.map
	$(call show,LD) $(LINK) -shared -o $@ -Wl,-soname,$(SONAME) \
		-Wl,--version-script,packaging/libleadsamp.map -Wl,--as-needed $(filter-out %.map,$^) $(LIBS)
	@ln -sf $(SONAME) $(BUILD)/libleadsamp.so
