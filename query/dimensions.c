#include "query/dimensions.h"

#include "base/arithmetic.h"
#include "base/spelling.h"

#include <inttypes.h>
#include <stdio.h>

static union key_value symbol_of(const struct subject *subject)
{
	const struct code_site *site = subject->site;
	return (union key_value){ site->inlined ?: replay_symbol(subject->replay, site->function) };
}

static union key_value object_of(const struct subject *subject)
{
	uint32_t object = replay_function(subject->replay, subject->site->function)->object;
	return (union key_value){ replay_object(subject->replay, object)->path };
}

static union key_value srcline_of(const struct subject *subject)
{
	return (union key_value){ subject->site->srcline };
}

static union key_value address_of(const struct subject *subject)
{
	const struct code_site *site = subject->site;
	uint64_t start = replay_function(subject->replay, site->function)->start;
	return (union key_value){ arena_printf(subject->scratch, "%s+0x%" PRIx64,
					       replay_symbol(subject->replay, site->function),
					       site->offset - start) };
}

static union key_value comm_of(const struct subject *subject)
{
	return (union key_value){ *subject->origin->comm ? subject->origin->comm : NULL };
}

static union key_value pid_of(const struct subject *subject)
{
	return (union key_value){ .number = subject->origin->pid };
}

static union key_value tid_of(const struct subject *subject)
{
	return (union key_value){ .number = subject->origin->tid };
}

static union key_value cpu_of(const struct subject *subject)
{
	return (union key_value){ .number = subject->origin->cpu };
}

static union key_value waker_of(const struct subject *subject)
{
	return (union key_value){ .number = subject->origin->waker ?: UNKNOWN_ID };
}

static union key_value region_of(const struct subject *subject)
{
	return (union key_value){ replay_region(subject->replay, subject->origin->region) };
}

static union key_value file_of(const struct subject *subject)
{
	return (union key_value){ replay_path(subject->replay) };
}

static union key_value time_of(const struct subject *subject)
{
	return (union key_value){ .number = (int64_t)MIN(subject->slice_start_ns, INT64_MAX) };
}

#define IN_ORIGIN(member)                                                                          \
	.origin_offset = offsetof(struct origin, member),                                          \
	.origin_size = sizeof(((struct origin *)0)->member)

const struct dimension dimensions[SORT_FIELDS] = {
	[SORT_SYMBOL] = { "symbol", "sym", symbol_of, .is_code = true },
	[SORT_OBJECT] = { "object", "dso", object_of, .is_code = true },
	[SORT_COMM] = { "comm", "comm", comm_of, IN_ORIGIN(comm) },
	[SORT_PID] = { "pid", "pid", pid_of, .is_number = true, IN_ORIGIN(pid) },
	[SORT_TID] = { "tid", "tid", tid_of, .is_number = true, IN_ORIGIN(tid) },
	[SORT_CPU] = { "cpu", "cpu", cpu_of, .is_number = true, IN_ORIGIN(cpu) },
	[SORT_FILE] = { "file", "file", file_of },
	[SORT_SRCLINE] = { "srcline", "srcline", srcline_of, .is_code = true },
	[SORT_ADDRESS] = { "address", "symoff", address_of, .is_code = true },
	[SORT_TIME] = { "time_ns", "time", time_of, .is_number = true },
	[SORT_WAKER] = { "waker", "waker", waker_of, .is_number = true, IN_ORIGIN(waker) },
	[SORT_REGION] = { "region", "region", region_of, IN_ORIGIN(region) },
};

static struct error *list_fields(struct error *error)
{
	for (enum sort_field field = 0; field < SORT_FIELDS; field++)
		error = error_append(error, "%s%s", field ? ", " : "; choose from ",
				     dimensions[field].name);
	return error;
}

static struct error *add_field(struct sort *sort, const char *name)
{
	for (enum sort_field field = 0; field < SORT_FIELDS; field++) {
		if (!same_spelling(name, dimensions[field].name) &&
		    !same_spelling(name, dimensions[field].perf_name))
			continue;
		if (!sort_has(sort, field))
			sort->fields[sort->count++] = field;
		return NULL;
	}
	return list_fields(error_usage("--sort: there is no field '%s'", name));
}

struct error *sort_parse(const string_vector *lists, struct sort *sort)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector names = { 0 };
	if (!lists->count)
		split_list(&arena, "symbol,object", ",", &names);
	vector_for_each(list, lists)
		split_list(&arena, *list, ", ", &names);
	*sort = (struct sort){ 0 };
	vector_for_each(name, &names)
		TRY(add_field(sort, *name));
	return sort->count ? NULL : list_fields(error_usage("--sort names no field"));
}

bool sort_has(const struct sort *sort, enum sort_field field)
{
	for (size_t i = 0; i < sort->count; i++)
		if (sort->fields[i] == field)
			return true;
	return false;
}

bool sort_is_by_code(const struct sort *sort)
{
	for (size_t i = 0; i < sort->count; i++)
		if (dimensions[sort->fields[i]].is_code)
			return true;
	return false;
}

bool sort_is_by_task(const struct sort *sort)
{
	for (size_t i = 0; i < sort->count; i++)
		if (dimensions[sort->fields[i]].origin_size)
			return true;
	return false;
}

enum sort_field sort_naming_field(const struct sort *sort)
{
	static const enum sort_field preferred[] = { SORT_SYMBOL, SORT_ADDRESS, SORT_SRCLINE };
	for (size_t i = 0; i < ARRAY_SIZE(preferred); i++)
		if (sort_has(sort, preferred[i]))
			return preferred[i];
	return SORT_OBJECT;
}

struct short_text format_key_number(const struct row_key *key, enum sort_field field)
{
	struct short_text result;
	int64_t number = row_key_number(key, field);
	if (field == SORT_TIME)
		snprintf(result.text, sizeof(result.text), "%.9gs", (double)number / 1e9);
	else
		snprintf(result.text, sizeof(result.text), "%" PRId64, number);
	return result;
}

struct row_key row_key_unknown(void)
{
	struct row_key key = { 0 };
	for (enum sort_field field = 0; field < SORT_FIELDS; field++)
		key.values[field].number = dimensions[field].is_number ? UNKNOWN_ID : 0;
	return key;
}

static int compare_field(const struct row_key *a, const struct row_key *b, enum sort_field field)
{
	if (dimensions[field].is_number)
		return COMPARE(row_key_number(a, field), row_key_number(b, field));
	const char *left = row_key_text(a, field), *right = row_key_text(b, field);
	return left && right ? strcmp(left, right) : COMPARE(!left, !right);
}

int row_key_compare(const struct sort *sort, const struct row_key *a, const struct row_key *b)
{
	int order = COMPARE(a->kind, b->kind);
	for (size_t i = 0; !order && i < sort->count; i++)
		order = compare_field(a, b, sort->fields[i]);
	return order ?: COMPARE(a->twin, b->twin) ?: COMPARE(a->offset, b->offset);
}

bool split_srcline(const char *srcline, int *path_length, uint32_t *line)
{
	const char *colon = srcline ? strrchr(srcline, ':') : NULL;
	if (!colon)
		return false;
	*path_length = (int)(colon - srcline);
	*line = (uint32_t)strtoul(colon + 1, NULL, 10);
	return true;
}
