# The library that --heap preloads, which the program carries within it. It runs in other people's
# processes, so it takes none of CFLAGS and LDFLAGS, which may ask for a sanitizer.
SAMPLER := $(BUILD)/record/heap/sampler.so
SAMPLER_SOURCES := $(sort $(wildcard record/heap/sampler/*.c))
SAMPLER_FLAGS := -O2 -fPIC -shared -fvisibility=hidden -fno-builtin -fno-plt \
	-fno-omit-frame-pointer -fasynchronous-unwind-tables -Wl,-z,now,-z,relro,-z,defs,--build-id

$(SAMPLER): $(SAMPLER_SOURCES) record/heap/sampler/sampler.h format/heap_table.h $(BUILD)/flags
	@mkdir -p $(@D)
	$(call show,LD) $(CC) $(LANGUAGE) $(WARNINGS) $(CROSS_CFLAGS) $(CROSS_LDFLAGS) \
		$(SAMPLER_FLAGS) -pthread -o $@ $(SAMPLER_SOURCES) -ldl

$(BUILD)/record/heap/library.o: $(SAMPLER)
$(BUILD)/record/heap/library.o: private LANGUAGE += -DSAMPLER_PATH='"$(SAMPLER)"'
