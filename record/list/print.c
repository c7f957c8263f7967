#include "base/data_writer.h"
#include "base/table.h"
#include "record/list/listing.h"

void listing_print_text(const struct listing *listing, struct destination *destination)
{
	CLEANUP(table_deinit) struct table table = { 0 };
	table_add_column(&table, "event", COLUMN_WORD);
	table_add_column(&table, "kind", COLUMN_WORD)->dispensable = 1;
	table_add_column(&table, "description", COLUMN_TEXT);
	vector_for_each(event, &listing->events) {
		table_add(&table, STYLE_PLAIN, event->known.name);
		table_add(&table, STYLE_DIM, event->known.kind);
		table_addf(&table, STYLE_PLAIN, "%s%s%s%s%s%s",
			   event->system_wide ? "[needs -a] " : "",
			   event->can_sample ? "" : "[cannot sample] ", *event->unit ? "[" : "",
			   event->unit, *event->unit ? "] " : "", event->known.description);
		for (size_t i = 0; i < event->group_count; i++) {
			table_add(&table, STYLE_PLAIN, "");
			table_add(&table, STYLE_PLAIN, "");
			table_add(&table, STYLE_DIM, event->groups[i]);
		}
	}
	if (listing->events.count)
		table_print(&table, destination);
}

static void write_texts(struct data_writer *json, const char *key, const char *const *texts,
			size_t count)
{
	if (!count)
		return;
	open_list(json, key);
	for (size_t i = 0; i < count; i++)
		write_text(json, NULL, texts[i]);
	close_list(json);
}

void listing_print_json(const struct listing *listing, struct output *output)
{
	struct data_writer json = data_writer_to(output, DATA_JSON);
	open_object(&json, NULL);
	open_list(&json, "events");
	vector_for_each(event, &listing->events) {
		open_object(&json, NULL);
		write_text(&json, "name", event->known.name);
		write_text(&json, "kind", event->known.kind);
		write_value(&json, "description", text_value(event->known.description));
		write_text(&json, "unit", event->unit);
		write_value(&json, "scale", EXACT_VALUE(event->scale));
		write_flag(&json, "can_sample", event->can_sample);
		write_flag(&json, "system_wide", event->system_wide);
		write_value(&json, "config",
			    event->has_code ? NUMBER_VALUE(event->config) : TEXT_VALUE(NULL));
		write_value(&json, "config1",
			    event->has_code ? NUMBER_VALUE(event->config1) : TEXT_VALUE(NULL));
		write_value(&json, "period",
			    event->period ? NUMBER_VALUE(event->period) : TEXT_VALUE(NULL));
		write_texts(&json, "groups", event->groups, event->group_count);
		write_texts(&json, "formulas", event->formulas, event->formula_count);
		close_object(&json);
	}
	close_list(&json);
	write_findings(&json, &listing->findings);
	close_object(&json);
}
