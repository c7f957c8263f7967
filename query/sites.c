#include "query/sites.h"

#include "base/clock.h"
#include "query/replay/pattern.h"
#include "symbols/jit/source_table.h"

enum {
	UNDECIDED = UINT32_MAX,
};

void debug_cache_deinit(struct debug_cache *cache)
{
	vector_for_each(lines, &cache->lines)
		source_lines_destroy(*lines);
	vector_deinit(&cache->lines);
	string_table_deinit(&cache->builds);
}

static struct source_lines *debug_cache_open(struct debug_cache *cache, const struct replay *replay,
					     uint32_t object)
{
	struct source_build build = replay_build(replay, object);
	AUTO_VECTOR byte_vector key = { 0 };
	vector_append(&key, &build.id, sizeof(build.id));
	vector_append(&key, &build.ran_unix_ns, sizeof(build.ran_unix_ns));
	vector_append(&key, build.path, strlen(build.path));
	uint32_t number = string_table_add_bytes(&cache->builds, key.items, key.count);
	if (number == cache->lines.count)
		vector_push(&cache->lines, source_lines_create(&build));
	return cache->lines.items[number];
}

void sites_deinit(struct sites *sites)
{
	string_table_deinit(&sites->list);
	string_table_deinit(&sites->text);
	vector_deinit(&sites->functions_met);
	map_deinit(&sites->by_place);
	vector_deinit(&sites->by_function);
	map_deinit(&sites->verdict_by_name);
	vector_deinit(&sites->lines_by_object);
	vector_deinit(&sites->frames);
}

/* NULL for code that came from no file. */
static struct source_lines *lines_of(struct sites *sites, uint32_t number)
{
	const struct object_record *object = replay_object(sites->replay, number);
	vector_resize(&sites->lines_by_object, replay_object_count(sites->replay));
	struct source_lines **lines = &sites->lines_by_object.items[number];
	if (!*lines && object->kind == OBJECT_FILE)
		*lines = debug_cache_open(sites->cache, sites->replay, number);
	return *lines;
}

const char *sites_problem(const struct sites *sites, uint32_t object)
{
	const struct source_lines *lines = sites->lines_by_object.items[object];
	return lines ? source_lines_problem(lines)
		     : "lines are not read for the kernel or the vdso, and generated code has them "
		       "only from a jitdump file";
}

static uint32_t add_site(struct sites *sites, struct code_site site)
{
	return 1 + string_table_add_bytes(&sites->list, &site, sizeof(site));
}

struct code_site sites_get(const struct sites *sites, uint32_t number)
{
	if (!number || !group_by_has_sites(sites->group_by))
		return (struct code_site){ number };
	return *(const struct code_site *)(const void *)string_table_get(&sites->list, number - 1);
}

size_t sites_count(const struct sites *sites)
{
	return group_by_has_sites(sites->group_by) ? 1 + sites->list.strings.count
						   : replay_function_count(sites->replay);
}

/* Whether the site gets a row of its own. */
static bool is_wanted(struct sites *sites, uint32_t function, const char *inlined)
{
	const char *typed = sites->group_by->annotated;
	if (!typed)
		return true;
	const char *name = inlined ?: replay_symbol(sites->replay, function);
	uint32_t *verdict = map_insert(&sites->verdict_by_name, (uintptr_t)name, 0, UNDECIDED);
	if (*verdict == UNDECIDED) {
		*verdict = names_function(typed, name) ||
			   (!inlined &&
			    !strcmp(typed, replay_function(sites->replay, function)->name));
		vector_push(&sites->functions_met, name);
	}
	return *verdict;
}

time_t sources_trusted_until(const struct replay *replay)
{
	return (time_t)(replay_description(replay)->start_unix_ns / NS_PER_S);
}

static void add_line(struct sites *sites, const struct source_lines *lines,
		     const struct source_frame *frame, struct code_site *site)
{
	if (!frame->file || !group_by_has(sites->group_by, FIELD_SRCLINE))
		return;
	AUTO_FREE char *text = xasprintf("%s:%u", frame->file, frame->line);
	site->srcline = sites_keep(sites, text);
	site->built = (uint32_t)(lines ? source_lines_built(lines)
				       : sources_trusted_until(sites->replay));
	site->start_line = frame->start_line;
}

static uint32_t look_up(struct sites *sites, const struct location *location)
{
	const struct group_by *group_by = sites->group_by;
	if (!group_by->inlined && !is_wanted(sites, location->function, NULL))
		return add_site(sites, (struct code_site){ .offset = location->function });
	struct source_lines *lines =
		group_by_needs_source(group_by) ? lines_of(sites, location->object) : NULL;
	source_frames *frames = &sites->frames;
	frames->count = 0;
	vector_resize(frames, 1);
	const struct function_record *function = replay_function(sites->replay, location->function);
	if (function->source_size)
		frames->items->file =
			source_table_find(cursor_over(function->source, function->source_size),
					  location->offset - function->start, &frames->items->line);
	else if (lines)
		source_lines_find(lines, location->offset, group_by->inlined || group_by->annotated,
				  frames);

	/* With no --inline, an annotated function answers for what was inlined into it. */
	size_t innermost = group_by->inlined ? 0 : frames->count - 1;
	uint32_t number = 0;
	for (size_t i = frames->count; i-- > innermost;) {
		const struct source_frame *frame = &frames->items[i];
		struct code_site site = { 0, number, frame->inlined, .offset = location->function };
		if (is_wanted(sites, location->function, frame->inlined)) {
			site = (struct code_site){ location->function, number, frame->inlined };
			site.offset = group_by_has(group_by, FIELD_ADDRESS) ? location->offset : 0;
			add_line(sites, lines, frame, &site);
		}
		number = add_site(sites, site);
	}
	return number;
}

/* The one site of a function whose addresses nobody asks for; or 0. */
static uint32_t site_of_whole(struct sites *sites, uint32_t function)
{
	while (sites->by_function.count <= function)
		vector_push(&sites->by_function, UNDECIDED);
	uint32_t *number = &sites->by_function.items[function];
	if (*number != UNDECIDED)
		return *number;
	uint32_t object = replay_function(sites->replay, function)->object;
	*number = names_function_in(sites->group_by->addresses_in,
				    replay_symbol(sites->replay, function),
				    replay_object(sites->replay, object))
			  ? 0
			  : add_site(sites, (struct code_site){ function });
	return *number;
}

static uint32_t site_at(struct sites *sites, const struct location *location)
{
	uint32_t whole =
		sites->group_by->addresses_in ? site_of_whole(sites, location->function) : 0;
	if (whole)
		return whole;
	uint32_t *number = map_insert(&sites->by_place, location->offset, location->function, 0);
	if (!*number)
		*number = look_up(sites, location);
	return *number;
}

void sites_number_block(struct sites *sites, const struct block *block,
			u32_vector *site_by_location)
{
	const struct group_by *group_by = sites->group_by;
	const struct location *locations = block->locations.items;
	site_by_location->count = 0;
	vector_resize(site_by_location, block->locations.count);
	uint32_t *numbers = site_by_location->items;
	if (group_by_has_sites(group_by) && !group_by->stacks) {
		vector_for_each(row, &block->rows)
			if (row->location && !numbers[row->location])
				numbers[row->location] = site_at(sites, &locations[row->location]);
	} else if (group_by_has(group_by, FIELD_SYMBOL)) {
		bool by_site = group_by_has_sites(group_by);
		for (size_t i = 1; i < block->locations.count; i++)
			numbers[i] =
				by_site ? site_at(sites, &locations[i]) : locations[i].function;
	}
}
