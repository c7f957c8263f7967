/* Calls a function through generated code of the shape that `python3 -X perf` uses. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* It calls its fourth argument. */
#ifdef __x86_64__
static const uint8_t CODE[] = { 0x48, 0x83, 0xec, 0x08, 0xff, 0xd1, 0x48, 0x83, 0xc4, 0x08, 0xc3 };
#else
static const uint32_t CODE[] = { 0xa9bf7bfd, 0x910003fd, 0xd63f0060, 0xa8c17bfd, 0xd65f03c0 };
#endif

static volatile long sink;

static void evaluate(void)
{
	for (long i = 0; i < 400000000; i++)
		sink = i;
}

static __attribute__((noinline)) void enter(char *code)
{
	((void (*)(long, long, long, void (*)(void)))code)(0, 0, 0, evaluate);
	sink = 0;
}

int main(void)
{
	char *code = mmap(NULL, sizeof(CODE), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(code, CODE, sizeof(CODE));
	__builtin___clear_cache(code, code + sizeof(CODE));
	char path[40];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "wx");
	if (!map)
		return 1;
	fprintf(map, "%p %zx py::fib:a.py\n", (void *)code, sizeof(CODE));
	fclose(map);
	enter(code);
	return 0;
}
