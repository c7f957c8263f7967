PYTEST ?= /usr/bin/python3 -m pytest
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))

$(UNIT_TESTS): %: %.o $(CORE)
	$(LINK) -o $@ $^ -lcmocka $(LIBS)

.PHONY: test test-unit
test-unit: $(UNIT_TESTS)
	@set -e; for program in $^; do $$program; done

test: all test-unit
	LEADSAMP=$(abspath $(BUILD)/leadsamp) $(PYTEST) -m 'not guest' $(PYTEST_FLAGS)

-include $(UNIT_TESTS:=.d)
