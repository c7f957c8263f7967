#include "query/conclusions.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/files.h"
#include "query/replay/own_code.h"
#include "query/replay/pattern.h"
#include "query/spoken_names.h"

#include <math.h>

/* Each is in percent. */
enum {
	OUTLIER_TIMES = 3, /* as long as the median call */
	/* Of the total. With less, a function is one of many, and mending it gains little. */
	HOT_SHARE = 10,
	/* With this much in its callees, a function stands for a phase of a flat profile. */
	PHASE_SHARE = 20,
	/* With this much in no function, the hottest one may be among what was not seen. */
	DOUBTFUL_SHARE = 25,
	MOST = 50,
	/* Of a function's counts. */
	CALLER_SHARE = 15,
	NEARLY_ALL = 95,
};

enum {
	/* A caller's share of fewer samples is mostly chance. */
	CALLER_SAMPLES_MIN = 10,
	/* A critical path that ran for less has too few samples to place that. */
	PATH_RUNNING_MIN_NS = 50 * NS_PER_MS,
};

/* One measure, on its way to a sentence. */
struct reasoning {
	const struct profile *profile;
	const struct hot_code *hot;
	enum hot_measure measure;
	const struct profile_event *event;
	const char *noun;
	uint64_t total;
	uint64_t ownerless; /* sampled, but under no function of the program's own */
	const struct hot_function *first, *second, *first_system, *phase; /* each may be NULL */
	struct output *text;
	struct conclusions *conclusions;
};

void conclusions_deinit(struct conclusions *conclusions)
{
	vector_deinit(&conclusions->sentences);
	arena_deinit(&conclusions->arena);
}

const struct profile_event *cpu_time_event(const struct profile *profile)
{
	/* The clock of a whole CPU runs while that is idle, too. */
	vector_for_each(source, &profile->sources)
		if (starts_with(source->subject, "-a") || starts_with(source->subject, "-C"))
			return NULL;
	vector_for_each(event, &profile->events)
		if (!event->unavailable && (starts_with(event->name, "task-clock") ||
					    starts_with(event->name, "cpu-clock")))
			return event;
	return NULL;
}

static bool reaches(uint64_t part, uint64_t whole, unsigned percent)
{
	return (unsigned __int128)part * 100 >= (unsigned __int128)whole * percent;
}

/* It rounds to 100 only if the part is the whole. */
static int percent_of(uint64_t part, uint64_t whole)
{
	return part >= whole ? 100 : (int)fmin(round(100 * (double)part / (double)whole), 99);
}

static uint64_t charged(const struct reasoning *reasoning, const struct hot_function *function)
{
	return function ? function->charged[reasoning->measure].count : 0;
}

/* Only some stacks were summed. A share may then be off by a point, so bounds widen by that. */
static bool is_estimate(const struct reasoning *reasoning)
{
	return reasoning->hot->is_estimate && reasoning->measure == HOT_WORK;
}

/* Waits are measured one by one, so a few of them are no matter of chance. */
static bool has_samples(const struct reasoning *reasoning, uint64_t samples, uint64_t least)
{
	return reasoning->measure == HOT_WAITS || samples >= least;
}

/* The lower end of Wilson's interval for a share of so many samples. One in 200 lies below it. */
static double least_share(double share, double samples)
{
	const double z = 2.58, spread = z * z / samples;
	return (share + spread / 2 - sqrt(spread * (share * (1 - share) + spread / 4))) /
	       (1 + spread);
}

static bool is_hot(const struct reasoning *reasoning, const struct hot_function *function)
{
	return function && reaches(charged(reasoning, function), reasoning->total, HOT_SHARE) &&
	       has_samples(reasoning, function->charged[reasoning->measure].samples,
			   CALLER_SAMPLES_MIN);
}

/* Ties go by name, since the order in which threads summed the blocks must not show. */
static bool exceeds(uint64_t count, const struct hot_function *function, uint64_t other_count,
		    const struct hot_function *other)
{
	if (!other || count != other_count)
		return count > other_count;
	return (strcmp(function->symbol, other->symbol)
			?: strcmp(function->object, other->object)) < 0;
}

static bool outweighs(const struct reasoning *reasoning, const struct hot_function *function,
		      const struct hot_function *other)
{
	return exceeds(charged(reasoning, function), function, charged(reasoning, other), other);
}

/* The phase is the smallest inclusive count that is large enough, as the largest is main's. */
static void rank_functions(struct reasoning *reasoning)
{
	enum hot_measure measure = reasoning->measure;
	reasoning->ownerless =
		reasoning->event->sampled - (measure == HOT_WAITS ? reasoning->hot->idle : 0);
	vector_for_each(function, &reasoning->hot->functions) {
		if (!function->is_own) {
			if (outweighs(reasoning, function, reasoning->first_system))
				reasoning->first_system = function;
			continue;
		}
		reasoning->ownerless -= charged(reasoning, function);
		if (outweighs(reasoning, function, reasoning->first)) {
			reasoning->second = reasoning->first;
			reasoning->first = function;
		} else if (outweighs(reasoning, function, reasoning->second)) {
			reasoning->second = function;
		}
		const struct hot_function *phase = reasoning->phase;
		uint64_t inclusive = function->inclusive[measure];
		if (!function->is_unnamed && reaches(inclusive, reasoning->total, PHASE_SHARE) &&
		    !reaches(inclusive, reasoning->event->sampled, NEARLY_ALL) &&
		    (!phase || exceeds(phase->inclusive[measure], phase, inclusive, function)))
			reasoning->phase = function;
	}
}

/* The largest link of a function, other than `but`. */
static const struct hot_link *largest_link(const struct reasoning *reasoning,
					   const struct hot_function *function,
					   enum hot_relation relation, const struct hot_link *but)
{
	const struct hot_function *all = reasoning->hot->functions.items;
	const struct hot_link *best = NULL;
	vector_for_each(link, &reasoning->hot->links)
		if (link != but && all + link->function == function && link->relation == relation &&
		    link->measure == reasoning->measure &&
		    (!best || exceeds(link->amount.count, all + link->other, best->amount.count,
				      all + best->other)))
			best = link;
	return best;
}

/* A runtime's function that only wraps the program's lambda has a name that nobody wrote. */
static void say_caller(struct output *text, const struct hot_function *function)
{
	const char *wrapped = wrapped_own_code(function->symbol);
	if (wrapped)
		output_string(text, wrapped);
	else
		say_name(text, function);
}

/* The system code that has most of a function's counts, and not by chance; or NULL. */
static const struct hot_link *main_callee(const struct reasoning *reasoning,
					  const struct hot_function *function)
{
	const struct hot_link *link = largest_link(reasoning, function, HOT_SYSTEM_CALLEE, NULL);
	const struct hot_amount *whole = &function->charged[reasoning->measure];
	if (!link || !whole->count)
		return NULL;
	double share = (double)link->amount.count / (double)whole->count;
	if (reasoning->measure == HOT_WORK)
		share = least_share(share, (double)MAX(whole->samples, 1));
	return share > 0.5 ? link : NULL;
}

static uint64_t in_system_callees(const struct reasoning *reasoning,
				  const struct hot_function *function)
{
	uint64_t count = 0;
	vector_for_each(link, &reasoning->hot->links)
		if (reasoning->hot->functions.items + link->function == function &&
		    link->relation == HOT_SYSTEM_CALLEE && link->measure == reasoning->measure)
			count += link->amount.count;
	return count;
}

/* The caller that tells more of a function with no name than its address would, or NULL. */
static const struct hot_function *stand_in(const struct reasoning *reasoning,
					   const struct hot_function *function)
{
	const struct hot_link *link = largest_link(reasoning, function, HOT_CALLER, NULL);
	return function->is_unnamed && link &&
			       reaches(link->amount.count, charged(reasoning, function), NEARLY_ALL)
		       ? &reasoning->hot->functions.items[link->other]
		       : NULL;
}

/* Its name and, as its row in a plain table has less, the library calls that count for it. */
static void say_function(const struct reasoning *reasoning, const struct hot_function *function)
{
	const struct hot_function *caller = stand_in(reasoning, function);
	output_string(reasoning->text, caller ? "unnamed code under " : "");
	const char *wrapped = caller ? NULL : wrapped_own_code(function->symbol);
	if (wrapped)
		output_printf(reasoning->text, "%s inlined into ", wrapped);
	say_name(reasoning->text, caller ?: function);
	const struct hot_link *link = main_callee(reasoning, function);
	const struct hot_function *callee =
		link ? &reasoning->hot->functions.items[link->other] : NULL;
	/* An interpreter's own functions tell the user nothing. */
	if (starts_with(function->symbol, "py::"))
		return;
	if (callee && !callee->is_unnamed) {
		output_string(reasoning->text, " (mostly in ");
		say_name(reasoning->text, callee);
		output_char(reasoning->text, ')');
	} else if (reaches(in_system_callees(reasoning, function), charged(reasoning, function),
			   100 - NEARLY_ALL)) {
		output_string(reasoning->text, " (with its library calls)");
	}
}

static void say_callers(const struct reasoning *reasoning, const struct hot_function *function)
{
	if (stand_in(reasoning, function))
		return;
	uint64_t whole = charged(reasoning, function), indirect = 0;
	const struct hot_link *links[2];
	size_t count = 0;
	for (; count < ARRAY_SIZE(links); count++) {
		const struct hot_link *link =
			largest_link(reasoning, function, HOT_CALLER, count ? links[0] : NULL);
		if (!link || !reaches(link->amount.count, whole, CALLER_SHARE) ||
		    !has_samples(reasoning, link->amount.samples, CALLER_SAMPLES_MIN))
			break;
		links[count] = link;
		indirect += link->indirect;
	}
	for (size_t i = 0; i < count; i++) {
		output_string(reasoning->text, i ? " and "
					       : reaches(indirect, whole, CALLER_SHARE)
						       ? ", under "
						       : ", called from ");
		say_caller(reasoning->text, &reasoning->hot->functions.items[links[i]->other]);
		if (!reaches(links[i]->amount.count, whole, NEARLY_ALL))
			output_printf(reasoning->text, " (%d%%)",
				      percent_of(links[i]->amount.count, whole));
	}
}

void conclusions_set_next(struct conclusions *conclusions, enum next_question next,
			  const char *symbol)
{
	AUTO_FREE char *bare = name_to_type(symbol);
	conclusions->next = next;
	conclusions->subject =
		arena_strdup(&conclusions->arena, names_function(bare, symbol) ? bare : symbol);
}

static void choose_next(const struct reasoning *reasoning, const struct hot_function *function)
{
	bool is_in_itself = !reaches(in_system_callees(reasoning, function),
				     charged(reasoning, function), MOST);
	/* What a runtime does for a line is the cost of that line. */
	is_in_itself |= function->has_recorded_lines && reasoning->profile->hides_system_code;
	bool is_worth_listing =
		is_in_itself && reasoning->measure == HOT_WORK && !reasoning->profile->view.inlined;
	if (!strcmp(function->symbol, "[unknown]"))
		reasoning->conclusions->next = NEXT_CHECK;
	else if (is_worth_listing && hot_code_can_list(reasoning->hot, function))
		conclusions_set_next(reasoning->conclusions, NEXT_ANNOTATE, function->symbol);
	else if (is_worth_listing && function->has_recorded_lines)
		conclusions_set_next(reasoning->conclusions, NEXT_LINES, function->symbol);
	else if (reasoning->hot->has_stacks)
		conclusions_set_next(reasoning->conclusions, NEXT_CALLERS, function->symbol);
}

/* A share for "at least", so it is rounded down. */
static int least_percent(const struct reasoning *reasoning, const struct hot_function *function)
{
	return (int)proportion(100, charged(reasoning, function), reasoning->total) -
	       is_estimate(reasoning);
}

static void say_hottest(const struct reasoning *reasoning)
{
	const struct hot_function *first = reasoning->first, *second = reasoning->second;
	/* What lost its callers may belong to this function too. */
	bool is_least = findings_have(&reasoning->profile->findings, FINDING_CUT_STACKS) &&
			reaches(reasoning->ownerless, reasoning->total, 100 - NEARLY_ALL);
	output_printf(reasoning->text, "%s%d%% of %s is in ",
		      is_least		       ? "At least "
		      : is_estimate(reasoning) ? "About "
					       : "",
		      is_least ? least_percent(reasoning, first)
			       : percent_of(charged(reasoning, first), reasoning->total),
		      reasoning->noun);
	say_function(reasoning, first);
	say_callers(reasoning, first);
	/* Chance may have put either of the two ahead. */
	if (is_hot(reasoning, second) &&
	    reaches(charged(reasoning, second), charged(reasoning, first), MOST)) {
		output_printf(reasoning->text, "; %d%% is in ",
			      percent_of(charged(reasoning, second), reasoning->total));
		say_function(reasoning, second);
	}
	choose_next(reasoning, first);
}

static void say_flat(const struct reasoning *reasoning)
{
	double largest = (double)charged(reasoning, reasoning->first) / (double)reasoning->total;
	output_printf(reasoning->text,
		      "No function of the program's own was seen to have over %.0f%% of %s",
		      ceil(100 * largest) + is_estimate(reasoning), reasoning->noun);
	reasoning->conclusions->next = reasoning->hot->has_stacks ? NEXT_CHILDREN : NEXT_TIME;
	if (!reasoning->phase)
		return;
	output_printf(
		reasoning->text, ", but %s%d%% is under ", is_estimate(reasoning) ? "about " : "",
		percent_of(reasoning->phase->inclusive[reasoning->measure], reasoning->total));
	say_name(reasoning->text, reasoning->phase);
	conclusions_set_next(reasoning->conclusions, NEXT_CALLEES, reasoning->phase->symbol);
}

/* What is in no function of the program's own may belong to any of them. */
static void say_doubt(const struct reasoning *reasoning)
{
	const struct profile_event *event = reasoning->event;
	uint64_t unplaced = event->gap + event->tail, kernel = event->gap_by_cause[GAP_KERNEL];
	bool is_kernel = reaches(kernel, unplaced, NEARLY_ALL);
	bool is_system = reasoning->ownerless > unplaced;
	uint64_t count = is_system ? reasoning->ownerless : is_kernel ? kernel : unplaced;
	output_printf(reasoning->text, "%s%d%% of %s is %s",
		      is_system && is_estimate(reasoning) ? "About " : "",
		      percent_of(count, reasoning->total), reasoning->noun,
		      is_system	  ? "in system code with no known caller in the program"
		      : is_kernel ? "in the kernel, which was not sampled"
				  : "in no known function");
	reasoning->conclusions->next = is_system ? NEXT_TIME : NEXT_CHECK;
	const struct hot_function *system = reasoning->first_system;
	if (is_system && system && is_hot(reasoning, system) && !system->is_unnamed) {
		output_printf(reasoning->text, ", such as ");
		say_name(reasoning->text, system);
		output_printf(reasoning->text, " (%d%%)",
			      percent_of(charged(reasoning, system), reasoning->total));
	}
	if (!is_hot(reasoning, reasoning->first) ||
	    reaches(unplaced - kernel, reasoning->total, MOST))
		return;
	output_printf(reasoning->text, "; at least %d%% is in ",
		      least_percent(reasoning, reasoning->first));
	say_function(reasoning, reasoning->first);
	say_callers(reasoning, reasoning->first);
	choose_next(reasoning, reasoning->first);
}

/* Few samples give no percentage, but they can show that one function has more than half. */
static void say_majority(const struct reasoning *reasoning, uint64_t samples)
{
	const struct hot_function *first = reasoning->first;
	reasoning->conclusions->next = NEXT_CHECK;
	if (!first || !is_hot(reasoning, first))
		return;
	uint64_t its_samples = first->charged[reasoning->measure].samples;
	double sampled = (double)reasoning->event->sampled;
	/* Samples may differ in weight, so both their number and their counts must agree. */
	double share = fmin((double)its_samples / (double)samples,
			    (double)charged(reasoning, first) / sampled);
	if (least_share(share, (double)samples) * sampled <= (double)reasoning->total / 2)
		return;
	output_printf(reasoning->text, "With %u of %u samples, most of %s is in ",
		      (unsigned)its_samples, (unsigned)samples, reasoning->noun);
	say_function(reasoning, first);
	reasoning->conclusions->counts_its_samples = true;
	choose_next(reasoning, first);
}

/* Whether the event's counts by function can be believed at all. */
static bool is_placed_well(const struct reasoning *reasoning, uint32_t index)
{
	const struct profile *profile = reasoning->profile;
	return !reasoning->event->throttled && !reasoning->event->is_misplaced &&
	       !(event_borrows_samples(profile, index) && profile->blend_remedy) &&
	       !findings_have(&profile->findings, FINDING_PACKAGE_WIDE);
}

static void reason(struct reasoning *reasoning, uint32_t index)
{
	if (!is_placed_well(reasoning, index)) {
		reasoning->conclusions->next = NEXT_CHECK;
		return;
	}
	rank_functions(reasoning);
	uint64_t largest = charged(reasoning, reasoning->first);
	uint64_t doubtful = reasoning->event->gap + reasoning->event->tail + reasoning->ownerless;
	uint64_t samples = reasoning->profile->total.amounts[index].samples;
	if (!has_samples(reasoning, samples, ENOUGH_SAMPLES))
		say_majority(reasoning, samples);
	else if (reaches(doubtful, reasoning->total, DOUBTFUL_SHARE) && doubtful > largest)
		say_doubt(reasoning);
	else if (is_hot(reasoning, reasoning->first))
		say_hottest(reasoning);
	else if (!reaches(largest, reasoning->total, HOT_SHARE))
		say_flat(reasoning);
}

static char *noun_of(const struct profile *profile, const struct hot_code *hot, uint32_t index)
{
	const struct profile_event *event = &profile->events.items[index];
	if (index && index == profile_path_event(profile) &&
	    profile->total.amounts[index].count == profile_path_ns(profile))
		return xstrdup(profile->filtered ? "the critical path" : "the elapsed time");
	const char *common = event == cpu_time_event(profile)		? "CPU time"
			     : strcmp(event->name, "blocked-time") != 0 ? NULL
			     : hot->idle				? "other waiting"
									: "waiting";
	return xasprintf("%s%s",
			 profile->filtered ? "the selected "
			 : common	   ? "the "
					   : "",
			 common ?: event->name);
}

static void conclude_measure(const struct profile *profile, const struct hot_code *hot,
			     enum hot_measure measure, struct conclusions *conclusions)
{
	uint32_t index = hot->events[measure] - 1;
	const struct profile_event *event = &profile->events.items[index];
	uint64_t total =
		profile->total.amounts[index].count - (measure == HOT_WAITS ? hot->idle : 0);
	uint64_t whole = profile->total.amounts[event->part_of ?: index].count;
	/* Each thread that sleeps adds to thread-time, but makes the CPU time matter no less. */
	if (event->part_of && measure == HOT_WORK)
		whole = MIN(whole, profile_duration_ns(profile));
	/* The two totals differ where a member was made to follow its leader's readouts. */
	if (event->unavailable || !total || total != hot->totals[measure] ||
	    !reaches(total, whole, 100 - NEARLY_ALL))
		return;
	AUTO_FREE char *noun = noun_of(profile, hot, index);
	CLEANUP(output_deinit) struct output text;
	output_init(&text, OUTPUT_TO_MEMORY, NULL);
	reason(&(struct reasoning){ profile, hot, measure, event, noun, total, .text = &text,
				    .conclusions = conclusions },
	       index);
	if (text.buffer.count)
		vector_push(&conclusions->sentences,
			    arena_printf(&conclusions->arena, "%s.", output_text(&text)));
}

static void say_states(const struct profile *profile, struct conclusions *conclusions)
{
	const uint64_t *ns = profile->path_ns_by_state, whole_ns = profile_path_ns(profile);
	if (!whole_ns || profile->total.amounts[profile->main_event].count != whole_ns)
		return;
	int unknown = percent_of(ns[PATH_UNKNOWN], whole_ns);
	const char *rest =
		unknown ? arena_printf(&conclusions->arena, "; %d%% is unknown", unknown) : "";
	vector_push(
		&conclusions->sentences,
		arena_printf(&conclusions->arena,
			     "The critical path is %d%% running, %d%% waiting for a CPU and %d%% "
			     "blocked%s.",
			     percent_of(ns[PATH_RUNNING], whole_ns),
			     percent_of(ns[PATH_RUNNABLE], whole_ns),
			     percent_of(ns[PATH_BLOCKED], whole_ns), rest));
}

/* What bounds the elapsed time comes first, however much more other threads ran or waited. */
static void conclude_path(const struct profile *profile, const struct hot_code *hot,
			  struct conclusions *conclusions)
{
	uint64_t running_ns = profile->path_ns_by_state[PATH_RUNNING];
	if (running_ns >= PATH_RUNNING_MIN_NS ||
	    !reaches(running_ns, profile_path_ns(profile), DOUBTFUL_SHARE))
		conclude_measure(profile, hot, HOT_WAITS, conclusions);
	if (!hot->events[HOT_WORK]) {
		say_states(profile, conclusions);
		return;
	}
	conclude_measure(profile, hot, HOT_WORK, conclusions);
	conclusions->next = NEXT_CRITICAL_PATH;
}

/* Where gains and losses cancel, a share of the total says nothing. */
static bool has_losses(const struct profile *profile)
{
	enum event_kind kind = profile->events.items[profile->main_event].kind;
	vector_for_each(row, &profile->rows)
		if (kind == EVENT_KIND_SIGNED && row->amounts &&
		    row->amounts[profile->main_event].count > INT64_MAX)
			return true;
	return false;
}

void conclude_profile(const struct profile *profile, struct hot_code *hot,
		      struct conclusions *conclusions)
{
	const struct view *view = &profile->view;
	if (view->root) {
		conclusions->next = view->upward ? NEXT_CALLEES : NEXT_CALLERS;
		conclusions->subject = view->root;
		return;
	}
	if (view->annotated) {
		conclusions->next = NEXT_CALLERS;
		conclusions->subject = view->annotated;
		return;
	}
	if (!hot->sources) {
		conclusions->next = hot_code_suits(&profile->sort) ? NEXT_CHECK : NEXT_FUNCTIONS;
		return;
	}
	hot_code_settle(hot);
	conclusions->next = NEXT_TIME;
	if (has_losses(profile))
		return;
	if (profile_path_event(profile) &&
	    hot->events[HOT_WAITS] == profile_path_event(profile) + 1) {
		conclude_path(profile, hot, conclusions);
		return;
	}
	/* The larger part goes last, and so chooses the next question. */
	bool waits_lead = hot->totals[HOT_WAITS] > hot->totals[HOT_WORK];
	for (size_t i = 0; i < HOT_MEASURES; i++) {
		enum hot_measure measure = (i == 0) == waits_lead ? HOT_WORK : HOT_WAITS;
		if (hot->events[measure])
			conclude_measure(profile, hot, measure, conclusions);
	}
	/* The table then shows mostly the system's functions, and not those that were named. */
	if (!view_has_stacks(view) && !profile->hides_system_code && conclusions->sentences.count &&
	    conclusions->next != NEXT_CHECK &&
	    reaches(hot->in_system_callees[HOT_WORK] + hot->in_system_callees[HOT_WAITS],
		    hot->totals[HOT_WORK] + hot->totals[HOT_WAITS], MOST))
		conclusions->next = NEXT_OWN_CODE;
}

void conclude_calls(const struct calls *calls, struct conclusions *conclusions)
{
	const struct region_row *row = calls->rows.items;
	uint64_t exact = 0, inexact = calls->unplaced_calls;
	vector_for_each(region, &calls->rows) {
		exact += region->calls;
		inexact += region->inexact_calls;
	}
	/* An inexact call has no length, and may have been the longest. */
	if (!exact || !row->calls || reaches(inexact, exact + inexact, DOUBTFUL_SHARE)) {
		conclusions->next = NEXT_CHECK;
		return;
	}
	const struct call_spread *spread = &row->spreads[calls->wall];
	AUTO_FREE char *lengths = xasprintf("; the median call took %s, and the slowest %s",
					    format_duration(spread->median).text,
					    format_duration(spread->greatest).text);
	vector_push(&conclusions->sentences,
		    arena_printf(&conclusions->arena, "%s%s took %s%s in %s call%s%s.",
				 inexact ? "Of the exact calls, " : "", row->name,
				 calls->rows.count > 1 ? "longest, " : "",
				 format_duration(row->totals[calls->wall]).text,
				 format_count(row->calls).text, row->calls == 1 ? "" : "s",
				 row->calls > 1 ? lengths : ""));
	bool has_outliers = spread->greatest / OUTLIER_TIMES > spread->median;
	conclusions->next = !calls->are_syscalls ? has_outliers ? NEXT_OUTLIERS : NEXT_REGION
			    : calls->is_by_file	 ? NEXT_SYSCALL_ROWS
						 : NEXT_SYSCALL_FILES;
	conclusions->subject = calls->are_syscalls ? row->name : row->key->region ?: row->name;
}
