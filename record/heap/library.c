#include "record/heap/library.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/embed.h"
#include "base/files.h"
#include "base/map.h"
#include "format/heap_table.h"

/* packaging/make/heap.mk gives the path, which a linter does not need. */
#ifndef SAMPLER_PATH
#define SAMPLER_PATH ""
#endif
EMBED(sampler_start,
      FILE_AT(SAMPLER_PATH) ".globl sampler_end\n.hidden sampler_end\nsampler_end:\n");
extern const char sampler_end[] __attribute__((visibility("hidden")));

enum {
	MARK_AFTER_STUB = 8,
	READABLE_BY_ALL = 0755, /* as a workload may change its user */
};

static size_t sampler_size(void)
{
	return (uintptr_t)sampler_end - (uintptr_t)sampler_start;
}

uint64_t sampler_stub_offset(void)
{
	const char *mark =
		memmem(sampler_start, sampler_size(), HEAP_STUB_MARK, strlen(HEAP_STUB_MARK));
	return (uint64_t)(mark - sampler_start) - MARK_AFTER_STUB;
}

static bool is_ours_alone(int fd)
{
	struct stat status;
	return !fstat(fd, &status) && status.st_uid == geteuid() &&
	       !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool holds_sampler(int folder, const char *name)
{
	AUTO_CLOSE int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	AUTO_FREE char *bytes = xcalloc(sampler_size(), 1);
	/* A new time keeps it from those who clean up old files. */
	return fd >= 0 && is_ours_alone(fd) && read_all_at(fd, bytes, sampler_size(), 0) &&
	       !memcmp(bytes, sampler_start, sampler_size()) &&
	       !futimens(fd, (struct timespec[]){ { 0, UTIME_NOW }, { 0, UTIME_OMIT } });
}

/* Another recorder may be doing the same, so the file is whole before it has its name. */
static bool write_sampler(int folder, const char *name)
{
	AUTO_FREE char *draft = xasprintf("%s.%d", name, getpid());
	AUTO_CLOSE int fd =
		openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, READABLE_BY_ALL);
	if (fd < 0)
		return false;
	if (write_all(fd, sampler_start, sampler_size()) && !fchmod(fd, READABLE_BY_ALL) &&
	    !renameat(folder, draft, folder, name))
		return true;
	unlinkat(folder, draft, 0);
	return false;
}

/* NULL if it cannot be there. */
static char *place_under(const char *parent, const char *name)
{
	struct statvfs mount;
	/* The loader splits LD_PRELOAD at spaces and colons, and expands a dollar sign. */
	if (!parent || *parent != '/' || strpbrk(parent, " :$") || statvfs(parent, &mount) ||
	    mount.f_flag & ST_NOEXEC)
		return NULL;
	AUTO_FREE char *path = xasprintf("%s/leadsamp-%u", parent, geteuid());
	bool is_new = !mkdir(path, READABLE_BY_ALL);
	AUTO_CLOSE int folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (folder < 0 || !is_ours_alone(folder) || (is_new && fchmod(folder, READABLE_BY_ALL)) ||
	    (!holds_sampler(folder, name) && !write_sampler(folder, name)))
		return NULL;
	return xasprintf("%s/%s", path, name);
}

/* The file stays: a workload may outlive the recorder, and its loader would then complain. */
struct error *place_sampler(char **path)
{
	uint64_t hash = 0;
	for (size_t i = 0; i < sampler_size(); i++)
		hash = hash_pair(hash, (uint8_t)sampler_start[i]);
	AUTO_FREE char *name = xasprintf("leadsamp-heap-%08" PRIx32 ".so", (uint32_t)hash);
	const char *const parents[] = { "/var/tmp", getenv("TMPDIR"), "/tmp", "/dev/shm" };
	for (size_t i = 0; i < ARRAY_SIZE(parents); i++)
		if ((*path = place_under(parents[i], name)))
			return NULL;
	return error_failure(
		"--heap has nowhere to put the library that it preloads; set TMPDIR to "
		"a folder of yours in which programs may run");
}
