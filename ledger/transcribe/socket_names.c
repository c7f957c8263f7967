#include "ledger/transcribe/socket_names.h"

#include "base/clock.h"
#include "base/files.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <netinet/tcp.h>

#define LISTENING "tcp listening on "

enum {
	SOCKET_TYPE_MASK = 0xf,
	/* The kernel walks all connections to list them, so that gets a small share of the time. */
	READING_SHARE = 50,
	WORD_DIGITS = 8,
};

/* The columns of /proc/net/tcp. */
enum {
	LOCAL_ADDRESS = 1,
	REMOTE_ADDRESS = 2,
	STATE = 3,
	INODE = 9,
};

char *name_new_socket(uint64_t domain, uint64_t type)
{
	bool is_ip = domain == AF_INET || domain == AF_INET6;
	type &= SOCKET_TYPE_MASK;
	return xstrdup(is_ip && type == SOCK_STREAM  ? "tcp socket"
		       : is_ip && type == SOCK_DGRAM ? "udp socket"
		       : domain == AF_UNIX	     ? "unix socket"
		       : domain == AF_NETLINK	     ? "netlink socket"
						     : "socket");
}

char *name_tcp_socket(bool listens, const char *address, uint64_t port)
{
	bool is_long = strchr(address, ':');
	return xasprintf("%s%s%s%s:%" PRIu64, listens ? LISTENING : "tcp to ", is_long ? "[" : "",
			 address, is_long ? "]" : "", port);
}

char *name_accepted_socket(const char *listener)
{
	if (starts_with(listener, LISTENING))
		return xasprintf("tcp accepted on %s", listener + strlen(LISTENING));
	return strchr(listener, ':') ? NULL : xstrdup(listener);
}

void socket_list_deinit(struct socket_list *list)
{
	map_deinit(&list->name_by_inode);
	string_table_deinit(&list->names);
}

/* ADDRESS:PORT in hex, where the address is words in the machine's byte order. */
static char *name_listed_socket(bool listens, const char *text)
{
	uint32_t words[4] = { 0 };
	size_t count = strcspn(text, ":") / WORD_DIGITS;
	for (size_t i = 0; i < count && i < ARRAY_SIZE(words); i++) {
		AUTO_FREE char *digits = xstrndup(text + i * WORD_DIGITS, WORD_DIGITS);
		words[i] = (uint32_t)strtoul(digits, NULL, 16);
	}
	char address[INET6_ADDRSTRLEN];
	inet_ntop(count == 1 ? AF_INET : AF_INET6, words, address, sizeof(address));
	return name_tcp_socket(listens, address, strtoul(strchr(text, ':') + 1, NULL, 16));
}

/* The kernel lists those that listen first. They are kept by their address as it is listed. */
static void add_line(struct socket_list *list, struct string_table *listeners,
		     const char *const *words)
{
	const char *local = words[LOCAL_ADDRESS];
	bool listens = strtoul(words[STATE], NULL, 16) == TCP_LISTEN;
	AUTO_FREE char *wildcard = xstrdup(local);
	memset(wildcard, '0', strcspn(local, ":"));
	if (listens)
		string_table_add(listeners, local);
	const char *server = string_table_find(listeners, local)      ? local
			     : string_table_find(listeners, wildcard) ? wildcard
								      : NULL;
	AUTO_FREE char *name = name_listed_socket(server, server ?: words[REMOTE_ADDRESS]);
	AUTO_FREE char *accepted = server && !listens ? name_accepted_socket(name) : NULL;
	map_set(&list->name_by_inode, strtoull(words[INODE], NULL, 10), 0,
		string_table_add(&list->names, accepted ?: name));
}

static void read_table(struct socket_list *list, int32_t pid, const char *file)
{
	AUTO_FREE char *text = read_text_file("/proc/%d/net/%s", pid, file);
	CLEANUP(string_table_deinit) struct string_table listeners = { 0 };
	AUTO_VECTOR string_vector words = { 0 };
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		words.count = 0;
		for (char *word; (word = strsep(&line, " "));)
			if (*word)
				vector_push(&words, word);
		if (words.count > INODE && strchr(words.items[LOCAL_ADDRESS], ':') &&
		    strchr(words.items[REMOTE_ADDRESS], ':'))
			add_line(list, &listeners, words.items);
	}
}

const char *socket_list_find(struct socket_list *list, int32_t pid, uint64_t inode)
{
	uint64_t now_ns = monotonic_ns();
	if (!map_find(&list->name_by_inode, inode, 0) && now_ns >= list->next_reading_ns) {
		socket_list_deinit(list);
		*list = (struct socket_list){ 0 };
		read_table(list, pid, "tcp");
		read_table(list, pid, "tcp6");
		list->next_reading_ns = now_ns + (monotonic_ns() - now_ns) * READING_SHARE;
	}
	const uint32_t *name = map_find(&list->name_by_inode, inode, 0);
	return name ? string_table_get(&list->names, *name) : NULL;
}
