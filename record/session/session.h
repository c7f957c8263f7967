/*
 * One measurement of a target, for `record` and `stat` alike. In order: create it; fill, try and
 * settle its plan; open; start; wait until that gives false; finish. It takes over the signals and
 * the children of this process, so there can be one in a process.
 */
#pragma once

#include "record/drain/sink.h"
#include "record/session/threads.h"

#define FOREVER UINT64_MAX

struct session;

/* Call it before any thread is started. `options` must outlive the session. */
struct error *session_create(const struct target_options *options, enum purpose purpose,
			     struct session **session) MUST_USE;
/* Destroy it before its sink. A command that never started does not run. */
void session_destroy(struct session *session);
DEFINE_AUTO_DESTROY(session)

/* Its notices are whole after session_open(), and its notes after session_finish(). */
struct plan *session_plan(struct session *session);

/*
 * Opens the counters, and sets the description's start, which -D puts in the future. `output_fd`
 * is where the caller writes: should its reader stall, a signal still ends the process.
 */
struct error *session_open(struct session *session, int output_fd) MUST_USE;
/* After that: what a sink must feed and advance. NULL unless the heap is measured. */
struct heap *session_heap(struct session *session);
/* Runs the command. `sink` is NULL for PURPOSE_TOTALS, whose start is then set anew. */
struct error *session_start(struct session *session, const struct sink *sink) MUST_USE;
/* Drains the rings until `until_ns`. False, and at once, when the measurement is over. */
bool session_wait(struct session *session, uint64_t until_ns);
/* Fills `totals`, one for each event, with the counts so far on `cpu` or ANY_CPU. */
struct error *session_read(struct session *session, int32_t cpu, struct event_total *totals)
	MUST_USE;
/* How long counting has been switched off, up to that time. */
uint64_t session_off_ns(const struct session *session, uint64_t now_ns);
/* Of ATTACH_PER_THREAD, before the start: keeps each thread's counts, until the caller forgets it.
 */
struct thread_list *session_list_threads(struct session *session);
/* Brings that list up to date. */
struct error *session_read_threads(struct session *session) MUST_USE;
/* Stops counting, for a caller that has failed. A command is still waited for. */
void session_abandon(struct session *session);
/*
 * Stops counting, and waits until the sink has had everything. The caller frees `summary->totals`,
 * after an error too. The exit status is -1 where the command's does not apply.
 */
struct error *session_finish(struct session *session, struct summary *summary) MUST_USE;
/* After that: what to exit with, for pass_on_interrupt(). */
int session_status(const struct session *session);
/* Whether a signal asked for an end, whatever the command made of it. */
bool session_was_interrupted(const struct session *session);
/* Whether one of the target's threads had a CPU, or waited for one, for most of the time. */
bool session_wanted_cpu(const struct session *session);
/* After the finish: how often the target's threads left a CPU, or 0 if that is not known. */
uint64_t session_switches(const struct session *session);
