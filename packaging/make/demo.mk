DEMO_DATA := $(BUILD)/demo.data
DEMO_LEADSAMP = $(AS_PROFILER) $(BUILD)/leadsamp

# It is built as the guide tells a reader to, and not with the project's flags.
$(BUILD)/shop: docs/examples/shop.c include/leadsamp_region.h $(BUILD)/flags
	$(call show,CC) $(CC) -O2 -g -pthread -o $@ $<

.PHONY: demo
demo: all $(BUILD)/shop
	$(DEMO_LEADSAMP) record -g -o $(DEMO_DATA) -- $(BUILD)/shop
	$(DEMO_LEADSAMP) report $(DEMO_DATA)
