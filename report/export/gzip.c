#include "report/export/gzip.h"

enum {
	WITH_GZIP_HEADER = 16,
	MEMORY_LEVEL = 8,
	STEP_BYTES = 1 << 14,
};

static void run(struct gzip *gzip, int flush)
{
	z_stream *stream = &gzip->stream;
	do {
		stream->next_out = (Bytef *)output_room(gzip->output, STEP_BYTES);
		stream->avail_out = STEP_BYTES;
		deflate(stream, flush);
		output_keep(gzip->output, (char *)stream->next_out);
	} while (!stream->avail_out);
}

void gzip_init(struct gzip *gzip, struct output *output)
{
	*gzip = (struct gzip){ .output = output };
	if (deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
			 MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
		out_of_memory();
}

void gzip_deinit(struct gzip *gzip)
{
	run(gzip, Z_FINISH);
	deflateEnd(&gzip->stream);
}

void gzip_drain(struct gzip *gzip, byte_vector *bytes)
{
	gzip->stream.next_in = bytes->items;
	gzip->stream.avail_in = (uInt)bytes->count;
	run(gzip, Z_NO_FLUSH);
	bytes->count = 0;
}
