/* --control: commands from another program, in perf's protocol. */
#pragma once

#include "base/error.h"

enum control_command {
	CONTROL_NONE, /* none is waiting */
	CONTROL_ENABLE,
	CONTROL_DISABLE,
	CONTROL_SNAPSHOT,
	CONTROL_STOP,
	CONTROL_PING,
	CONTROL_UNKNOWN,
};

struct control {
	int fd, ack_fd; /* NO_FD if there is none; the first also once its writers are gone */
	char word[64]; /* what has come of the next command */
	size_t length;
};

/* `text` is fifo:CTL[,ACK], fd:CTL[,ACK] or NULL. control_deinit() is safe after an error too. */
struct error *control_init(struct control *control, const char *text) MUST_USE;
void control_deinit(struct control *control);

/* It never waits. */
enum control_command control_next(struct control *control);
void control_acknowledge(const struct control *control);
