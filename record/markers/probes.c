#include "record/markers/probes.h"

#include <errno.h>
#include <sys/stat.h>

#include "base/arithmetic.h"
#include "base/spelling.h"
#include "record/events/probe_fields.h"
#include "record/markers/stub.h"
#include "symbols/elf/mapping.h"

static struct error *add_breakpoint(struct markers *markers, uint64_t address)
{
	vector_for_each(event, &markers->events)
		if (event->attr.type == PERF_TYPE_BREAKPOINT && event->attr.bp_addr == address)
			return NULL;
	vector_push(&markers->stubs.addresses, address);
	return markers_add(markers, (struct marker){ .stubs = &markers->stubs },
			   breakpoint_attributes(address));
}

/* Each place of a stub, in its file and in memory. */
struct stubs {
	VECTOR(struct probe_point) points;
	u64_vector addresses;
	struct map files;
};

static void stubs_deinit(struct stubs *stubs)
{
	vector_deinit(&stubs->points);
	vector_deinit(&stubs->addresses);
	map_deinit(&stubs->files);
}

static void find_own_stubs(struct arena *arena, int32_t pid, struct stubs *stubs)
{
	AUTO_VECTOR mapping_vector mappings = { 0 };
	read_process_mappings(pid, arena, &mappings);
	vector_for_each(mapping, &mappings) {
		const char *path = arena_printf(arena, "/proc/%d/root%s", pid, mapping->path);
		AUTO_VECTOR static_probe_vector notes = { 0 };
		error_destroy(read_static_probes(arena, path, &notes));
		struct stat file;
		vector_for_each(note, &notes) {
			if (!static_probe_is_marker(note) ||
			    note->offset - mapping->offset >= mapping->size || stat(path, &file))
				continue;
			vector_push(&stubs->addresses,
				    mapping->start + note->offset - mapping->offset);
			uint32_t fresh = (uint32_t)stubs->points.count;
			if (*map_insert(&stubs->files, file.st_dev, file.st_ino, fresh) == fresh)
				vector_push(
					&stubs->points,
					(struct probe_point){ path, note->offset, .fetches = "" });
		}
	}
}

/* A probe costs less than half of what a breakpoint does, but only root may set one. */
struct error *markers_add_stub(struct markers *markers, struct probe_registry *registry,
			       const id_vector *attached)
{
	CLEANUP(stubs_deinit) struct stubs stubs = { 0 };
	struct stub_place lent = locate_stub(&markers->arena);
	if (attached) {
		vector_for_each(pid, attached)
			find_own_stubs(&markers->arena, *pid, &stubs);
	} else if (lent.path) {
		markers->stubs.lent_address = lent.address;
		markers->stubs.lent_offset = lent.offset;
		vector_push(&stubs.addresses, lent.address + STUB_WATCHED_BYTE);
		vector_push(&stubs.points,
			    (struct probe_point){ "/proc/self/exe", lent.offset + STUB_WATCHED_BYTE,
						  .fetches = "" });
	}
	if (!stubs.points.count)
		return error_failure("--regions: the target has no markers; build it with this "
				     "version's leadsamp_region.h, and start it again");
	struct perf_event_attr attr = { 0 };
	AUTO_DESTROY(error) *refusal = probe_registry_define(
		registry, &(struct user_probe){ stubs.points.items, stubs.points.count }, &attr);
	if (!refusal) {
		markers->stubs.files = stubs.files;
		stubs.files = (struct map){ 0 };
		return markers_add(markers, (struct marker){ .stubs = &markers->stubs }, attr);
	}
	vector_for_each(address, &stubs.addresses)
		TRY(add_breakpoint(markers, *address));
	return NULL;
}

/* A beginning takes the fields from arguments, and an end those from the result. */
static struct error *add_fields(struct markers *markers, struct region_request *request,
				struct user_probe *probe, struct marker *marker)
{
	bool is_end = marker->type != BOUNDARY_BEGIN && marker->type != BOUNDARY_ENTRY;
	vector_for_each(text, &request->fields) {
		struct field_request field;
		TRY(error_prefix(field_request_parse(&markers->arena, *text, &field), "--field: "));
		if (field.is_result == is_end)
			TRY(error_prefix(user_probe_add_field(&markers->arena, probe, &field),
					 "--field %s: ", *text));
	}
	struct marker_field *fields =
		arena_alloc(&markers->arena, PROBE_FIELDS_MAX * sizeof(*fields));
	struct description *description = request->description;
	for (size_t i = 0; i < probe->field_count; i++) {
		fields[i].source = probe->fields[i];
		TRY(declare_probe_field(description,
					&description->call_kinds.items[markers->region_kind].fields,
					&(struct field_spec){ probe->fields[i].name,
							      probe->fields[i].type, SCOPE_ROW },
					&fields[i].place));
	}
	marker->fields = fields;
	marker->field_count = probe->field_count;
	request->notice = request->notice ?: untyped_field_notice(&markers->arena, probe);
	return NULL;
}

static struct error *add_probe(struct markers *markers, struct region_request *request,
			       struct user_probe *probe, struct marker marker)
{
	if (!probe->point_count)
		return NULL;
	if (marker.type != BOUNDARY_JUMP_OUT && marker.type != BOUNDARY_RESTART)
		TRY(add_fields(markers, request, probe, &marker));
	struct perf_event_attr attr = { 0 };
	TRY(probe_registry_define(request->registry, probe, &attr));
	return markers_add(markers, marker, attr);
}

static struct error *refuse_repeat(const struct markers *markers, const char *name)
{
	vector_for_each(event, &markers->events)
		if (event->marker.name && !strcmp(event->marker.name, name))
			return error_usage("'%s' is given twice", name);
	return NULL;
}

static bool holds(const u64_vector *places, uint64_t offset)
{
	vector_for_each(place, places)
		if (*place == offset)
			return true;
	return false;
}

/*
 * The kernel's probe of a return replaces the return address, on which C++ exceptions, coroutines
 * and Go crash. So each way out of the function gets a plain probe.
 */
static struct error *add_function(struct markers *markers, struct region_request *request)
{
	struct arena *arena = &markers->arena;
	const struct probed_function *function;
	TRY(probed_function_find(arena, request->text, &function));
	const char *name = function->name, *caveat = probed_function_caveat(arena, function);
	const struct function_exits *exits = &function->exits;
	TRY(refuse_repeat(markers, name));
	if (exits->problem)
		return error_failure("%s cannot be a region, as %s; mark it with LEADSAMP_BEGIN",
				     name, exits->problem);
	if (holds(&exits->returns, exits->entry))
		return error_usage("%s is empty, so it has nothing to measure", name);
	if (!exits->returns.count && !exits->tail_returns.count && !exits->after_calls.count)
		return error_usage(
			"%s never returns, or only by a jump to code that cannot be known; "
			"name a function that it calls, or that calls it",
			name);
	if (caveat)
		findings_add(request->notes, FINDING_INEXACT_CALLS, "%s", caveat);
	uint8_t *watched = arena_alloc(arena, WATCHED_CALLERS);
	vector_for_each(after, &exits->after_calls)
		watched[*after % WATCHED_CALLERS] = true;
	uint64_t entry = exits->entry;
	/* Two markers at one place would come in no known order. */
	const u64_vector none = { 0 }, entries = { &entry, 1 };
	const struct {
		enum boundary_type type;
		const u64_vector *places;
	} parts[] = {
		{ BOUNDARY_ENTRY, &entries },
		{ BOUNDARY_RETURN, &exits->returns },
		{ BOUNDARY_TAIL_RETURN, &exits->tail_returns },
		{ BOUNDARY_TAIL_RETURN, &exits->after_calls },
		{ BOUNDARY_JUMP_OUT, holds(&exits->jumps_out, entry) ? &none : &exits->jumps_out },
		{ BOUNDARY_RESTART, &exits->restarts },
	};
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		TRY(add_probe(
			markers, request,
			user_probe_at(arena, function, function->path, parts[i].places->items,
				      parts[i].places->count),
			(struct marker){ parts[i].type, .is_in_go = exits->is_go,
					 .is_after_call = parts[i].places == &exits->after_calls,
					 .name = name, .watched_callers = watched }));
	return NULL;
}

static struct error *add_static_pair(struct markers *markers, struct region_request *request,
				     const char *text)
{
	struct arena *arena = &markers->arena;
	const char *colon = strrchr(text, ':'), *comma = colon ? strchr(colon, ',') : NULL;
	if (!comma)
		return error_usage("write usdt:FILE:PROVIDER:BEGIN,END, such as "
				   "usdt:./postgres:postgresql:query__start,query__done");
	struct user_probe *begin, *end;
	TRY(user_probe_find_static(arena, arena_copy(arena, text, (size_t)(comma - text)), &begin));
	TRY(user_probe_find_static(
		arena, arena_printf(arena, "%.*s:%s", (int)(colon - text), text, comma + 1), &end));
	const char *name = begin->points->note->name;
	TRY(refuse_repeat(markers, name));
	if (!strcmp(name, end->points->note->name))
		return error_usage("'%s' is given twice", name);
	TRY(add_probe(markers, request, begin, (struct marker){ BOUNDARY_BEGIN, .name = name }));
	return add_probe(markers, request, end, (struct marker){ BOUNDARY_END, .name = name });
}

struct error *markers_add_probed(struct markers *markers, struct region_request *request)
{
	const char *text = request->text + strspn(request->text, " \t");
	struct error *error = spelling_starts_with(text, "usdt:")
				      ? add_static_pair(markers, request, text + strlen("usdt:"))
				      : add_function(markers, request);
	return error && error->os_error == EACCES
		       ? error_append(error, "; markers in the program, with --regions, do not")
		       : error;
}
