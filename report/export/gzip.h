/* Compresses into an output, as gzip does. */
#pragma once

#include "base/output.h"

#include <zlib.h>

struct gzip {
	z_stream stream;
	struct output *output;
};

void gzip_init(struct gzip *gzip, struct output *output);
/* Writes the end. */
void gzip_deinit(struct gzip *gzip);

/* Takes the bytes, and empties the vector. */
void gzip_drain(struct gzip *gzip, byte_vector *bytes);
