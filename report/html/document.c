#include "report/html/document.h"

#include "base/arithmetic.h"
#include "base/embed.h"

#include <zlib.h>

#define PART(file) FILE_AT("report/html/page/" file)

EMBED(page_head, PART("head.html"));
EMBED(page_style, PART("theme.css") PART("layout.css") PART("charts.css") PART("tables.css"));
EMBED(page_shared_script,
      PART("dom.js") PART("numbers.js") PART("names.js") PART("choices.js") PART("table.js")
	      PART("shell.js") PART("flame_layout.js") PART("flame.js"));
EMBED(page_report_script,
      PART("trees.js") PART("facets.js") PART("cube.js") PART("ratios.js") PART("search.js")
	      PART("lanes.js") PART("task_lanes.js") PART("timeline.js") PART("flame_colours.js")
		      PART("report_flame.js") PART("rows.js") PART("groups.js") PART("function.js")
			      PART("ledger.js") PART("spans.js") PART("time_plot.js")
				      PART("waits.js") PART("calls.js") PART("report.js"));
EMBED(page_comparison_script,
      PART("changes.js") PART("work.js") PART("change_flame.js") PART("comparison.js"));

struct data_writer facts_begin(struct output *memory)
{
	output_init(memory, OUTPUT_TO_MEMORY, NULL);
	struct data_writer facts = data_writer_to(memory, DATA_JSON);
	open_object(&facts, NULL);
	return facts;
}

void document_begin(struct output *output, struct data_writer *facts)
{
	output_string(output, page_head);
	output_string(output,
		      "<body>\n<p id=\"unfinished\">This page was cut short on its way here, or "
		      "JavaScript is off. Copy it again; --format text shows the same "
		      "numbers.</p>\n<style>\n");
	output_string(output, page_style);
	output_string(output, "</style>\n");
	close_object(facts);
	document_attach(output, "facts", facts->output->buffer.items, facts->output->buffer.count);
	output_deinit(facts->output);
}

static void output_base64(struct output *output, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	for (size_t at = 0; at < size; at += 3) {
		size_t length = MIN(size - at, 3);
		uint32_t bits = 0;
		for (size_t i = 0; i < length; i++)
			bits |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		char *text = memset(output_claim(output, 4), '=', 4);
		for (size_t i = 0; i <= length; i++)
			text[i] = digits[bits >> (18 - 6 * i) & 63];
	}
}

void document_attach(struct output *output, const char *name, const void *bytes, size_t size)
{
	uLongf packed_size = compressBound(size);
	AUTO_FREE uint8_t *packed = xmalloc(packed_size);
	/* With that much room, nothing else can go wrong. */
	if (compress2(packed, &packed_size, bytes, size, Z_BEST_SPEED) != Z_OK)
		out_of_memory();
	output_printf(output, "<script type=\"application/zlib\" id=\"data-%s\">", name);
	output_base64(output, packed, packed_size);
	output_string(output, "</script>\n");
}

void document_end(struct output *output, enum page_kind kind)
{
	output_string(output, "<script>\n");
	output_string(output, page_shared_script);
	output_string(output, kind == PAGE_REPORT ? page_report_script : page_comparison_script);
	output_string(output, "</script>\n</body>\n</html>\n");
}
