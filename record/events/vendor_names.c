/* The maker's names as events of this machine. */
#include "base/spelling.h"
#include "record/events/sources.h"
#include "record/events/vendor.h"

#include <inttypes.h>

enum {
	/* An Arm core says which of its events with no other bits than these it has. */
	ARM_DISCOVERABLE_BITS = 0x403f,
	ARM_STALL_SLOT_BACKEND = 0x3d, /* then stall_slot_frontend */
	ARM_STALL_SLOT = 0x3f,
	/* libpfm4 may set the bits of an x86 counter's register that are the kernel's to set. */
	X86_CONTROL_BITS = 0x530000,
};

/* False if the machine lacks that kind of core. With its small ones off, the PMU is called cpu. */
static bool find_type(struct arena *arena, const struct vendor_cpu *cpu,
		      const struct vendor_core *core, uint32_t *type)
{
	const char *text = core->pmu ? pmu_read(arena, core->pmu, "type") : NULL;
	*type = text ? (uint32_t)strtoul(text, NULL, 10) : PERF_TYPE_RAW;
	return text || core == cpu->cores;
}

/* Arm's driver opens any code, and counts 0 for one that the core lacks. NULL if it has it. */
static const char *explain_lack_on_arm(struct arena *arena, const struct vendor_cpu *cpu,
				       const struct perf_event_attr *attr, uint32_t only_type)
{
	uint64_t code = attr->config;
	if (!cpu->is_arm || code & ~(uint64_t)ARM_DISCOVERABLE_BITS ||
	    cores_list_code(arena, code, only_type))
		return NULL;
	/* KVM hides these three only because it hides the number of slots, and they do count. */
	struct vendor_event found;
	if (code >= ARM_STALL_SLOT_BACKEND && code <= ARM_STALL_SLOT &&
	    !cpu->has_common_names_only && vendor_find(arena, cpu->cores, "stall_slot", &found))
		return NULL;
	return arena_printf(arena,
			    "the kernel does not list it for this CPU, where it would count 0; "
			    "r%" PRIx64 " opens it all the same",
			    code);
}

void resolve_vendor(struct arena *arena, const char *name, uint32_t only_type,
		    struct event_spec *event)
{
	struct vendor_cpu cpu = vendor_cpu_of(arena, NULL);
	for (const struct vendor_core *core = cpu.cores; core < cpu.cores + cpu.core_count;
	     core++) {
		struct vendor_event found;
		uint32_t type;
		if (!find_type(arena, &cpu, core, &type) ||
		    (core->pmu && only_type && type != only_type) ||
		    !vendor_find(arena, core, name, &found))
			continue;
		event->name = found.name;
		event->hardware = true;
		event->native = core->pmu;
		event->attr.type = type;
		event->attr.config = found.config;
		event->attr.config1 = found.config1;
		event->vendor_period = found.period;
		event->unavailable = explain_lack_on_arm(arena, &cpu, &event->attr, only_type);
		event->may_be_absent = cpu.has_common_names_only;
		return;
	}
}

void correct_native(struct arena *arena, struct event_spec *event)
{
	const char *mark = strstr(event->name, "::"), *name = mark ? mark + 2 : event->name;
	size_t stem = strcspn(name, ":."),
	       mask = name[stem] ? 1 + strcspn(name + stem + 1, ":") : 0;
	char *dotted = arena_copy(arena, name, stem + mask);
	dotted[stem] = mask ? '.' : '\0';
	struct event_spec right = { 0 }, plain = { 0 };
	resolve_vendor(arena, dotted, event->attr.type, &right);
	struct vendor_cpu cpu = vendor_cpu_of(arena, NULL);
	event->unavailable =
		explain_lack_on_arm(arena, &cpu, right.name ? &right.attr : &event->attr, 0);
	if (!right.name)
		return;
	event->vendor_period = right.vendor_period;
	if (!name[stem + mask]) {
		event->attr.config = right.attr.config;
		event->attr.config1 = right.attr.config1;
		return;
	}
	encode_native(arena,
		      arena_copy(arena, event->name, (size_t)(name - event->name) + stem + mask),
		      &plain);
	if ((plain.attr.config ^ right.attr.config) & ~(uint64_t)X86_CONTROL_BITS ||
	    plain.attr.config1 != right.attr.config1)
		event->unavailable = arena_printf(
			arena,
			"libpfm4 has another code for %s than the CPU's maker; add terms to the "
			"maker's instead, as in cpu/%s,cmask=1/",
			right.name, right.name);
}

void catalog_vendor(struct catalog *catalog)
{
	struct arena *arena = &catalog->arena;
	struct vendor_cpu cpu = vendor_cpu_of(arena, NULL);
	for (const struct vendor_core *core = cpu.cores; core < cpu.cores + cpu.core_count;
	     core++) {
		AUTO_VECTOR vendor_events events = { 0 };
		vendor_list(arena, core, &events);
		vector_for_each(event, &events)
			catalog_add(catalog, vendor_spelling(arena, &cpu, core, event->name),
				    "native", NULL);
	}
}

const char *vendor_spelling(struct arena *arena, const struct vendor_cpu *cpu,
			    const struct vendor_core *core, const char *name)
{
	return core == cpu->cores ? name : arena_printf(arena, "%s/%s/", core->pmu, name);
}

const char *explain_unknown_cpu(struct arena *arena)
{
	struct vendor_cpu cpu = vendor_cpu_of(arena, NULL);
	if (!has_core_pmu() || (cpu.core_count && !cpu.has_common_names_only &&
				strcmp(cpu.cores->model, "amdzen1") != 0))
		return NULL;
	return arena_printf(arena,
			    "leadsamp has no table of events for this CPU, %s, so it knows only "
			    "the names of the kernel%s and of libpfm4",
			    cpu.id, cpu.is_arm ? ", of Arm's architecture" : "");
}
