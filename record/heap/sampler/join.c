/* Finds the recorder's table, and gives each thread an entry there. */
#include "record/heap/sampler/sampler.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
	NOT_JOINED = -1, /* as the pid of a thread */
	LEFT_OUT = -2, /* as that of a process */
	STATM_BYTES = 64,
};

/* The recorder watches its second instruction, as record/markers/stub.h says. */
#ifdef __x86_64__
#define STUB_CODE "nop\nnop\nret\n"
#else
#define STUB_CODE "nop\nret\n"
#endif
__asm__(".pushsection .text\n.balign 32\n.type leadsamp_heap_stub, %function\n"
	"leadsamp_heap_stub:\n.cfi_startproc\n" STUB_CODE
	".cfi_endproc\n.size leadsamp_heap_stub, . - leadsamp_heap_stub\n"
	".balign 8\n.ascii \"" HEAP_STUB_MARK "\"\n.balign 32\n.popsection");

static struct sampled_process no_process;
struct heap_table *heap_table;
struct sampled_process *this_process = &no_process;
__thread struct sampled_thread this_thread = { NOT_JOINED };
void (*borrowed_stub)(uint64_t place, uint64_t born_ns);

uint32_t claim_entry(struct heap_pool *pool, uint32_t *states, size_t stride, uint32_t limit)
{
	if (HEAP_LOAD(pool->used) >= limit)
		return limit;
	uint32_t first = HEAP_LOAD(pool->search_from);
	for (uint32_t step = 0; step < limit; step++) {
		uint32_t place = (first + step) % limit, vacant = HEAP_VACANT;
		uint32_t *state = (uint32_t *)((char *)states + place * stride);
		if (HEAP_LOAD(*state) != HEAP_VACANT ||
		    !__atomic_compare_exchange_n(state, &vacant, HEAP_CLAIMED, false,
						 __ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
			continue;
		HEAP_ADD(pool->used, 1);
		HEAP_STORE(pool->search_from, place + 1);
		for (uint32_t end = HEAP_LOAD(pool->end); end <= place;)
			if (__atomic_compare_exchange_n(&pool->end, &end, place + 1, false,
							__ATOMIC_ACQ_REL, __ATOMIC_RELAXED))
				break;
		return place;
	}
	return limit;
}

const char *own_path(void)
{
	static const char *path;
	Dl_info found;
	if (!path && dladdr(&no_process, &found))
		path = found.dli_fname;
	return path;
}

/* By system calls, as the C library's are points of cancellation, and may be wrapped. */
static int open_plainly(const char *path, int flags)
{
	return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
}

static void *map_file(const char *path, uint64_t address, size_t size, int protection,
		      uint64_t offset)
{
	bool writes = protection & PROT_WRITE;
	int fd = open_plainly(path, writes ? O_RDWR : O_RDONLY);
	if (fd < 0)
		return NULL;
	void *memory = mmap((void *)address, size, protection, writes ? MAP_SHARED : MAP_PRIVATE,
			    fd, (off_t)offset);
	syscall(SYS_close, fd);
	if (memory == MAP_FAILED)
		return NULL;
	if (!address || (uintptr_t)memory == address)
		return memory;
	munmap(memory, size);
	return NULL;
}

/* One breakpoint serves all processes, so each maps the stub at the same address. */
static void borrow_stub(const struct heap_table *table)
{
	uint64_t skipped = table->stub_offset % getauxval(AT_PAGESZ);
	char *page = table->stub_address && own_path()
			     ? map_file(own_path(), table->stub_address - skipped, skipped + 1,
					PROT_READ | PROT_EXEC, table->stub_offset - skipped)
			     : NULL;
	if (page)
		borrowed_stub = (void (*)(uint64_t, uint64_t))(page + skipped);
}

/* Once the recorder is gone, its path may lead to a file of another process. */
static void map_table(void)
{
	char *text = getauxval(AT_SECURE) ? NULL : getenv(HEAP_VARIABLE);
	uint64_t inode = text ? strtoull(text, &text, 10) : 0;
	struct stat file;
	if (!inode || !*text++ || stat(text, &file) || file.st_ino != inode ||
	    file.st_size != sizeof(struct heap_table))
		return;
	struct heap_table *table = map_file(text, 0, sizeof(*table), PROT_READ | PROT_WRITE, 0);
	struct sampled_process *process =
		table ? mmap(NULL, sizeof(*process), PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
		      : MAP_FAILED;
	if (process == MAP_FAILED || madvise(process, sizeof(*process), MADV_WIPEONFORK))
		return;
	/* A core dump would fill in every page of it. */
	madvise(table, sizeof(*table), MADV_DONTDUMP);
	borrow_stub(table);
	heap_table = table;
	this_process = process;
}

static bool is_in_namespace(const char *path, uint64_t inode)
{
	struct stat space;
	return stat(path, &space) || space.st_ino == inode;
}

/* In another namespace, its ids and times would mean others to the recorder. */
static void enter_process(void)
{
	int os_error = errno;
	bool is_known = heap_table &&
			is_in_namespace("/proc/self/ns/pid", heap_table->pid_namespace) &&
			is_in_namespace("/proc/self/ns/time", heap_table->time_namespace);
	this_process->pid = is_known ? getpid() : LEFT_OUT;
	errno = os_error;
}

static bool claim_thread(void)
{
	uint32_t place = claim_entry(&heap_table->thread_pool, &heap_table->threads->state,
				     sizeof(struct heap_thread), HEAP_THREADS_MAX);
	if (place == HEAP_THREADS_MAX)
		return false;
	struct heap_thread *entry = this_thread.entry = &heap_table->threads[place];
	FILL_ENTRY(entry, .started_ns = now_ns(), .pid = this_process->pid,
		   .tid = (int32_t)syscall(SYS_gettid));
	HEAP_STORE(entry->state, HEAP_FILLED);
	this_thread.looked_ns = 0;
	this_thread.random = entry->started_ns ^ (uint64_t)entry->tid << 40;
	for (unsigned class = 0; class < HEAP_CLASSES; class ++)
		start_countdown(class);
	HEAP_STORE(this_thread.pid, this_process->pid);
	return true;
}

static bool join_table(void)
{
	/* A sanitizer's runtime allocates before the C library has its environment. */
	if (this_process->pid == LEFT_OUT || this_thread.is_joining || this_thread.is_muted ||
	    (!heap_table && !environ))
		return false;
	int os_error = errno;
	HEAP_STORE(this_thread.is_joining, true);
	if (!heap_table)
		map_table();
	if (!this_process->pid)
		enter_process();
	/* The child of a vfork has its parent's thread, and would leave it a dead entry. */
	bool joined = heap_table && this_process->pid == getpid() && claim_thread();
	HEAP_STORE(this_thread.is_joining, false);
	errno = os_error;
	return joined;
}

void *count_first_block(void *block, size_t size)
{
	if (join_table())
		return count_in_entry(block, size);
	if (heap_table && this_process->pid > 0 && !this_thread.is_muted) {
		HEAP_ADD(heap_table->stray_counts[HEAP_ALLOCATIONS], 1);
		HEAP_ADD(heap_table->stray_counts[HEAP_BYTES], size);
	}
	return block;
}

/* A program's own malloc comes before this one, and may or may not pass the call on. */
static bool malloc_reaches_sampler(void)
{
	begin_allocation();
	void *block = malloc(1);
	bool reaches = this_thread.last_counted;
	free(block);
	return reaches;
}

/* A program that never allocates gets an entry too, by which the recorder knows that it is seen. */
__attribute__((constructor)) static void start_sampler(void)
{
	int os_error = errno;
	bool joined = this_thread.pid == this_process->pid || join_table();
	int32_t pid = this_thread.pid;
	HEAP_STORE(this_thread.pid, NOT_JOINED);
	HEAP_STORE(this_thread.is_muted, true);
	find_cxx_functions();
	own_path();
	if (joined) {
		this_thread.entry->is_bypassed = !malloc_reaches_sampler();
		pthread_atfork(NULL, NULL, enter_process);
	}
	HEAP_STORE(this_thread.is_muted, false);
	HEAP_STORE(this_thread.pid, pid);
	errno = os_error;
}

/* The recorder looks only now and then, and would miss all of a short program. */
__attribute__((destructor)) void note_resident_size(void)
{
	if (this_thread.pid != this_process->pid || this_thread.pid != getpid())
		return;
	int os_error = errno, fd = open_plainly("/proc/self/statm", O_RDONLY);
	char text[STATM_BYTES] = "", *second;
	if (fd >= 0 && syscall(SYS_read, fd, text, sizeof(text) - 1) > 0 &&
	    strtoull(text, &second, 10))
		HEAP_STORE(this_thread.entry->last_resident_bytes,
			   strtoull(second, NULL, 10) * getauxval(AT_PAGESZ));
	if (fd >= 0)
		syscall(SYS_close, fd);
	errno = os_error;
}

/* AddressSanitizer refuses to start behind a preloaded library, unless it is told this. */
EXPORTED const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
	return "verify_asan_link_order=0";
}
