#include "record/heap/offer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/files.h"
#include "record/heap/library.h"
#include "record/markers/stub.h"

enum {
	BEYOND_STUB_OF_REGIONS = 1 << 20,
};

/* The seals keep a workload from cutting the file short under the recorder. */
static struct error *make_table(struct heap_offer *offer, struct stat *file)
{
	AUTO_CLOSE int fd = memfd_create("leadsamp-heap", MFD_CLOEXEC | MFD_ALLOW_SEALING);
	void *memory = MAP_FAILED;
	if (fd >= 0 && !ftruncate(fd, sizeof(*offer->table)) && !fstat(fd, file) &&
	    !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
		memory = mmap(NULL, sizeof(*offer->table), PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			      0);
	if (memory == MAP_FAILED)
		return error_from_errno(errno, "--heap cannot share memory with the command");
	*offer = (struct heap_offer){ memory, take_fd(&fd) };
	return NULL;
}

struct error *heap_offer_init(struct heap_offer *offer)
{
	struct stat file = { 0 }, space;
	if (!proc_has_our_pids() || stat("/proc/self/ns/pid", &space))
		return error_failure("--heap needs the /proc of this namespace; mount it");
	AUTO_FREE char *sampler = NULL;
	TRY(place_sampler(&sampler));
	TRY(make_table(offer, &file));
	offer->table->pid_namespace = space.st_ino;
	offer->table->time_namespace = stat("/proc/self/ns/time", &space) ? 0 : space.st_ino;
	offer->table->started_ns = monotonic_ns();
	const char *others = getenv("LD_PRELOAD") ?: "";
	AUTO_FREE char *preload = xasprintf("%s%s%s", sampler, *others ? ":" : "", others);
	AUTO_FREE char *table =
		xasprintf("%" PRIu64 " /proc/%d/fd/%d", (uint64_t)file.st_ino, getpid(), offer->fd);
	if (setenv("LD_PRELOAD", preload, true) || setenv(HEAP_VARIABLE, table, true))
		return error_from_errno(errno, "cannot set the command's environment");
	return NULL;
}

void heap_offer_deinit(struct heap_offer *offer)
{
	if (!offer->table)
		return;
	munmap(offer->table, sizeof(*offer->table));
	close(offer->fd);
}

void heap_offer_ask_for_stacks(const struct heap_offer *offer)
{
	uint64_t offset = offer->table->stub_offset = sampler_stub_offset();
	offer->table->stub_address =
		free_address() + BEYOND_STUB_OF_REGIONS + offset % (uint64_t)getpagesize();
}
