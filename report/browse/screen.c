#include "report/browse/screen.h"

#include <ncurses.h>
#include <poll.h>
#include <signal.h>
#include <string.h>

enum {
	ESCAPE_DELAY_MS = 25,
	FIRST_COLOUR_CODE = 30,
	COLOURS = 8,
};

static FILE *terminal;
static SCREEN *screen;
static bool has_colour;
static volatile sig_atomic_t must_quit;

static void ask_to_quit(int number)
{
	must_quit = number;
}

static void leave_and_die(int number)
{
	endwin(); /* NOLINT(bugprone-signal-handler,cert-sig30-c): the process is lost either way */
	(void)raise(number);
}

static void catch_signals(void)
{
	static const int ending[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP };
	static const int fatal[] = { SIGSEGV, SIGBUS, SIGABRT };
	for (size_t i = 0; i < ARRAY_SIZE(ending); i++)
		sigaction(ending[i], &(struct sigaction){ .sa_handler = ask_to_quit }, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++)
		sigaction(fatal[i],
			  &(struct sigaction){ .sa_handler = leave_and_die,
					       .sa_flags = SA_RESETHAND },
			  NULL);
}

struct error *screen_open(void)
{
	terminal = isatty(STDOUT_FILENO) ? fopen("/dev/tty", "re") : NULL;
	if (!terminal)
		return error_usage(
			"this needs a terminal; 'leadsamp report' prints the same tables");
	catch_signals();
	const char *kind = getenv("TERM") ?: "";
	screen = *kind && strcmp(kind, "dumb") ? newterm(kind, stdout, terminal) : NULL;
	if (!screen)
		return error_failure(
			"cannot draw on a terminal of the kind '%s'; set TERM, as to xterm", kind);
	(void)atexit(screen_close);
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	nodelay(stdscr, true);
	set_escdelay(ESCAPE_DELAY_MS);
	has_colour = !*(getenv("NO_COLOR") ?: "") && has_colors() && start_color() == OK;
	if (has_colour)
		use_default_colors();
	for (short colour = 1; has_colour && colour < COLOURS; colour++)
		init_pair(colour, colour, -1);
	return NULL;
}

void screen_close(void)
{
	if (screen) {
		endwin();
		delscreen(TAKE(screen));
	}
	if (terminal)
		(void)fclose(TAKE(terminal));
}

size_t screen_rows(void)
{
	return (size_t)LINES;
}

size_t screen_columns(void)
{
	return (size_t)COLS;
}

bool screen_has_colour(void)
{
	return has_colour;
}

void screen_clear(void)
{
	erase();
}

static attr_t attribute_of(long code)
{
	return code == 1		  ? A_BOLD
	       : code == 2		  ? A_DIM
	       : code > FIRST_COLOUR_CODE ? (attr_t)COLOR_PAIR(code - FIRST_COLOUR_CODE)
					  : A_NORMAL;
}

void screen_put(size_t row, const char *text, bool is_marked)
{
	/* A pad cuts what is too long, where the window would wrap it. */
	WINDOW *line = (int)row < LINES ? newpad(1, (int)strlen(text) + COLS + 1) : NULL;
	if (!line)
		return;
	wbkgd(line, is_marked ? A_REVERSE : A_NORMAL);
	while (*text) {
		size_t length = strcspn(text, "\x1b");
		waddnstr(line, text, (int)length);
		text += length;
		char *end = NULL;
		long code = *text ? strtol(text + strlen("\x1b["), &end, 10) : 0;
		wattrset(line, (int)(is_marked ? A_NORMAL : attribute_of(code)));
		text = end ? end + 1 : text;
	}
	copywin(line, stdscr, 0, 0, (int)row, 0, (int)row, COLS - 1, false);
	delwin(line);
}

int screen_wait(int other_fd)
{
	int key = getch();
	struct pollfd fds[] = { { fileno(terminal), POLLIN }, { other_fd, POLLIN } };
	if (key == ERR && !must_quit) {
		poll(fds, ARRAY_SIZE(fds), -1);
		key = getch();
	}
	if (must_quit || fds->revents & (POLLHUP | POLLERR))
		return KEY_QUIT;
	return key == ERR ? KEY_NONE : key;
}
