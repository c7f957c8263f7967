# It leaves no caches in the tree, where they could belong to root.
PYTEST ?= /usr/bin/python3 -B -m pytest -p no:cacheprovider -q
# Tests spend much of their time asleep, so there is one more worker than there are CPUs.
WORKERS ?= $(shell expr $$(nproc) + 1)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/*/test_*.c tests/*/*/test_*.c))
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
RUN_PYTEST = env LEADSAMP=$(abspath $(BUILD)/leadsamp) $(PYTEST) $(PYTEST_FLAGS)
IN_PARALLEL = $(RUN_PYTEST) -n $(WORKERS)

LIST_CODE := $(BUILD)/tests/symbols/list_code
$(UNIT_TESTS) $(LIST_CODE): %: %.o $(CORE)
	$(call show,LD) $(LINK) -o $@ $^ -lcmocka $(LIBS)

MANY_CPUS := $(BUILD)/tests/record/many_cpus
$(MANY_CPUS): %: %.o $(CORE)
	$(call show,LD) $(LINK) -o $@ $^ -Wl,--wrap=pump_add_run,--wrap=pump_add_counter,--wrap=session_destroy $(LIBS)

.PHONY: test test-quick test-peers test-programs test-unit test-sanitized test-threads test-load \
	test-guest guest-program sanitized-program threads-program
test-programs: all $(BUILD)/manuals $(UNIT_TESTS) $(MANY_CPUS) $(LIST_CODE)

# Those of record/ open events, which Debian lets only root do.
test-unit: $(UNIT_TESTS)
	@set -e; for program in $^; do $(AS_PROFILER) $$program; done

test-quick: test-programs
	@set -e; for program in $(filter-out $(BUILD)/tests/record/%,$(UNIT_TESTS)); do $$program; done
	$(IN_PARALLEL) -m 'quick and not peers'

TESTS ?= not guest and not peers and not large
test: test-programs test-unit
	$(AS_PROFILER) $(IN_PARALLEL) -m '$(TESTS)'

test-peers: test-programs
	$(AS_PROFILER) $(IN_PARALLEL) -m '(peers or large) and not guest'

WITH_SANITIZERS = $(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='-O1 -g1 $(SANITIZERS)'
sanitized-program: | $(filter deps,$(MAKECMDGOALS))
	+$(WITH_SANITIZERS) test-programs

# A sanitizer's own exit status is 1, which some tests expect of leadsamp. An abort, none does.
test-sanitized: sanitized-program
	ASAN_OPTIONS=abort_on_error=1 UBSAN_OPTIONS=abort_on_error=1:print_stacktrace=1 \
		$(WITH_SANITIZERS) test TESTS='not guest and not unsanitized'

# clang builds this one, so it shows clang's warnings too.
threads-program: | $(filter deps,$(MAKECMDGOALS))
	$(MAKE) BUILD=$(BUILD)/threads CC=clang CFLAGS='-O1 -g1 -fsanitize=thread' \
		$(BUILD)/threads/leadsamp $(BUILD)/threads/tests/record/many_cpus

test-threads: threads-program
	$(AS_PROFILER) env LEADSAMP=$(abspath $(BUILD)/threads/leadsamp) \
		TSAN_OPTIONS=halt_on_error=1:abort_on_error=1 $(PYTEST) $(PYTEST_FLAGS) -n $(WORKERS) \
		-m 'threads and not peers and not guest'

LOAD_SECONDS ?= 300
test-load: all
	$(AS_PROFILER) env LOAD_SECONDS=$(LOAD_SECONDS) $(RUN_PYTEST) -s tests/record/test_load.py

guest-program: | $(filter deps,$(MAKECMDGOALS))
	sysroot=$$(tests/guest/pmu-guest sysroot) && \
		$(MAKE) BUILD=$(BUILD)/arm64 CC=aarch64-linux-gnu-gcc CFLAGS=-O1 SYSROOT="$$sysroot" $(BUILD)/arm64/leadsamp

test-guest: all $(LIST_CODE) guest-program
	LEADSAMP_ARM64=$(abspath $(BUILD)/arm64/leadsamp) $(RUN_PYTEST) -m guest

-include $(UNIT_TESTS:=.d) $(MANY_CPUS).d $(LIST_CODE).d
