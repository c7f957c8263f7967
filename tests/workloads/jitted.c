/*
 * jitted [COMMAND [PROGRAM...]]: generates two functions, at 0x70000000 and 0x70000100, which take
 * 1,000 and 3,000 page faults. It lingers for the recorder to see it, runs the shell command, and
 * execs.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* It stores a byte at its argument. */
#ifdef __x86_64__
static const uint8_t CODE[] = { 0xc6, 0x07, 0x00, 0xc3 };
#else
static const uint32_t CODE[] = { 0x3900001f, 0xd65f03c0 };
#endif

static void generate_and_run(char *place, long faults)
{
	memcpy(place, CODE, sizeof(CODE));
	__builtin___clear_cache(place, place + sizeof(CODE));
	long page = getpagesize();
	char *data = mmap(NULL, faults * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			  -1, 0);
	madvise(data, faults * page, MADV_NOHUGEPAGE);
	for (long i = 0; i < faults; i++)
		((void (*)(char *))place)(data + i * page);
}

int main(int count, char **arguments)
{
	char *code = mmap((void *)0x70000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	generate_and_run(code, 1000);
	generate_and_run(code + 0x100, 3000);
	usleep(400000);
	if (count > 1 && system(arguments[1])) /* NOLINT(cert-env33-c) */
		return 1;
	return count > 2 && execv(arguments[2], arguments + 2);
}
