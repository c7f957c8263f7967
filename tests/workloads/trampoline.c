/*
 * trampoline [late]: calls a function through generated code of each shape that `python3 -X perf`
 * uses. With `late` it lists them only afterwards, as -X perf_jit may.
 */
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Each calls its fourth argument. */
#ifdef __x86_64__
#define BARE "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"
#define FRAMED "\x55\x48\x89\xe5\xff\xd1\x5d\xc3"
#define SHAPES SHAPE(BARE), SHAPE(FRAMED), SHAPE("\xf3\x0f\x1e\xfa" FRAMED)
#else
#define BODY "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x60\x00\x3f\xd6\xfd\x7b\xc1\xa8"
#define RET "\xc0\x03\x5f\xd6"
/* Plain, after bti c, and between paciasp and autiasp. */
#define SHAPES                                                                                     \
	SHAPE(BODY RET), SHAPE("\x5f\x24\x03\xd5" BODY RET),                                       \
		SHAPE("\x3f\x23\x03\xd5" BODY "\xbf\x23\x03\xd5" RET)
#endif
#define SHAPE(code)                                                                                \
	{                                                                                          \
		code, sizeof(code) - 1                                                             \
	}

enum {
	COUNT = 3,
	STRIDE = 48,
};

static const struct {
	const char *code;
	size_t size;
} shapes[COUNT] = { SHAPES };

/* By this name a profiler knows Python. */
void _PyEval_EvalFrameDefault(void) /* NOLINT(bugprone-reserved-identifier) */
{
}

static volatile long sink;

static void evaluate(void)
{
	for (long i = 0; i < 130000000; i++)
		sink = i;
}

static __attribute__((noinline)) void enter(char *code)
{
	((void (*)(long, long, long, void (*)(void)))code)(0, 0, 0, evaluate);
	sink = 0;
}

static int list(char *code)
{
	char path[40];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, "wx");
	if (!map)
		return 1;
	for (size_t i = 0; i < COUNT; i++)
		fprintf(map, "%p %zx py::fib:a.py\n", (void *)(code + i * STRIDE), shapes[i].size);
	return fclose(map);
}

int main(int count, char **arguments)
{
	char *code = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (size_t i = 0; i < COUNT; i++)
		memcpy(code + i * STRIDE, shapes[i].code, shapes[i].size);
	__builtin___clear_cache(code, code + getpagesize());
	int is_late = count > 1 && !strcmp(arguments[1], "late");
	if (!is_late && list(code))
		return 1;
	for (size_t i = 0; i < COUNT; i++)
		enter(code + i * STRIDE);
	return is_late && list(code);
}
