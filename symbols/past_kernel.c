#include "symbols/past_kernel.h"

#include "base/files.h"
#include "symbols/elf/past_file.h"
#include "symbols/kernel_code.h"

static const char KERNEL_MAP[] = "[kernel.kallsyms]";

static const char NO_BUILD_ID[] =
	"perf stored no build id for the kernel, and the running one is not provably the same; "
	"record with 'perf record --buildid-mmap'";
static const char NO_ADDRESS[] = "the kernel's address was hidden from perf; record as root";
static const char NO_SYMBOLS[] =
	"perf's build-id cache lacks that kernel's symbols, and /proc/kallsyms is hidden or of "
	"another kernel; bring them along with 'perf archive', or read the file as root where it "
	"was made";
static const char NOT_CORE[] = "perf stored no name for this generated code; record without "
			       "--no-bpf-event, as root";

void past_kernel_deinit(struct past_kernel *kernel)
{
	free(kernel->anchor);
	past_modules_deinit(&kernel->modules);
}

static uint32_t add_nameless(struct objects *objects, const char *path, const char *problem)
{
	uint32_t id = objects_add(objects, CODE_KERNEL, path);
	objects_get(objects, id)->shown.problem = problem;
	return id;
}

void past_kernel_map(struct past_kernel *kernel, const struct mapping *mapping)
{
	if (!starts_with(mapping->path, KERNEL_MAP)) {
		past_modules_map(&kernel->modules, mapping);
	} else if (!kernel->anchor) {
		kernel->anchor = xstrdup(mapping->path + strlen(KERNEL_MAP));
		kernel->anchor_address = mapping->offset;
		kernel->build_id = mapping->build_id;
		kernel->start = mapping->start;
		kernel->size = mapping->size;
	}
}

static bool is_running(const struct build_id *id)
{
	struct build_id running = running_kernel_build_id();
	return same_build_id(id, &running);
}

static void close_list(FILE **list)
{
	if (*list)
		fclose(*list);
}

/* 0 if it is not listed, or hidden. */
static uint64_t address_in_list(const char *path, const char *symbol)
{
	CLEANUP(close_list) FILE *list = kallsyms_open(path);
	if (!list)
		return 0;
	AUTO_FREE char *ending = xasprintf(" %s\n", symbol);
	AUTO_FREE char *line = NULL;
	bool found = false;
	for (size_t capacity = 0; !found && CHECK_MEMORY(getline(&line, &capacity, list) > 0);)
		found = strstr(line, ending);
	return found ? strtoull(line, NULL, 16) : 0;
}

static bool adopt_list(struct past_kernel *kernel, struct objects *objects,
		       struct kallsyms **symbols, const char *path)
{
	uint64_t anchor_address = address_in_list(path, kernel->anchor);
	if (!anchor_address)
		return false;
	kernel->shift = anchor_address - kernel->anchor_address;
	/* With no modules: they lay elsewhere in that boot. */
	*symbols = kallsyms_create(path, NULL, objects);
	kernel->object = kallsyms_object_at(*symbols, anchor_address);
	return true;
}

/* A pipe has no build ids, and nor has the file of a perf that was killed. */
static bool adopt_list_of_this_boot(struct past_kernel *kernel, struct objects *objects,
				    struct kallsyms **symbols)
{
	if (!objects->ran_here || objects->ended_unix_ns <= boot_unix_ns() ||
	    !adopt_list(kernel, objects, symbols, RUNNING_SYMBOLS))
		return false;
	/* perf gives the end of the text or of the data, by its version. */
	if (!kernel->shift && kallsyms_ends_at(*symbols, kernel->start + kernel->size))
		return true;
	kallsyms_destroy(TAKE(*symbols));
	kernel->shift = 0;
	return false;
}

static const char *find_symbols(struct past_kernel *kernel, struct objects *objects,
				struct kallsyms **symbols)
{
	if (!kernel->anchor_address)
		return NO_ADDRESS;
	if (!kernel->build_id.size)
		return adopt_list_of_this_boot(kernel, objects, symbols) ? NULL : NO_BUILD_ID;
	AUTO_FREE char *cached = build_cache_path(&kernel->build_id, "kallsyms");
	bool found = adopt_list(kernel, objects, symbols, cached) ||
		     (is_running(&kernel->build_id) &&
		      adopt_list(kernel, objects, symbols, RUNNING_SYMBOLS));
	return found ? NULL : NO_SYMBOLS;
}

static enum kernel_kinship kinship_of(const struct past_kernel *kernel,
				      const struct objects *objects, const char *problem)
{
	if (!kernel->build_id.size)
		return problem ? KERNEL_OTHER : KERNEL_SAME_BOOT;
	if (problem || !is_running(&kernel->build_id))
		return KERNEL_OTHER;
	bool is_in_place =
		objects->ran_here && objects->ended_unix_ns > boot_unix_ns() &&
		address_in_list(RUNNING_SYMBOLS, kernel->anchor) == kernel->anchor_address;
	return is_in_place ? KERNEL_SAME_BOOT : KERNEL_SAME_BUILD;
}

struct code_address past_kernel_locate(struct past_kernel *kernel, struct objects *objects,
				       struct kallsyms **symbols, uint64_t address)
{
	if (!kernel->object || (kernel->awaits_proof && objects->ran_here)) {
		kernel->awaits_proof = !kernel->build_id.size && !objects->ran_here;
		const char *problem = find_symbols(kernel, objects, symbols);
		kernel->other_code = add_nameless(objects, "[kernel]", problem ?: NOT_CORE);
		if (problem)
			kernel->object = kernel->other_code;
		objects_get(objects, kernel->object)->shown.build_id = kernel->build_id;
		kernel->kinship = kinship_of(kernel, objects, problem);
	}
	struct code_address found =
		past_modules_locate(&kernel->modules, objects, kernel->kinship, address);
	if (found.object)
		return found;
	if (address - kernel->start < kernel->size)
		return (struct code_address){ kernel->object, address + kernel->shift };
	return (struct code_address){ kernel->other_code, address };
}
