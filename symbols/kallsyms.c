#include "symbols/kallsyms.h"

#include "base/arithmetic.h"
#include "base/files.h"

#include <stdio.h>

enum {
	SMALLEST_PAGE = 4096
};

struct kernel_symbol {
	struct claim claim; /* its name is NULL if it only ends the function before it */
	uint32_t object;
};

struct listing {
	struct objects *objects;
	uint32_t kernel; /* the modules' objects follow it, in the order of `modules` */
	struct string_table modules;
	VECTOR(struct kernel_symbol) symbols;
	bool sorted;
};

static uint32_t module_object(struct listing *listing, const char *name)
{
	uint32_t id = listing->kernel + 1 + string_table_add(&listing->modules, name);
	if (id > listing->objects->all.count)
		objects_add(listing->objects, CODE_KERNEL, name);
	return id;
}

/* Generated code comes and goes, between other such code that is not listed. */
static bool is_generated(const char *module)
{
	return !strcmp(module, "[bpf]") || starts_with(module, "[__builtin__");
}

static bool ends_text(const char *name)
{
	return !strcmp(name, "_etext") || !strcmp(name, "_einittext");
}

/* ADDRESS TYPE NAME, and for a module a tab and [MODULE]. */
static void add_line(struct listing *listing, char *line)
{
	char *rest;
	uint64_t address = strtoull(line, &rest, 16);
	if (!address || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
		return;
	char type = rest[1];
	rest += 3;
	const char *name = strsep(&rest, "\t\n");
	const char *module = rest && *rest == '[' ? strsep(&rest, "\n") : NULL;
	/* The padding before each function, and Arm's marks within them. */
	if (starts_with(name, "__pfx_") || name[0] == '$' || starts_with(name, ".L"))
		return;
	struct kernel_symbol symbol = { { address }, listing->kernel };
	if (strchr("tTwW", type) && !ends_text(name) && !(module && is_generated(module))) {
		if (module)
			symbol.object = module_object(listing, module);
		struct object *object = objects_get(listing->objects, symbol.object);
		symbol.claim.name = arena_strdup(&object->table.names, name);
		symbol.claim.binding = type == 't' ? BINDING_LOCAL : BINDING_GLOBAL;
	}
	if (listing->symbols.count) {
		const struct claim *last = &vector_last(&listing->symbols)->claim;
		listing->sorted &= last->start <= address;
	}
	vector_push(&listing->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;
	return COMPARE(a->claim.start, b->claim.start);
}

/* The list has no sizes. A module's last function must not reach into one that is loaded later. */
static uint64_t size_of(const struct listing *listing, const struct kernel_symbol *symbol,
			const struct kernel_symbol *next)
{
	uint64_t start = symbol->claim.start, rest_of_page = SMALLEST_PAGE - start % SMALLEST_PAGE;
	if (!next)
		return rest_of_page;
	bool adjoins = next->object == symbol->object &&
		       (next->claim.name || symbol->object == listing->kernel);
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

static void fill_tables(struct listing *listing, struct space **space)
{
	const struct kernel_symbol *all = listing->symbols.items;
	struct region run = { 0 }; /* of one module's functions */
	for (size_t at = 0, count = listing->symbols.count; at < count;) {
		const struct kernel_symbol *best = &all[at];
		while (++at < count && all[at].claim.start == best->claim.start)
			if (is_better_alias(&all[at].claim, &best->claim))
				best = &all[at];
		if (!best->claim.name)
			continue;
		uint64_t size = size_of(listing, best, at < count ? &all[at] : NULL);
		vector_push(
			&objects_get(listing->objects, best->object)->table.functions,
			(struct function){ best->claim.start, best->claim.name, (uint32_t)size });
		if (best->object == listing->kernel)
			continue;
		if (run.object != best->object || run.end != best->claim.start) {
			space_add(space, run);
			run = (struct region){ best->claim.start, .object = best->object };
		}
		run.end = best->claim.start + size;
	}
	space_add(space, run);
}

static bool read_listing(struct listing *listing, const char *path)
{
	FILE *file = fopen(path, "re");
	if (!file)
		return false;
	char buffer[1 << 14]; /* for /proc, stdio would read 1 KiB at a time */
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	AUTO_FREE char *line = NULL;
	for (size_t capacity = 0; getline(&line, &capacity, file) > 0;)
		add_line(listing, line);
	fclose(file);
	return true;
}

struct space *read_kallsyms(const char *path, struct objects *objects)
{
	struct listing listing = { objects, objects_add(objects, CODE_KERNEL, "[kernel]"),
				   .sorted = true };
	if (!read_listing(&listing, path))
		objects_get(objects, listing.kernel)->shown.problem =
			"/proc/kallsyms cannot be read; record where it can, as outside a "
			"container";
	else if (!listing.symbols.count)
		objects_get(objects, listing.kernel)->shown.problem =
			"/proc/kallsyms hides the kernel's addresses; record as root, with "
			"`sysctl kernel.kptr_restrict=1` or 0";
	if (!listing.sorted)
		vector_sort(&listing.symbols, compare_symbols);

	struct space *space = NULL;
	space_add(&space, (struct region){ .end = UINT64_MAX, .object = listing.kernel });
	fill_tables(&listing, &space);
	vector_deinit(&listing.symbols);
	string_table_deinit(&listing.modules);
	return space;
}
