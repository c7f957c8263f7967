#include "record/session/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>

#include "base/files.h"
#include "base/spelling.h"
#include "base/units.h"
#include "record/kernel/open.h"

/* For reading and writing, so that it neither waits for the other end nor sees it close. */
static struct error *open_fifo(const char *path, int *fd)
{
	if (!is_fifo(path))
		return error_usage("%s is no FIFO; make one with mkfifo", path);
	*fd = open(path, O_RDWR | O_CLOEXEC);
	return *fd < 0 ? error_from_errno(errno, "cannot open %s", path) : NULL;
}

/* The command keeps the descriptor itself, as under perf. */
static struct error *copy_descriptor(const char *text, int wrong_mode, int *fd)
{
	uint64_t number;
	TRY(parse_count(text, &number));
	int mode = number <= INT_MAX ? fcntl((int)number, F_GETFL) : -1;
	if (mode < 0 || (mode & O_ACCMODE) == wrong_mode)
		return error_usage("descriptor %s is not open for %s", text,
				   wrong_mode == O_WRONLY ? "reading" : "writing");
	*fd = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
	return *fd < 0 ? error_from_errno(errno, "cannot use descriptor %s", text) : NULL;
}

static struct error *open_both(struct control *control, const char *text)
{
	bool by_name = spelling_starts_with(text, "fifo:");
	CLEANUP(arena_deinit) struct arena arena = { 0 };
	AUTO_VECTOR string_vector parts = { 0 };
	if (by_name || spelling_starts_with(text, "fd:"))
		split_list(&arena, strchr(text, ':') + 1, ",", &parts);
	if (!parts.count || parts.count > 2)
		return error_usage("write fifo:CTL[,ACK] or fd:CTL[,ACK]; not '%s'", text);
	int *fds[] = { &control->fd, &control->ack_fd };
	for (size_t i = 0; i < parts.count; i++)
		TRY(by_name ? open_fifo(parts.items[i], fds[i])
			    : copy_descriptor(parts.items[i], i ? O_RDONLY : O_WRONLY, fds[i]));
	return NULL;
}

struct error *control_init(struct control *control, const char *text)
{
	*control = (struct control){ NO_FD, NO_FD };
	return text ? error_prefix(open_both(control, text), "--control: ") : NULL;
}

void control_deinit(struct control *control)
{
	close_indirect(&control->fd);
	close_indirect(&control->ack_fd);
}

static bool is_ready(int fd, short events)
{
	return poll(&(struct pollfd){ fd, events }, 1, 0) > 0;
}

static enum control_command take_word(struct control *control)
{
	static const char *const words[] = { "", "enable", "disable", "snapshot", "stop", "ping" };
	AUTO_FREE char *word = trimmed_copy(control->word, control->length);
	control->length = 0;
	enum control_command command = CONTROL_NONE;
	while (command < CONTROL_UNKNOWN && !same_spelling(word, words[command]))
		command++;
	return command;
}

/* A command ends at a newline or a NUL, or, as with perf, where its writer stopped. */
enum control_command control_next(struct control *control)
{
	for (size_t taken = 0; taken < PIPE_BUF && is_ready(control->fd, POLLIN); taken++) {
		char byte = '\n';
		if (read(control->fd, &byte, 1) != 1)
			close(take_fd(&control->fd));
		if (byte && byte != '\n' && control->length < sizeof(control->word))
			control->word[control->length++] = byte;
		else if (control->length && (!byte || byte == '\n'))
			return take_word(control);
	}
	struct control trial = *control;
	enum control_command command = take_word(&trial);
	if (command == CONTROL_UNKNOWN)
		return CONTROL_NONE;
	control->length = 0;
	return command;
}

void control_acknowledge(const struct control *control)
{
	/* With its NUL, which perf sends too. A reader that never reads must not stop us. */
	static const char ack[] = "ack\n";
	if (is_ready(control->ack_fd, POLLOUT) && !write_all(control->ack_fd, ack, sizeof(ack)))
		return;
}
