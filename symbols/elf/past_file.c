#include "symbols/elf/past_file.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/files.h"
#include "symbols/elf/member.h"
#include "symbols/elf/roots.h"

#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>

enum {
	/* NTP steers the system's clocks by up to one part in this, and leaves perf's alone. */
	DRIFT_DIVISOR = 2000,
};

static const char NO_SUCH_BUILD[] =
	"the build that ran is neither at that path nor in perf's build-id cache; add it with "
	"'perf buildid-cache --add FILE', or bring it along with 'perf archive'";
static const char UNPROVEN[] =
	"perf stored no build id for it, and no file here is provably the one that ran; record "
	"with 'perf record --buildid-mmap'";

char *build_cache_path(const struct build_id *id, const char *part)
{
	char hex[2 * sizeof(id->bytes) + 1] = "";
	for (size_t i = 0; i < id->size; i++)
		snprintf(hex + 2 * i, 3, "%02x", id->bytes[i]);
	const char *folder = getenv("PERF_BUILDID_DIR");
	return xasprintf("%s%s/.build-id/%.2s/%s%s%s", folder ?: getenv("HOME") ?: "",
			 folder ? "" : "/.debug", hex, hex + 2, *part ? "/" : "", part);
}

/* The cache comes first: the file may since have been stripped, which keeps its build id. */
static const char *open_by_build_id(struct mapped_file *file, const struct mapping *mapping,
				    char **place)
{
	const struct build_id *id = &mapping->build_id;
	bool vdso = !strcmp(mapping->path, "[vdso]");
	AUTO_FREE char *cached = build_cache_path(id, vdso ? "vdso" : "elf");
	AUTO_FREE char *cached_by_old_perf = build_cache_path(id, "");
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector places = { 0 };
	vector_push(&places, cached);
	vector_push(&places, cached_by_old_perf);
	add_places_of(mapping->path, 0, &arena, &places);
	const char *reason = NO_SUCH_BUILD;
	vector_for_each(path, &places) {
		const char *problem = mapped_file_adopt(file, open_regular(*path, 0), id);
		if (!problem) {
			*place = xstrdup(*path);
			return NULL;
		}
		if (file->elf.oversized)
			reason = problem;
		mapped_file_close(file);
	}
	return reason;
}

bool recorded_file_open(struct mapped_file *file, const char *path, const struct build_id *id,
			int32_t pid)
{
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector places = { 0 };
	add_places_of(path, pid, &arena, &places);
	AUTO_FREE char *cached = build_cache_path(id, "elf");
	if (id->size)
		vector_push(&places, cached);
	vector_for_each(place, &places) {
		if (!mapped_file_adopt(file, open_file_or_member(*place), id))
			return true;
		mapped_file_close(file);
	}
	return false;
}

uint64_t boot_unix_ns(void)
{
	return clock_ns(CLOCK_REALTIME) - monotonic_ns();
}

static uint64_t slack_at(uint64_t time_ns)
{
	return NS_PER_S + time_ns / DRIFT_DIVISOR;
}

uint64_t earliest_unix_ns(uint64_t time_ns, uint64_t ended_unix_ns)
{
	uint64_t started_unix_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
	uint64_t earliest_ns = started_unix_ns + time_ns - slack_at(time_ns);
	/* Past the end, it is a time of an earlier boot, or of another clock. */
	return time_ns && earliest_ns < ended_unix_ns ? earliest_ns : 0;
}

/* perf's clock counts from the boot. If that was an earlier one, the result is merely too late. */
static uint64_t latest_unix_ns(const struct mapping *mapping, uint64_t ended_unix_ns)
{
	if (!mapping->time_ns || mapping->time_ns > ended_unix_ns)
		return ended_unix_ns;
	return MIN(ended_unix_ns, boot_unix_ns() + mapping->time_ns + slack_at(mapping->time_ns));
}

/* File systems give a deleted file's inode to the next one, with another generation. */
static bool inode_was_reused(const struct mapped_file *file, const struct mapping *mapping)
{
	unsigned long generation = 0;
	return mapping->generation && ioctl(file->fd, FS_IOC_GETVERSION, &generation) == 0 &&
	       (uint32_t)generation != mapping->generation;
}

const char *past_file_open(struct mapped_file *file, const struct mapping *mapping,
			   uint64_t ended_unix_ns, char **place)
{
	*file = (struct mapped_file){ .fd = -1 };
	if (mapping->build_id.size)
		return open_by_build_id(file, mapping, place);
	if (!mapping->inode || !mapped_file_open_inode(file, mapping) ||
	    inode_was_reused(file, mapping) ||
	    file->changed_ns > latest_unix_ns(mapping, ended_unix_ns))
		return UNPROVEN;
	*place = xstrdup(mapping->path);
	return NULL;
}
