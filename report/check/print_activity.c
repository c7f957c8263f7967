#include "base/arithmetic.h"
#include "base/escape.h"
#include "base/sparkline.h"
#include "base/table.h"
#include "base/units.h"
#include "report/check/print.h"
#include "report/tables/print.h"

enum {
	EPISODES_SHOWN = 20,
	CPU_COLUMNS = 8,
	SAMPLES_COLUMNS = 10,
};

static const struct {
	char mark; /* in a strip; 0 for a trouble that costs no samples */
	const char *name;
} troubles[] = {
	[TROUBLE_LOST_SAMPLES] = { 'L', "samples lost" },
	[TROUBLE_LOST_EXITS] = { 0, "exit records lost" },
	[TROUBLE_LOST_MAPS_AND_TASKS] = { 0, "records of maps and tasks lost" },
	[TROUBLE_LOST_SWITCHES] = { 0, "records of task switches lost" },
	[TROUBLE_THROTTLED] = { 'T', "throttles" },
	[TROUBLE_STALLED] = { 'S', "with no tick" },
};

/* For each CPU that had troubles, a letter or 0 for each cell. */
struct marks {
	struct map by_cpu;
	VECTOR(char) letters;
};

static void marks_init(struct marks *marks, const struct activity *activity)
{
	*marks = (struct marks){ 0 };
	vector_for_each(episode, &activity->episodes) {
		if (!troubles[episode->trouble].mark)
			continue;
		size_t line = *map_insert(&marks->by_cpu, (uint32_t)episode->cpu, 0,
					  (uint32_t)marks->by_cpu.count);
		vector_resize(&marks->letters, marks->by_cpu.count * activity->cells);
		size_t first = activity_cell_at(activity, episode->from_ns);
		memset(marks->letters.items + line * activity->cells + first,
		       troubles[episode->trouble].mark,
		       activity_cell_at(activity, episode->to_ns) - first + 1);
	}
}

static void marks_deinit(struct marks *marks)
{
	map_deinit(&marks->by_cpu);
	vector_deinit(&marks->letters);
}

static void print_strip(const struct activity *activity, const struct strip *strip, uint64_t peak,
			const struct marks *marks, struct destination *destination)
{
	struct output *output = &destination->output;
	if (strip->cpu == UNKNOWN_ID)
		output_printf(output, "%-*s", CPU_COLUMNS, "cpu ?");
	else
		output_printf(output, "cpu %-*d", CPU_COLUMNS - (int)strlen("cpu "), strip->cpu);
	const uint32_t *line = map_find(&marks->by_cpu, (uint32_t)strip->cpu, 0);
	uint64_t samples = 0;
	for (size_t cell = 0; cell < activity->cells; cell++) {
		double value = (double)strip->samples[cell];
		samples += strip->samples[cell];
		if (!line || !marks->letters.items[*line * activity->cells + cell]) {
			output_string(output, sparkline_cell(value, value / (double)peak));
			continue;
		}
		set_style(destination, STYLE_RED);
		output_char(output, marks->letters.items[*line * activity->cells + cell]);
		set_style(destination, STYLE_PLAIN);
	}
	output_printf(output, " %*s\n", SAMPLES_COLUMNS, format_count(samples).text);
}

static void print_axis(const struct activity *activity, struct destination *destination)
{
	struct short_text from = format_duration(activity->from_ns);
	set_style(destination, STYLE_DIM);
	output_printf(&destination->output, "%*s%s %*s %*s", CPU_COLUMNS, "", from.text,
		      (int)subtract_or_zero(activity->cells, strlen(from.text) + 1),
		      format_duration(activity->to_ns).text, SAMPLES_COLUMNS, "samples");
	set_style(destination, STYLE_PLAIN);
	output_char(&destination->output, '\n');
}

/* Those of one event, on one scale. Returns the strip after them. */
static const struct strip *print_event_strips(const struct checkup *checkup,
					      const struct strip *first, const struct marks *marks,
					      struct destination *destination)
{
	const struct activity *activity = &checkup->activity;
	const struct strip *end = first;
	uint64_t peak = 1;
	for (; end <= vector_last(&activity->strips) && end->event == first->event; end++)
		for (size_t cell = 0; cell < activity->cells; cell++)
			peak = MAX(peak, end->samples[cell]);
	AUTO_FREE char *heading = xasprintf("%s, up to %s in a cell",
					    checkup->profile.events.items[first->event].name,
					    format_count(peak).text);
	print_prose(destination, STYLE_PLAIN, heading);
	for (const struct strip *strip = first; strip < end; strip++)
		print_strip(activity, strip, peak, marks, destination);
	return end;
}

static void print_strips(const struct checkup *checkup, struct destination *destination)
{
	const struct activity *activity = &checkup->activity;
	if (!activity->strips.count)
		return;
	print_checkup_title(destination, "Samples over time");
	CLEANUP(marks_deinit) struct marks marks;
	marks_init(&marks, activity);
	for (const struct strip *strip = activity->strips.items;
	     strip <= vector_last(&activity->strips);)
		strip = print_event_strips(checkup, strip, &marks, destination);
	print_axis(activity, destination);
	AUTO_FREE char *key =
		xasprintf("A cell is %s; · is no samples%s. A CPU with none at all is left out.",
			  format_duration(activity_cell_ns(activity)).text,
			  marks.letters.count ? ", L lost, T throttled, S a stalled timer" : "");
	print_prose(destination, STYLE_DIM, key);
}

static void add_episode(struct table *table, const struct profile *profile,
			const struct episode *episode)
{
	table_addf(table, STYLE_PLAIN, "%.3f s", (double)episode->from_ns / 1e9);
	table_addf(table, STYLE_PLAIN, "%.3f s", (double)episode->to_ns / 1e9);
	if (episode->cpu == UNKNOWN_ID)
		table_add(table, STYLE_DIM, "?");
	else
		table_addf(table, STYLE_PLAIN, "%d", episode->cpu);
	bool of_event = episode->trouble >= TROUBLE_THROTTLED;
	struct short_text amount = episode->trouble == TROUBLE_STALLED
					   ? format_duration(episode->amount)
					   : format_count(episode->amount);
	table_addf(table, STYLE_PLAIN, "%s %s%s%s", episode->amount ? amount.text : "some",
		   troubles[episode->trouble].name, of_event ? " of " : "",
		   of_event ? profile->events.items[episode->event].name : "");
}

static void print_episodes(const struct checkup *checkup, struct destination *destination)
{
	size_t count = checkup->activity.episodes.count;
	print_checkup_title(destination, "Losses, throttles and stalls");
	if (!count) {
		print_prose(destination, STYLE_PLAIN, "none; stalls under 10 ms are not listed");
		return;
	}
	CLEANUP(table_deinit) struct table table = { 0 };
	table_add_column(&table, "from", COLUMN_NUMBER);
	table_add_column(&table, "to", COLUMN_NUMBER);
	table_add_column(&table, "cpu", COLUMN_NUMBER);
	table_add_column(&table, "what", COLUMN_TEXT);
	for (size_t i = 0; i < MIN(count, EPISODES_SHOWN); i++)
		add_episode(&table, &checkup->profile, &checkup->activity.episodes.items[i]);
	table_print(&table, destination);
	if (count <= EPISODES_SHOWN)
		return;
	AUTO_FREE char *more = xasprintf("and %s more; 'leadsamp script --raw' shows each",
					 format_count(count - EPISODES_SHOWN).text);
	print_prose(destination, STYLE_DIM, more);
}

void print_checkup_activity(const struct checkup *checkup, struct destination *destination)
{
	print_strips(checkup, destination);
	print_episodes(checkup, destination);
}
