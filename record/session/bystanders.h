/*
 * A signal does not say who else got it. So two idle children stand by: one in this process group,
 * and one outside it, which gets what is sent to every process of this name or of this service.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct bystander {
	pid_t pid; /* 0 for none */
	int socket;
};

/* All zeros is none, and then every signal seems to be for this process alone. */
struct bystanders {
	struct bystander in_group, outside;
};

enum signal_reach {
	REACHED_US_ALONE, /* or processes of our name, but not the command */
	REACHED_GROUP,
	REACHED_SERVICE, /* every process of the systemd unit, whatever its group */
};

/* Call it once the command's process exists, and before any thread. */
void bystanders_init(struct bystanders *bystanders);
void bystanders_deinit(struct bystanders *bystanders);

/* Call it once for each signal that was taken, or the next of that number is misjudged. */
enum signal_reach bystanders_ask(struct bystanders *bystanders, int number, pid_t sender);
