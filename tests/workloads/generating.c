/*
 * generating MODE: generates code that takes a page fault at each call, and lists it in some way.
 *
 * moved, moved-late: mremap() moves it, and it is listed before or after its 1,000 calls.
 * parent-lists, child-lists: it lies in shared memory, and the other of the two calls it.
 * worker: a child calls what its parent listed, between two lines that it reads.
 * dump COUNT STEP: a jitdump lists that many functions in one place, of which each STEPth is
 * called.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* It stores a byte at its argument. */
#ifdef __x86_64__
static const uint8_t CODE[] = { 0xc6, 0x07, 0x00, 0xc3 };
#else
static const uint32_t CODE[] = { 0x3900001f, 0xd65f03c0 };
#endif

enum {
	CALLS = 1000,
	EVERYTHING = PROT_READ | PROT_WRITE | PROT_EXEC,
};

static char *generate(int sharing)
{
	char *code = mmap(NULL, getpagesize(), EVERYTHING, sharing | MAP_ANONYMOUS, -1, 0);
	memcpy(code, CODE, sizeof(CODE));
	__builtin___clear_cache(code, code + sizeof(CODE));
	return code;
}

static void call(char *code, long calls)
{
	long page = getpagesize();
	char *data = mmap(NULL, calls * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	madvise(data, calls * page, MADV_NOHUGEPAGE);
	for (long i = 0; i < calls; i++)
		((void (*)(char *))code)(data + i * page);
	munmap(data, calls * page);
}

static void list(char *code)
{
	char path[40];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	unlink(path);
	FILE *map = fopen(path, "wx"), *note = fopen("map-path", "w");
	fprintf(map, "%p %zx generated\n", (void *)code, sizeof(CODE));
	fputs(path, note);
	fclose(map);
	fclose(note);
}

static void move(int lists_first)
{
	long size = 2L * getpagesize();
	char *code = generate(MAP_PRIVATE);
	char *room = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	code = mremap(code, size / 2, size, MREMAP_MAYMOVE | MREMAP_FIXED, room);
	if (lists_first)
		list(code);
	call(code, CALLS);
	/* Only /proc can tell of code that is not listed yet. */
	if (!lists_first) {
		getchar();
		list(code);
	}
}

static void share(int child_lists)
{
	char *code = generate(MAP_SHARED);
	int listed[2];
	if (pipe(listed))
		exit(1);
	pid_t child = fork();
	if (!child == child_lists)
		list(code);
	close(listed[1]);
	if (!child != child_lists && !read(listed[0], &(char){ 0 }, 1))
		call(code, CALLS);
	if (child)
		wait(NULL);
}

static void fork_worker(void)
{
	char *code = generate(MAP_PRIVATE);
	list(code);
	if (fork()) {
		wait(NULL);
		return;
	}
	dprintf(STDOUT_FILENO, "%d\n", getpid());
	getchar();
	call(code, CALLS);
	getchar();
}

static uint64_t now(void)
{
	struct timespec time;
	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * UINT64_C(1000000000) + time.tv_nsec;
}

static void reuse(long count, long step)
{
	char *code = generate(MAP_PRIVATE), name[32];
	snprintf(name, sizeof(name), "jit-%d.dump", getpid());
	FILE *dump = fopen(name, "w+");
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, getpid() };
	fwrite(header, sizeof(header), 1, dump);
	fflush(dump);
	if (mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) == MAP_FAILED)
		exit(1);
	for (long i = 0; i < count; i++) {
		struct {
			uint32_t type, size;
			uint64_t time_ns, owner, address, start, length, index;
			char name[16];
		} load = { 0, sizeof(load), now(), 0, 0, (uintptr_t)code, sizeof(CODE), i };
		snprintf(load.name, sizeof(load.name), "f%d", (int)i);
		fwrite(&load, sizeof(load), 1, dump);
		if (i % step)
			continue;
		fflush(dump);
		call(code, 1);
	}
	fclose(dump);
}

int main(int count, char **arguments)
{
	if (count == 4)
		reuse(strtol(arguments[2], NULL, 10), strtol(arguments[3], NULL, 10));
	else if (!strcmp(arguments[1], "worker"))
		fork_worker();
	else if (strstr(arguments[1], "moved"))
		move(!strstr(arguments[1], "late"));
	else
		share(!strcmp(arguments[1], "child-lists"));
	return 0;
}
