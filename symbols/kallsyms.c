#include "symbols/kallsyms.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "base/output.h"
#include "symbols/kernel_code.h"

#include <fcntl.h>
#include <inttypes.h>

enum {
	SMALLEST_PAGE = 4096,
	/* The kernel writes no record when a module comes or goes. */
	MODULES_LOOK_NS = 100 * NS_PER_MS,
};

static const char UNREADABLE[] =
	"/proc/kallsyms cannot be read; record where it can, as outside a container";
static const char HIDDEN[] = "/proc/kallsyms hides the kernel's addresses; record as root, with "
			     "`sysctl kernel.kptr_restrict=1` or 0";

struct kernel_symbol {
	struct claim claim; /* its name is NULL if it only ends the function before it */
	uint32_t object;
};

struct kallsyms {
	struct objects *objects;
	uint32_t kernel;
	struct string_table module_names;
	u32_vector modules; /* the object of each name */
	struct space *near_modules; /* where /proc/modules says that their code could be */
	struct space *module_code;
	const char *path, *modules_path;
	char *loaded; /* each module's name, size and address, as last seen */
	uint64_t next_look_ns;
	bool has_kernel; /* the list is being read again, for the modules alone */

	uint64_t text_start, text_end, data_end; /* 0 before they are read */
	uint64_t text_read; /* how far */

	FILE *file; /* NULL once there is no more to read */
	bool in_modules; /* they follow the kernel, and unlike it are in no order */
	VECTOR(struct kernel_symbol) pending; /* read, but in no table yet */
	char buffer[1 << 14]; /* for /proc, stdio would read 1 KiB at a time */
};

/* Whether they differ from the last time. */
static bool read_module_places(struct kallsyms *kallsyms)
{
	AUTO_FREE char *text = read_text_file("%s", kallsyms->modules_path);
	CLEANUP(output_deinit) struct output loaded;
	output_init(&loaded, OUTPUT_TO_MEMORY, NULL);
	space_destroy(TAKE(kallsyms->near_modules));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		uint64_t size, start;
		/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
		if (sscanf(line, "%*s %" SCNu64 " %*s %*s %*s %" SCNx64, &size, &start) != 2)
			continue;
		space_add(&kallsyms->near_modules, (struct mapped_range){ start, start + size });
		/* A module drops the symbols of its start-up code once it is live. */
		output_printf(&loaded, "%.*s %" PRIu64 " %" PRIx64 " %d\n", (int)strcspn(line, " "),
			      line, size, start, strstr(line, " Live ") != NULL);
	}
	AUTO_FREE char *before = TAKE(kallsyms->loaded);
	kallsyms->loaded = xstrdup(output_text(&loaded));
	return !before || strcmp(before, kallsyms->loaded) != 0;
}

FILE *kallsyms_open(const char *path)
{
	AUTO_CLOSE int fd = strcmp(path, RUNNING_SYMBOLS) ? open_regular(path, 0)
							  : open(path, O_RDONLY | O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : CHECK_MEMORY(fdopen(fd, "r"));
	if (file)
		take_fd(&fd);
	return file;
}

static void open_list(struct kallsyms *kallsyms)
{
	kallsyms->file = kallsyms_open(kallsyms->path);
	if (kallsyms->file)
		setvbuf(kallsyms->file, kallsyms->buffer, _IOFBF, sizeof(kallsyms->buffer));
}

struct kallsyms *kallsyms_create(const char *kallsyms_path, const char *modules_path,
				 struct objects *objects)
{
	AUTO_DESTROY(kallsyms) *kallsyms = xcalloc(1, sizeof(*kallsyms));
	kallsyms->objects = objects;
	kallsyms->kernel = objects_add(objects, CODE_KERNEL, "[kernel]");
	if (!strcmp(kallsyms_path, RUNNING_SYMBOLS))
		objects_get(objects, kallsyms->kernel)->shown.build_id = running_kernel_build_id();
	kallsyms->path = kallsyms_path;
	kallsyms->modules_path = modules_path;
	if (modules_path)
		read_module_places(kallsyms);
	open_list(kallsyms);
	if (!kallsyms->file)
		objects_get(objects, kallsyms->kernel)->shown.problem = UNREADABLE;
	return TAKE(kallsyms);
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	if (kallsyms->file)
		fclose(kallsyms->file);
	string_table_deinit(&kallsyms->module_names);
	vector_deinit(&kallsyms->modules);
	space_destroy(kallsyms->near_modules);
	space_destroy(kallsyms->module_code);
	vector_deinit(&kallsyms->pending);
	free(kallsyms->loaded);
	free(kallsyms);
}

static uint32_t module_object(struct kallsyms *kallsyms, const char *name)
{
	uint32_t number = string_table_add(&kallsyms->module_names, name);
	if (number == kallsyms->modules.count)
		vector_push(&kallsyms->modules, objects_add(kallsyms->objects, CODE_KERNEL, name));
	return kallsyms->modules.items[number];
}

/* Generated code comes and goes, between other such code that is not listed. */
static bool is_generated(const char *module)
{
	return !strcmp(module, "[bpf]") || starts_with(module, "[__builtin__");
}

/* Nearly every name fails at one of its first letters, which is quicker than a call. */
static inline bool begins(const char *name, const char *prefix)
{
	for (; *prefix; name++, prefix++)
		if (*name != *prefix)
			return false;
	return true;
}

static inline bool is_named(const char *name, const char *wanted)
{
	return begins(name, wanted) && !name[strlen(wanted)];
}

static bool ends_text(const char *name)
{
	return is_named(name, "_etext") || is_named(name, "_einittext");
}

static void note_bounds(struct kallsyms *kallsyms, const char *name, uint64_t address)
{
	if (is_named(name, "_stext"))
		kallsyms->text_start = address;
	if (kallsyms->text_start && !kallsyms->text_end)
		kallsyms->text_read = MAX(address, kallsyms->text_start);
	if (is_named(name, "_etext"))
		kallsyms->text_end = address;
	if (is_named(name, "_edata"))
		kallsyms->data_end = address;
}

/* For a list that has over 100,000 of them, strtoull() is too slow. */
static uint64_t take_hex(char **text)
{
	static const uint8_t digits[UINT8_MAX + 1] = {
		['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16,
	};
	uint64_t value = 0;
	char *at = *text;
	for (; digits[(uint8_t)*at]; at++)
		value = value << 4 | (digits[(uint8_t)*at] - 1U);
	*text = at;
	return value;
}

/* ADDRESS TYPE NAME, and for a module a tab and [MODULE]. */
static void add_line(struct kallsyms *kallsyms, char *line)
{
	char *rest = line;
	uint64_t address = take_hex(&rest);
	if (rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;
	char type = rest[1];
	if (!address && type == 'T')
		objects_get(kallsyms->objects, kallsyms->kernel)->shown.problem = HIDDEN;
	if (!address)
		return;
	rest += 3;
	const char *name = strsep(&rest, "\t\n");
	const char *module = rest && *rest == '[' ? strsep(&rest, "\n") : NULL;
	if (!module && kallsyms->has_kernel)
		return;
	/* The padding before each function, and Arm's marks within them. */
	if (begins(name, "__pfx_") || name[0] == '$' || begins(name, ".L"))
		return;
	if (!module)
		note_bounds(kallsyms, name, address);
	struct kernel_symbol symbol = { { address }, kallsyms->kernel };
	if ((type == 't' || type == 'T' || type == 'w' || type == 'W') && !ends_text(name) &&
	    !(module && is_generated(module))) {
		if (module)
			symbol.object = module_object(kallsyms, module);
		struct object *object = objects_get(kallsyms->objects, symbol.object);
		symbol.claim.name = arena_strdup(&object->table.names, name);
		symbol.claim.binding = type == 't' ? BINDING_LOCAL : BINDING_GLOBAL;
	}
	kallsyms->in_modules |= module != NULL;
	vector_push(&kallsyms->pending, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;
	return COMPARE(a->claim.start, b->claim.start);
}

/* The list has no sizes. A module's last function must not reach into one that is loaded later. */
static uint64_t size_of(const struct kallsyms *kallsyms, const struct kernel_symbol *symbol,
			const struct kernel_symbol *next)
{
	uint64_t start = symbol->claim.start, rest_of_page = SMALLEST_PAGE - start % SMALLEST_PAGE;
	if (!next)
		return rest_of_page;
	bool adjoins = next->object == symbol->object &&
		       (next->claim.name || symbol->object == kallsyms->kernel);
	return MIN(next->claim.start - start, adjoins ? UINT32_MAX : rest_of_page);
}

/* The bounds of sections, and the wrappers that share a system call's code, come last. */
static struct claim ranked(struct claim claim)
{
	claim.second_choice = strstr(claim.name, "text_start") || strstr(claim.name, "text_end") ||
			      !strcmp(claim.name, "_stext") || !strcmp(claim.name, "_text") ||
			      starts_with(claim.name, "__ia32_");
	return claim;
}

static bool is_better_alias(const struct claim *rival, const struct claim *best)
{
	if (!rival->name || !best->name)
		return rival->name;
	struct claim a = ranked(*rival), b = ranked(*best);
	return compare_aliases(&a, &b) < 0;
}

/* Moves the first `count` pending symbols into the tables. They must be sorted. */
static void fill_tables(struct kallsyms *kallsyms, size_t count)
{
	struct kernel_symbol *all = kallsyms->pending.items;
	struct mapped_range run = { 0 }; /* of one module's functions */
	for (size_t at = 0; at < count;) {
		const struct kernel_symbol *best = &all[at];
		while (++at < count && all[at].claim.start == best->claim.start)
			if (is_better_alias(&all[at].claim, &best->claim))
				best = &all[at];
		if (!best->claim.name)
			continue;
		uint64_t size =
			size_of(kallsyms, best, at < kallsyms->pending.count ? &all[at] : NULL);
		vector_push(
			&objects_get(kallsyms->objects, best->object)->table.functions,
			(struct function){ best->claim.start, best->claim.name, (uint32_t)size });
		if (best->object == kallsyms->kernel)
			continue;
		if (run.object != best->object || run.end != best->claim.start) {
			space_add(&kallsyms->module_code, run);
			run = (struct mapped_range){ best->claim.start, .object = best->object };
		}
		run.end = best->claim.start + size;
	}
	space_add(&kallsyms->module_code, run);
	kallsyms->pending.count -= count;
	if (count)
		memmove(all, all + count, kallsyms->pending.count * sizeof(*all));
}

static bool has_passed(const struct kallsyms *kallsyms, uint64_t address)
{
	return !kallsyms->in_modules && kallsyms->pending.count &&
	       vector_last(&kallsyms->pending)->claim.start > address;
}

static void read_line(struct kallsyms *kallsyms, char **line, size_t *capacity)
{
	if (objects_get(kallsyms->objects, kallsyms->kernel)->shown.problem ||
	    !CHECK_MEMORY(getline(line, capacity, kallsyms->file) > 0)) {
		fclose(TAKE(kallsyms->file));
		vector_sort(&kallsyms->pending, compare_symbols);
		fill_tables(kallsyms, kallsyms->pending.count);
		return;
	}
	add_line(kallsyms, *line);
	/* A higher address ends the function before it, and that function's aliases. */
	if (kallsyms->pending.count && has_passed(kallsyms, kallsyms->pending.items->claim.start))
		fill_tables(kallsyms, kallsyms->pending.count - 1);
}

void kallsyms_read_past(struct kallsyms *kallsyms, uint64_t address)
{
	AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; kallsyms->file && !has_passed(kallsyms, address);)
		read_line(kallsyms, &line, &capacity);
}

void kallsyms_follow_modules(struct kallsyms *kallsyms, uint64_t now_ns)
{
	if (now_ns < kallsyms->next_look_ns)
		return;
	kallsyms->next_look_ns = now_ns + MODULES_LOOK_NS;
	if (!read_module_places(kallsyms) || (kallsyms->file && !kallsyms->in_modules))
		return;
	/* The objects made so far keep their names, for the samples that fell in them. */
	kallsyms_read_past(kallsyms, UINT64_MAX);
	string_table_deinit(&kallsyms->module_names);
	kallsyms->module_names = (struct string_table){ 0 };
	kallsyms->modules.count = 0;
	space_destroy(TAKE(kallsyms->module_code));
	kallsyms->has_kernel = kallsyms->in_modules = true;
	open_list(kallsyms);
}

bool kallsyms_ends_at(struct kallsyms *kallsyms, uint64_t address)
{
	kallsyms_read_past(kallsyms, address);
	return address && (address == kallsyms->text_end || address == kallsyms->data_end);
}

struct mapped_range kallsyms_text(const struct kallsyms *kallsyms)
{
	return (struct mapped_range){ kallsyms->text_start, kallsyms->text_read,
				      .object = kallsyms->kernel };
}

uint32_t kallsyms_object_at(struct kallsyms *kallsyms, uint64_t address)
{
	if (!space_find(kallsyms->near_modules, address))
		return kallsyms->kernel;
	kallsyms_read_past(kallsyms, UINT64_MAX);
	const struct mapped_range *range = space_find(kallsyms->module_code, address);
	return range ? range->object : kallsyms->kernel;
}
