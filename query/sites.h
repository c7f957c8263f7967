/* Numbers the code of one recording, as finely as a grouping tells it apart. 0 is no code. */
#pragma once

#include "query/group_by.h"
#include "symbols/source/lines.h"

/* Debug information, kept open from one recording to the next. All zeros is an empty one. */
struct debug_cache {
	struct string_table builds;
	VECTOR(struct source_lines *) lines;
};

void debug_cache_deinit(struct debug_cache *cache);

struct sites {
	struct replay *replay;
	const struct group_by *group_by;
	struct debug_cache *cache;
	struct string_table list, text;
	struct map by_place, verdict_by_name;
	u32_vector by_function;
	string_vector functions_met; /* for --annotate, whether they matched or not */
	VECTOR(struct source_lines *) lines_by_object;
	source_frames frames;
};

void sites_deinit(struct sites *sites);

static inline const char *sites_keep(struct sites *sites, const char *text)
{
	return string_table_get(&sites->text, string_table_add(&sites->text, text));
}

/* Filters must still know what --annotate leaves aside, so its unused offset holds its function. */
static inline uint32_t site_function(struct code_site site)
{
	return site.function ?: (uint32_t)site.offset;
}

/* Generated code has no file that was built, so a script written after this may have changed. */
time_t sources_trusted_until(const struct replay *replay);
/* Gives each location its innermost site. With group_by_has_sites(), for one thread at a time. */
void sites_number_block(struct sites *sites, const struct block *block,
			u32_vector *site_by_location);
/* An inlined site's outer ones have lower numbers. */
struct code_site sites_get(const struct sites *sites, uint32_t number);
size_t sites_count(const struct sites *sites);
/* Why the object has no lines, or NULL. Only once its source has been looked for. */
const char *sites_problem(const struct sites *sites, uint32_t object);
