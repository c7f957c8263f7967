/* Counts, shares and names as people read them. */
#pragma once

#include "query/profile.h"

/* 1,234,567, 1,234.57 ms or 12.35 Joules; if `brief`, 1.23M or 1.23 s. The caller frees it. */
char *describe_count(const struct profile_event *event, double count, bool brief);
/* The same, exact beyond the digits of a double. */
char *describe_exact_count(const struct profile_event *event, uint64_t count, bool brief);

enum {
	SHARE_WIDTH = 5,
};

/* Only all is 100%, and only nothing is blank. */
struct short_text format_share(uint64_t part, uint64_t whole);

/* For a column of command lines, which may be indented. The caller frees it. */
char *shorten_command(const char *text, size_t width);

/* The objects of a profile by their file names, where those tell them apart. */
struct object_names {
	struct map ambiguous; /* by the address of the path */
};

void object_names_init(struct object_names *names, const struct profile *profile);
void object_names_deinit(struct object_names *names);
const char *object_name(const struct object_names *names, const char *path);
