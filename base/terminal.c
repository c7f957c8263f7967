#include "base/terminal.h"

#include "base/arithmetic.h"
#include "base/clock.h"
#include "base/escape.h"
#include "base/files.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

enum {
	DEFAULT_COLUMNS = 80,
	DEFAULT_ROWS = 24,
	PROGRESS_AFTER_MS = 400,
	PROGRESS_EVERY_MS = 100,
	PROGRESS_BAR_WIDTH = 30,
	PROGRESS_FIGURES_WIDTH = 26, /* what the line holds besides the label and the bar */
};

/* All zeros if `fd` is no terminal. */
static struct winsize terminal_size(int fd)
{
	struct winsize size;
	if (ioctl(fd, TIOCGWINSZ, &size) < 0)
		return (struct winsize){ 0 };
	return (struct winsize){ size.ws_row ?: DEFAULT_ROWS, size.ws_col ?: DEFAULT_COLUMNS };
}

size_t terminal_columns(int fd)
{
	return terminal_size(fd).ws_col;
}

static bool terminal_is_dumb(void)
{
	const char *term = getenv("TERM");
	return term && !strcmp(term, "dumb");
}

bool fits_screen(const char *text, const struct destination *terminal)
{
	size_t rows = 0;
	for (const char *at = text; *at && rows < terminal->rows; at += *at == '\n') {
		size_t width = 0;
		while (*at && *at != '\n') {
			AUTO_FREE char *plain = xstrndup(at, strcspn(at, "\033\n"));
			width += inert_width(plain);
			at += strlen(plain);
			/* Only set_style() writes an escape. */
			if (*at == '\033')
				at += strcspn(at, "m\n") + (at[strcspn(at, "m\n")] == 'm');
		}
		rows += 1 + subtract_or_zero(width, 1) / terminal->columns;
	}
	/* The shell's prompt takes the last row. */
	return rows < terminal->rows;
}

static void start_pager(struct output *output)
{
	struct destination *destination = (struct destination *)output;
	_Static_assert(!offsetof(struct destination, output), "the cast above needs it first");
	/* The shell falls back on cat, so that output is never lost to a missing pager. */
	static const char script[] =
		"export LESS=\"-R ${LESS--FX}\"; pager=${PAGER-less}; "
		"command -v \"${pager%% *}\" >/dev/null || pager=cat; eval exec \"$pager\"";
	int ends[2];
	if (pipe2(ends, O_CLOEXEC) < 0)
		return;
	pid_t pager = fork();
	if (pager == 0) {
		dup2(ends[0], STDIN_FILENO);
		execl("/bin/sh", "sh", "-c", script, NULL);
		_exit(EXIT_FAILURE);
	}
	close(ends[0]);
	if (pager < 0) {
		close(ends[1]);
		return;
	}
	/* Ctrl-C is the pager's now; if we died of it, the shell would take the terminal back. */
	signal(SIGINT, SIG_IGN);
	destination->pager = pager;
	destination->output.fd = ends[1];
	destination->owns_fd = true;
}

struct error *destination_open(struct destination *destination, const char *path, bool paged)
{
	return destination_open_limited(destination, path, paged, MODE_FOR_ALL);
}

struct error *destination_open_limited(struct destination *destination, const char *path,
				       bool paged, mode_t mode)
{
	*destination = (struct destination){ .owns_fd = path && strcmp(path, "-") != 0 };
	int fd = STDOUT_FILENO;
	if (destination->owns_fd)
		TRY(create_file(path, mode, &fd));
	else
		TRY(refuse_recording(fd, "standard output"));
	/* Text for people may be the start of a log, whose mode is not ours to change. */
	if (!destination->owns_fd && !paged)
		narrow_mode(fd, mode);
	output_init(&destination->output, fd, destination->owns_fd ? path : "standard output");
	destination_inspect(destination);
	if (paged && destination->columns && !destination->owns_fd && !terminal_is_dumb())
		destination->output.before_writing = start_pager;
	return NULL;
}

void destination_inspect(struct destination *destination)
{
	const char *no_colour = getenv("NO_COLOR");
	struct winsize size = terminal_size(destination->output.fd);
	destination->columns = size.ws_col;
	destination->rows = size.ws_row;
	destination->colour =
		destination->columns && !(no_colour && *no_colour) && !terminal_is_dumb();
}

struct error *destination_close(struct destination *destination)
{
	struct output *output = &destination->output;
	/* Some versions of less wait for a key though the text fits, so they never get such text.
	 */
	if (output->before_writing && fits_screen(output_text(output), destination))
		output->before_writing = NULL;
	AUTO_DESTROY(error) *error = output_flush(output);
	if (destination->owns_fd && close(output->fd) < 0 && !error)
		error = error_from_errno(errno, "cannot write to %s", output->name);
	if (destination->pager)
		waitpid(destination->pager, NULL, 0);
	output_deinit(output);
	return error && error->os_error == EPIPE ? NULL : TAKE(error);
}

void set_style(struct destination *destination, enum style style)
{
	static const char *const codes[] = {
		[STYLE_PLAIN] = "\033[0m", [STYLE_BOLD] = "\033[1m",   [STYLE_DIM] = "\033[2m",
		[STYLE_RED] = "\033[31m",  [STYLE_GREEN] = "\033[32m", [STYLE_YELLOW] = "\033[33m",
	};
	if (destination->colour)
		output_string(&destination->output, codes[style]);
}

void progress_init(struct progress *progress, const char *label)
{
	*progress = (struct progress){
		.label = label,
		.started_ns = monotonic_ns(),
		.enabled = isatty(STDERR_FILENO) && !terminal_is_dumb(),
	};
}

void progress_deinit(struct progress *progress)
{
	static const char wipe[] = "\r\033[K";
	if (progress->drawn_ns && write_all(STDERR_FILENO, wipe, sizeof(wipe) - 1))
		progress->drawn_ns = 0;
}

void progress_update(void *context, uint64_t done, uint64_t total)
{
	struct progress *progress = context;
	if (!progress->enabled || !total)
		return;
	uint64_t now_ns = monotonic_ns(), spent_ns = now_ns - progress->started_ns;
	if (spent_ns < PROGRESS_AFTER_MS * NS_PER_MS ||
	    now_ns - progress->drawn_ns < PROGRESS_EVERY_MS * NS_PER_MS)
		return;
	progress->drawn_ns = now_ns;
	/* A line that wraps cannot be wiped. */
	size_t width = MIN(subtract_or_zero(terminal_columns(STDERR_FILENO),
					    strlen(progress->label) + PROGRESS_FIGURES_WIDTH),
			   PROGRESS_BAR_WIDTH);
	if (!width)
		return;
	size_t filled = proportion(width, MIN(done, total), total);
	CLEANUP(output_deinit) struct output line;
	output_init(&line, OUTPUT_TO_MEMORY, NULL);
	output_printf(&line, "\r%s [", progress->label);
	output_repeat(&line, '#', filled);
	output_repeat(&line, ' ', width - filled);
	output_printf(&line, "] %d%%", (int)proportion(100, done, total));
	if (done && done < total)
		output_printf(&line, ", %s left",
			      format_duration(proportion(spent_ns, total - done, done)).text);
	output_string(&line, "\033[K");
	progress->enabled = write_all(STDERR_FILENO, line.buffer.items, line.buffer.count);
}
