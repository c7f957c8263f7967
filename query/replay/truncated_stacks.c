#include "query/replay/truncated_stacks.h"

const char *advice_for_truncated_stacks(const struct description *description)
{
	if (!call_graph_uses_dwarf(description->call_graph))
		return "'leadsamp record -g' finds callers without frame pointers too";
	if (description->stack_bytes < STACK_COPY_BYTES_MAX)
		return "record with --call-graph dwarf,64K";
	return "the kernel copies no more of a stack than it did here, so build with "
	       "-fno-omit-frame-pointer and record with -g";
}
