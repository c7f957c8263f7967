DEMO_DATA := $(BUILD)/demo.data
DEMO_LEADSAMP = $(AS_PROFILER) $(BUILD)/leadsamp

$(BUILD)/demo: tests/workloads/demo.c tests/workloads/workload.h $(BUILD)/flags
	$(call show,CC) $(COMPILE) $(LDFLAGS) -o $@ $<

.PHONY: demo
demo: all $(BUILD)/demo
	$(DEMO_LEADSAMP) record -o $(DEMO_DATA) -- $(BUILD)/demo
	$(DEMO_LEADSAMP) report -o $(BUILD)/demo-report.txt $(DEMO_DATA)
	@$(AS_PROFILER) head -n 20 $(BUILD)/demo-report.txt; echo ...
	$(DEMO_LEADSAMP) script -o $(BUILD)/demo-readouts.txt $(DEMO_DATA)
	@$(AS_PROFILER) head -n 8 $(BUILD)/demo-readouts.txt; echo ...
