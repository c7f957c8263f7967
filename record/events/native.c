#include "base/late_library.h"
#include "base/spelling.h"
#include "record/events/sources.h"

#include <ctype.h>
#include <perfmon/pfmlib.h>

/* pfmlib_perf_event.h brings a second perf_event.h, which clashes with the kernel's. */
struct encoding_request {
	struct perf_event_attr *attr;
	char **full_name;
	size_t size;
	int index, cpu, flags, padding;
};

static void *libpfm(void)
{
	return late_library("libpfm.so.4");
}

#define PFM(name) FUNCTION_OF(libpfm(), name)

static bool start_libpfm(void)
{
	return libpfm() && PFM(pfm_initialize)() == PFM_SUCCESS;
}

/* libpfm4 also has names for the kernel's generic events and tracepoints; those are ours. */
static bool is_native(pfm_pmu_t pmu, pfm_pmu_info_t *info)
{
	*info = (pfm_pmu_info_t){ .size = sizeof(*info) };
	return PFM(pfm_get_pmu_info)(pmu, info) == PFM_SUCCESS && info->is_present &&
	       info->type == PFM_PMU_TYPE_CORE;
}

static bool describe(int index, pfm_event_info_t *info)
{
	*info = (pfm_event_info_t){ .size = sizeof(*info) };
	return PFM(pfm_get_event_info)(index, PFM_OS_NONE, info) == PFM_SUCCESS;
}

void encode_native(struct arena *arena, const char *name, struct event_spec *event)
{
	char *spelling = arena_strdup(arena, name);
	const char *after_pmu = strstr(spelling, "::") ?: spelling;
	for (char *letter = spelling; *letter; letter++)
		if (*letter == '-')
			*letter = '_';
		else if (letter >= after_pmu)
			*letter = (char)toupper((unsigned char)*letter);

	struct perf_event_attr attr = { .size = sizeof(attr) };
	struct encoding_request request = { &attr, .size = sizeof(request) };
	pfm_event_info_t info;
	pfm_pmu_info_t pmu;
	if (!start_libpfm() ||
	    PFM(pfm_get_os_event_encoding)(spelling, PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT,
					   &request) != PFM_SUCCESS ||
	    !describe(request.index, &info) || !is_native(info.pmu, &pmu))
		return;
	event->name = spelling;
	event->hardware = event->native = true;
	event->attr.type = attr.type;
	event->attr.config = attr.config;
	event->attr.config1 = attr.config1;
	event->attr.config2 = attr.config2;
	event->attr.exclude_user = attr.exclude_user;
	event->attr.exclude_kernel = attr.exclude_kernel;
}

void resolve_native(struct arena *arena, const char *name, struct event_spec *event)
{
	/* Only the kernel knows whether these count. As plain codes they would count something
	 * else. */
	if (is_share_of_slots(name) || same_spelling(name, "slots"))
		return;
	encode_native(arena, name, event);
	if (event->name)
		correct_native(arena, event);
}

void resolve_native_on(struct arena *arena, const char *name, uint32_t type,
		       struct event_spec *event)
{
	if (!start_libpfm())
		return;
	for (int pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX && !event->name; pmu++) {
		pfm_pmu_info_t info;
		struct event_spec found = { 0 };
		if (!is_native((pfm_pmu_t)pmu, &info))
			continue;
		resolve_native(arena,
			       strstr(name, "::") ? name
						  : arena_printf(arena, "%s::%s", info.name, name),
			       &found);
		if (found.name && found.attr.type == type)
			*event = found;
	}
}

static void catalog_event(struct catalog *catalog, const char *pmu, const pfm_event_info_t *info)
{
	/* A bare name means the event of the first PMU that has it, such as the big cores'. */
	const char *name = PFM(pfm_find_event)(info->name) == info->idx
				   ? info->name
				   : arena_printf(&catalog->arena, "%s::%s", pmu, info->name);
	catalog_add(catalog, name, "native", info->desc);
	for (int i = 0; i < info->nattrs; i++) {
		pfm_event_attr_info_t mask = { .size = sizeof(mask) };
		if (PFM(pfm_get_event_attr_info)(info->idx, i, PFM_OS_NONE, &mask) == PFM_SUCCESS &&
		    mask.type == PFM_ATTR_UMASK)
			catalog_add(catalog,
				    arena_printf(&catalog->arena, "%s:%s", name, mask.name),
				    "native", mask.desc);
	}
}

static const char *without_pmu(const char *name)
{
	const char *mark = strstr(name, "::");
	return mark ? mark + 2 : name;
}

bool is_native_mask(const char *name)
{
	CLEANUP(catalog_deinit) struct catalog catalog = { 0 };
	catalog_native(&catalog);
	vector_for_each(known, &catalog.events)
		if (same_spelling(without_pmu(known->name), without_pmu(name)))
			return true;
	return false;
}

void catalog_native(struct catalog *catalog)
{
	if (!start_libpfm())
		return;
	for (int pmu = PFM_PMU_NONE; pmu < PFM_PMU_MAX; pmu++) {
		pfm_pmu_info_t pmu_info;
		if (!is_native((pfm_pmu_t)pmu, &pmu_info))
			continue;
		pfm_event_info_t info;
		for (int index = pmu_info.first_event; index >= 0;
		     index = PFM(pfm_get_event_next)(index))
			if (describe(index, &info))
				catalog_event(catalog, pmu_info.name, &info);
	}
}
