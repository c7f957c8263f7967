#include "report/export/spool.h"

#include "base/files.h"

#include <errno.h>
#include <unistd.h>

static const char SCRATCH_NAME[] = "a scratch file in $TMPDIR";

void spool_deinit(struct spool *spool)
{
	vector_for_each(list, &spool->lists) {
		output_deinit(&list->items);
		vector_deinit(&list->parts);
	}
	vector_deinit(&spool->lists);
	if (spool->file.name)
		close(spool->file.fd);
	output_deinit(&spool->file);
	error_destroy(spool->error);
}

uint32_t spool_add_lists(struct spool *spool, size_t count)
{
	size_t first = spool->lists.count;
	vector_resize(&spool->lists, first + count);
	for (size_t i = first; i < first + count; i++)
		output_init(&spool->lists.items[i].items, OUTPUT_TO_MEMORY, NULL);
	return (uint32_t)first;
}

void spool_spill(struct spool *spool)
{
	int fd;
	if (!spool->file.name && !spool->error && !(spool->error = open_scratch_file(&fd)))
		output_init(&spool->file, fd, SCRATCH_NAME);
	vector_for_each(list, &spool->lists) {
		size_t size = list->items.buffer.count;
		if (!size)
			continue;
		if (!spool->error) {
			output_bytes(&spool->file, list->items.buffer.items, size);
			vector_push(&list->parts, (struct spilled_part){ spool->file_size, size });
			spool->file_size += size;
		}
		output_deinit(&list->items);
		output_init(&list->items, OUTPUT_TO_MEMORY, NULL);
	}
	spool->items_held = 0;
	spool->error = spool->error ?: output_flush(&spool->file);
}

void spool_print(struct spool *spool, uint32_t number, struct output *output)
{
	const struct spooled_list *list = &spool->lists.items[number];
	size_t comma = 1; /* the first item needs none */
	output_char(output, '[');
	vector_for_each(part, &list->parts) {
		size_t size = part->size - comma;
		char *room = output_room(output, size);
		if (read_all_at(spool->file.fd, room, size, part->offset + comma))
			output_keep(output, room + size);
		else if (!spool->error)
			spool->error = error_from_errno(errno, "cannot read %s", SCRATCH_NAME);
		comma = 0;
	}
	if (list->items.buffer.count)
		output_bytes(output, list->items.buffer.items + comma,
			     list->items.buffer.count - comma);
	output_char(output, ']');
}

struct error *spool_check(struct spool *spool)
{
	return TAKE(spool->error);
}
