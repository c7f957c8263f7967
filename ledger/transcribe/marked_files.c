#include "ledger/transcribe/marked_files.h"

#include "symbols/elf/mapped_file.h"
#include "symbols/elf/static_probes.h"

struct marked_file {
	uint64_t stub_offset; /* 0 if it has no stub */
	bool was_read, is_probed, was_named;
};

struct borrower {
	int32_t pid;
	uint32_t object;
	uint64_t time_ns;
};

void marked_files_deinit(struct marked_files *files)
{
	vector_deinit(&files->by_object);
	vector_deinit(&files->borrowers);
	findings_deinit(&files->unseen);
}

static void name_once(struct marked_files *files, const struct namer *namer, struct borrower where,
		      const char *reason)
{
	struct marked_file *file = &files->by_object.items[where.object];
	if (!file->was_named)
		findings_add(&files->unseen, FINDING_INEXACT_CALLS,
			     "the markers of %s were not seen in process %d, so their calls are "
			     "missing. %s",
			     namer_object(namer, where.object)->path, where.pid, reason);
	file->was_named = true;
}

/* The header that shipped before the stub left no note, but it had a constructor of this name. */
static bool has_older_markers(const struct elf_file *elf)
{
	static const char symbol[] = "leadsamp_find_page_";
	struct elf_section section = elf_file_section(elf, ".strtab");
	struct cursor names = elf_section_bytes(&section);
	return cursor_left(&names) && memmem(names.at, cursor_left(&names), symbol, strlen(symbol));
}

static void read_file(struct marked_files *files, const struct namer *namer, struct mapping mapping,
		      uint32_t object)
{
	struct marked_file *known = &files->by_object.items[object];
	known->was_read = true;
	mapping.path = namer_object(namer, object)->path;
	CLEANUP(mapped_file_close) struct mapped_file file;
	if (mapped_file_open(&file, &mapping))
		return;
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR static_probe_vector notes = { 0 };
	error_destroy(static_probes_read(&file.elf, &arena, &notes));
	vector_for_each(note, &notes)
		if (static_probe_is_marker(note))
			known->stub_offset = note->offset;
	known->is_probed = map_find(&files->stubs->files, file.stamp.device, file.stamp.inode);
	if (has_older_markers(&file.elf))
		name_once(files, namer, (struct borrower){ mapping.pid, object },
			  "They are of an older leadsamp_region.h; build it again with this one");
}

static bool has_breakpoint(const struct watched_stubs *stubs, uint64_t address)
{
	vector_for_each(watched, &stubs->addresses)
		if (*watched == address)
			return true;
	return false;
}

/* The constructor of each marked file maps the stub's file, even where the stub is in place. */
static void note_borrowing(struct marked_files *files, struct namer *namer, int32_t pid,
			   uint32_t object)
{
	size_t kept = 0;
	struct code_address lent = namer_locate_user(namer, pid, files->stubs->lent_address);
	if (lent.object != object || lent.offset != files->stubs->lent_offset)
		return;
	vector_for_each(borrower, &files->borrowers)
		if (borrower->pid != pid)
			files->borrowers.items[kept++] = *borrower;
	files->borrowers.count = kept;
}

void marked_files_map(struct marked_files *files, struct namer *namer,
		      const struct mapping *mapping, uint32_t object)
{
	const struct watched_stubs *stubs = files->stubs;
	if (!stubs || namer_object(namer, object)->kind != CODE_FILE)
		return;
	if (object >= files->by_object.count)
		vector_resize(&files->by_object, (size_t)object + 1);
	const struct marked_file *file = &files->by_object.items[object];
	if (!file->was_read)
		read_file(files, namer, *mapping, object);
	if (files->borrowers.count)
		note_borrowing(files, namer, mapping->pid, object);
	uint64_t within = file->stub_offset - mapping->offset;
	if (!file->stub_offset || within >= mapping->size)
		return;
	struct borrower borrower = { mapping->pid, object, mapping->time_ns };
	if (stubs->lent_address)
		vector_push(&files->borrowers, borrower);
	else if (!file->is_probed && !has_breakpoint(stubs, mapping->start + within))
		name_once(
			files, namer, borrower,
			"It was loaded after leadsamp attached, or replaced before; attach again, "
			"or start the program with leadsamp record");
}

void marked_files_settle(struct marked_files *files, const struct namer *namer, int32_t pid,
			 uint64_t before_ns)
{
	size_t kept = 0;
	vector_for_each(borrower, &files->borrowers)
		if (pid == UNKNOWN_ID ? borrower->time_ns < before_ns : borrower->pid == pid)
			name_once(files, namer, *borrower,
				  "Leave LEADSAMP_STUB in its environment, and let it read the "
				  "executable that is named there");
		else
			files->borrowers.items[kept++] = *borrower;
	files->borrowers.count = kept;
}

void marked_files_forget(struct marked_files *files)
{
	files->borrowers.count = 0;
}
