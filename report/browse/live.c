#include "report/browse/live.h"

#include "base/clock.h"
#include "base/files.h"
#include "query/rates.h"
#include "record/session/signals.h"
#include "report/tables/text_cells.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
	SAVED_SECONDS = 30,
	MESSAGE_BYTES = 2048,
	PATIENCE_MS = 500,
	RATE_MS_MIN = 50,
	MESSAGE_NOTICE = -1,
	MESSAGE_SAVED = -2, /* the path of the file */
	MESSAGE_PAST = -3, /* the recent past is in memory */
};

/* What is left of the sums at each update, so that a new phase leads by the second. */
static const double DECAY = 1.0 / 3;

enum snapshot {
	SNAPSHOT_NONE,
	SNAPSHOT_TO_FILE,
	SNAPSHOT_TO_MEMORY,
};

struct live {
	pid_t recorder;
	int messages; /* each is an enum error_code or a MESSAGE_ kind in a byte, and then text */
	int exit_status;
	struct replay *replay;
	struct block_reader *reader;
	struct dataset *dataset;
	VECTOR(struct block) arrived; /* since the last update */
	uint64_t update_ns, updated_ns;
	struct summary rated; /* the totals where the last rates end */
	bool is_frozen;
	struct output rates, status;
	char message[MESSAGE_BYTES];
	char saved_path[MESSAGE_BYTES];
	int past; /* a file in memory, which the recorder shares */
	char past_path[sizeof("/proc/self/fd/-2147483648")];
	bool has_past;
	/* Two signals that are sent at once arrive as one, so the second waits for an answer. */
	enum snapshot asked, next;
	struct error *failure;
};

static int message_fd, past_fd;

static void send_message(int code, const char *text)
{
	AUTO_FREE char *message = xasprintf("%c%.*s", code, MESSAGE_BYTES - 2, text);
	send(message_fd, message, 1 + strlen(message + 1), MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void send_notice(const char *text)
{
	send_message(MESSAGE_NOTICE, text);
}

static void send_saved(const char *path)
{
	send_message(path ? MESSAGE_SAVED : MESSAGE_PAST, path ?: "");
}

/* A byte before the signal asks for the snapshot in memory. */
static int choose_scratch(void)
{
	char byte;
	if (recv(message_fd, &byte, 1, MSG_DONTWAIT) < 1)
		return NO_FD;
	return past_fd;
}

static _Noreturn void run_recorder(struct record_options options, bool is_quiet)
{
	int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC), status = 0;
	for (int fd = STDIN_FILENO; is_quiet && fd <= STDERR_FILENO; fd++)
		dup2(nowhere, fd);
	/* However top ends, the recorder and its command end too. */
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	options.last_ns = SAVED_SECONDS * NS_PER_S;
	options.target.stdout_is_taken = true;
	struct error *error = record(&options,
				     &(struct record_listener){ send_notice, .saved = send_saved,
								.scratch = choose_scratch },
				     &status);
	if (error)
		send_message((int)error->code, error->message);
	_exit(status);
}

static bool ask_for(struct live *live, enum snapshot snapshot)
{
	if (live->asked) {
		live->next = snapshot == live->asked ? live->next : snapshot;
		return true;
	}
	if (snapshot == SNAPSHOT_TO_MEMORY &&
	    (ftruncate(live->past, 0) || lseek(live->past, 0, SEEK_SET) ||
	     send(live->messages, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT) < 1))
		return false;
	live->asked = kill(live->recorder, SIGUSR2) ? SNAPSHOT_NONE : snapshot;
	return live->asked;
}

static void note_answer(struct live *live)
{
	enum snapshot next = live->next;
	live->asked = live->next = SNAPSHOT_NONE;
	if (next && live->recorder)
		ask_for(live, next);
}

/* False if none is waiting. */
static bool take_message(struct live *live)
{
	char bytes[MESSAGE_BYTES];
	ssize_t size = recv(live->messages, bytes, sizeof(bytes) - 1, MSG_DONTWAIT);
	if (size < 1)
		return false;
	bytes[size] = '\0';
	/* A path follows the notice that answers for its snapshot. */
	bool is_path = *bytes == (char)MESSAGE_SAVED;
	if (!is_path)
		note_answer(live);
	if (*bytes == (char)MESSAGE_PAST) {
		live->has_past = true;
		return true;
	}
	memcpy(is_path ? live->saved_path : live->message, bytes + 1, (size_t)size);
	if (!is_path && *bytes != (char)MESSAGE_NOTICE && !live->failure)
		live->failure = error_create((enum error_code) * bytes, "%s", live->message);
	return true;
}

static void await_recorder(struct live *live)
{
	int status;
	if (live->recorder && waitpid(live->recorder, &status, 0) > 0)
		live->exit_status = shell_status(status);
	live->recorder = 0;
	while (take_message(live))
		continue;
}

static struct error *start_recorder(struct live *live, struct record_options options, bool is_quiet,
				    int *stream)
{
	int pipe_fds[2], sockets[2];
	past_fd = live->past = memfd_create("leadsamp", MFD_CLOEXEC);
	snprintf(live->past_path, sizeof(live->past_path), "/proc/self/fd/%d", live->past);
	if (live->past < 0 || pipe2(pipe_fds, O_CLOEXEC) ||
	    socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) ||
	    (live->recorder = fork()) < 0) {
		live->recorder = 0;
		return error_from_errno(errno, "cannot start the recorder");
	}
	close(pipe_fds[live->recorder != 0]);
	close(sockets[live->recorder != 0]);
	*stream = pipe_fds[0];
	live->messages = sockets[0];
	options.live_fd = pipe_fds[1];
	message_fd = sockets[1];
	if (!live->recorder)
		run_recorder(options, is_quiet);
	return NULL;
}

struct error *live_create(const struct record_options *options, uint64_t update_ns, bool is_quiet,
			  void (*notice)(const char *text), struct live **result)
{
	AUTO_DESTROY(live) *live = xcalloc(1, sizeof(*live));
	live->messages = live->past = NO_FD;
	live->update_ns = update_ns;
	output_init(&live->rates, OUTPUT_TO_MEMORY, NULL);
	output_init(&live->status, OUTPUT_TO_MEMORY, NULL);
	AUTO_CLOSE int stream = -1;
	TRY(start_recorder(live, *options, is_quiet, &stream));
	AUTO_DESTROY(error) *error = replay_open_stream(stream, &live->replay);
	while (take_message(live))
		if (notice && !live->failure)
			notice(live->message);
	*live->message = '\0';
	if (error) {
		await_recorder(live);
		return TAKE(live->failure) ?: TAKE(error);
	}
	live->reader = block_reader_create(live->replay, NULL);
	live->dataset = dataset_live(
		live->replay,
		&(struct query){ .sort = { { FIELD_ADDRESS, FIELD_CPU }, is_quiet ? 2 : 0 } });
	live->updated_ns = live->rated.end_ns = replay_description(live->replay)->start_ns;
	vector_resize(&live->rated.totals, replay_description(live->replay)->events.count);
	*result = TAKE(live);
	return NULL;
}

static void drop_arrived(struct live *live)
{
	vector_for_each(block, &live->arrived)
		block_deinit(block);
	live->arrived.count = 0;
}

void live_destroy(struct live *live)
{
	if (!live)
		return;
	dataset_destroy(live->dataset);
	block_reader_destroy(live->reader);
	replay_destroy(live->replay);
	/* A command that outlives the first signal is left behind at the second. */
	for (int sent = 0; live->recorder && sent < 2; sent++) {
		kill(live->recorder, SIGTERM);
		struct pollfd hangup = { live->messages, POLLRDHUP };
		sent += poll(&hangup, 1, PATIENCE_MS) > 0;
	}
	await_recorder(live);
	close_indirect(&live->messages);
	close_indirect(&live->past);
	drop_arrived(live);
	vector_deinit(&live->arrived);
	vector_deinit(&live->rated.totals);
	output_deinit(&live->rates);
	output_deinit(&live->status);
	error_destroy(live->failure);
	free(live);
}

struct dataset *live_dataset(const struct live *live)
{
	return live->dataset;
}

int live_fd(const struct live *live)
{
	return replay_live_fd(live->replay);
}

static void describe_rates(struct live *live, const struct summary *now, uint64_t length_ns)
{
	const struct description *description = replay_description(live->replay);
	CLEANUP(output_deinit) struct output unknown;
	output_init(&unknown, OUTPUT_TO_MEMORY, NULL);
	struct output *rates = &live->rates;
	rates->buffer.count = 0;
	for (uint32_t i = 0; i < description->events.count; i++) {
		const struct event *event = &description->events.items[i];
		if (event->unavailable || event_kind(event) == EVENT_KIND_SIGNED)
			continue;
		struct rate rate = rate_between(&live->rated.totals.items[i], &now->totals.items[i],
						length_ns);
		if (isnan(rate.per_second)) {
			output_printf(&unknown, "%s%s",
				      unknown.buffer.count ? ", " : "Throttled or not counted: ",
				      event->name);
			continue;
		}
		AUTO_FREE char *text =
			describe_count(&(struct profile_event){ NULL, event->unit, event->scale },
				       rate.per_second, true);
		output_printf(rates, "%s%s%s %s", rates->buffer.count ? ", " : "Each second: ",
			      rate.estimated ? "~" : "", text, event->name);
	}
	output_printf(rates, "%s%s", rates->buffer.count && unknown.buffer.count ? ". " : "",
		      output_text(&unknown));
}

/* The totals may come less often than the updates. Until they do, the last rates stand. */
static void renew_rates(struct live *live)
{
	const struct recording_status *recording_status = replay_status(live->replay);
	const struct summary *now = &recording_status->so_far;
	uint64_t from_ns = live->rated.end_ns;
	uint64_t length_ns = subtract_or_zero(
		now->end_ns,
		from_ns + recording_status_off_ns(recording_status, from_ns, now->end_ns));
	if (length_ns < RATE_MS_MIN * NS_PER_MS)
		return;
	if (!live->is_frozen)
		describe_rates(live, now, length_ns);
	live->rated.end_ns = now->end_ns;
	live->rated.totals.count = 0;
	vector_append(&live->rated.totals, now->totals.items, now->totals.count);
}

static void update(struct live *live)
{
	dataset_decay(live->dataset, DECAY);
	vector_for_each(block, &live->arrived)
		dataset_add_block(live->dataset, block);
}

struct error *live_take(struct live *live, bool *updated)
{
	bool more;
	TRY(replay_follow(live->replay, &more));
	for (size_t i = 0; more && i < replay_block_count(live->replay); i++) {
		vector_resize(&live->arrived, live->arrived.count + 1);
		TRY(block_reader_read(live->reader, i, NULL, vector_last(&live->arrived)));
	}
	if (!replay_is_live(live->replay))
		await_recorder(live);
	for (*updated = false; take_message(live);)
		*updated = true;
	uint64_t length_ns = subtract_or_zero(replay_end_ns(live->replay), live->updated_ns);
	if (length_ns >= live->update_ns || !live->recorder) {
		if (!live->is_frozen)
			update(live);
		renew_rates(live);
		drop_arrived(live);
		live->updated_ns += length_ns;
		*updated = true;
	}
	return TAKE(live->failure);
}

const char *live_status(struct live *live)
{
	live->status.buffer.count = 0;
	bool has_rates = live->recorder && live->rates.buffer.count;
	output_printf(&live->status, "%s%s%sBelow, older counts weigh less.%s%s",
		      !live->recorder	? "The target has ended. "
		      : live->is_frozen ? "Frozen; p goes on. "
					: "",
		      has_rates ? output_text(&live->rates) : "", has_rates ? ". " : "",
		      *live->message ? " " : "", live->message);
	return output_text(&live->status);
}

int live_exit_status(const struct live *live)
{
	return live->exit_status;
}

void live_freeze(struct live *live)
{
	live->is_frozen = !live->is_frozen;
}

void live_save(struct live *live)
{
	if (live->recorder)
		ask_for(live, SNAPSHOT_TO_FILE);
	else
		strcpy(live->message, "Nothing can be saved now."); /* NOLINT: it fits */
}

bool live_ask_for_past(struct live *live)
{
	if (!live->recorder) {
		strcpy(live->message,
		       "Its times are gone; s would have saved them."); /* NOLINT: it fits */
		return false;
	}
	live->has_past = false;
	return ask_for(live, SNAPSHOT_TO_MEMORY);
}

const char *live_past_path(const struct live *live)
{
	return live->has_past ? live->past_path : NULL;
}

const char *live_saved_path(const struct live *live)
{
	return *live->saved_path ? live->saved_path : NULL;
}
