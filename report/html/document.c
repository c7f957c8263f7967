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
      PART("trees.js") PART("facets.js") PART("columns.js") PART("unseen.js") PART("cube.js")
	      PART("ratios.js") PART("search.js") PART("lanes.js") PART("task_lanes.js")
		      PART("timeline.js") PART("flame_colours.js") PART("report_flame.js")
			      PART("rows.js") PART("groups.js") PART("function.js")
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
		uint32_t bits = (uint32_t)(bytes[at] << 16 | (length > 1 ? bytes[at + 1] << 8 : 0) |
					   (length > 2 ? bytes[at + 2] : 0));
		char *text = output_claim(output, 4);
		text[0] = digits[bits >> 18];
		text[1] = digits[bits >> 12 & 63];
		text[2] = (char)(length > 1 ? digits[bits >> 6 & 63] : '=');
		text[3] = (char)(length > 2 ? digits[bits & 63] : '=');
	}
}

static void attach(struct output *output, const char *name, const void *bytes, size_t size,
		   int strategy)
{
	const int memory_level = 8;
	z_stream stream = { .next_in = (Bytef *)bytes, .avail_in = (uInt)size };
	if (size > INT32_MAX || deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS,
					     memory_level, strategy) != Z_OK)
		out_of_memory();
	stream.avail_out = (uInt)deflateBound(&stream, size);
	AUTO_FREE uint8_t *packed = stream.next_out = xmalloc(stream.avail_out);
	/* With that much room, nothing can go wrong. */
	deflate(&stream, Z_FINISH);
	deflateEnd(&stream);
	output_printf(output, "<script type=\"application/zlib\" id=\"data-%s\">", name);
	output_base64(output, packed, stream.total_out);
	output_string(output, "</script>\n");
}

void document_attach(struct output *output, const char *name, const void *bytes, size_t size)
{
	attach(output, name, bytes, size, Z_DEFAULT_STRATEGY);
}

void document_attach_numbers(struct output *output, const char *name, const byte_vector *bytes)
{
	attach(output, name, bytes->items, bytes->count, Z_RLE);
}

void document_end(struct output *output, enum page_kind kind)
{
	output_string(output, "<script>\n");
	output_string(output, page_shared_script);
	output_string(output, kind == PAGE_REPORT ? page_report_script : page_comparison_script);
	output_string(output, "</script>\n</body>\n</html>\n");
}
