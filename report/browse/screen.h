/* The terminal, through ncurses. There can be one in a process. */
#pragma once

#include "base/error.h"

enum {
	KEY_NONE = -1,
	KEY_QUIT = -2, /* a signal, or the terminal is gone */
	KEY_ESCAPE = 27,
};

/* It takes /dev/tty, so a recording can come on standard input. */
struct error *screen_open(void) MUST_USE;
/* Gives the terminal back. It is safe at any time, and happens at exit too. */
void screen_close(void);

size_t screen_rows(void);
size_t screen_columns(void);
bool screen_has_colour(void);

void screen_clear(void);
/* `text` is inert, but for the sequences of set_style(). */
void screen_put(size_t row, const char *text, bool is_marked);
/* Shows what was put. Then waits for one of ncurses's keys, or else until `other_fd` is readable.
 */
int screen_wait(int other_fd);
