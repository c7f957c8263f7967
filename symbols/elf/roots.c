#include "symbols/elf/roots.h"

#include "symbols/elf/member.h"

static const char *symfs;

void choose_symfs(const char *folder)
{
	symfs = folder;
}

const char *chosen_symfs(void)
{
	return symfs;
}

void add_places_of(const char *path, int32_t pid, struct arena *arena, string_vector *places)
{
	if (symfs && *path == '/')
		vector_push(places, arena_printf(arena, "%s%s", symfs, path));
	if (pid && *path == '/')
		vector_push(places, arena_printf(arena, "/proc/%d/root%s", pid, path));
	vector_push(places, path);
}

int open_under_roots(const char *path, int32_t pid)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector places = { 0 };
	add_places_of(path, pid, &arena, &places);
	int fd = -1;
	for (size_t i = 0; fd < 0 && i < places.count; i++)
		fd = open_file_or_member(places.items[i]);
	return fd;
}
