#include "ledger/transcribe/descriptors.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "format/records.h"

#include <ctype.h>

enum {
	DESCRIPTORS_MAX = 1 << 18,
};

struct descriptor {
	struct open_file *file;
	uint64_t changed_ns;
	bool survives_exec; /* false where that is not known */
};

struct descriptor_table {
	int32_t pid;
	VECTOR(struct descriptor) slots;
	uint64_t changed_ns; /* of any beyond those slots */
	bool is_distrusted;
};

struct open_file *open_file_create(char *name)
{
	if (!name)
		return NULL;
	struct open_file *file = xmalloc(sizeof(*file));
	*file = (struct open_file){ name, .references = 1 };
	return file;
}

struct open_file *open_file_share(struct open_file *file)
{
	if (file)
		file->references++;
	return file;
}

void open_file_destroy(struct open_file *file)
{
	if (!file || --file->references)
		return;
	free(file->name);
	free(file->rough_name);
	free(file);
}

/* The kernel cuts a path after some 60 bytes, and puts dots for some bytes of UTF-8. */
bool open_file_is_rough(const struct open_file *file)
{
	if (!file || !file->name)
		return true;
	if (file->read_ns)
		return file->has_failed;
	for (const char *at = file->name; *at; at++)
		if (!isascii((unsigned char)*at) || (*at == '.' && !strcmp(at, "...")))
			return true;
	return false;
}

static bool was_looked_up_as(const struct open_file *file, int32_t pid, int64_t fd)
{
	return file && file->read_ns && file->pid == pid && file->fd == fd;
}

static void fail_look_up(struct open_file *file)
{
	free(file->name);
	file->name = TAKE(file->rough_name);
	file->is_pending = false;
	file->has_failed = true;
}

static void clear_slot(struct descriptor_table *table, int64_t fd, uint64_t time_ns)
{
	struct descriptor *slot = &table->slots.items[fd];
	struct open_file *file = slot->file;
	if (was_looked_up_as(file, table->pid, fd) && file->is_pending && time_ns <= file->read_ns)
		fail_look_up(file);
	open_file_destroy(file);
	*slot = (struct descriptor){ .changed_ns = time_ns };
}

static void clear_table(struct descriptor_table *table, uint64_t time_ns)
{
	for (size_t fd = 0; fd < table->slots.count; fd++)
		clear_slot(table, (int64_t)fd, time_ns);
	vector_deinit(&table->slots);
	table->changed_ns = time_ns;
}

void descriptors_deinit(struct descriptors *descriptors)
{
	vector_for_each(table, &descriptors->tables)
		clear_table(table, 0);
	descriptors_settle(descriptors, UINT64_MAX);
	vector_deinit(&descriptors->tables);
	map_deinit(&descriptors->by_pid);
	vector_deinit(&descriptors->pending);
	socket_list_deinit(&descriptors->sockets);
}

static struct descriptor_table *table_of(struct descriptors *descriptors, int32_t pid)
{
	uint32_t place = *map_insert(&descriptors->by_pid, (uint32_t)pid, 0,
				     (uint32_t)descriptors->tables.count);
	if (place == descriptors->tables.count)
		vector_push(&descriptors->tables, (struct descriptor_table){ pid });
	return &descriptors->tables.items[place];
}

/* NULL where no name may be kept. */
static struct descriptor *make_slot(struct descriptors *descriptors, struct descriptor_use use)
{
	struct descriptor_table *table = table_of(descriptors, use.pid);
	if (use.fd < 0 || use.fd >= DESCRIPTORS_MAX || table->is_distrusted ||
	    use.time_ns <= descriptors->blind_until_ns)
		return NULL;
	while (table->slots.count <= (size_t)use.fd)
		vector_push(&table->slots, (struct descriptor){ .changed_ns = table->changed_ns });
	return &table->slots.items[use.fd];
}

struct open_file *descriptors_find(struct descriptors *descriptors, struct descriptor_use use)
{
	const struct descriptor_table *table = table_of(descriptors, use.pid);
	struct open_file *file =
		(uint64_t)use.fd < table->slots.count ? table->slots.items[use.fd].file : NULL;
	return file && file->name ? file : NULL;
}

static bool read_target(struct descriptor_use use, int32_t tid, char *target)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task/%d/fd/%d", use.pid, tid, (int)use.fd);
	ssize_t length = !proc_has_our_pids() ? 0 : readlink(path, target, PATH_BYTES_MAX);
	target[MAX(length, (ssize_t)0)] = '\0';
	return *target;
}

static struct open_file *read_link(struct descriptors *descriptors, struct descriptor_use use,
				   const char *rough_name)
{
	char target[PATH_BYTES_MAX + 1];
	/* The file may outlive the thread that used it. */
	if (!read_target(use, use.tid, target) && use.tid != use.pid)
		read_target(use, use.pid, target);
	const char *socket = starts_with(target, "socket:[")
				     ? socket_list_find(&descriptors->sockets, use.pid,
							strtoull(strchr(target, '[') + 1, NULL, 10))
				     : NULL;
	struct open_file *file = xmalloc(sizeof(*file));
	*file = (struct open_file){ *target ? xstrdup(socket ?: target) : NULL,
				    rough_name ? xstrdup(rough_name) : NULL,
				    1,
				    *target,
				    monotonic_ns(),
				    descriptors->first_serial + descriptors->pending.count,
				    use.pid,
				    (int32_t)use.fd };
	if (file->is_pending)
		vector_push(&descriptors->pending, open_file_share(file));
	else
		fail_look_up(file);
	return file;
}

struct open_file *descriptors_look_up(struct descriptors *descriptors, struct descriptor_use use,
				      uint64_t since_ns)
{
	struct descriptor *slot = make_slot(descriptors, use);
	if (!slot || slot->changed_ns > since_ns || since_ns <= descriptors->blind_until_ns)
		return NULL;
	/* If it was gone at the first try, it is gone now. */
	if (open_file_is_rough(slot->file) && !was_looked_up_as(slot->file, use.pid, use.fd)) {
		AUTO_DESTROY(open_file) *rough = slot->file;
		slot->file = read_link(descriptors, use, rough ? rough->name : NULL);
	}
	return slot->file->name ? slot->file : NULL;
}

void descriptors_open(struct descriptors *descriptors, struct descriptor_use use,
		      struct open_file *file, bool survives_exec)
{
	struct descriptor *slot = make_slot(descriptors, use);
	if (!slot)
		return;
	clear_slot(table_of(descriptors, use.pid), use.fd, use.time_ns);
	slot->file = file && file->name ? open_file_share(file) : NULL;
	slot->survives_exec = survives_exec;
}

/* One past the last slot of the range. */
static int64_t end_of_range(struct descriptor_table *table, struct descriptor_use use, int64_t last)
{
	if (last >= (int64_t)table->slots.count)
		table->changed_ns = use.time_ns;
	return use.fd < 0 ? use.fd : MIN(last + 1, (int64_t)table->slots.count);
}

/* Another thread may be given the number before the call returns. */
void descriptors_close(struct descriptors *descriptors, struct descriptor_use use, int64_t last)
{
	struct descriptor_table *table = table_of(descriptors, use.pid);
	for (int64_t fd = use.fd, end = end_of_range(table, use, last); fd < end; fd++)
		clear_slot(table, fd, use.time_ns);
}

/* It may also have used the old file since the call began. */
void descriptors_end_closing(struct descriptors *descriptors, struct descriptor_use use,
			     int64_t last)
{
	struct descriptor_table *table = table_of(descriptors, use.pid);
	for (int64_t fd = use.fd, end = end_of_range(table, use, last); fd < end; fd++) {
		struct descriptor *slot = &table->slots.items[fd];
		if (!slot->file || was_looked_up_as(slot->file, use.pid, fd))
			clear_slot(table, fd, use.time_ns);
	}
}

void descriptors_set_survival(struct descriptors *descriptors, struct descriptor_use use,
			      int64_t last, bool survives_exec)
{
	struct descriptor_table *table = table_of(descriptors, use.pid);
	for (int64_t fd = use.fd, end = end_of_range(table, use, last); fd < end; fd++) {
		table->slots.items[fd].survives_exec = survives_exec;
		table->slots.items[fd].changed_ns = use.time_ns;
	}
}

void descriptors_fork(struct descriptors *descriptors, int32_t parent, int32_t child,
		      uint64_t since_ns)
{
	table_of(descriptors, parent);
	struct descriptor_table *to = table_of(descriptors, child),
				*from = table_of(descriptors, parent);
	clear_table(to, since_ns);
	to->is_distrusted = false;
	/* Of what other threads changed during the call, the child may have either state. */
	vector_for_each(slot, &from->slots)
		vector_push(
			&to->slots,
			(struct descriptor){
				slot->changed_ns < since_ns ? open_file_share(slot->file) : NULL,
				since_ns, slot->changed_ns < since_ns && slot->survives_exec });
}

void descriptors_exec(struct descriptors *descriptors, int32_t pid, uint64_t time_ns)
{
	struct descriptor_table *table = table_of(descriptors, pid);
	table->is_distrusted = false;
	for (size_t fd = 0; fd < table->slots.count; fd++)
		if (!table->slots.items[fd].survives_exec)
			clear_slot(table, (int64_t)fd, time_ns);
}

void descriptors_exit(struct descriptors *descriptors, int32_t pid, uint64_t time_ns)
{
	struct descriptor_table *table = table_of(descriptors, pid);
	clear_table(table, time_ns);
	/* Its other threads may live on. */
	if (table->is_distrusted)
		return;
	*table = descriptors->tables.items[--descriptors->tables.count];
	map_set(&descriptors->by_pid, (uint32_t)table->pid, 0,
		(uint32_t)(table - descriptors->tables.items));
	map_remove(&descriptors->by_pid, (uint32_t)pid, 0);
}

void descriptors_distrust(struct descriptors *descriptors, int32_t pid, uint64_t time_ns)
{
	struct descriptor_table *table = table_of(descriptors, pid);
	clear_table(table, time_ns);
	table->is_distrusted = true;
}

void descriptors_forget(struct descriptors *descriptors, uint64_t time_ns, uint64_t until_ns)
{
	vector_for_each(table, &descriptors->tables)
		clear_table(table, time_ns);
	descriptors->blind_until_ns = MAX(descriptors->blind_until_ns, until_ns);
}

void descriptors_settle(struct descriptors *descriptors, uint64_t time_ns)
{
	struct open_file **files = descriptors->pending.items;
	size_t *settled = &descriptors->settled;
	for (; *settled < descriptors->pending.count && files[*settled]->read_ns < time_ns;
	     ++*settled) {
		files[*settled]->is_pending = false;
		open_file_destroy(files[*settled]);
	}
	if (*settled <= descriptors->pending.count / 2)
		return;
	descriptors->pending.count -= *settled;
	memmove(files, files + *settled, descriptors->pending.count * sizeof(*files));
	descriptors->first_serial += *settled;
	*settled = 0;
}

struct open_file *descriptors_pending(const struct descriptors *descriptors, uint64_t serial)
{
	uint64_t place = serial - descriptors->first_serial;
	return place >= descriptors->settled && place < descriptors->pending.count
		       ? descriptors->pending.items[place]
		       : NULL;
}
