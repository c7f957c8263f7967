#include "report/browse/browser.h"

#include "base/table.h"
#include "report/browse/screen.h"

#include <ncurses.h>

enum {
	/* Further rows take time to lay out, so that waits until the user moves to them. */
	FIRST_ROWS = 500,
	SEARCH_BYTES_MAX = 200,
};

struct browser {
	struct answers answers;
	struct live *live;
	struct answers past; /* of top's recent past, to look at it over time */
	bool awaits_past;
	struct open_rows open;
	VECTOR(struct question) trail; /* the last is shown, and going back drops it */
	struct page page;
	bool is_stale;
	char search[SEARCH_BYTES_MAX + 1];
	bool is_typing;
	const char *remark; /* until the next key */
	struct arena arena;
};

static void drop_past(struct browser *browser)
{
	answers_deinit(&browser->past);
	dataset_destroy(TAKE(browser->past.dataset));
}

static void browser_deinit(struct browser *browser)
{
	screen_close();
	vector_deinit(&browser->trail);
	page_deinit(&browser->page);
	answers_deinit(&browser->answers);
	drop_past(browser);
	open_rows_deinit(&browser->open);
	arena_deinit(&browser->arena);
}

static struct question *shown(const struct browser *browser)
{
	return vector_last(&browser->trail);
}

static bool shows_live(const struct browser *browser)
{
	return browser->live && !shown(browser)->saved_path;
}

static bool shows_unsaved_past(const struct browser *browser)
{
	return browser->live && !shows_live(browser) &&
	       shown(browser)->saved_path == live_past_path(browser->live);
}

static void refresh_page(struct browser *browser)
{
	struct question *question = shown(browser);
	if (!browser->is_stale)
		return;
	page_deinit(&browser->page);
	bool is_live = shows_live(browser);
	bool has_answer =
		page_make(&browser->page, question, &browser->open,
			  (struct page_look){ screen_columns(), screen_has_colour(), is_live,
					      is_live ? live_saved_path(browser->live) : NULL });
	if (!question->is_placed)
		question->cursor = browser->page.first_line;
	question->is_placed |= has_answer && (!browser->page.first_line ||
					      browser->page.first_line < browser->page.lines.count);
	browser->is_stale = false;
}

/* Returns the next row. With `from_bottom`, it ends at the row, and returns the first. */
static size_t put_prose(size_t row, const char *text, bool from_bottom)
{
	CLEANUP(output_deinit) struct output wrapped;
	output_init(&wrapped, OUTPUT_TO_MEMORY, NULL);
	output_paragraph(&wrapped, text, screen_columns(), 0);
	AUTO_VECTOR string_vector lines = { 0 };
	AUTO_FREE char *all = xstrdup(output_text(&wrapped));
	for (char *rest = all, *line; (line = strsep(&rest, "\n")) && rest;)
		vector_push(&lines, line);
	row = from_bottom ? subtract_or_zero(row, lines.count) : row;
	for (size_t i = 0; i < lines.count; i++)
		screen_put(row + i, lines.items[i], false);
	return from_bottom ? row : row + lines.count;
}

static size_t draw_footer(const struct browser *browser)
{
	const struct page *page = &browser->page;
	AUTO_FREE char *findings = xasprintf("! %zu finding%s   ", page->finding_count,
					     page->finding_count == 1 ? "" : "s");
	AUTO_FREE char *usual = browser->is_typing
					? xasprintf("/%s", browser->search)
					: xasprintf("%s? keys   %sEnter closer   %s back   q quit",
						    page->finding_count ? findings : "",
						    page->has_stacks ? "+ open   " : "",
						    page->counts.count ? "Esc" : "Left");
	AUTO_FREE char *all = xstrdup(browser->remark ?: usual);
	size_t row = screen_rows();
	for (char *last; (last = strrchr(all, '\n')); *last = '\0')
		row = put_prose(row, last + 1, true);
	return put_prose(row, all, true);
}

/* Of the stretch of time that ends at the cursor. With no mark, that is one bar. */
static size_t other_end(const struct question *question, const struct page *page)
{
	return question->anchor < page->counts.count ? question->anchor : question->cursor;
}

/* Returns how many lines are in view. */
static size_t draw(struct browser *browser)
{
	refresh_page(browser);
	struct question *question = shown(browser);
	struct page *page = &browser->page;
	screen_clear();
	screen_put(0, page->title ?: "leadsamp", true);
	size_t row = shows_live(browser) ? put_prose(1, live_status(browser->live), false) : 1;
	if (shows_unsaved_past(browser)) {
		row = put_prose(row, "This is the recent past, as it was at the key T.", false);
	} else if (browser->live && !shows_live(browser)) {
		AUTO_FREE char *note =
			xasprintf("This is the recent past, as saved in %s.", question->saved_path);
		row = put_prose(row, note, false);
	}
	if (question->twins) {
		AUTO_FREE char *note = xasprintf(
			"The choice of %s takes in every function of that name in its file.",
			question->twins);
		row = put_prose(row, note, false);
	}
	if (page->omission)
		row = put_prose(row, page->omission, false);
	vector_for_each(label, &page->labels)
		screen_put(row++, *label, false);
	size_t room = MAX(subtract_or_zero(draw_footer(browser), row), 1);
	size_t places = page->counts.count ?: page->lines.count;
	question->cursor = MIN(question->cursor, subtract_or_zero(places, 1));
	if (page->counts.count) {
		size_t other = other_end(question, page);
		page_show_stretch(page, MIN(other, question->cursor), MAX(other, question->cursor));
	} else if (question->cursor < question->top ||
		   question->cursor >= question->top + 2 * room) {
		question->top = subtract_or_zero(
			question->cursor, question->cursor + 1 == question->top ? 0 : room / 2);
	} else {
		question->top = MAX(question->top, subtract_or_zero(question->cursor + 1, room));
	}
	for (size_t at = question->top; at < page->lines.count && at < question->top + room; at++)
		screen_put(row++, page->lines.items[at].text,
			   at == question->cursor && !page->counts.count);
	return room;
}

static void show_all_rows(struct browser *browser)
{
	browser->is_stale |= browser->page.has_more;
	shown(browser)->rows_max = SIZE_MAX;
	refresh_page(browser);
}

static bool move_cursor(struct browser *browser, int key, size_t room)
{
	size_t *cursor = &shown(browser)->cursor;
	bool across = browser->page.counts.count;
	if (key == KEY_UP || key == 'k' || (across && key == KEY_LEFT))
		*cursor -= *cursor > 0;
	else if (key == KEY_DOWN || key == 'j' || (across && key == KEY_RIGHT))
		++*cursor;
	else if (key == KEY_PPAGE || key == 'b')
		*cursor = subtract_or_zero(*cursor, room);
	else if (key == KEY_NPAGE || (key == ' ' && !across))
		*cursor += room;
	else if (key == KEY_HOME || key == 'g')
		*cursor = 0;
	else if (key == KEY_END || key == 'G')
		*cursor = SIZE_MAX;
	else if (key == ' ')
		shown(browser)->anchor = *cursor;
	else
		return false;
	if (*cursor >= browser->page.lines.count)
		show_all_rows(browser);
	return true;
}

static void find(struct browser *browser, bool backward)
{
	show_all_rows(browser);
	size_t count = browser->page.lines.count, *cursor = &shown(browser)->cursor;
	for (size_t step = 1; *browser->search && step <= count; step++) {
		size_t at = (*cursor + (backward ? count - step : step)) % count;
		const struct page_line *line = &browser->page.lines.items[at];
		if (strcasestr(line->key.symbol ?: line->text, browser->search) ||
		    strcasestr(line->key.object ?: "", browser->search)) {
			*cursor = at;
			return;
		}
	}
	browser->remark = "Nothing matches.";
}

static void type_search(struct browser *browser, int key)
{
	size_t length = strlen(browser->search);
	if (key == '\n' || key == KEY_ENTER || key == KEY_ESCAPE) {
		browser->is_typing = false;
		if (key != KEY_ESCAPE)
			find(browser, false);
	} else if (key == KEY_BACKSPACE || key == '\x7f' || key == '\b') {
		browser->search[subtract_or_zero(length, 1)] = '\0';
	} else if (key >= ' ' && key <= UINT8_MAX && length < SEARCH_BYTES_MAX) {
		browser->search[length] = (char)key;
		browser->search[length + 1] = '\0';
	}
}

static struct question *ask(struct browser *browser, enum page_kind kind)
{
	struct question next = *shown(browser);
	next.kind = kind;
	next.cursor = next.top = next.is_placed = 0;
	next.anchor = SIZE_MAX;
	next.rows_max = FIRST_ROWS;
	vector_push(&browser->trail, next);
	browser->is_stale = true;
	return shown(browser);
}

/* The lists of earlier questions must stay as they are, so each change makes a copy. */
static void narrow(struct browser *browser, size_t list_offset, const char *name, bool replaces)
{
	if (!name)
		return;
	const char *kept = arena_strdup(&browser->arena, name);
	enum page_kind kind = shown(browser)->kind == PAGE_TREE ? PAGE_TREE : PAGE_FUNCTIONS;
	string_vector *list = (void *)((char *)&ask(browser, kind)->filter + list_offset);
	size_t count = replaces ? 0 : list->count;
	const char **items = arena_alloc(&browser->arena, (count + 1) * sizeof(*items));
	for (size_t i = 0; i < count; i++)
		items[i] = list->items[i];
	items[count] = kept;
	*list = (string_vector){ items, count + 1 };
}

#define NARROW(list, name, replaces) narrow(browser, offsetof(struct filter, list), name, replaces)

static void look_at(struct browser *browser, enum page_kind kind, const char *function)
{
	if (function)
		ask(browser, kind)->function = arena_strdup(&browser->arena, function);
}

static void enter(struct browser *browser, const struct page_line *line)
{
	const struct row_key *key = &line->key;
	const struct question was = *shown(browser);
	if (browser->page.counts.count) {
		size_t other = other_end(&was, &browser->page);
		struct filter *filter = &ask(browser, PAGE_FUNCTIONS)->filter;
		filter->from_ns = MIN(other, was.cursor) * browser->page.slice_ns;
		filter->to_ns = (MAX(other, was.cursor) + 1) * browser->page.slice_ns;
		filter->from_counts_back = filter->to_counts_back = false;
	} else if (key->tid != UNKNOWN_ID) {
		struct id_range *range = arena_alloc(&browser->arena, sizeof(*range));
		range->first = range->last = (int32_t)key->tid;
		ask(browser, PAGE_FUNCTIONS)->filter.tids = (id_ranges){ range, 1 };
	} else if (key->region) {
		NARROW(regions, key->region, true);
	} else {
		bool is_itself = was.kind == PAGE_CALLS && line->function &&
				 !strcmp(line->function, was.function);
		look_at(browser, is_itself ? PAGE_CODE : PAGE_CALLS, line->function);
	}
}

static void sort_by_next(struct browser *browser, bool leftward)
{
	const struct page *page = &browser->page;
	struct question *question = shown(browser);
	size_t count = page->orders.count, at = page->order;
	if (!count)
		return;
	/* Instructions stay in the order of their addresses, so only the event can change. */
	do
		at = (at + (leftward ? count - 1 : 1)) % count;
	while (question->kind == PAGE_CODE && page->orders.items[at].by.kind != ORDER_BY_COUNT);
	question->order = page->orders.items[at].by;
	if (question->order.kind == ORDER_BY_COUNT)
		question->event = arena_strdup(&browser->arena, page->orders.items[at].name);
	browser->is_stale = true;
}

static void sort_by(struct browser *browser, struct row_order order)
{
	struct row_order *now = &shown(browser)->order;
	*now = now->kind == order.kind ? (struct row_order){ ORDER_BY_COUNT } : order;
	browser->is_stale = true;
}

static void add_remark(struct browser *browser, const char *line)
{
	browser->remark = arena_printf(&browser->arena, "%s%s%s", browser->remark ?: "",
				       browser->remark ? "\n" : "", line);
}

static void show_commands(struct browser *browser, const struct page_line *line)
{
	if (shows_unsaved_past(browser)) {
		browser->remark = "These times are in no file; s saves one for leadsamp browse.";
		return;
	}
	if (shows_live(browser) && !live_saved_path(browser->live)) {
		browser->remark = "top has no file yet; s saves one.";
		return;
	}
	if (shows_live(browser))
		add_remark(browser,
			   "The same view of what was saved, where all counts weigh alike:");
	vector_for_each(command, &browser->page.commands)
		add_remark(browser, *command);
	if (line->command)
		add_remark(browser, line->command);
}

static void open_row(struct browser *browser, const struct page_line *line, int key)
{
	if (key == '-' && line->state != ROW_IS_OPEN && line->rise) {
		shown(browser)->cursor -= line->rise;
		line = &browser->page.lines.items[shown(browser)->cursor];
	}
	if (line->state == ROW_IS_LEAF) {
		if (line->function)
			browser->remark = browser->page.has_stacks
						  ? "There are no more calls to open here."
						  : "No callers were recorded; record with -g.";
		return;
	}
	open_rows_set(&browser->open, line->path,
		      key == 'e'				 ? ROW_IS_OPEN_BELOW
		      : key == '-' || line->state == ROW_IS_OPEN ? ROW_IS_CLOSED
								 : ROW_IS_OPEN);
	browser->is_stale = true;
}

/* top keeps only sums, so it looks at times in a recording of the recent past. */
static void show_times(struct browser *browser, const char *path)
{
	browser->past.dataset = dataset_open(&(string_vector){ &path, 1 });
	struct question *question = ask(browser, PAGE_TIME);
	question->answers = &browser->past;
	question->saved_path = path;
	browser->awaits_past = false;
}

/* The live view is shown, so no question of the trail is about an earlier past. */
static void ask_for_times(struct browser *browser)
{
	drop_past(browser);
	const char *last = live_past_path(browser->live) ?: live_saved_path(browser->live);
	if (live_fd(browser->live) < 0 && last)
		show_times(browser, last);
	else
		browser->awaits_past = live_ask_for_past(browser->live);
}

static void go_back(struct browser *browser)
{
	browser->is_stale = browser->trail.count > 1;
	browser->trail.count -= browser->is_stale;
}

static void act_on_row(struct browser *browser, int key)
{
	size_t cursor = shown(browser)->cursor, steps = browser->trail.count;
	struct page_line line = cursor < browser->page.lines.count
					? browser->page.lines.items[cursor]
					: (struct page_line){ .key = row_key_unknown() };
	if (key == '\n' || key == KEY_ENTER || key == KEY_RIGHT)
		enter(browser, &line);
	else if (key == '+' || key == '-' || key == 'e')
		open_row(browser, &line, key);
	else if (key == 'c')
		show_commands(browser, &line);
	else if (key == 'a')
		look_at(browser, PAGE_CODE, line.function);
	else if (key == 'f')
		NARROW(focus, line.function, true);
	else if (key == 'i')
		NARROW(ignore, line.function, false);
	else if (key == 'H' || key == 'D')
		NARROW(hide, key == 'H' ? line.function : line.key.object, false);
	else if (key == 'd')
		NARROW(objects, line.key.object, true);
	if (line.has_twin && browser->trail.count > steps && key != 'd' && key != 'D')
		shown(browser)->twins = arena_strdup(&browser->arena, line.key.symbol);
}

static void act(struct browser *browser, int key)
{
	static const struct {
		int key;
		enum page_kind kind;
	} pages[] = { { 't', PAGE_THREADS },  { 'r', PAGE_REGIONS }, { 'T', PAGE_TIME },
		      { '!', PAGE_FINDINGS }, { '?', PAGE_HELP },    { 'h', PAGE_HELP },
		      { 'E', PAGE_TREE } };
	if (key == 'T' && shows_live(browser)) {
		ask_for_times(browser);
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(pages); i++)
		if (key == pages[i].key && shown(browser)->kind != pages[i].kind)
			ask(browser, pages[i].kind);
	if (key == KEY_LEFT || key == KEY_ESCAPE || key == KEY_BACKSPACE || key == 'u') {
		go_back(browser);
	} else if (key == '/') {
		browser->is_typing = true;
		*browser->search = '\0';
	} else if (key == 'n' || key == 'N') {
		find(browser, key == 'N');
	} else if (key == '<' || key == '>') {
		sort_by_next(browser, key == '<');
	} else if (key == 'C') {
		shown(browser)->children = !shown(browser)->children;
		browser->is_stale = true;
	} else if (key == '#' || key == 'o') {
		sort_by(browser,
			(struct row_order){ key == '#' ? ORDER_BY_SAMPLES : ORDER_BY_OBJECT });
	} else if (key == 'p' && browser->live) {
		live_freeze(browser->live);
	} else if (key == 's' && browser->live) {
		live_save(browser->live);
	} else {
		act_on_row(browser, key);
	}
}

static struct error *follow_live(struct browser *browser)
{
	bool updated;
	TRY(live_take(browser->live, &updated));
	if (updated)
		answers_deinit(&browser->answers);
	browser->is_stale |= updated && shows_live(browser);
	if (browser->awaits_past && live_past_path(browser->live))
		show_times(browser, live_past_path(browser->live));
	return NULL;
}

struct error *browse(struct dataset *dataset, const struct question *first, struct live *live)
{
	CLEANUP(browser_deinit) struct browser browser = { { dataset }, live, .is_stale = true };
	vector_push(&browser.trail, *first);
	shown(&browser)->answers = &browser.answers;
	shown(&browser)->rows_max = FIRST_ROWS;
	TRY(screen_open());
	for (;;) {
		size_t room = draw(&browser);
		int key;
		/* Once the target has ended, another update would only make its counts fade. */
		while ((key = screen_wait(live ? live_fd(live) : -1)) == KEY_NONE && live &&
		       live_fd(live) >= 0) {
			TRY(follow_live(&browser));
			if (browser.is_stale)
				break;
		}
		if (key == KEY_QUIT || (key == 'q' && !browser.is_typing))
			return NULL;
		if (key == KEY_RESIZE)
			browser.is_stale = true;
		if (key == KEY_NONE || key == KEY_RESIZE)
			continue;
		browser.remark = NULL;
		browser.awaits_past = false;
		if (browser.is_typing)
			type_search(&browser, key);
		else if (!move_cursor(&browser, key, room))
			act(&browser, key);
	}
}
