#include "record/markers/tracepoints.h"

#include "base/files.h"
#include "base/spelling.h"
#include "format/schema.h"
#include "format/trace_fields.h"
#include "record/events/sources.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <netinet/tcp.h>
#include <sys/utsname.h>

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_ "

static struct perf_event_attr every_hit(const char *format)
{
	return (struct perf_event_attr){ PERF_TYPE_TRACEPOINT, .config = tracepoint_id(format),
					 .sample_period = 1,
					 .sample_type = PERF_SAMPLE_RAW | PERF_SAMPLE_PERIOD };
}

static struct error *unknown_syscall(const struct syscall *table, const char *typed)
{
	AUTO_VECTOR string_vector names = { 0 };
	for (size_t number = 0; number < SYSCALL_NUMBERS; number++)
		vector_push(&names, table[number].name);
	AUTO_FREE char *suggestion = suggest_spelling(typed, &names);
	return error_usage("this machine has no system call '%s'%s", typed, suggestion);
}

static struct error *choose_syscalls(struct syscall_plan *plan, struct arena *arena,
				     const char *typed)
{
	AUTO_VECTOR string_vector patterns = { 0 };
	split_list(arena, typed, ", \t\r\n", &patterns);
	plan->takes_all = !patterns.count;
	vector_for_each(pattern, &patterns) {
		bool is_known = false;
		for (struct syscall *call = plan->table; call < plan->table + SYSCALL_NUMBERS;
		     call++)
			if (same_spelling(*pattern, call->name) ||
			    !fnmatch(*pattern, call->name, FNM_CASEFOLD))
				is_known = call->is_chosen = true;
		if (!is_known)
			return unknown_syscall(plan->table, *pattern);
	}
	return NULL;
}

static bool is_traced(const struct syscall_plan *plan, size_t number)
{
	const struct syscall *call = &plan->table[number];
	return plan->takes_all || call->is_chosen ||
	       (plan->tracks_descriptors && syscall_changes_descriptors(call));
}

/* The return from a signal handler has the number -1. */
static const char *filter_for(const struct syscall_plan *plan, struct arena *arena, bool is_entry)
{
	const char *filter = "";
	for (size_t first = 0, last; first < SYSCALL_NUMBERS; first = last + 1) {
		last = first;
		if (!is_traced(plan, first))
			continue;
		while (last + 1 < SYSCALL_NUMBERS && is_traced(plan, last + 1))
			last++;
		filter = first == last ? arena_printf(arena, "%s||id==%zu", filter, first)
				       : arena_printf(arena, "%s||(id>=%zu&&id<=%zu)", filter,
						      first, last);
	}
	for (const struct syscall *call = plan->table; call < plan->table + SYSCALL_NUMBERS; call++)
		if (!is_entry && call->is_chosen && !strcmp(call->name, "rt_sigreturn"))
			filter = arena_printf(arena, "%s||id<0", filter);
	return plan->takes_all ? NULL : filter + strlen("||");
}

/* The kernel takes 45 ms to remove each tracepoint, so few are taken that were not named. */
static bool wants_path(const struct syscall_plan *plan, const struct syscall *call)
{
	static const char *const usual[] = { "newfstatat", "statx", "access", "execve" };
	bool is_wanted =
		call->is_chosen || ((plan->takes_all || plan->tracks_descriptors) &&
				    (call->role == SYSCALL_OPEN || call->role == SYSCALL_OPENAT));
	for (size_t i = 0; i < ARRAY_SIZE(usual); i++)
		is_wanted |= plan->takes_all && !strcmp(call->name, usual[i]);
	return is_wanted && syscall_takes_path(call);
}

struct detail_list {
	VECTOR(struct syscall_detail) details;
	string_vector formats;
};

static void detail_list_deinit(struct detail_list *list)
{
	vector_deinit(&list->details);
	vector_deinit(&list->formats);
}

static void add_detail(struct markers *markers, struct detail_list *list,
		       struct syscall_detail detail, const char *format, const char *filter)
{
	if (!*format)
		return;
	detail.id = tracepoint_id(format);
	vector_push(&list->details, detail);
	vector_push(&list->formats, format);
	vector_push(&markers->details,
		    (struct marker_event){ .attr = every_hit(format), .filter = filter });
}

static struct error *add_details(struct markers *markers, struct syscall_plan *plan)
{
	struct arena *arena = &markers->arena;
	CLEANUP(detail_list_deinit) struct detail_list list = { 0 };
	if (plan->tracks_descriptors) {
		add_detail(markers, &list, (struct syscall_detail){ DETAIL_NEW_TASK },
			   tracepoint_format(arena, "task/task_newtask"), NULL);
		/* Other states also change in interrupts, for the sockets of other tasks. */
		add_detail(markers, &list, (struct syscall_detail){ DETAIL_TCP_STATE },
			   tracepoint_format(arena, "sock/inet_sock_set_state"),
			   arena_printf(arena, "newstate==%d||newstate==%d", TCP_LISTEN,
					TCP_SYN_SENT));
	}
	for (const struct syscall *call = plan->table; call < plan->table + SYSCALL_NUMBERS;
	     call++) {
		const char *format =
			wants_path(plan, call)
				? tracepoint_format(
					  arena,
					  arena_printf(arena, "syscalls/sys_enter_%s", call->name))
				: "";
		/* Older kernels give only the string's address. */
		if (strstr(format, "__data_loc"))
			add_detail(markers, &list,
				   (struct syscall_detail){ DETAIL_PATH, .call = call }, format,
				   NULL);
	}
	size_t count = plan->detail_count = list.details.count;
	struct trace_layout *layouts = arena_alloc(arena, count * sizeof(*layouts));
	struct syscall_detail *details = arena_alloc(arena, count * sizeof(*details));
	for (size_t i = 0; i < count; i++) {
		details[i] = list.details.items[i];
		details[i].layout = &layouts[i];
	}
	plan->details = details;
	return trace_layouts_parse(list.formats.items, count, arena, layouts);
}

static void declare_syscalls(struct syscall_plan *plan, struct description *description)
{
	static const struct field_spec fields[SYSCALL_FIELDS] = {
		[SYSCALL_FIELD_NAME] = { SYSCALL_CALLS, FIELD_TYPE_TEXT, SCOPE_ROW },
		[SYSCALL_FIELD_RET] = { "ret", FIELD_TYPE_INTEGER, SCOPE_ROW },
		[SYSCALL_FIELD_ERRNO] = { ERRNO_FIELD, FIELD_TYPE_TEXT, SCOPE_ROW },
		[SYSCALL_FIELD_FD] = { "fd", FIELD_TYPE_INTEGER, SCOPE_ROW },
		[SYSCALL_FIELD_PATH] = { PATH_FIELD, FIELD_TYPE_TEXT, SCOPE_ROW },
	};
	plan->kind = description_add_calls(description, SYSCALL_CALLS, 0);
	for (size_t i = 0; i < SYSCALL_FIELDS; i++)
		plan->fields[i] = description_list_field(
			description, &description->call_kinds.items[plan->kind].fields, &fields[i]);
}

/* A short command would be gone before its own could be looked up. */
static void name_streams(struct syscall_plan *plan, struct arena *arena, bool stdout_is_taken)
{
	for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
		int own = fd == STDOUT_FILENO && stdout_is_taken ? STDERR_FILENO : fd;
		char target[PATH_BYTES_MAX];
		ssize_t length = fcntl(own, F_GETFD)
					 ? 0
					 : readlink(arena_printf(arena, "/proc/self/fd/%d", own),
						    target, sizeof(target));
		plan->streams[fd] = length > 0 ? arena_copy(arena, target, (size_t)length) : NULL;
	}
}

struct error *markers_add_syscalls(struct markers *markers, struct description *description,
				   struct syscall_request request)
{
	struct arena *arena = &markers->arena;
	struct utsname system;
	uname(&system);
	const struct machine *machine = machine_named(system.machine);
	if (!machine)
		return error_usage("this works on x86-64 and arm64, not on %s", system.machine);
	struct syscall_plan *plan = markers->syscalls = arena_alloc(arena, sizeof(*plan));
	syscall_table_fill(machine, plan->table);
	TRY(choose_syscalls(plan, arena, request.names));
	const char *entry = tracepoint_format(arena, "raw_syscalls/sys_enter"),
		   *exit = tracepoint_format(arena, "raw_syscalls/sys_exit");
	if (!*entry || !*exit)
		return error_failure(
			geteuid() ? "tracing system calls needs root; without it, 'leadsamp record "
				    "--off-cpu' shows where a program waits"
				  : "the kernel's tracepoints for system calls cannot be read: "
				    "mount tracefs on /sys/kernel/tracing, outside any container");
	for (const struct syscall *call = plan->table; call < plan->table + SYSCALL_NUMBERS; call++)
		plan->tracks_descriptors |= request.sees_all_threads && call->role >= SYSCALL_AT &&
					    (plan->takes_all || call->is_chosen);
	plan->number_offset = tracepoint_offset(entry, "id");
	plan->arguments_offset = tracepoint_offset(entry, "args[6]");
	plan->result_offset = tracepoint_offset(exit, "ret");
	declare_syscalls(plan, description);
	if (request.starts_at_exec)
		name_streams(plan, arena, request.stdout_is_taken);
	for (int is_entry = 1; is_entry >= 0; is_entry--) {
		struct marker_event event = { { is_entry ? BOUNDARY_BEGIN : BOUNDARY_END,
						.kind = plan->kind },
					      every_hit(is_entry ? entry : exit),
					      filter_for(plan, arena, is_entry),
					      .takes_stack = is_entry };
		/* Any register brings the mark of a 32-bit program. */
		event.attr.sample_type |= PERF_SAMPLE_REGS_USER;
		event.attr.sample_regs_user = register_bit(machine->kernel_numbers[machine->sp]);
		vector_push(&markers->events, event);
	}
	return add_details(markers, plan);
}

bool is_tracepoint_pair(const char *text)
{
	const char *colon = text + strspn(text, NAME_CHARACTERS);
	const char *comma = *colon == ':' ? colon + 1 + strspn(colon + 1, NAME_CHARACTERS) : "";
	return *comma == ',' && !comma[1 + strspn(comma + 1, NAME_CHARACTERS ":")];
}

/* One field of a marker. Markers are read by one thread, so they need one room each. */
struct field_source {
	const struct trace_layout *layout;
	const struct trace_field *field;
	char *text;
};

static struct value extract_field(const struct field_spec *spec, const struct kernel_record *record)
{
	const struct field_source *source = spec->context;
	return trace_field_value(source->layout, source->field, &record->sample, source->text);
}

static void add_bound(struct markers *markers, struct marker marker,
		      const struct trace_layout *layout, const char *format)
{
	struct arena *arena = &markers->arena;
	struct marker_field *fields = arena_alloc(arena, layout->field_count * sizeof(*fields));
	for (const struct trace_field *field = layout->fields;
	     field < layout->fields + layout->field_count; field++) {
		struct field_source *source = arena_alloc(arena, sizeof(*source));
		*source = (struct field_source){ layout, field,
						 arena_alloc(arena, FIELD_TEXT_BYTES) };
		if (field->place != NOT_DECLARED)
			fields[marker.field_count++] = (struct marker_field){
				field->place, { .extract = extract_field, .context = source }
			};
	}
	marker.fields = fields;
	vector_push(&markers->events, (struct marker_event){ marker, every_hit(format) });
}

struct error *markers_add_tracepoint_pair(struct markers *markers, struct description *description,
					  const char *text)
{
	struct arena *arena = &markers->arena;
	char *first = plain_spelling(arena, text), *second = strchr(first, ',');
	*second++ = '\0';
	const char *typed[] = { first, strchr(second, ':') ? second
							   : arena_printf(arena, "%.*s:%s",
									  (int)strcspn(first, ":"),
									  first, second) };
	const char *formats[ARRAY_SIZE(typed)];
	for (size_t i = 0; i < ARRAY_SIZE(typed); i++) {
		struct event_spec event = { 0 };
		resolve_tracepoint(arena, typed[i], &event);
		if (event.unavailable)
			return error_failure("%s", event.unavailable);
		if (!event.name)
			return error_usage(
				"there is no tracepoint %s; 'leadsamp list tracepoint' shows them",
				typed[i]);
		vector_for_each(other, &markers->events)
			if (other->marker.name && other->attr.type == PERF_TYPE_TRACEPOINT &&
			    other->attr.config == event.attr.config)
				return error_usage("%s is given twice", typed[i]);
		formats[i] = event.format;
	}
	if (!strcmp(formats[0], formats[1]))
		return error_usage("%s is given twice", first);
	struct trace_layout *layouts = arena_alloc(arena, ARRAY_SIZE(typed) * sizeof(*layouts));
	TRY(trace_layouts_parse(formats, ARRAY_SIZE(typed), arena, layouts));
	for (size_t i = 0; i < ARRAY_SIZE(typed); i++) {
		trace_layout_declare(&layouts[i], description,
				     &description->call_kinds.items[markers->region_kind].fields);
		add_bound(markers,
			  (struct marker){ i ? BOUNDARY_END : BOUNDARY_BEGIN,
					   .kind = markers->region_kind, strchr(first, ':') + 1 },
			  &layouts[i], formats[i]);
	}
	return NULL;
}
