# `make` builds $(BUILD)/leadsamp. The files in packaging/make/ add the other targets.
VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PREFIX ?= /usr/local

# From the top down: a folder includes only those of later layers. Commas join a layer's folders.
LAYERS := cli report,library record script query ledger format,symbols base
comma := ,
FOLDERS := $(subst $(comma), ,$(LAYERS))

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 \
	-Wno-missing-field-initializers $(if $(WERROR),-Werror)
LANGUAGE := -std=gnu11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DLEADSAMP_VERSION='"$(VERSION)"' -I.
ifdef SYSROOT
TRIPLET := $(shell $(CC) -dumpmachine)
CROSS_CFLAGS := --sysroot=$(SYSROOT) -isystem $(SYSROOT)/usr/include/$(TRIPLET)
CROSS_LDFLAGS := --sysroot=$(SYSROOT) \
	$(foreach dir,usr/lib lib,-L$(SYSROOT)/$(dir)/$(TRIPLET) -Wl,-rpath-link,$(SYSROOT)/$(dir)/$(TRIPLET))
endif
# The program and libleadsamp are linked from the same objects. When memory runs out the library
# unwinds, which runs the cleanups of each scope.
SHAREABLE := -fPIC -fvisibility=hidden -fexceptions
# Columns are coded and summed in plain loops, which -O2 alone leaves scalar.
VECTORIZE := -ftree-vectorize
# V=1 shows whole commands.
show = $(if $(V),,@echo '  $(1) $@';)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(CROSS_CFLAGS) $(SHAREABLE) $(VECTORIZE) -pthread \
	$(CPPFLAGS) $(CFLAGS)
# musl gives a thread only 128 KiB of stack, unless the program asks for more.
THREAD_STACK := -Wl,-z,stack-size=8388608
LINK = $(CC) $(CROSS_LDFLAGS) -pthread $(THREAD_STACK) -static-libgcc $(CFLAGS) $(LDFLAGS)
LIBS := -ldw -lelf -lzstd -ltraceevent -lncursesw -ltinfo -liberty -llzma -lz -lm -ldl
# See base/late_library.h.
LATE_LIBS = -lpfm -lcapstone $(if $(filter /%,$(shell $(LINK) -print-file-name=libZydis.so)),-lZydis)

SOURCES := $(sort $(wildcard $(FOLDERS:%=%/*.c) $(FOLDERS:%=%/*/*.c)))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
CLI_OBJECTS := $(filter $(BUILD)/cli/%,$(OBJECTS))
# Everything below cli/, for the program and the unit tests to link against.
CORE := $(BUILD)/core.a

.PHONY: all clean FORCE
.DELETE_ON_ERROR:
all: $(BUILD)/leadsamp

$(BUILD)/leadsamp: $(CLI_OBJECTS) $(CORE)
	$(call show,LD) $(LINK) -o $@ $^ $(LIBS)

$(CORE): $(filter-out $(CLI_OBJECTS),$(OBJECTS))
	@rm -f $@
	@$(AR) qcs $@ $^

# Rewritten only when the commands change, so that other flags rebuild everything.
$(BUILD)/flags: export COMMANDS = $(COMPILE) $(LINK) $(LIBS) $(LATE_LIBS)
$(BUILD)/flags: FORCE | $(filter deps,$(MAKECMDGOALS))
	@mkdir -p $(@D)
	@printf '%s\n' "$$COMMANDS" | cmp -s - $@ || printf '%s\n' "$$COMMANDS" >$@

$(BUILD)/%.o: %.c $(BUILD)/flags
	@mkdir -p $(@D)
	$(call show,CC) $(COMPILE) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard packaging/make/*.mk))
-include $(OBJECTS:.o=.d)
