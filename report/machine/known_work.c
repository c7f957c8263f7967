#include "report/machine/known_work.h"

#include "base/clock.h"

#include <link.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* The linker marks the ends of such a section. A sanitizer would add faults of its own. */
#define IN_SECTION(name) __attribute__((section(name), noinline, no_sanitize("address", "thread")))
/* Asking for its frame makes a function keep one, whatever the compiler's flags. */
#define KEEP_FRAME() __asm__ volatile("" : : "r"(__builtin_frame_address(0)))

extern const char work_start[] __asm__("__start_known_work");
extern const char work_end[] __asm__("__stop_known_work");
extern const char caller_start[] __asm__("__start_known_caller");
extern const char caller_end[] __asm__("__stop_known_caller");

enum {
	REUSED_PAGES = 64,
	LINE_WORDS = 8,
	CHASED_LINES = 1 << 20,
};

struct work_amount {
	enum known_work work;
	uint64_t amount;
};

IN_SECTION("known_work") static void fault(uint64_t faults)
{
	KEEP_FRAME();
	size_t page = (size_t)getpagesize(), size = REUSED_PAGES * page;
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (pages == MAP_FAILED)
		_exit(1);
	madvise(pages, size, MADV_NOHUGEPAGE);
	/* The count keeps the stack in use. Arm copies no page that the kernel has marked as idle.
	 */
	for (volatile uint64_t done = 0; done < faults; done++) {
		if (done % REUSED_PAGES == 0)
			madvise(pages, size, MADV_DONTNEED);
		((volatile char *)pages)[done % REUSED_PAGES * page] = 1;
	}
}

IN_SECTION("known_work") static void loop(unsigned long turns)
{
	if (!turns)
		return;
#if defined(__aarch64__)
	__asm__ volatile("1: subs %0, %0, #1; b.ne 1b" : "+r"(turns) : : "cc");
#elif defined(__x86_64__) || defined(__i386__)
	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc");
#elif defined(__riscv)
	__asm__ volatile("1: addi %0, %0, -1; bnez %0, 1b" : "+r"(turns));
#else
	_exit(KNOWN_WORK_UNWRITTEN);
#endif
}

/* It visits every value of any number of low bits. */
static uint64_t next_random(uint64_t last)
{
	return last * UINT64_C(6364136223846793005) + 1;
}

static void chase(uint64_t loads)
{
	size_t size = sizeof(uint64_t) * LINE_WORDS * CHASED_LINES;
	volatile uint64_t *next =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (next == MAP_FAILED)
		_exit(1);
	madvise((void *)next, size, MADV_NOHUGEPAGE);
	for (uint64_t line = 0; line < CHASED_LINES; line++)
		next[line * LINE_WORDS] = next_random(line) % CHASED_LINES * LINE_WORDS;
	for (uint64_t at = 0; loads--;)
		at = next[at];
}

static void toss(uint64_t branches)
{
	for (uint64_t state = 1; branches--;)
		if ((state = next_random(state)) >> 63)
			__asm__ volatile("nop");
}

static void *spin(void *ns)
{
	struct timespec used;
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	while (timespec_to_ns(used) < *(uint64_t *)ns);
	return NULL;
}

IN_SECTION("known_caller") static void *do_share(void *given)
{
	const struct work_amount *share = given;
	KEEP_FRAME();
	if (share->work == WORK_FAULTS)
		fault(share->amount);
	else
		loop(share->amount);
	return NULL;
}

void do_known_work(enum known_work work, uint64_t amount)
{
	pthread_t thread;
	/* A new thread's clock starts at 0, without the time before exec. */
	if (work == WORK_SPIN)
		_exit(pthread_create(&thread, NULL, spin, &amount) || pthread_join(thread, NULL));
	if (work == WORK_CHASE || work == WORK_COIN) {
		(work == WORK_CHASE ? chase : toss)(amount);
		_exit(0);
	}
	struct work_amount share = { work, amount / KNOWN_WORK_TASKS };
	pid_t child = fork();
	if (child < 0 || (child && pthread_create(&thread, NULL, do_share, &share)))
		_exit(1);
	do_share(&share);
	int status = 0;
	_exit(child && (pthread_join(thread, NULL) || waitpid(child, &status, 0) < 0 || status));
}

struct offset_search {
	uintptr_t address;
	uint64_t offset;
};

/* The first object is the program. */
static int find_offset(struct dl_phdr_info *program, size_t size, void *given)
{
	(void)size;
	struct offset_search *search = given;
	for (size_t i = 0; i < program->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
		uintptr_t into = search->address - program->dlpi_addr - segment->p_vaddr;
		if (segment->p_type == PT_LOAD && into < segment->p_filesz)
			search->offset = segment->p_offset + into;
	}
	return 1;
}

static bool lies_between(const struct location *location, const char *start, const char *end)
{
	struct offset_search search = { (uintptr_t)start };
	dl_iterate_phdr(find_offset, &search);
	return location->offset - search.offset < (uintptr_t)end - (uintptr_t)start;
}

bool is_in_known_work(const struct location *location)
{
	return lies_between(location, work_start, work_end);
}

bool is_in_caller_of_known_work(const struct location *location)
{
	return lies_between(location, caller_start, caller_end);
}
