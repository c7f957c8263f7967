/* Whole reads and writes, and opening paths that cannot be trusted. */
#pragma once

#include "base/error.h"

#include <string.h>
#include <sys/types.h>

/* How the files begin that no result may overwrite. */
#define RECORDING_MAGIC "LEADSAMP"
#define PERF_DATA_MAGIC "PERFILE2"
#define PERF_DATA_MAGIC_SWAPPED "2ELIFREP"

enum {
	MODE_FOR_ALL = 0666,
};

/*
 * Opens a regular file for reading, or returns -1 with errno set (EINVAL for another kind).
 * No device or file of /proc or /sys is opened and no FIFO waited for, so the path may come from
 * a recording or a profiled process. `flags` may add O_NOFOLLOW.
 */
int open_regular(const char *path, int flags);
/* Such files pass for regular, but to open or read one may stop a trace or reach a device. */
bool is_kernel_interface(int fd);
/* Opens the very file that a descriptor from O_PATH stands for. */
int open_pinned(int pinned, int flags);
/* Closes that descriptor and all higher ones. */
void close_from(int fd);
bool is_fifo(const char *path);

/* A small file, such as one in /proc or /sys, without trailing white space; NULL with errno set. */
char *read_text_file(const char *format, ...) PRINTF_LIKE(1, 2);
/* In a new namespace of pids, /proc may still be that of the old one, where they mean others. */
bool proc_has_our_pids(void);

/* These return false with errno set. A file that ends too soon gives ENODATA. */
bool write_all(int fd, const void *bytes, size_t size) MUST_USE;
bool read_all_at(int fd, void *bytes, size_t size, uint64_t offset) MUST_USE;

/* An unlinked file in $TMPDIR. */
struct error *open_scratch_file(int *fd) MUST_USE;

/*
 * Creates or empties a file for a result, with no more permissions than `mode`. It never writes
 * through a symbolic link, or over a recording.
 */
struct error *create_file(const char *path, mode_t mode, int *fd) MUST_USE;
/* The same, but a file that exists is left as it is, for the caller to truncate. */
struct error *open_result_file(const char *path, mode_t mode, int *fd) MUST_USE;
/* It goes by what the file holds, so it does not matter how the file was named. */
struct error *refuse_recording(int fd, const char *name) MUST_USE;
/* If `fd` is an empty regular file, takes away its permissions beyond `mode`. */
void narrow_mode(int fd, mode_t mode);
/* The widest mode that lets only those read who may read `source`. "-" is standard input. */
mode_t mode_of_derived_file(const char *source);

/* Up to the last slash, or else "."; the caller frees it. */
char *folder_of(const char *path);

/* What follows the last slash. */
static inline const char *file_name(const char *path)
{
	const char *slash = strrchr(path, '/');
	return slash && slash[1] ? slash + 1 : path;
}

static inline bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}
