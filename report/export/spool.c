#include "report/export/spool.h"

#include "base/files.h"

#include <errno.h>
#include <unistd.h>

static const char SCRATCH_NAME[] = "a scratch file in $TMPDIR";

void spool_deinit(struct spool *spool)
{
	vector_for_each(list, &spool->lists) {
		vector_deinit(&list->latest);
		vector_deinit(&list->parts);
	}
	vector_deinit(&spool->lists);
	if (spool->file.name)
		close(spool->file.fd);
	output_deinit(&spool->file);
	vector_deinit(&spool->read_back);
	error_destroy(spool->error);
}

uint32_t spool_add_lists(struct spool *spool, size_t count)
{
	size_t first = spool->lists.count;
	vector_resize(&spool->lists, first + count);
	return (uint32_t)first;
}

void spool_spill(struct spool *spool)
{
	int fd;
	if (!spool->file.name && !spool->error && !(spool->error = open_scratch_file(&fd)))
		output_init(&spool->file, fd, SCRATCH_NAME);
	vector_for_each(list, &spool->lists) {
		size_t size = list->latest.count;
		if (size && !spool->error) {
			output_bytes(&spool->file, list->latest.items, size);
			vector_push(&list->parts, (struct spilled_part){ spool->file_size, size });
			spool->file_size += size;
		}
		/* A list keeps its memory only while it makes use of it. */
		if (size < list->latest.capacity / 2)
			vector_deinit(&list->latest);
		list->latest.count = 0;
	}
	spool->bytes_held = 0;
	spool->error = spool->error ?: output_flush(&spool->file);
}

const byte_vector *spool_part(struct spool *spool, uint32_t number, size_t part)
{
	const struct spooled_list *list = &spool->lists.items[number];
	if (part >= list->parts.count)
		return part == list->parts.count ? &list->latest : NULL;
	struct spilled_part spilled = list->parts.items[part];
	spool->read_back.count = 0;
	if (read_all_at(spool->file.fd, vector_extend(&spool->read_back, spilled.size),
			spilled.size, spilled.offset))
		return &spool->read_back;
	spool->error = spool->error ?: error_from_errno(errno, "cannot read %s", SCRATCH_NAME);
	return NULL;
}

struct error *spool_check(struct spool *spool)
{
	return TAKE(spool->error);
}
