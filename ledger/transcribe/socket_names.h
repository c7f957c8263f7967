/*
 * A TCP connection is named for its server, since the client's port differs each time: "tcp to
 * 10.0.0.1:5432", "tcp listening on 0.0.0.0:80" and "tcp accepted on 0.0.0.0:80".
 */
#pragma once

#include "base/string_table.h"

/* The caller frees each of these. */
char *name_new_socket(uint64_t domain, uint64_t type);
char *name_tcp_socket(bool listens, const char *address, uint64_t port);
/* NULL if the listener's name tells nothing of it. */
char *name_accepted_socket(const char *listener);

/* The TCP sockets that /proc listed last. All zeros is a new one. */
struct socket_list {
	struct map name_by_inode;
	struct string_table names;
	uint64_t next_reading_ns;
};

void socket_list_deinit(struct socket_list *list);
/* NULL unless it is such a socket in the network of that process. It holds until the next call. */
const char *socket_list_find(struct socket_list *list, int32_t pid, uint64_t inode);
