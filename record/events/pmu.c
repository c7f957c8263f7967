#include "base/id_list.h"
#include "base/spelling.h"
#include "record/events/sources.h"
#include "record/events/sysfs.h"

#include <ctype.h>
#include <errno.h>

static __u64 *config_named(const char *name, struct perf_event_attr *attr)
{
	return same_spelling(name, "config")	? &attr->config
	       : same_spelling(name, "config1") ? &attr->config1
	       : same_spelling(name, "config2") ? &attr->config2
						: NULL;
}

/* `format` is like config:0-7,32-35. The value's bits fill those places, lowest first. */
static struct error *deposit(const char *format, uint64_t value, struct perf_event_attr *attr)
{
	AUTO_FREE char *field = xstrndup(format, strcspn(format, ":"));
	__u64 *config = config_named(field, attr);
	AUTO_VECTOR id_ranges bits = { 0 };
	if (!config || !format[strlen(field)])
		return error_usage("its format, %s, is not supported", format);
	TRY(parse_id_list(format + strlen(field) + 1, &bits));
	for (int bit = 0; bit < 64; bit++) {
		if (!id_ranges_hold(&bits, bit))
			continue;
		*config = (*config & ~(UINT64_C(1) << bit)) | (value & 1) << bit;
		value >>= 1;
	}
	return value ? error_usage("the value does not fit in %s", format) : NULL;
}

static struct error *unknown_term(struct arena *arena, const char *pmu, const char *name)
{
	AUTO_VECTOR string_vector known = { 0 };
	list_folder(arena, pmu_path(arena, "/%s/format", pmu), &known);
	list_folder(arena, pmu_path(arena, "/%s/events", pmu), &known);
	AUTO_FREE char *suggestion = suggest_spelling(name, &known);
	if (!*suggestion)
		return error_usage("the PMU %s has no term or event '%s'; they are listed in %s",
				   pmu, name, pmu_path(arena, "/%s/{format,events}", pmu));
	return error_usage("the PMU %s has no term or event '%s'%s", pmu, name, suggestion);
}

static struct error *apply_term(struct arena *arena, const char *pmu, const char *term,
				struct event_spec *event)
{
	const char *equals = strchr(term, '=');
	AUTO_FREE char *name = trimmed_copy(term, strcspn(term, "="));
	uint64_t value = 1;
	if (equals) {
		char *end;
		errno = 0;
		value = strtoull(equals + 1, &end, strpbrk(equals, "xX") ? 16 : 10);
		if (errno || end == equals + 1 || *end || strchr(equals, '-'))
			return error_usage("'%s' needs a number, such as 60 or 0x3c", term);
	}
	__u64 *config = config_named(name, &event->attr);
	if (config) {
		*config = value;
		return NULL;
	}
	const char *known = find_in_folder(arena, pmu_path(arena, "/%s/format", pmu), name);
	const char *format =
		known ? pmu_read(arena, pmu, arena_printf(arena, "format/%s", known)) : NULL;
	if (!format)
		return unknown_term(arena, pmu, name);
	return error_prefix(deposit(format, value, &event->attr), "'%s': ", term);
}

static const char *find_alias(struct arena *arena, const char *pmu, const char *typed)
{
	if (strchr(typed, '.'))
		return NULL;
	const char *folder = pmu_path(arena, "/%s/events", pmu), *other = other_generic_name(typed);
	const char *alias = find_in_folder(arena, folder, typed);
	return alias || !other ? alias : find_in_folder(arena, folder, other);
}

static bool gives_term(const string_vector *typed, const char *term)
{
	size_t length = strcspn(term, "=");
	vector_for_each(given, typed)
		if (!strncasecmp(*given, term, length) && strchr("= ", (*given)[length]))
			return true;
	return false;
}

static struct error *apply_alias(struct arena *arena, const char *pmu, const char *alias,
				 const string_vector *typed, struct event_spec *event)
{
	AUTO_VECTOR string_vector terms = { 0 };
	split_list(arena, pmu_read(arena, pmu, arena_printf(arena, "events/%s", alias)) ?: "", ",",
		   &terms);
	/* A typed term wins, wherever it stands. */
	vector_for_each(term, &terms) {
		if (gives_term(typed, *term))
			continue;
		if (strchr(*term, '?'))
			return error_usage(
				"it needs a value: write %s/%s,%s/ with a number for the ?", pmu,
				alias, *term);
		TRY(apply_term(arena, pmu, *term, event));
	}
	const char *scale = pmu_read(arena, pmu, arena_printf(arena, "events/%s.scale", alias));
	event->scale = scale ? strtod(scale, NULL) : 1;
	event->unit = pmu_read(arena, pmu, arena_printf(arena, "events/%s.unit", alias)) ?: "";
	return NULL;
}

static void describe_pmu(struct arena *arena, const char *pmu, struct event_spec *event)
{
	const char *cpumask = pmu_read(arena, pmu, "cpumask");
	event->attr.type = (uint32_t)strtoul(pmu_read(arena, pmu, "type") ?: "0", NULL, 10);
	event->cpus = cpumask ?: pmu_read(arena, pmu, "cpus");
	event->per_package = cpumask;
	event->hardware = event->cpus || !strcmp(pmu, "cpu");
}

/* A generic, raw or native name between a PMU's slashes. Its name is NULL for any other term. */
static struct event_spec resolve_inner_name(struct arena *arena, const char *pmu, const char *term,
					    const struct event_spec *outer)
{
	struct event_spec inner = { 0 };
	if (strchr(term, '=') || find_in_folder(arena, pmu_path(arena, "/%s/format", pmu), term))
		return inner;
	resolve_generic(arena, term, &inner);
	if (inner.name && inner.attr.type == PERF_TYPE_RAW)
		return inner;
	if (!outer->hardware || outer->per_package || (inner.name && !inner.hardware))
		return (struct event_spec){ 0 };
	AUTO_VECTOR core_kinds kinds = { 0 };
	find_core_kinds(arena, &kinds);
	if (inner.name && kinds.count)
		inner.attr.config |= (uint64_t)outer->attr.type << PMU_TYPE_SHIFT;
	else if (kinds.count)
		resolve_native_on(arena, term, outer->attr.type, &inner);
	else if (!inner.name)
		resolve_native(arena, term, &inner);
	if (!inner.name)
		resolve_vendor(arena, term, outer->attr.type, &inner);
	return inner;
}

/* `*shown` is how the event's name will spell the term. */
static struct error *apply_part(struct arena *arena, const char *pmu, const char *term,
				const string_vector *terms, struct event_spec *event,
				const char **shown)
{
	const char *alias = find_alias(arena, pmu, term);
	if (alias) {
		*shown = alias;
		return apply_alias(arena, pmu, alias, terms, event);
	}
	struct event_spec inner = resolve_inner_name(arena, pmu, term, event);
	if (!inner.name)
		return apply_term(arena, pmu, term, event);
	if (is_generic(&inner.attr) && terms->count > 1)
		return error_usage(
			"%s takes none of the PMU's terms; give the event's code instead",
			inner.name);
	if (is_generic(&inner.attr)) {
		event->attr.type = inner.attr.type;
		*shown = inner.name;
	}
	event->unavailable = event->unavailable ?: inner.unavailable;
	event->vendor_period = inner.vendor_period;
	event->attr.config |= inner.attr.config;
	event->attr.config1 |= inner.attr.config1;
	event->attr.config2 |= inner.attr.config2;
	return NULL;
}

void find_generic_codes(struct arena *arena, struct core_kind *kind)
{
	/* The architecture's names, as Arm's driver pairs them with the generic ones. */
	static const struct {
		const char *generic, *own;
	} names[] = {
		{ "cycles", "cpu_cycles" },
		{ "instructions", "inst_retired" },
		{ "cache-references", "l1d_cache" },
		{ "cache-misses", "l1d_cache_refill" },
		{ "branches", "br_retired" },
		{ "branch-misses", "br_mis_pred" },
		{ "bus-cycles", "bus_cycles" },
		{ "stalled-cycles-frontend", "stall_frontend" },
		{ "stalled-cycles-backend", "stall_backend" },
		{ "L1-dcache-loads", "l1d_cache" },
		{ "L1-dcache-load-misses", "l1d_cache_refill" },
		{ "L1-icache-loads", "l1i_cache" },
		{ "L1-icache-load-misses", "l1i_cache_refill" },
		{ "dTLB-loads", "l1d_tlb" },
		{ "dTLB-load-misses", "l1d_tlb_refill" },
		{ "iTLB-loads", "l1i_tlb" },
		{ "iTLB-load-misses", "l1i_tlb_refill" },
		{ "LLC-loads", "ll_cache_rd" },
		{ "LLC-load-misses", "ll_cache_miss_rd" },
		{ "branch-loads", "br_pred" },
		{ "branch-load-misses", "br_mis_pred" },
	};
	struct generic_code *codes = arena_alloc(arena, ARRAY_SIZE(names) * sizeof(*codes));
	kind->codes = codes;
	kind->code_count = 0;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *alias = find_alias(arena, kind->pmu, names[i].own)
					    ?: find_alias(arena, kind->pmu, names[i].generic);
		if (!alias)
			continue;
		struct event_spec generic = { 0 }, own = { 0 };
		resolve_generic(arena, names[i].generic, &generic);
		AUTO_DESTROY(error) *error =
			apply_alias(arena, kind->pmu, alias, &(string_vector){ 0 }, &own);
		if (!error)
			codes[kind->code_count++] =
				(struct generic_code){ generic.attr.type, generic.attr.config,
						       own.attr.config };
	}
}

static bool lists_code(struct arena *arena, const char *pmu, uint64_t code)
{
	AUTO_VECTOR string_vector aliases = { 0 };
	list_folder(arena, pmu_path(arena, "/%s/events", pmu), &aliases);
	vector_for_each(alias, &aliases) {
		struct event_spec listed = { 0 };
		AUTO_DESTROY(error) *error =
			apply_alias(arena, pmu, *alias, &(string_vector){ 0 }, &listed);
		if (!error && listed.attr.config == code)
			return true;
	}
	return false;
}

bool cores_list_code(struct arena *arena, uint64_t code, uint32_t only_type)
{
	AUTO_VECTOR core_kinds kinds = { 0 };
	add_core_pmus(arena, &kinds);
	vector_for_each(kind, &kinds)
		if ((!only_type || only_type == PERF_TYPE_RAW || kind->type == only_type) &&
		    !lists_code(arena, kind->pmu, code))
			return false;
	return true;
}

static struct error *resolve_bare_alias(struct arena *arena, const char *typed,
					struct event_spec *event)
{
	AUTO_VECTOR string_vector pmus = { 0 };
	list_folder(arena, pmu_path(arena, "/"), &pmus);
	const char *owner = NULL;
	vector_for_each(pmu, &pmus) {
		const char *alias = find_alias(arena, *pmu, typed);
		/* The small cores have events of these names too, which are no shares. */
		if (is_share_of_slots(typed) && owner && !strcmp(*pmu, "cpu_core"))
			owner = NULL;
		if (is_share_of_slots(typed) && owner && !strcmp(owner, "cpu_core"))
			break;
		if (alias && owner)
			return error_usage("more than one PMU has '%s'; write %s/%s/ or %s/%s/",
					   typed, owner, alias, *pmu, alias);
		if (alias) {
			owner = *pmu;
			event->name = alias;
		}
	}
	if (!owner)
		return NULL;
	describe_pmu(arena, owner, event);
	return apply_alias(arena, owner, event->name, &(string_vector){ 0 }, event);
}

static const char *without_uncore(const char *pmu)
{
	return spelling_starts_with(pmu, "uncore_") ? pmu + strlen("uncore_") : pmu;
}

/* perf takes imc or uncore_imc for the sum of uncore_imc_0, uncore_imc_1 and so on. */
static struct error *refuse_family(struct arena *arena, const char *typed)
{
	AUTO_VECTOR string_vector pmus = { 0 }, family = { 0 };
	list_folder(arena, pmu_path(arena, "/"), &pmus);
	const char *stem = arena_printf(arena, "%s_", without_uncore(typed));
	vector_for_each(pmu, &pmus) {
		const char *name = without_uncore(*pmu);
		if (spelling_starts_with(name, stem) && isdigit((unsigned char)name[strlen(stem)]))
			vector_push(&family, *pmu);
	}
	if (!family.count)
		return NULL;
	if (family.count == 1)
		return error_usage("the PMU %s is called %s here", typed, family.items[0]);
	return error_usage("%s is %zu PMUs here, %s to %s; give an event for each one", typed,
			   family.count, family.items[0], *vector_last(&family));
}

struct error *resolve_pmu(struct arena *arena, const char *typed, const string_vector *terms,
			  struct event_spec *event)
{
	if (!typed)
		return resolve_bare_alias(arena, terms->items[0], event);
	if (!*typed)
		return error_usage("the PMU's name is missing before the /");
	const char *pmu = find_in_folder(arena, pmu_path(arena, "/"), typed);
	if (!pmu)
		TRY(refuse_family(arena, typed));
	const char *name = arena_printf(arena, "%s/", pmu ?: plain_spelling(arena, typed));
	if (pmu)
		describe_pmu(arena, pmu, event);
	else
		event->unavailable =
			arena_printf(arena, "this machine has no PMU called %s", typed);
	vector_for_each(term, terms) {
		const char *shown = plain_spelling(arena, *term);
		if (pmu)
			TRY(apply_part(arena, pmu, *term, terms, event, &shown));
		name = arena_printf(arena, "%s%s%s", name, term == terms->items ? "" : ",", shown);
	}
	event->name = arena_printf(arena, "%s/", name);
	return NULL;
}

void catalog_pmus(struct catalog *catalog)
{
	struct arena *arena = &catalog->arena;
	AUTO_VECTOR string_vector pmus = { 0 };
	list_folder(arena, pmu_path(arena, "/"), &pmus);
	vector_for_each(pmu, &pmus) {
		AUTO_VECTOR string_vector aliases = { 0 };
		list_folder(arena, pmu_path(arena, "/%s/events", *pmu), &aliases);
		vector_for_each(alias, &aliases)
			if (!strchr(*alias, '.'))
				catalog_add(catalog, arena_printf(arena, "%s/%s/", *pmu, *alias),
					    "pmu",
					    pmu_read(arena, *pmu,
						     arena_printf(arena, "events/%s", *alias)));
	}
}
