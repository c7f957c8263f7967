#include "symbols/objects.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "symbols/elf/elf_functions.h"
#include "symbols/elf/elf_variables.h"
#include "symbols/elf/member.h"
#include "symbols/elf/past_file.h"
#include "symbols/unwind/cfi.h"
#include "symbols/vdso.h"

/* The counters need descriptors more. */
enum {
	HELD_FILES_MAX = 64
};

static const char UNREAD_VDSO[] =
	"the vdso of a 32-bit program is read from its memory, and the program ended first or may "
	"not be traced; record a longer run, as root";

struct identity {
	uint64_t path, proof;
};

void objects_deinit(struct objects *objects)
{
	vector_for_each(object, &objects->all) {
		function_table_deinit(&object->table);
		function_table_deinit(&object->variables);
		cfi_destroy(object->cfi);
		close_indirect(&object->fd);
	}
	vector_deinit(&objects->loaded);
	vector_deinit(&objects->all);
	string_table_deinit(&objects->paths);
	string_table_deinit(&objects->proofs);
	map_deinit(&objects->by_identity);
}

uint32_t objects_add(struct objects *objects, enum code_kind kind, const char *path)
{
	uint32_t number = string_table_add(&objects->paths, path);
	vector_push(&objects->all,
		    (struct object){
			    .shown = { kind, string_table_get(&objects->paths, number) },
			    .fd = -1,
		    });
	return (uint32_t)objects->all.count;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && !starts_with(text, *prefixes))
		prefixes++;
	return *prefixes;
}

/* Package managers replace files by renaming, which leaves an open one as it was. */
static bool is_packaged(const char *path)
{
	static const char *const folders[] = {
		"/usr/lib", "/usr/bin/", "/usr/sbin/",	"/lib/", "/lib64/",
		"/bin/",    "/sbin/",	 "/nix/store/", NULL,
	};
	return starts_with_any(path, folders);
}

static bool is_anonymous(const char *path)
{
	static const char *const names[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
					     NULL };
	return path[0] != '/' || starts_with_any(path, names);
}

static void read_file(struct objects *objects, struct object *object,
		      const struct mapped_file *file)
{
	elf_read_functions(&file->elf, object->shown.path, object->pid, &object->table);
	if (objects->keep_variables)
		elf_read_variables(&file->elf, object->shown.path, object->pid, &object->variables);
	if (objects->keep_cfi)
		object->cfi = cfi_create(file->fd);
	object->shown.problem = mapped_file_check(file);
	if (object->shown.problem) {
		function_table_deinit(&object->table);
		function_table_deinit(&object->variables);
		cfi_destroy(TAKE(object->cfi));
		return;
	}
	object->is_released = false;
	if (!object->member_start)
		vector_push(&objects->loaded, (uint32_t)(object - objects->all.items) + 1);
}

static void release(struct object *object)
{
	function_table_deinit(&object->table);
	function_table_deinit(&object->variables);
	cfi_destroy(TAKE(object->cfi));
	object->is_released = true;
	/* Should a sample come after all, a build id can prove the file. */
	object->unread = object->shown.build_id.size;
}

static int longest_idle_last(const void *left, const void *right, void *objects)
{
	return COMPARE(objects_get(objects, *(const uint32_t *)right)->idle_ns,
		       objects_get(objects, *(const uint32_t *)left)->idle_ns);
}

void objects_release_idle(struct objects *objects, uint64_t before_ns)
{
	u32_vector *loaded = &objects->loaded;
	qsort_r(loaded->items, loaded->count, sizeof(uint32_t), longest_idle_last, objects);
	size_t kept = 0;
	for (size_t i = 0; i < loaded->count; i++) {
		struct object *object = objects_get(objects, loaded->items[i]);
		if (i >= IDLE_OBJECTS_MAX && object->idle_ns && object->idle_ns < before_ns)
			release(object);
		else
			loaded->items[kept++] = loaded->items[i];
	}
	loaded->count = kept;
}

/* Reading waits for the first hit only if the file is likely to last, and can prove that it did. */
static void adopt_file(struct objects *objects, struct object *object,
		       const struct mapped_file *file)
{
	const char *path = object->shown.path;
	object->shown.build_id = file->elf.build_id;
	object->is_released = false;
	vector_for_each(segment, &file->elf.code)
		object->code_end = MAX(object->code_end, segment->p_offset + segment->p_filesz);
	object->unread =
		file->elf.build_id.size && is_packaged(path) && mapped_file_is_at(file, path);
	if (!object->unread) {
		read_file(objects, object, file);
	} else if (objects->held_files < HELD_FILES_MAX) {
		/* By our own path: one through /proc would keep the workload from unmounting. */
		object->fd = open_regular(path, 0);
		objects->held_files += object->fd >= 0;
	}
}

struct function_table *objects_functions(struct objects *objects, uint32_t id)
{
	struct object *object = objects_get(objects, id);
	if (!object->unread)
		return &object->table;
	object->unread = false;
	objects->held_files -= object->fd >= 0;
	int fd = object->fd >= 0 ? take_fd(&object->fd)
				 : open_regular(object->place ?: object->shown.path, 0);
	CLEANUP(mapped_file_close) struct mapped_file file;
	object->shown.problem = mapped_file_adopt(&file, fd, &object->shown.build_id);
	if (!object->shown.problem)
		read_file(objects, object, &file);
	return &object->table;
}

/* Proofs of different kinds differ in size, which keeps them apart. */
static struct identity identity_by(struct objects *objects, const char *path, const void *proof,
				   size_t size)
{
	return (struct identity){ string_table_add(&objects->paths, path),
				  string_table_add_bytes(&objects->proofs, proof, size) };
}

static struct identity identity_of(struct objects *objects, const struct mapping *mapping)
{
	const struct build_id *id = &mapping->build_id;
	uint64_t inode[] = { mapping->major, mapping->minor, mapping->inode };
	return id->size ? identity_by(objects, mapping->path, id->bytes, id->size)
			: identity_by(objects, mapping->path, inode, sizeof(inode));
}

static uint32_t recall(const struct objects *objects, struct identity identity)
{
	const uint32_t *id = map_find(&objects->by_identity, identity.path, identity.proof);
	return id ? *id : 0;
}

static void remember(struct objects *objects, struct identity identity, uint32_t id)
{
	map_set(&objects->by_identity, identity.path, identity.proof, id);
}

static bool is_usable(const struct objects *objects, uint32_t id)
{
	return id && !objects_get(objects, id)->shown.problem;
}

static uint32_t identify_missing(struct objects *objects, const struct mapping *mapping,
				 const char *problem)
{
	/* Apart from the readable object, which a later map may still turn out to be. */
	struct identity identity = identity_of(objects, mapping);
	identity.proof = ~identity.proof;
	uint32_t id = recall(objects, identity);
	if (!id) {
		id = objects_add(objects, CODE_FILE, mapping->path);
		objects_get(objects, id)->shown.build_id = mapping->build_id;
		objects_get(objects, id)->shown.problem = problem;
		remember(objects, identity, id);
	}
	return id;
}

static uint32_t identify_open(struct objects *objects, const struct mapping *mapping,
			      const struct mapped_file *file)
{
	/* No device, so that the containers of one image share an object. */
	struct {
		uint64_t inode, size, modified_ns, changed_ns;
		uint8_t build_id[24];
	} version = { file->stamp.inode, file->stamp.size, file->stamp.modified_ns,
		      file->changed_ns };
	memcpy(version.build_id, file->elf.build_id.bytes, file->elf.build_id.size);
	struct identity identity = identity_by(objects, mapping->path, &version, sizeof(version));
	uint32_t id = recall(objects, identity);
	if (!is_usable(objects, id))
		id = objects_add(objects, CODE_FILE, mapping->path);
	else if (!objects_get(objects, id)->is_released)
		return id;
	objects_get(objects, id)->pid = mapping->pid;
	adopt_file(objects, objects_get(objects, id), file);
	remember(objects, identity, id);
	return id;
}

/*
 * An inode proves nothing about what was mapped after it was last checked. A build id proves the
 * code, but GNU ld leaves the symbols out of it: a function may have been renamed in a new build.
 */
static uint32_t identify_file(struct objects *objects, const struct mapping *mapping)
{
	struct identity identity = identity_of(objects, mapping);
	uint32_t id = recall(objects, identity);
	bool is_held = is_usable(objects, id) && !objects_get(objects, id)->is_released;
	bool same_code = is_held && mapping->build_id.size;
	if ((same_code && is_packaged(mapping->path)) ||
	    (is_held && mapping->time_ns <= objects_get(objects, id)->checked_ns))
		return id;

	uint64_t now_ns = monotonic_ns();
	CLEANUP(mapped_file_close) struct mapped_file file;
	const char *problem = mapped_file_open(&file, mapping);
	if (same_code && (problem || mapped_file_written_since(&file, mapping)))
		return id;
	if (problem && !mapping->build_id.size && starts_with(mapping->path, "/memfd:"))
		return 0; /* a compiler's second view of the code that it generates */
	if (problem)
		return identify_missing(objects, mapping, problem);
	id = identify_open(objects, mapping, &file);
	/* A file that was moved aside says nothing of later maps of its path. */
	objects_get(objects, id)->checked_ns = mapped_file_is_at(&file, mapping->path) ? now_ns : 0;
	remember(objects, identity, id);
	return id;
}

/* 0 unless an ELF file within the mapped one has code there. */
static uint32_t identify_member(struct objects *objects, const struct mapping *mapping)
{
	CLEANUP(mapped_file_close) struct mapped_file archive, file = { .fd = -1 };
	if (!mapped_file_open_archive(&archive, mapping))
		return 0;
	uint64_t start = member_find(archive.fd, mapping->offset, mapping->size);
	AUTO_FREE char *path = member_path(mapping->path, start);
	struct identity identity =
		identity_by(objects, path, &archive.stamp, sizeof(archive.stamp));
	uint32_t id = recall(objects, identity);
	if (id || !start || !mapped_file_open_member(&file, &archive, start))
		return id;
	id = objects_add(objects, CODE_FILE, path);
	objects_get(objects, id)->pid = mapping->pid;
	objects_get(objects, id)->member_start = start;
	adopt_file(objects, objects_get(objects, id), &file);
	remember(objects, identity, id);
	return id;
}

/* The running kernel's vdso serves if it is the same build. */
static bool adopt_own_vdso(struct object *object)
{
	struct build_id own = { 0 };
	object->cfi = read_own_vdso(&object->table, &own);
	if (own.size && same_build_id(&own, &object->shown.build_id))
		return true;
	function_table_deinit(&object->table);
	cfi_destroy(TAKE(object->cfi));
	return false;
}

static uint32_t identify_past(struct objects *objects, const struct mapping *mapping,
			      enum code_kind kind)
{
	uint64_t inode[] = { mapping->major, mapping->minor, mapping->inode, mapping->generation };
	struct identity identity =
		mapping->build_id.size ? identity_of(objects, mapping)
				       : identity_by(objects, mapping->path, inode, sizeof(inode));
	uint32_t id = recall(objects, identity);
	if (id)
		return id;
	id = objects_add(objects, kind, mapping->path);
	remember(objects, identity, id);
	struct object *object = objects_get(objects, id);
	object->shown.build_id = mapping->build_id;
	if (kind == CODE_VDSO && adopt_own_vdso(object))
		return id;

	CLEANUP(mapped_file_close) struct mapped_file file;
	AUTO_FREE char *place = NULL;
	object->shown.problem = past_file_open(&file, mapping, objects->ended_unix_ns, &place);
	if (object->shown.problem)
		return id;
	objects->ran_here |= !mapping->build_id.size; /* an inode proved the file */
	object->place = string_table_get(&objects->paths, string_table_add(&objects->paths, place));
	object->shown.build_id = file.elf.build_id;
	object->unread = file.elf.build_id.size;
	if (!object->unread)
		read_file(objects, object, &file);
	return id;
}

static uint32_t identify_vdso(struct objects *objects, const struct mapping *mapping)
{
	bool foreign = mapping->start <= UINT32_MAX;
	uint32_t *id = foreign ? &objects->foreign_vdso : &objects->vdso;
	if (is_usable(objects, *id))
		return *id;
	*id = *id ?: objects_add(objects, CODE_VDSO, mapping->path);
	struct object *object = objects_get(objects, *id);
	object->cfi = foreign ? read_mapped_vdso(mapping, &object->table, &object->shown.build_id)
			      : read_own_vdso(&object->table, &object->shown.build_id);
	object->shown.problem = foreign && !object->cfi ? UNREAD_VDSO : NULL;
	return *id;
}

uint32_t objects_identify(struct objects *objects, const struct mapping *mapping)
{
	if (!strcmp(mapping->path, "[vdso]"))
		return objects->ended_unix_ns ? identify_past(objects, mapping, CODE_VDSO)
					      : identify_vdso(objects, mapping);
	if (is_anonymous(mapping->path))
		return 0;
	static const char deleted[] = " (deleted)";
	size_t length = strlen(mapping->path), suffix = strlen(deleted);
	if (length > suffix && !strcmp(mapping->path + length - suffix, deleted))
		length -= suffix;
	AUTO_FREE char *path = xstrndup(mapping->path, length);
	struct mapping plain = *mapping;
	plain.path = path;
	if (objects->ended_unix_ns)
		return identify_past(objects, &plain, CODE_FILE);
	uint32_t id = identify_file(objects, &plain);
	if (id && mapping->offset && mapping->offset >= objects_get(objects, id)->code_end)
		return identify_member(objects, &plain) ?: id;
	return id;
}
