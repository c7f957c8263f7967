#include "symbols/jit/hits.h"

#include "base/arithmetic.h"
#include "base/clock.h"

enum {
	/* A review that only new lines call for waits until it costs each report about so many. */
	REVIEWED_PER_REPORT = 1000,
};

/* A call may be stored that long after it ended. */
static const uint64_t LATE_HIT_NS = 3 * NS_PER_S;

/* A line that names some hit. */
struct sighting {
	const struct jit_line *line;
	uint64_t start; /* in this process */
	uint64_t since_ns;
	uint32_t serial; /* 0 for an inherited one, which comes before all others */
};

typedef VECTOR(struct sighting) sightings;

void jit_hits_deinit(struct jit_hits *hits)
{
	vector_deinit(&hits->all);
	map_deinit(&hits->by_code);
	map_deinit(&hits->told);
	vector_deinit(&hits->told_since);
}

bool jit_hits_note(struct jit_hits *hits, struct jit_file *file, struct jit_hit hit)
{
	jit_file_catch_up(file, hit.span.to_ns);
	AUTO_VECTOR u32_vector numbers = { 0 };
	struct jit_share view = jit_file_find_around(file, hit.address, hit.span, &numbers);
	uint64_t since_ns = 0;
	vector_for_each(number, &numbers) {
		uint64_t its_ns = jit_lines_get(view.lines, *number)->since_ns;
		if (its_ns <= hit.span.from_ns) {
			since_ns = its_ns;
			break;
		}
		if (its_ns <= hit.span.to_ns)
			return false;
	}
	hits->was_hit = true;
	uint32_t index =
		*map_insert(&hits->by_code, hit.address, since_ns, (uint32_t)hits->all.count);
	if (index == hits->all.count) {
		vector_push(&hits->all, hit);
		return true;
	}
	struct jit_hit *known = &hits->all.items[index];
	known->span.from_ns = MIN(known->span.from_ns, hit.span.from_ns);
	known->span.to_ns = MAX(known->span.to_ns, hit.span.to_ns);
	known->count += hit.count;
	return true;
}

/* The part of a hit's count that fell while it is not known which of two lines held. */
static uint64_t count_in_doubt(const struct jit_lines *lines, const struct jit_hit *hit,
			       const struct jit_line *line, const struct jit_line *before)
{
	if (!before || !line->doubt || !strcmp(line->name, before->name))
		return 0;
	struct time_span doubt = lines->doubts.items[line->doubt - 1], span = hit->span;
	uint64_t shared_ns = subtract_or_zero(MIN(doubt.to_ns, span.to_ns + 1),
					      MAX(doubt.from_ns, span.from_ns));
	return proportion(hit->count, shared_ns, span.to_ns - span.from_ns + 1 ?: 1);
}

/* Adds the lines that held during the hit. False if there are none. */
static bool look_up(struct jit_hits *hits, struct jit_file *file, const struct jit_hit *hit,
		    sightings *seen)
{
	AUTO_VECTOR u32_vector numbers = { 0 };
	const struct jit_line *inherited = jit_file_find_inherited(file, hit->address);
	struct jit_share view = jit_file_find_around(file, hit->address, hit->span, &numbers);
	uint64_t doubted = 0;
	bool is_covered = false;
	for (size_t i = 0; i < numbers.count; i++) {
		struct jit_line *line = jit_lines_get(view.lines, numbers.items[i]);
		const struct jit_line *before =
			i + 1 < numbers.count ? jit_lines_get(view.lines, numbers.items[i + 1])
					      : inherited;
		doubted += count_in_doubt(view.lines, hit, line, before);
		/* Code may run long before it is listed, so the first line there holds at once. */
		uint64_t since_ns =
			before ? line->since_ns : MIN(line->since_ns, hit->span.from_ns);
		if (is_covered || since_ns > hit->span.to_ns)
			continue;
		line->is_sampled = true;
		vector_push(seen, (struct sighting){ line, line->start + view.bias, since_ns,
						     line->serial });
		is_covered = since_ns <= hit->span.from_ns;
	}
	if (!is_covered && inherited)
		vector_push(seen, (struct sighting){ inherited, inherited->start });
	bool is_named = is_covered || inherited;
	hits->misses |= !is_named;
	hits->counts.unnamed += is_named ? 0 : hit->count;
	hits->counts.doubted += MIN(doubted, hit->count);
	return is_named;
}

static int compare_sightings(const void *left, const void *right)
{
	const struct sighting *a = left, *b = right;
	return COMPARE(a->serial, b->serial) ?: COMPARE(a->since_ns, b->since_ns);
}

static void tell(struct jit_hits *hits, uint32_t object, const struct sighting *sighting,
		 struct generated_code *code)
{
	const struct jit_line *line = sighting->line;
	uint32_t index = *map_insert(&hits->told, sighting->start,
				     (uint64_t)sighting->serial << 32 | line->size,
				     (uint32_t)hits->told_since.count);
	if (index == hits->told_since.count)
		vector_push(&hits->told_since, UINT64_MAX);
	else if (hits->told_since.items[index] <= sighting->since_ns)
		return;
	hits->told_since.items[index] = sighting->since_ns;
	hits->is_out_of_order |= sighting->serial < hits->highest_told;
	hits->highest_told = MAX(hits->highest_told, sighting->serial);
	struct generated_function found = { object,
					    { sighting->start, line->size,
					      arena_strdup(&code->names, line->name) },
					    sighting->since_ns };
	if (line->tables) {
		found.source_size = (uint32_t)cursor_left(&line->tables->source);
		found.source = arena_copy(&code->names, line->tables->source.at, found.source_size);
	}
	vector_push(&code->functions, found);
}

static uint64_t count_serials(const struct jit_file *file)
{
	uint64_t serials = file->lines.serials;
	vector_for_each(share, &file->shares)
		serials += share->lines->serials;
	for (const struct jit_file *from = file->heritage.file; from; from = from->heritage.file)
		serials += from->lines.serials;
	return serials;
}

static bool needs_review(struct jit_hits *hits, const struct jit_file *file)
{
	return file->closed || file->version != hits->version_at_review ||
	       (++hits->reports_since_review * REVIEWED_PER_REPORT >= hits->all.count &&
		count_serials(file) != hits->serials_at_review);
}

/* So that every hit is looked up again. */
static void begin_review(struct jit_hits *hits, struct jit_file *file)
{
	hits->looked_up = hits->reports_since_review = 0;
	hits->version_at_review = file->version;
	hits->serials_at_review = count_serials(file);
	hits->counts = (struct generated_counts){ 0 };
	hits->misses = false;
	/* Waiting for the hits to double keeps the recording in proportion. */
	if (!hits->is_out_of_order ||
	    (!file->closed && hits->all.count <= 2 * hits->hits_at_retelling))
		return;
	map_clear(&hits->told);
	hits->told_since.count = hits->highest_told = 0;
	hits->is_out_of_order = false;
	hits->hits_at_retelling = hits->all.count;
}

void jit_hits_report(struct jit_hits *hits, struct jit_file *file, uint32_t object, uint64_t now_ns,
		     struct generated_code *code)
{
	/* Reading moves lines, so it is done with before any is pointed to. */
	for (struct jit_file *from = file->heritage.file; from; from = from->heritage.file)
		jit_file_catch_up(from, file->closed ? UINT64_MAX : now_ns);
	size_t known = hits->looked_up;
	bool prunes = file->owners == 1 && !file->closed &&
		      file->lines.all.count > 2 * hits->lines_at_pruning;
	if (prunes || needs_review(hits, file))
		begin_review(hits, file);
	AUTO_VECTOR sightings seen = { 0 };
	for (; hits->looked_up < hits->all.count; hits->looked_up++)
		if (!look_up(hits, file, &hits->all.items[hits->looked_up], &seen))
			hits->was_missed |= hits->looked_up >= known;
	/* In a recording too, the later of two functions holds. */
	vector_sort(&seen, compare_sightings);
	vector_for_each(sighting, &seen)
		tell(hits, object, sighting, code);
	if (!prunes)
		return;
	jit_lines_prune(&file->lines, file->version, subtract_or_zero(now_ns, LATE_HIT_NS));
	hits->lines_at_pruning = file->lines.all.count;
}
