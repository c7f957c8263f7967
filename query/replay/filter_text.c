#include "query/replay/filter_text.h"

#include "base/arithmetic.h"
#include "base/spelling.h"
#include "base/units.h"

#include <ctype.h>
#include <math.h>

void filter_texts_deinit(struct filter_texts *texts)
{
	vector_deinit(&texts->pids);
	vector_deinit(&texts->tids);
	vector_deinit(&texts->cpus);
	vector_deinit(&texts->comms);
	vector_deinit(&texts->regions);
	vector_deinit(&texts->during);
	vector_deinit(&texts->conditions);
	vector_deinit(&texts->symbols);
	vector_deinit(&texts->objects);
	vector_deinit(&texts->focus);
	vector_deinit(&texts->ignore);
	vector_deinit(&texts->hide);
}

static struct error *parse_span(const char *text, struct filter *filter)
{
	const char *comma = strchr(text, ',');
	if (!comma || strchr(comma + 1, ','))
		return error_usage("write FROM,TO with one comma, such as 0.5s,2s");
	AUTO_FREE char *from = trimmed_copy(text, (size_t)(comma - text));
	AUTO_FREE char *to = trimmed_copy(comma + 1, strlen(comma + 1));
	filter->from_counts_back = *from == '-';
	filter->to_counts_back = *to == '-';
	if (*from)
		TRY(parse_duration(from + filter->from_counts_back, 0, &filter->from_ns));
	if (*to)
		TRY(parse_duration(to + filter->to_counts_back, 0, &filter->to_ns));
	bool reversed = filter->to_counts_back ? filter->to_ns >= filter->from_ns
					       : filter->to_ns <= filter->from_ns;
	if (*to && (filter->from_counts_back == filter->to_counts_back
			    ? reversed
			    : !filter->to_counts_back && !filter->to_ns))
		return error_usage("'%s' ends before it begins", text);
	if (filter->from_counts_back && !filter->from_ns)
		return error_usage("'%s' begins at the end", text);
	filter->to_counts_back &= filter->to_ns != 0;
	return NULL;
}

static struct error *parse_slowness(const char *text, struct arena *arena, struct slowness *slow)
{
	AUTO_FREE char *word = trimmed_copy(text, strlen(text));
	slow->typed = arena_strdup(arena, word);
	if (tolower((unsigned char)*word) != 'p')
		return error_append(parse_duration(word, 0, &slow->bound_ns),
				    "; a percentile is written as p99");
	char *end;
	double top_ppm = round((100 - strtod(word + 1, &end)) * MILLION / 100);
	if (*end || !(top_ppm >= 1 && top_ppm < MILLION))
		return error_usage("'%s' is not a percentile above 0 and below 100, such as p99 or "
				   "p99.9",
				   word);
	slow->top_ppm = (uint32_t)top_ppm;
	return NULL;
}

/* A name may itself hold a comma, so the whole text counts as well as its parts. */
static struct error *parse_patterns(const char *flag, const string_vector *typed,
				    struct arena *arena, string_vector *patterns)
{
	vector_for_each(text, typed) {
		AUTO_FREE char *whole = trimmed_copy(*text, strlen(*text));
		if (!*whole)
			return error_usage("%s needs a name", flag);
		vector_push(patterns, arena_strdup(arena, whole));
		/* The commas of a template or a parameter list part nothing. */
		if (strchr(whole, ',') && !strpbrk(whole, "<("))
			split_list(arena, whole, ",", patterns);
	}
	return NULL;
}

static struct error *parse_conditions(const string_vector *texts, struct arena *arena,
				      struct filter *filter)
{
	if (texts->count > CONDITIONS_MAX)
		return error_usage("--where: there are more than the limit of %d conditions",
				   CONDITIONS_MAX);
	vector_for_each(text, texts) {
		struct condition condition = condition_parse(*text, arena);
		enum field field =
			condition.problem ? NO_FIELD : field_named(NULL, condition.field);
		if (field_is_code(field))
			vector_push(&filter->code_conditions, condition);
		else if (!filter_narrow_span(filter, &condition))
			vector_push(&filter->conditions, condition);
	}
	return NULL;
}

struct error *filter_parse(const struct filter_texts *texts, struct arena *arena,
			   struct filter *filter)
{
	filter->own_code = texts->own_code;
	filter->critical_path = texts->critical_path;
	if (texts->time)
		TRY(error_prefix(parse_span(texts->time, filter), "--time: "));
	if (texts->slower_than)
		TRY(error_prefix(parse_slowness(texts->slower_than, arena, &filter->slow),
				 "--slower-than: "));
	TRY(parse_patterns("--during", &texts->during, arena, &filter->during));
	TRY(parse_conditions(&texts->conditions, arena, filter));
	TRY(parse_id_lists("--pid", &texts->pids, &filter->pids));
	TRY(parse_id_lists("--tid", &texts->tids, &filter->tids));
	TRY(parse_id_lists("--cpu", &texts->cpus, &filter->cpus));
	vector_for_each(comm, &texts->comms) {
		vector_push(&filter->comms, *comm);
		split_list(arena, *comm, ",", &filter->comms);
	}
	TRY(parse_patterns("--region", &texts->regions, arena, &filter->regions));
	TRY(parse_patterns("--symbols", &texts->symbols, arena, &filter->symbols));
	TRY(parse_patterns("--dsos", &texts->objects, arena, &filter->objects));
	TRY(parse_patterns("--focus", &texts->focus, arena, &filter->focus));
	TRY(parse_patterns("--ignore", &texts->ignore, arena, &filter->ignore));
	return parse_patterns("--hide", &texts->hide, arena, &filter->hide);
}
