# Ratios on this machine, which should be otherwise idle. docs/performance.md has the method.
BENCHMARKS ?= heap against_perf against_release default_stacks ticks compare page waits regions syscalls many_cpus looking columns fields python_frames wide

.PHONY: bench
bench: all $(BUILD)/tests/record/many_cpus
	@set -e; for name in $(BENCHMARKS); do \
		$(AS_PROFILER) env LEADSAMP=$(abspath $(BUILD)/leadsamp) PYTHONPATH=$(CURDIR)/tests/support \
			/usr/bin/python3 -B tests/bench/$$name.py; echo; done
