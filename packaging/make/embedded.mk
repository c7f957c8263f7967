# The files that base/embed.h puts into the program.
$(BUILD)/report/html/document.o: $(wildcard $(addprefix report/html/page/*.,js css html))
$(BUILD)/record/events/vendor.o: record/events/vendor_events.txt
$(BUILD)/ledger/transcribe/syscall_table.o: ledger/transcribe/syscall_table.txt
$(BUILD)/record/metrics/sets.o: record/metrics/sets.txt

# Renews the table of event names from the newest linux-source of Debian, and tests it against that.
KERNEL_EVENTS ?= $(BUILD)/pmu-events
$(BUILD)/pmu-events:
	packaging/make/kernel-events.sh $@

.PHONY: event-table
event-table: $(KERNEL_EVENTS)
	/usr/bin/python3 packaging/make/event_table.py $< >record/events/vendor_events.txt
	$(MAKE) all
	KERNEL_EVENTS=$(abspath $<) $(RUN_PYTEST) tests/record/events/against_the_kernel.py
