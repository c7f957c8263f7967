# `make lint ONLY=record/events` checks only the C files under those paths.
ONLY ?= $(FOLDERS) tests include packaging docs/examples
LINTED := $(sort $(shell find $(wildcard $(ONLY)) -name '*.[ch]' -o -name '*.cpp'))
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/lint/%.tidy,$(filter %.c,$(LINTED)))
SHELL_SCRIPTS = .ci/run tests/guest/pmu-guest $(shell find tests packaging -name '*.sh')

LINTS := lint-format lint-layers lint-python lint-types lint-shell lint-tidy
.PHONY: lint $(LINTS)
lint: $(LINTS)
$(LINTS) $(TIDY_STAMPS): | $(filter deps,$(MAKECMDGOALS))

lint-format:
	@clang-format --dry-run --Werror $(LINTED)

lint-layers:
	/usr/bin/python3 tests/lint/layers.py packaging $(LAYERS)

lint-python:
	/usr/bin/python3 -m flake8

# Source only: the tests are not annotated.
TYPED := python/leadsamp python/setup.py tests/lint/layers.py packaging/make/event_table.py
lint-types:
	/usr/bin/python3 -m mypy --strict --ignore-missing-imports --allow-subclassing-any \
		--cache-dir=$(BUILD)/lint/mypy $(TYPED)

lint-shell:
	shellcheck $(SHELL_SCRIPTS)

# A tenth of the usual search in each function, which would be most of CI's time.
ANALYZER_BUDGET := -Xclang -analyzer-config -Xclang max-nodes=20000
lint-tidy: $(TIDY_STAMPS)

$(BUILD)/lint/%.tidy: %.c .clang-tidy
	@mkdir -p $(@D)
	@$(CC) $(LANGUAGE) -Iinclude -MM -MP -MT $@ -MF $@.d $<
	$(call show,TIDY) clang-tidy --quiet $< -- $(LANGUAGE) -Iinclude -fno-caret-diagnostics \
		$(ANALYZER_BUDGET)
	@touch $@

-include $(TIDY_STAMPS:=.d)
