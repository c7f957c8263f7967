/* page/types.d.ts describes what is written here, and page/cube.js reads the binary part. */
#include "report/html/report_page.h"

#include "base/encode.h"
#include "query/ratios.h"
#include "query/topdown.h"
#include "report/html/document.h"
#include "report/html/lines.h"
#include "report/tables/print.h"

static void write_sources(struct data_writer *facts, const struct profile *profile)
{
	open_list(facts, "sources");
	vector_for_each(source, &profile->sources) {
		open_object(facts, NULL);
		write_text(facts, "path", source->path);
		write_text(facts, "subject", source->subject);
		write_number(facts, "duration", source->duration_ns);
		close_object(facts);
	}
	close_list(facts);
	open_list(facts, "fields");
	for (size_t i = 0; i < profile->sort.count; i++)
		write_text(facts, NULL, sort_field_name(&profile->sort, profile->sort.fields[i]));
	close_list(facts);
	open_list(facts, "twins");
	for (size_t i = 0; profile->has_twins && i < profile->rows.count; i++)
		write_number(facts, NULL, profile->rows.items[i].key->twin);
	close_list(facts);
	open_list(facts, "unseenRows");
	for (size_t i = 0; i < profile->rows.count; i++)
		if (profile->rows.items[i].is_unseen)
			write_number(facts, NULL, i);
	close_list(facts);
	write_flag(facts, "byCode", sort_is_by_code(&profile->sort));
	write_flag(facts, "lacksCode", profile->lacks_code);
	write_flag(facts, "membersOverrun", profile->members_overrun);
	write_flag(facts, "followsLeaders", profile->follows_leaders);
}

static void write_events(struct data_writer *facts, const struct profile *profile)
{
	write_number(facts, "mainEvent", profile->main_event);
	open_list(facts, "events");
	vector_for_each(event, &profile->events) {
		open_object(facts, NULL);
		write_real(facts, "leader", (int32_t)event->leader);
		write_real(facts, "placedBy", (int32_t)event->placed_by);
		write_number(facts, "partOf", event->part_of);
		write_flag(facts, "isWait", event->kind == EVENT_KIND_DURATION);
		write_flag(facts, "isLevel", event->kind == EVENT_KIND_SIGNED);
		write_flag(facts, "isWeighed", event->is_weighed);
		write_flag(facts, "lacksZero", event->lacks_zero);
		write_flag(facts, "isPeak", !strcmp(event->name, PEAK_BYTES));
		write_flag(facts, "isPath", !strcmp(event->name, CRITICAL_TIME));
		write_flag(facts, "throttled",
			   is_much_throttled(event->throttled, event->coverage));
		write_flag(facts, "lacksChunks", event_lacks_own_chunks(profile, event));
		write_text(facts, "unavailable", event->unavailable);
		close_object(facts);
	}
	close_list(facts);
	open_list(facts, "metrics");
	vector_for_each(metric, &profile->metrics) {
		open_object(facts, NULL);
		write_text(facts, "name", metric->name);
		write_flag(facts, "percent", metric->percent);
		write_flag(facts, "estimated", metric_is_estimated(profile, metric));
		write_flag(facts, "approximate", metric_is_approximate(profile, metric));
		write_number(facts, "part",
			     has_topdown(&profile->metrics) ? topdown_part(metric) : 0);
		formula_print_steps(&metric->steps, write_key(facts, "steps"));
		close_object(facts);
	}
	close_list(facts);
	write_number(facts, "samplesMin", METRIC_SAMPLES_MIN);
	AUTO_FREE char *verdict = topdown_verdict(&METRICS_OF_ROW(profile, &profile->total));
	write_text(facts, "verdict", verdict);
}

static void write_slices(struct data_writer *facts, const struct cube *cube)
{
	write_number(facts, "from", cube->from_ns);
	write_number(facts, "limit", cube->to_ns);
	write_number(facts, "step", cube->step_ns);
	write_flag(facts, "tracksTime", cube->leaders_track_time);
	write_flag(facts, "someTasks", cube->some_tasks);
	open_list(facts, "gapCauses");
	for (uint32_t slice = 0; slice < cube_slices(cube); slice++)
		write_number(facts, NULL, cube->gap_causes[slice]);
	close_list(facts);
	open_list(facts, "off");
	for (uint32_t slice = 0; slice < cube_slices(cube); slice++)
		write_flag(facts, NULL, cube->off[slice]);
	close_list(facts);
	open_list(facts, "causes");
	for (enum gap_cause cause = 0; cause < GAP_CAUSES; cause++)
		write_text(facts, NULL, cause ? gap_cause_name(cause) : NULL);
	close_list(facts);
}

static void write_question(struct data_writer *facts, const struct cube *cube)
{
	write_text(facts, "command", cube->command);
	write_text(facts, "plainCommand", cube->plain_command);
	write_text(facts, "tids", cube->tids);
	open_list(facts, "sentences");
	vector_for_each(sentence, &cube->conclusions.sentences)
		write_text(facts, NULL, *sentence);
	close_list(facts);
	write_flag(facts, "hasPath", cube->has_path);
	write_flag(facts, "hasWholePath", cube->has_whole_path);
	write_flag(facts, "hasStacks", cube->has_stacks);
	write_flag(facts, "folded", cube->folded);
	write_text(facts, "rooted", cube->rooted);
}

static void write_series(struct data_writer *facts, const struct cube *cube)
{
	open_list(facts, "series");
	for (uint32_t series = 0; series < cube->series.strings.count; series++) {
		open_list(facts, NULL);
		for (uint32_t i = 0; i < cube_series_width(cube, series); i++) {
			const struct placed_event *column = &cube_series(cube, series)[i];
			open_object(facts, NULL);
			write_number(facts, "event", column->event);
			write_value(facts, "factor", EXACT_VALUE(column->estimate_factor));
			close_object(facts);
		}
		close_list(facts);
	}
	close_list(facts);
}

/* Small differences of either sign take one byte. */
static void encode_signed(byte_vector *bytes, int64_t value)
{
	encode_varint(bytes, (uint64_t)value << 1 ^ (uint64_t)(value >> 63));
}

/* Where the cells are, with all of one kind of number together, as that packs best. */
static void encode_places(byte_vector *bytes, const struct cube *cube,
			  const struct profile *profile)
{
	const struct cells *cells = &cube->cells;
	size_t at = 0;
	for (uint32_t slice = 0; slice < cube_slices(cube); slice++) {
		while (at < cells->list.count && cells->list.items[at].slice == slice)
			at++;
		encode_varint(bytes, at);
	}
	int64_t last = 0;
	vector_for_each(cell, &cells->list) {
		encode_signed(bytes, cell->node - last);
		last = cell->node;
	}
	last = 0;
	vector_for_each(cell, &cells->list) {
		encode_signed(bytes, cell->facet - last);
		last = cell->facet;
	}
	AUTO_FREE uint32_t *row_by_node = xcalloc(cube->tree.nodes.count, sizeof(*row_by_node));
	vector_for_each(cell, &cells->list) {
		/* A cell with no row holds nothing. */
		uint32_t row = profile->row_by_leaf.items[cell->leaf];
		row = row == UINT32_MAX ? 0 : row;
		encode_varint(bytes, row == row_by_node[cell->node] ? 0 : row + 1);
		row_by_node[cell->node] = row;
	}
	vector_for_each(cell, &cells->list)
		encode_varint(bytes, (uint64_t)cell->series << 8 | cell->code);
}

static void encode_sums(byte_vector *bytes, const struct cube *cube, const struct profile *profile)
{
	for (uint32_t column = 0, has_more = true; has_more; column++) {
		has_more = false;
		vector_for_each(cell, &cube->cells.list) {
			uint32_t width = cube_series_width(cube, cell->series);
			has_more |= column < width;
			if (column > width)
				continue;
			uint64_t sum = cube->cells.sums.items[cell->first_sum + column];
			uint32_t event =
				column ? cube_series(cube, cell->series)[column - 1].event : 0;
			if (column && profile->events.items[event].kind == EVENT_KIND_SIGNED)
				encode_signed(bytes, (int64_t)sum);
			else
				encode_varint(bytes, sum);
		}
	}
}

static void attach_cube(struct output *output, const struct profile *profile, struct cube *cube)
{
	AUTO_VECTOR byte_vector bytes = { 0 };
	encode_nodes(&bytes, &cube->tree);
	encode_places(&bytes, cube, profile);
	encode_sums(&bytes, cube, profile);
	document_attach_numbers(output, "cube", &bytes);
}

void print_profile_html(const struct profile *profile, struct cube *cube,
			struct destination *destination)
{
	struct output memory;
	struct data_writer facts = facts_begin(&memory);
	open_object(&facts, "report");
	write_profile(&facts, profile, true);
	close_object(&facts);
	write_sources(&facts, profile);
	write_events(&facts, profile);
	write_slices(&facts, cube);
	write_series(&facts, cube);
	write_labels(&facts, "labels", &cube->tree);
	write_question(&facts, cube);
	write_facets(&facts, &cube->facets);
	write_spans(&facts, &cube->spans);
	write_lines(&facts, &cube->lines);
	document_begin(&destination->output, &facts);
	attach_cube(&destination->output, profile, cube);
	AUTO_VECTOR byte_vector bytes = { 0 };
	encode_spans(&bytes, &cube->spans);
	document_attach(&destination->output, "spans", bytes.items, bytes.count);
	document_end(&destination->output, PAGE_REPORT);
}
