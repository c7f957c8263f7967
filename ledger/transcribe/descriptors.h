/*
 * What each process's descriptors stand for. A descriptor has a name only while it is certain to
 * be open, so one that appears unseen, as from pipe(), never gets an old name.
 *
 * Such a one is looked up in /proc, which happens later than the call that used it. The name holds
 * once the records up to that moment show that it was not closed. Feed it in time order.
 */
#pragma once

#include "ledger/transcribe/socket_names.h"

/* Descriptors that were copied share one. */
struct open_file {
	char *name; /* NULL if unknown */
	char *rough_name; /* of a look-up: what stands in if that fails; or NULL */
	uint32_t references;
	bool is_pending; /* the name was looked up, and may yet prove to be another file's */
	/* Of a look-up; the time is 0 without one. */
	uint64_t read_ns, serial;
	int32_t pid, fd;
	bool has_failed;
};

/* It takes over `name`. These three pass NULL through. */
struct open_file *open_file_create(char *name);
struct open_file *open_file_share(struct open_file *file);
void open_file_destroy(struct open_file *file);
DEFINE_AUTO_DESTROY(open_file)
/* Whether a look-up could tell more. */
bool open_file_is_rough(const struct open_file *file);

/* All zeros is a new one. */
struct descriptors {
	VECTOR(struct descriptor_table) tables;
	struct map by_pid;
	VECTOR(struct open_file *) pending; /* in the order of their serials */
	size_t settled; /* that many at its start are no longer held */
	uint64_t first_serial;
	uint64_t blind_until_ns; /* calls may have been missed until then */
	struct socket_list sockets;
};

/* A descriptor, at the moment of a call that uses it. */
struct descriptor_use {
	int32_t pid, tid;
	int64_t fd;
	uint64_t time_ns;
};

void descriptors_deinit(struct descriptors *descriptors);

/* NULL if nothing is known of it. Share it to keep it. */
struct open_file *descriptors_find(struct descriptors *descriptors, struct descriptor_use use);
/* For one that was open during a call from `since_ns` on. It asks /proc if it must. */
struct open_file *descriptors_look_up(struct descriptors *descriptors, struct descriptor_use use,
				      uint64_t since_ns);
/* `file` is shared, and may be NULL. */
void descriptors_open(struct descriptors *descriptors, struct descriptor_use use,
		      struct open_file *file, bool survives_exec);
/* These two are for all from `use.fd` to `last`. The first is for the start of a call. */
void descriptors_close(struct descriptors *descriptors, struct descriptor_use use, int64_t last);
void descriptors_end_closing(struct descriptors *descriptors, struct descriptor_use use,
			     int64_t last);
void descriptors_set_survival(struct descriptors *descriptors, struct descriptor_use use,
			      int64_t last, bool survives_exec);

/* The parent's call began at `since_ns`. */
void descriptors_fork(struct descriptors *descriptors, int32_t parent, int32_t child,
		      uint64_t since_ns);
void descriptors_exec(struct descriptors *descriptors, int32_t pid, uint64_t time_ns);
void descriptors_exit(struct descriptors *descriptors, int32_t pid, uint64_t time_ns);
/* They can change with no call of the process's own, so it has no names until its next exec. */
void descriptors_distrust(struct descriptors *descriptors, int32_t pid, uint64_t time_ns);
/* Calls of any process may have been missed from `time_ns` to `until_ns`. */
void descriptors_forget(struct descriptors *descriptors, uint64_t time_ns, uint64_t until_ns);

/* All calls before that time have been fed. */
void descriptors_settle(struct descriptors *descriptors, uint64_t time_ns);
/* NULL once it is settled. */
struct open_file *descriptors_pending(const struct descriptors *descriptors, uint64_t serial);
