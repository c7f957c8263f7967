/* What the parts of a session share. */
#pragma once

#include <sys/resource.h>

#include "record/session/attach.h"
#include "record/session/control.h"
#include "record/session/extra_clock.h"
#include "record/session/off_cpu.h"
#include "record/session/runnable.h"
#include "record/session/session.h"
#include "record/session/stall.h"
#include "record/session/wait_counts.h"
#include "record/session/watch.h"
#include "record/session/workload.h"

struct session {
	struct target target;
	struct workload workload;
	struct plan plan;
	struct open_events events;
	struct follower follower;
	struct interpreters interpreters;
	struct watch watch;
	struct extra_clock extra_clock;
	struct off_cpu off_cpu;
	struct wait_counts wait_counts; /* of PURPOSE_TOTALS */
	struct heap *heap; /* or NULL. Until the finish, it is for the sink's thread */
	struct pump *pump;
	struct signals signals;
	struct bystanders bystanders;
	struct runnable_time runnable;
	struct stall_guard stall_guard;
	struct thread_list threads;
	struct control control;
	int output_fd;
	uint64_t next_round_ns, next_rotation_ns, next_stretch_ns, end_ns;
	uint64_t off_since_ns, off_ns; /* the first is 0 unless counting is switched off */
	bool knows_target; /* its maps and names have been sent */
	bool wants_rotation, owes_ack;
	bool rings_wait; /* for room in the pump */
	int exit_status;
	int fatal_signal; /* that the command died of, or 0 */
	int overruling_signal; /* that ended the measurement before the command, or 0 */
	struct rusage usage; /* of the command and the children that it waited for, once it ended */
	bool begun, over, command_runs, lists_threads;
	bool command_is_stopped, asked_to_stop, asked_to_end;
	struct error *error;
};

static inline bool measures_command(const struct session *session)
{
	return session->target.kind == TARGET_COMMAND;
}

/* Takes the status of each child and traced thread that has one. The command's ends the session. */
void session_reap(struct session *session);
/* Acts on the signals that are waiting, and reaps. */
void session_take_signals(struct session *session);
