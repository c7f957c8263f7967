#include "base/encode.h"
#include "report/html/spans.h"

/* Each distinct list of details once, as a span refers to it by its number. */
static void write_details(struct data_writer *facts, const struct spans *spans,
			  const span_vector *list, bool *is_written)
{
	vector_for_each(span, list) {
		if (is_written[span->details])
			continue;
		is_written[span->details] = true;
		const struct interned *bytes = &spans->texts.strings.items[span->details];
		const struct span_detail *details = (const void *)bytes->text;
		open_list(facts, NULL);
		write_number(facts, NULL, span->details);
		open_list(facts, NULL);
		for (size_t i = 0; i < bytes->length / sizeof(*details); i++) {
			open_list(facts, NULL);
			write_text(facts, NULL, details[i].name);
			write_text(facts, NULL, details[i].value);
			close_list(facts);
		}
		close_list(facts);
		close_list(facts);
	}
}

void write_spans(struct data_writer *facts, const struct spans *spans)
{
	write_labels(facts, "spanLabels", &spans->stacks);
	open_list(facts, "spanSeries");
	vector_for_each(series, &spans->series) {
		open_object(facts, NULL);
		write_text(facts, "kind", series->kind);
		write_text(facts, "name", series->name);
		write_number(facts, "count", series->count);
		write_number(facts, "inexact", series->inexact);
		close_object(facts);
	}
	close_list(facts);
	AUTO_FREE bool *is_written = xcalloc(spans->texts.strings.count + 1, sizeof(bool));
	open_list(facts, "spanDetails");
	write_details(facts, spans, &spans->waits, is_written);
	write_details(facts, spans, &spans->calls, is_written);
	close_list(facts);
	write_number(facts, "shortLegs", spans->short_legs);
	write_flag(facts, "lacksCalls", spans->lacks_calls);
}

static void encode_each(byte_vector *bytes, const uint64_t *numbers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		encode_varint(bytes, numbers[i]);
}

static void encode_list(byte_vector *bytes, const struct spans *spans, const span_vector *list)
{
	encode_varint(bytes, list->count);
	vector_for_each(span, list) {
		const struct interned *counts = &spans->texts.strings.items[span->counts];
		size_t numbers = counts->length / sizeof(uint64_t);
		const uint64_t fixed[] = { span->from_ns,	span->length_ns, span->recording,
					   (uint32_t)span->tid, span->series,	 span->facet,
					   span->stack,		span->marks,	 span->details,
					   numbers / 2 };
		encode_each(bytes, fixed, ARRAY_SIZE(fixed));
		encode_each(bytes, (const void *)counts->text, numbers);
	}
}

void encode_spans(byte_vector *bytes, const struct spans *spans)
{
	encode_nodes(bytes, &spans->stacks);
	encode_list(bytes, spans, &spans->waits);
	encode_list(bytes, spans, &spans->calls);
	encode_list(bytes, spans, &spans->legs);
	encode_varint(bytes, spans->pieces.count);
	vector_for_each(piece, &spans->pieces) {
		const uint64_t fixed[] = { piece->from_ns,	 piece->count, piece->recording,
					   (uint32_t)piece->tid, piece->stack, piece->event };
		encode_each(bytes, fixed, ARRAY_SIZE(fixed));
	}
}
