DEMO_DATA := $(BUILD)/demo.data
DEMO_LEADSAMP = $(AS_PROFILER) $(BUILD)/leadsamp

$(BUILD)/demo: tests/workloads/demo.c tests/workloads/workload.h $(BUILD)/flags
	$(call show,CC) $(COMPILE) $(LDFLAGS) -o $@ $<

.PHONY: demo
demo: all $(BUILD)/demo
	$(DEMO_LEADSAMP) record -o $(DEMO_DATA) -- $(BUILD)/demo
	PAGER=cat $(DEMO_LEADSAMP) report $(DEMO_DATA)
	PAGER=cat $(DEMO_LEADSAMP) script $(DEMO_DATA) | head -n 8
