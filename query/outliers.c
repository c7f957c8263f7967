#include "query/outliers.h"

#include "format/schema.h"
#include "query/replay/call_selection.h"

#include <math.h>

/* The tail of any spread is slower than its middle, so less than this is no outlier. */
static const double SLOWER_ENOUGH = 1.5;
/* A function is named if it has this much of the excess, by so many standard errors. */
static const double NOTABLE_SHARE = 0.25, SURE_ERRORS = 3;
static const double MOST_SHARE = 0.75; /* the same, with its callees */

void outliers_deinit(struct outliers *outliers)
{
	for (enum call_class class = 0; class < CALL_CLASSES; class ++)
		profile_deinit(&outliers->classes[class].profile);
	conclusions_deinit(&outliers->conclusions);
	vector_deinit(&outliers->rows);
	string_table_deinit(&outliers->keys);
	arena_deinit(&outliers->arena);
}

struct call_count {
	struct class_of_calls *class;
	const struct source *source;
};

static void count_call(void *context, const struct subject *call)
{
	const struct call_count *count = context;
	struct class_of_calls *class = count->class;
	if (!filter_accepts_origin(count->source->filter, call->origin))
		return;
	class->calls++;
	class->length_ns += call->counts[call->block->width - 1];
	const struct profile_event *clock = cpu_time_event(&class->profile);
	for (uint32_t i = 0; clock && i + 1 < call->block->width; i++)
		if (&class->profile.events.items[count->source->places[call->block->event + i]] ==
		    clock)
			class->on_cpu_ns += call->counts[i];
}

static struct error *count_calls(void *context, const struct source *source)
{
	struct class_of_calls *class = context;
	class->has_waits |= description_has_waits(replay_description(source->replay));
	class->has_stacks |= replay_description(source->replay)->call_graph != CALL_GRAPH_NONE;
	return visit_selected_calls(source->filter, count_call,
				    &(struct call_count){ class, source });
}

void outlier_row_add(struct outlier_row *sum, const struct outlier_row *row, size_t events,
		     struct arena *arena)
{
	sum->is_doubtful |= row->is_doubtful;
	for (enum call_class class = 0; class < CALL_CLASSES; class ++) {
		if (!sum->amounts[class])
			sum->amounts[class] =
				arena_alloc(arena, events * sizeof(struct hot_amount));
		for (size_t i = 0; row->amounts[class] && i < events; i++) {
			sum->amounts[class][i].count += row->amounts[class][i].count;
			sum->amounts[class][i].samples += row->amounts[class][i].samples;
		}
	}
}

static struct outlier_row *row_for(struct outliers *outliers, struct row_key key)
{
	row_key_keep(&key, &outliers->classes[CALLS_SLOW].profile.text);
	uint32_t number = string_table_add_bytes(&outliers->keys, &key, sizeof(key));
	if (number == outliers->rows.count)
		vector_push(&outliers->rows, (struct outlier_row){ (const void *)string_table_get(
						     &outliers->keys, number) });
	return &outliers->rows.items[number];
}

static void add_amounts(struct outliers *outliers, struct outlier_row *row, enum call_class class,
			const struct amount *amounts)
{
	size_t events = outliers_profile(outliers)->events.count;
	outlier_row_add(row, &(struct outlier_row){ 0 }, events, &outliers->arena);
	for (size_t i = 0; i < events; i++)
		row->amounts[class][i] =
			(struct hot_amount){ amounts[i].count, amounts[i].samples };
}

static void add_class(struct outliers *outliers, enum call_class class)
{
	const struct profile *profile = &outliers->classes[class].profile;
	add_amounts(outliers, &outliers->total, class, profile->total.amounts);
	vector_for_each(row, &profile->rows) {
		struct outlier_row *own = row_for(outliers, *row->key);
		add_amounts(outliers, own, class, row_with_callees(row).amounts);
		own->is_doubtful |=
			row->key->kind != READOUT_SAMPLE || row->key->is_truncated ||
			(row->blended && event_borrows_samples(profile, profile->main_event));
	}
}

double outlier_mean(const struct outliers *outliers, const struct outlier_row *row,
		    enum call_class class, size_t event)
{
	uint64_t calls = outliers->classes[class].calls;
	uint64_t count = row->amounts[class][event].count;
	const struct profile_event *of = &outliers_profile(outliers)->events.items[event];
	if (!calls || of->unavailable)
		return NAN;
	return count_as_real(of->kind, count) / (double)calls;
}

double outlier_waiting(const struct outliers *outliers, const struct outlier_row *row)
{
	const struct profile *profile = outliers_profile(outliers);
	double waiting = NAN;
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];
		if (event->kind == EVENT_KIND_DURATION && event->part_of &&
		    event->part_of == profile->main_event)
			waiting = (isnan(waiting) ? 0 : waiting) + outlier_excess(outliers, row, i);
	}
	return waiting;
}

static int compare_rows(const void *left, const void *right, void *outliers)
{
	const struct outlier_row *a = left, *b = right;
	const struct profile *profile = outliers_profile(outliers);
	return COMPARE(outlier_excess(outliers, b, profile->main_event),
		       outlier_excess(outliers, a, profile->main_event))
		       ?: row_key_compare(&profile->sort, a->key, b->key);
}

static void apply_limit(struct outliers *outliers, size_t limit)
{
	const struct profile *profile = outliers_profile(outliers);
	struct outlier_row other = *row_for(outliers, row_key_of_other(&profile->sort));
	outliers->rows.count--;
	for (size_t i = limit; i < outliers->rows.count; i++)
		outlier_row_add(&other, &outliers->rows.items[i], profile->events.count,
				&outliers->arena);
	other.is_doubtful = true;
	outliers->rows.count = limit;
	/* Inclusive counts overlap, and have no sum. */
	if (!profile->view.children)
		vector_push(&outliers->rows, other);
}

/* Samples are taken as Poisson. Each wait has its own length, which is no sample of anything. */
static double standard_error(const struct outliers *outliers, const struct outlier_row *row)
{
	const struct profile *profile = outliers_profile(outliers);
	double variance = 0;
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];
		if (event->kind == EVENT_KIND_DURATION || event->derived ||
		    (i != profile->main_event &&
		     (!event->part_of || event->part_of != profile->main_event)))
			continue;
		for (enum call_class class = 0; class < CALL_CLASSES; class ++)
			variance += pow(outlier_mean(outliers, row, class, i), 2) /
				    (double)MAX(row->amounts[class][i].samples, 1);
	}
	return sqrt(variance);
}

static double mean_length_ns(const struct class_of_calls *class)
{
	return (double)class->length_ns / (double)class->calls;
}

static double extra_length_ns(const struct outliers *outliers)
{
	return mean_length_ns(&outliers->classes[CALLS_SLOW]) -
	       mean_length_ns(&outliers->classes[CALLS_REST]);
}

#define SAY(conclusions, ...)                                                                      \
	vector_push(&(conclusions)->sentences, arena_printf(&(conclusions)->arena, __VA_ARGS__))

/* Without waits, the calls' own clock still tells how much of the extra time was not on a CPU. */
static double unseen_waits_ns(const struct outliers *outliers)
{
	const struct class_of_calls *slow = &outliers->classes[CALLS_SLOW],
				    *rest = &outliers->classes[CALLS_REST];
	double on_cpu_ns = (double)slow->on_cpu_ns / (double)slow->calls -
			   (double)rest->on_cpu_ns / (double)rest->calls;
	return slow->on_cpu_ns && !slow->has_waits ? extra_length_ns(outliers) - fmax(on_cpu_ns, 0)
						   : 0;
}

/* The part of a row's excess that was spent in the queue for a CPU. */
static double queued_ns(const struct outliers *outliers, const struct outlier_row *row)
{
	const struct profile *profile = outliers_profile(outliers);
	for (size_t i = 0; i < profile->events.count; i++) {
		const struct profile_event *event = &profile->events.items[i];
		if (!strcmp(event->name, "runnable-time") && event->part_of &&
		    event->part_of == profile->main_event)
			return outlier_excess(outliers, row, i);
	}
	return 0;
}

/* A function is not to blame for being preempted. */
static double own_excess(const struct outliers *outliers, const struct outlier_row *row)
{
	return outlier_excess(outliers, row, outliers_profile(outliers)->main_event) -
	       queued_ns(outliers, row);
}

/* Every caller of a cause has its excess too, so with callees it is the narrowest that has most. */
static const struct outlier_row *find_cause(const struct outliers *outliers, double whole)
{
	const struct profile *profile = outliers_profile(outliers);
	const struct outlier_row *best = NULL;
	double best_score = -INFINITY;
	vector_for_each(row, &outliers->rows) {
		double score = own_excess(outliers, row);
		if (score < (profile->view.children ? MOST_SHARE : NOTABLE_SHARE) * whole ||
		    (profile->view.children && (row->key->is_unnamed || row->is_doubtful)))
			continue;
		if (profile->view.children)
			score = -outlier_mean(outliers, row, CALLS_SLOW, profile->main_event) -
				outlier_mean(outliers, row, CALLS_REST, profile->main_event);
		if (score > best_score) {
			best = row;
			best_score = score;
		}
	}
	return whole > 0 && best && !best->is_doubtful ? best : NULL;
}

/* `whole` is the excess to be explained, which people know as `noun`. */
static void say_cause(const struct outliers *outliers, double whole, const char *noun,
		      struct conclusions *conclusions)
{
	const struct profile *profile = outliers_profile(outliers);
	const struct outlier_row *row = find_cause(outliers, whole);
	bool has_stacks = outliers->classes[CALLS_SLOW].has_stacks;
	if (!row) {
		SAY(conclusions, "No one function accounts for much of %s.", noun);
		if (has_stacks && !profile->view.children)
			conclusions->next = NEXT_OUTLIERS_WITH_CALLEES;
		return;
	}
	double excess = own_excess(outliers, row);
	if (excess < SURE_ERRORS * standard_error(outliers, row)) {
		SAY(conclusions, "They have too few samples to name a cause; record for longer, or "
				 "with a shorter period (-c).");
		return;
	}
	bool waits = outlier_waiting(outliers, row) - queued_ns(outliers, row) > excess / 2;
	SAY(conclusions, "Of %s, %.0f%% is %s%s %s.", noun, fmin(round(100 * excess / whole), 100),
	    waits ? "spent waiting " : "", profile->view.children ? "under" : "in",
	    row->key->symbol);
	if (waits && (profile->hides_system_code || profile->view.children))
		conclusions->next = NEXT_DURING;
	else if (!row->key->is_unnamed)
		conclusions_set_next(conclusions,
				     profile->view.children ? NEXT_CALLEES
				     : has_stacks	    ? NEXT_CALLERS
							    : NEXT_LINES,
				     row->key->symbol);
}

static void explain_difference(const struct outliers *outliers, struct conclusions *conclusions)
{
	const struct profile *profile = outliers_profile(outliers);
	const struct profile_event *event = &profile->events.items[profile->main_event];
	double extra_ns = extra_length_ns(outliers), unseen_ns = unseen_waits_ns(outliers),
	       queue_ns = queued_ns(outliers, &outliers->total);
	double aside_ns = unseen_ns + queue_ns, whole = own_excess(outliers, &outliers->total);
	bool is_elapsed = event->derived || event == cpu_time_event(profile);
	bool says_aside = aside_ns > NOTABLE_SHARE * extra_ns;
	if (says_aside)
		SAY(conclusions, "%s of the difference was spent waiting%s.",
		    format_duration((uint64_t)aside_ns).text,
		    queue_ns ? " for a CPU" : "; record with --off-cpu to see where");
	if (says_aside && queue_ns)
		conclusions->next = NEXT_DURING;
	if (!sort_has(&profile->sort, FIELD_SYMBOL) ||
	    (says_aside &&
	     extra_ns - aside_ns <
		     (SLOWER_ENOUGH - 1) * mean_length_ns(&outliers->classes[CALLS_REST])))
		return;
	if (!is_elapsed)
		say_cause(outliers, whole,
			  arena_printf(&conclusions->arena, "the extra %s", event->name),
			  conclusions);
	else if (!says_aside && (event->derived || !outliers->classes[CALLS_SLOW].has_waits))
		say_cause(outliers, fmax(whole, extra_ns), "the extra time", conclusions);
	else
		say_cause(outliers, whole,
			  event->derived ? "the remainder" : "the extra time on a CPU",
			  conclusions);
}

static void conclude_outliers(const struct outliers *outliers, struct conclusions *conclusions)
{
	const struct class_of_calls *slow = &outliers->classes[CALLS_SLOW],
				    *rest = &outliers->classes[CALLS_REST];
	const char *name = conclusions->subject = *slow->filter.regions.items;
	uint64_t calls = slow->calls + rest->calls;
	conclusions->next = NEXT_ALL_CALLS;
	if (!calls) {
		SAY(conclusions, "No exact call of %s passes the filters.", name);
		return;
	}
	if (!slow->calls || !rest->calls) {
		SAY(conclusions,
		    "%s of the %s call%s of %s took longer than %s, so there is nothing to "
		    "compare.",
		    slow->calls ? "Each" : "None", format_count(calls).text, calls == 1 ? "" : "s",
		    name, slow->filter.slow.typed);
		return;
	}
	SAY(conclusions, "On average, the slowest %s of %s calls of %s took %s, and the rest %s.",
	    format_count(slow->calls).text, format_count(calls).text, name,
	    format_duration((uint64_t)mean_length_ns(slow)).text,
	    format_duration((uint64_t)mean_length_ns(rest)).text);
	conclusions->next = NEXT_FUNCTIONS;
	if (mean_length_ns(slow) < SLOWER_ENOUGH * mean_length_ns(rest))
		SAY(conclusions, "That is much the same, so there are no outliers to explain.");
	else
		explain_difference(outliers, conclusions);
}

struct error *outliers_find(struct outliers *outliers, struct dataset *dataset,
			    const struct query *query)
{
	/* Such a filter keeps a call by one rule, and its samples by another. */
	if (query->filter->cpus.count || filter_tests_field(query->filter, FIELD_CPU) ||
	    filter_tests_field(query->filter, FIELD_DURATION))
		return error_usage("--outliers compares whole calls, so it cannot filter by CPU or "
				   "duration; choose the slow calls with --slower-than");
	for (enum call_class class = 0; class < CALL_CLASSES; class ++) {
		struct class_of_calls *calls = &outliers->classes[class];
		calls->filter = *query->filter;
		if (!calls->filter.slow.typed)
			calls->filter.slow = (struct slowness){ "p99", .top_ppm = MILLION / 100 };
		calls->filter.slow.takes_the_rest = class == CALLS_REST;
		/* A mean needs all the samples of the calls that it counts, and no others. */
		calls->filter.slow.takes_whole_calls = true;
		struct query asked = *query;
		asked.filter = &calls->filter;
		asked.view.limit = 0;
		asked.explains_time = true;
		asked.examine = count_calls;
		asked.context = calls;
		if (class == CALLS_SLOW)
			outliers->query = asked;
		TRY(dataset_ask(dataset, &asked, &calls->profile));
		add_class(outliers, class);
	}
	outliers->query.view.limit = query->view.limit;
	/* Whether there are enough is judged for each function here. */
	findings_drop(&outliers->classes[CALLS_SLOW].profile.findings, FINDING_FEW_SAMPLES);
	if (!outliers->classes[CALLS_SLOW].calls || !outliers->classes[CALLS_REST].calls)
		outliers->rows.count = 0;
	if (outliers->rows.count)
		qsort_r(outliers->rows.items, outliers->rows.count, sizeof(struct outlier_row),
			compare_rows, outliers);
	conclude_outliers(outliers, &outliers->conclusions);
	if (query->view.limit && outliers->rows.count > query->view.limit)
		apply_limit(outliers, query->view.limit);
	return NULL;
}
