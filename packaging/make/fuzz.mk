# `make fuzz FUZZ_SECONDS=600` runs each target of tests/fuzz in turn; FUZZ=perf_data, only that one.
FUZZ_TARGETS := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ ?= $(FUZZ_TARGETS)
FUZZ_SECONDS ?= 10
# 0 takes a new one for each run.
FUZZ_SEED ?= 1
FUZZ_BUILD := $(BUILD)/fuzz
FUZZERS := $(FUZZ_TARGETS:%=$(BUILD)/tests/fuzz/fuzz_%)

$(FUZZERS): %: %.o $(BUILD)/tests/fuzz/target.o $(filter-out %/main.o,$(CLI_OBJECTS)) $(CORE)
	$(call show,LD) $(LINK) -fsanitize=fuzzer -o $@ $^ $(LIBS)

$(BUILD)/tests/fuzz/fuzz_events: private LIBS += -Wl,--wrap=catalog_fill

.PHONY: fuzz fuzz-programs
fuzz-programs: | $(filter deps,$(MAKECMDGOALS))
	$(MAKE) BUILD=$(FUZZ_BUILD) CC=clang CFLAGS='-O1 -g $(SANITIZERS) -fsanitize=fuzzer-no-link' \
		$(FUZZ:%=$(FUZZ_BUILD)/tests/fuzz/fuzz_%)

fuzz: fuzz-programs
	@$(AS_PROFILER) tests/fuzz/run.sh $(FUZZ_BUILD) $(FUZZ_SECONDS) $(FUZZ_SEED) $(FUZZ)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
