#include "query/perfdata/folder.h"

#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

enum {
	PARTS_MAX = 4096,
};

static const char MAIN_FILE[] = "data", PART_PREFIX[] = "data.";

int perf_folder_open_main(const char *folder)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, MAIN_FILE);
	AUTO_CLOSE int fd = open_regular(path, 0);
	uint8_t magic[PERF_MAGIC_BYTES];
	bool is_perfs = fd >= 0 && read_all_at(fd, magic, sizeof(magic), 0) && is_perf_magic(magic);
	return is_perfs ? take_fd(&fd) : -1;
}

static int is_part(const struct dirent *entry)
{
	if (!starts_with(entry->d_name, PART_PREFIX))
		return false;
	const char *number = entry->d_name + strlen(PART_PREFIX);
	return *number && !number[strspn(number, "0123456789")];
}

static int count_parts(const char *folder)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(folder, &entries, is_part, NULL);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	return count;
}

static struct error *add_part(struct perf_file *file, const char *folder, int number)
{
	AUTO_FREE char *path = xasprintf("%s/%s%d", folder, PART_PREFIX, number);
	AUTO_CLOSE int fd = open_regular(path, 0);
	struct stat status;
	if (fd < 0 || fstat(fd, &status) < 0) {
		const char *advice = errno == EMFILE ? "raise 'ulimit -n'"
						     : "copy the whole folder, or record it again";
		return error_append(error_from_errno(errno, "cannot read its part %s", path),
				    "; %s", advice);
	}
	vector_reserve(&file->parts, file->parts.count + 1);
	vector_push(&file->parts,
		    (struct perf_part){ take_fd(&fd), { 0, (uint64_t)status.st_size } });
	return NULL;
}

struct error *perf_folder_add_parts(struct perf_file *file, const char *path)
{
	struct stat status;
	bool is_folder = !stat(path, &status) && S_ISDIR(status.st_mode);
	const char *name = file_name(path);
	/* A perf that was killed has not yet said that it wrote a folder. */
	if (!file->part_of_folder && !(file->unfinished && (is_folder || !strcmp(name, MAIN_FILE))))
		return NULL;
	AUTO_FREE char *folder =
		is_folder ? xstrdup(path) : xasprintf("%.*s.", (int)(name - path), path);
	int count = is_folder || !strcmp(name, MAIN_FILE) ? count_parts(folder) : 0;
	if (count <= 0 && file->part_of_folder)
		return error_failure("'perf record --threads' keeps the samples of this file in "
				     "others beside it; name the whole folder");
	if (count > PARTS_MAX)
		return error_failure("it has more than the limit of %d parts; record with "
				     "--threads=package",
				     PARTS_MAX);
	for (int number = 0; number < count; number++)
		TRY(add_part(file, folder, number));
	return NULL;
}
