/* Touches pages of variables and of mappings, a known number of each. Its argument is a file. */
#include "workload.h"

#include <fcntl.h>
#include <stdio.h>

enum {
	PAGE = 4096,
};

static struct row {
	char key[PAGE];
	struct {
		char head[PAGE], tail[PAGE];
	} value;
} table[40] __attribute__((aligned(PAGE)));

/* A variable inside another must not cost the rest of that its members. */
__asm__(".type inside, %object; .set inside, table + 100; .size inside, 8");

struct {
	long reads, writes;
} totals;

static void touch(char *memory, size_t pages)
{
	for (size_t page = 0; page < pages; page++)
		((volatile char *)memory)[page * PAGE] = 1;
}

static char *map(int fd, size_t pages)
{
	int flags = MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0);
	char *memory = mmap(NULL, pages * PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);
	if (memory == MAP_FAILED)
		abort();
	return memory;
}

NAMED void in_variables(void)
{
	static char plain[7 * PAGE] __attribute__((aligned(PAGE)));
	touch(plain, 7);
	for (size_t i = 0; i < 40; i++)
		*(volatile char *)table[i].key = 1;
	for (size_t i = 0; i < 10; i++)
		*(volatile char *)table[i].value.tail = 1;
	for (long i = 0; i < 25; i++)
		*(volatile long *)&totals.writes = i;
}

NAMED void in_file(char *memory)
{
	touch(memory, 60);
}

NAMED void in_moved(char *memory)
{
	touch(memory + PAGE, 49);
}

NAMED void in_stack(void)
{
	char deep[100 * PAGE];
	for (size_t page = 100; page--;)
		((volatile char *)deep)[page * PAGE] = 1;
}

int main(int count, char **arguments)
{
	int fd = open(arguments[1], O_RDWR | O_CREAT, 0600);
	if (ftruncate(fd, 60 * PAGE))
		abort();
	char *file = map(fd, 60), *small = map(-1, 1);
	/* With a second argument it waits for a line before it works, and again before it ends. */
	if (count > 2)
		getchar();
	in_variables();
	in_stack();
	in_file(file);
	if (count > 2)
		getchar();
	munmap(file, 60 * PAGE);
	if (mremap(small, PAGE, 50 * PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, file) != file)
		abort();
	in_moved(file);
	return 0;
}
